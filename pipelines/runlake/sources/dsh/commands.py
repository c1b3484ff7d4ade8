"""Tell whether a shell command runs tests."""

import re
from collections.abc import Iterator
from functools import lru_cache

# Most commands hold none of these, and need no closer look.
_HINT = re.compile(r"test|jest|spec|mocha|tox|nox|nose|unit|check|verify|bats|behave|karma|jasmine|ava|pester")
_HERE_DOCUMENT = re.compile(r"""<<-?\s*['"]?(\w+)['"]?([^\n]*+\n).*?(?:^\s*\1\s*$|\Z)""", re.DOTALL | re.MULTILINE)
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)|(?P<word>(?:[^\s;&|()`'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*+")++)|[;&|()`\n]""", re.DOTALL
)
_ASSIGNMENT_OR_FLAG = re.compile(r"\w+=.*|-.*|[\d.]+[smh]?", re.DOTALL)
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py|coverage")

_RUNNERS = frozenset({
    "ava", "bats", "behave", "ctest", "invoke-pester", "jasmine", "jest", "karma", "mocha", "nose2", "nosetests", "nox",
    "phpunit", "py.test", "pytest", "rspec", "tox", "unittest", "vitest",
})  # fmt: skip
# These run tests when their first argument says so.
_TOOLS = frozenset({
    "bazel", "bun", "cabal", "cargo", "composer", "dart", "deno", "dotnet", "flutter", "go", "hatch", "lein",
    "manage.py", "meson", "mix", "ng", "npm", "playwright", "pnpm", "rails", "stack", "swift", "yarn",
})  # fmt: skip
# These do when any of their targets says so.
_BUILDERS = frozenset({"gradle", "gradlew", "just", "make", "mvn", "mvnw", "rake", "sbt", "xcodebuild"})
_TEST_TARGET = re.compile(r"(?:[\w:-]*:)?(?:tests?|nextest)(?:[:_-][\w:-]*)?")
# These run the command that follows.
_WRAPPERS = frozenset({
    "!", "{", "bundle", "bunx", "do", "else", "env", "exec", "if", "nice", "nohup", "npx", "pdm", "pipenv", "pipx",
    "poetry", "run", "sudo", "then", "time", "timeout", "until", "uv", "uvx", "while", "xvfb-run",
})  # fmt: skip
_SHELLS = frozenset({"bash", "sh", "zsh", "pwsh"})
_FLAGS_WITH_A_VALUE = frozenset({
    "-C", "-w", "--cwd", "--dir", "--directory", "--extra", "--filter", "--group", "--package", "--prefix", "--project",
    "--python", "--with", "--workspace",
})  # fmt: skip
_ONLY_ASKS = frozenset({"--help", "--version", "--collect-only"})


@lru_cache(maxsize=256)  # an agent runs the same few commands again and again
def runs_tests(command: str) -> bool:
    """Only a program in command position counts, so `pip install pytest` and `grep jest` do not."""
    return bool(_HINT.search(command.lower())) and any(map(_is_test_run, _simple_commands(command)))


def _simple_commands(command: str) -> Iterator[list[str]]:
    words: list[str] = []
    for token in _TOKEN.finditer(_HERE_DOCUMENT.sub(r"\2", command.replace("\\\n", " "))):
        if token["word"]:
            words.append(token["word"].strip("'\""))
        elif words:
            yield words
            words = []
    yield words


def _is_test_run(words: list[str]) -> bool:
    if _ONLY_ASKS.intersection(words):
        return False
    operands = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if before not in _FLAGS_WITH_A_VALUE and not _ASSIGNMENT_OR_FLAG.fullmatch(word)
    ]
    for place, word in enumerate(operands):
        program = re.sub(r"\.(?:exe|cmd|bat)$", "", re.split(r"[/\\]", word)[-1].lower())
        if program in _WRAPPERS or _PYTHON.fullmatch(program):
            continue
        arguments = [argument for argument in operands[place + 1 :] if argument not in ("run", "exec", "+nightly")]
        if program in _SHELLS:
            return any(word in ("-c", "-lc", "-Command") for word in words) and any(map(runs_tests, arguments[:1]))
        if program in _BUILDERS:
            return any(target in ("check", "verify") or _TEST_TARGET.fullmatch(target) for target in arguments)
        if program in _TOOLS:
            return any(_TEST_TARGET.fullmatch(first) or first in _RUNNERS for first in arguments[:1])
        return program in _RUNNERS or (program in ("node", "tsx") and "--test" in words)
    return False
