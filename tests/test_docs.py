"""The docs cannot drift: generated pages are current, links lead somewhere, and examples run."""

import re
import shlex
import shutil

import pytest

from runlake.nightly.config import read_config
from support.commands import runlake
from support.corpus import ROOT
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
    for source in (ROOT / "pipelines").rglob("*.py"):
        targets += [ROOT / name for name in re.findall(r"docs/[\w/]+\.md", source.read_text(encoding="utf-8"))]
    assert len(targets) > 10
    assert [target for target in targets if not target.exists()] == []


@pytest.mark.parametrize("page", ["README.md", "docs/gates.md", "docs/analysis.md", "docs/operations.md"])
def test_commands_run_in_the_demos_folder(page, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))
    script = "".join(blocks(page, "console")).replace("\\\n", " ")
    commands = [shlex.split(line, comments=True)[1:] for line in script.splitlines() if line.startswith("runlake ")]
    assert commands
    for command in commands:
        assert runlake(*command).code in (0, 2, 3), command


def test_the_python_examples_run():
    scope = {}
    for example in blocks("docs/python.md", "python"):
        exec(example, scope)
    assert scope["gate"].verdict == "pass"


def test_the_example_configuration_is_valid(tmp_path):
    (tmp_path / "runlake.toml").write_text(blocks("docs/nightly.md", "toml")[0])
    assert read_config(tmp_path / "runlake.toml").settings().waivers


def test_the_example_expectations_run(demo, tmp_path):
    (tmp_path / "own.json").write_text(blocks("docs/nightly.md", "json")[0])
    results = runlake("validate", "--expectations", "own.json", "--lake", demo / "lake", expect=0).json["expectations"]
    assert results[-1]["name"] == "some_tokens"
