"""The docs cannot drift: generated pages are current, links lead somewhere, and examples run."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from runlake.nightly.config import read_config
from runlake.record.tasks.results import read_result
from support.bundles import event, write_bundle
from support.commands import runlake
from support.corpus import ROOT
from support.dsh import busy_session
from support.reference import PAGES

DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("page", PAGES)
def test_generated_pages_are_current(page):
    assert (ROOT / "docs" / page).read_text(encoding="utf-8") == PAGES[page](), "run: make docs"


def test_links_and_the_pages_that_messages_name_exist():
    targets = [
        page.parent / link.partition("#")[0]
        for page in DOCS
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8"))
    ]
    for source in [*ROOT.glob("pipelines/**/*.py"), *ROOT.glob("sql/**/*.sql")]:
        targets += [ROOT / name for name in re.findall(r"docs/[\w/]+\.md", source.read_text(encoding="utf-8"))]
    assert len(targets) > 10
    assert [target for target in targets if not target.exists()] == []


def commands_of(page):
    script = "".join(blocks(page, "console")).replace("\\\n", " ")
    return [shlex.split(line, comments=True) for line in script.splitlines()]


@pytest.mark.parametrize(
    "page", [it.relative_to(ROOT) for it in DOCS if commands_of(it) and it.name != "recording.md"], ids=str
)
def test_commands_run_in_the_demos_folder(page, demo, tmp_path, monkeypatch):
    """It has been given the files that the sources' pages name."""
    monkeypatch.chdir(folder := shutil.copytree(demo, tmp_path / "demo"))
    monkeypatch.setenv("HOME", str(tmp_path))
    busy_session("session-1").write(tmp_path / ".dsh")
    (folder / "bundles").mkdir()
    write_bundle(folder / "bundles", events=[event(1, "execve", 10, argv=["ls"])])
    (folder / "attestation.pub").write_text("11" * 32)
    (folder / "scores.csv").write_text("task,trial,model,correct\na,1,m,1\n")
    for program, *arguments in commands_of(page):
        if program != "runlake":
            subprocess.run(" ".join([program, *arguments]), shell=True, check=True)
        elif arguments[0] != "serve":  # it would not return; tests/debugger starts it
            result = runlake(*arguments)
            assert result.code in (0, 2, 3), (arguments, result.stderr)


def test_the_python_examples_run():
    scope = {}
    for example in blocks("docs/python.md", "python"):
        exec(example, scope)
    assert scope["gate"].verdict == "pass"


def test_a_plain_agent_gets_to_a_gated_report_in_under_30_lines(tmp_path, lake, monkeypatch):
    files = {
        "agent.py": blocks("docs/recording.md", "python")[0],
        "runlake.toml": blocks("docs/recording.md", "toml")[0],
    }
    assert "".join(files.values()).count("\n") < 30
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    runlake("nightly", expect=0)
    assert 'data-verdict="pass"' in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert lake.rows("select count(distinct seed) as seeds, sum(tokens) as tokens from trials") == [
        {"seeds": 3, "tokens": 720}
    ]


def test_the_recording_examples_run(tmp_path):
    exec(blocks("docs/recording.md", "python")[1], {})
    tasks, result = blocks("docs/recording.md", "json")
    for name, text in ("tasks.json", tasks), ("result.json", result):
        (tmp_path / name).write_text(text)
    for line in blocks("docs/recording.md", "console")[0].splitlines():
        runlake(*shlex.split(line)[1:], expect=0)
    assert (tmp_path / "published.txt").read_text() == "built\n"
    assert read_result(tmp_path / "result.json").usage.tokens == 1200
    runlake("audit", "--state-dir", "logs", expect=0)


def test_the_example_configuration_is_valid(tmp_path):
    (tmp_path / "runlake.toml").write_text(blocks("docs/nightly.md", "toml")[0])
    assert read_config(tmp_path / "runlake.toml").settings().waivers
    (tmp_path / "runlake.toml").write_text(blocks("docs/nightly.md", "toml")[1])
    assert read_config(tmp_path / "runlake.toml").run.parallel == 4


def test_the_example_expectations_run(demo, tmp_path):
    (tmp_path / "own.json").write_text(blocks("docs/nightly.md", "json")[0])
    results = runlake("validate", "--expectations", "own.json", "--lake", demo / "lake", expect=0).json["expectations"]
    assert results[-1]["name"] == "some_tokens"
