"""The release report in a real browser, and labels as text in every format."""

import csv
import io
import json
import random
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from support.browser import serious_accessibility_findings, visit
from support.commands import LakeCommands, runlake
from support.logs import record
from support.scores import load_rows, load_successes, rows_of

HOSTILE = "=<script>alert(1)</script><img src=x>|`*_[a](b)'\"&amp; {n} {{ 7 }} @octo \x1b[31m--"


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """A passing, a failing and a 1,000-run report."""
    folder = tmp_path_factory.mktemp("pages")
    lake, chance = LakeCommands(folder / "lake"), random.Random(1)
    steady = [chance.choice([10, 10, 9, 7]) for _ in range(100)]
    batches = {"old": steady, "same": steady, "broken": [0, 0, *steady[2:]]}
    rows = [row for batch, successes in batches.items() for row in rows_of(batch, successes, 10)]
    load_rows(lake, [row | {"tokens": chance.randint(900, 2000), "fault": chance.choice(["", "slow"])} for row in rows])
    lake("report", "--batch", "same", "--baseline", "old", "-o", folder / "passing.html")
    lake("report", "--baseline", "old", "--seeds", "11", "-o", folder / "large.html")
    logs = LakeCommands(folder / "logs-lake")
    for seed in range(3):
        record(folder / "logs", f"job.s{seed}", ok=seed != 1)
    logs("ingest", folder / "logs", "--label-from", r"run_id=s(?P<seed>\d)")
    logs("report", "-o", folder / "failing.html")
    return folder


@pytest.mark.parametrize(("name", "verdict"), [("passing", "pass"), ("failing", "fail"), ("large", "fail")])
@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (375, "dark")])
def test_it_is_quiet_accessible_and_fits(browser, pages, name, verdict, width, scheme):
    with visit(browser, (pages / f"{name}.html").as_uri(), width=width, color_scheme=scheme) as page:
        assert page.get_attribute("#verdict", "data-verdict") == verdict
        assert page.locator("h1").bounding_box()["y"] < 300
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert serious_accessibility_findings(page) == []


def test_it_needs_no_javascript_and_prints(browser, pages):
    with visit(browser, (pages / "large.html").as_uri(), java_script_enabled=False) as page:
        assert "2 cases regressed" in page.inner_text("h1")
        assert "not ruled out" in page.inner_text("#verdict")
        first = page.locator("#cases tbody tr").first.inner_text()
        assert "regressed" in first and first.count("✕") == 10 and "0/11" in first
        for section in "checks", "spread", "arms", "slices", "trend", "quality", "provenance":
            assert page.locator(f"#{section} h2").is_visible()
        assert "10-point drop would take" in page.inner_text("#reliability")
        assert page.pdf().startswith(b"%PDF")
    assert (pages / "large.html").stat().st_size < 2_000_000


def test_the_sql_behind_each_table_runs(browser, pages):
    with visit(browser, (pages / "passing.html").as_uri()) as page:
        queries = [text.partition(";\n")[0] for text in page.locator("details > pre").all_text_contents()]
    assert len(queries) >= 6
    assert all(LakeCommands(pages / "lake").rows(query) for query in queries)


def test_a_saved_verdict_is_rendered_as_it_stands(lake, tmp_path):
    load_successes(lake, 2, a=[2], b=[1])
    lake("gate", "--thresholds", '{"success_rate": {"min": 0.5}}', "-o", "gate.json")
    lake("report", "--gate", "gate.json", "-o", "then.html")
    lake("forget", "--batch", "b", "--yes")
    lake("report", "--gate", "gate.json", "-o", "now.html")
    assert (tmp_path / "now.html").read_bytes() == (tmp_path / "then.html").read_bytes()

    elsewhere = runlake("report", "--gate", "gate.json", "--lake", "none", "-o", "bare.html", expect=0)
    assert "does not hold the runs" in elsewhere.stderr
    assert 'data-verdict="pass"' in (tmp_path / "bare.html").read_text(encoding="utf-8")
    assert "--gate" in lake("report", "--gate", "gate.json", "--batch", "a", expect=1).stderr
    (tmp_path / "forged.json").write_text(json.dumps(lake("gate", "--seeds", "3", expect=3).json | {"verdict": "pass"}))
    assert "does not follow" in lake("report", "--gate", "forged.json", expect=1).stderr
    assert "not a runlake.gate/v1" in lake("report", "--gate", "scores.csv", expect=1).stderr


def test_labels_stay_text_everywhere(browser, lake, tmp_path):
    rows = rows_of("old", {HOSTILE: 5}, 5) + rows_of(HOSTILE, {HOSTILE: 0}, 5)
    load_rows(lake, [row | {"suite": HOSTILE, "fault": HOSTILE, "seed": f"{HOSTILE}{row['seed']}"} for row in rows])
    flags = "--suite", HOSTILE, "--batch", HOSTILE, "--baseline", "old"
    visible = HOSTILE.replace("\x1b", "\\x1b")

    result = lake("gate", *flags, expect=2)
    assert result.json["comparison"]["regressed_cases"] == [HOSTILE] and "\x1b" not in result.stderr
    junit = ElementTree.fromstring(lake("gate", *flags, "--format", "junit", expect=2).stdout)
    assert visible in junit.findall(".//failure")[-1].text

    markdown = MarkdownIt().enable("table").render(lake("gate", *flags, "--format", "markdown", expect=2).text)
    cells = ElementTree.fromstring(f"<html>{markdown}</html>").findall(".//td")
    assert visible in {(cell.text or "").replace("\u2060", "") for cell in cells if len(cell) == 0}

    (cell,) = {row["case_id"] for row in csv.DictReader(io.StringIO(lake("runs", "--format", "csv").text))}
    assert cell == "'" + HOSTILE
    assert visible in lake("batches").text

    lake("report", *flags, "-o", "report.html")
    with visit(browser, (tmp_path / "report.html").as_uri()) as page:
        assert HOSTILE in page.text_content("#cases tbody th")
        assert page.locator("script, img").count() == 0
