"""The release report's causes, partings and run panels."""

import re
import shlex

import pytest

from runlake.render import failures
from support.browser import serious_accessibility_findings, visit
from support.commands import LakeCommands, runlake
from support.logs import CANARY, edit, keep_lines, record, states
from support.snapshots import entities, update

HOSTILE = "<img src=x onerror=alert(1)>"
LABELS = "--label-from", r"run_id=(?P<batch>\w+)/(?P<case_id>\w+)/(?P<seed>\d+)"


def rename_build(records):
    for state in states(records):
        state["definition"]["nodes"][1]["id"] = state["nodeStates"][1][0] = HOSTILE
    update(entities(records, "attempts", nodeId="build"), nodeId=HOSTILE, error=CANARY)


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """`flaky` fails on seed 2 and has not finished seed 3; `broken` always fails. The baseline passed."""
    folder = tmp_path_factory.mktemp("failures")
    for seed in 1, 2, 3:
        for case in "flaky", "broken":
            record(folder / "logs", f"old/{case}/{seed}")
        edit(record(folder / "logs", f"new/broken/{seed}", ok=False), rename_build)
        log = record(folder / "logs", f"new/flaky/{seed}", ok=seed != 2, retries=1)
    keep_lines(log, 5)
    lake = LakeCommands(folder / "lake")
    lake("ingest", folder / "logs", *LABELS, "--include-content")
    lake("report", "--batch", "new", "--baseline", "old", "-o", folder / "report.html")
    return lake, folder / "report.html"


def rows(page, table):
    return [" ".join(text.split()) for text in page.locator(f"{table} tbody tr:visible").all_inner_texts()]


def test_failures_are_grouped_and_flaky_seeds_part(judged, browser):
    with visit(browser, judged[1].as_uri()) as page:
        assert rows(page, ".causes") == [f"Work failed new {HOSTILE} ×3 build 4 2 0", "Still running new plan 1 1 0"]
        assert rows(page, ".partings") == [
            "flaky build failed instead of succeeded 2",
            "flaky plan running instead of succeeded 3",
        ]
    assert not re.search(f"{CANARY}|it broke|flaked|<script", judged[1].read_text())


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (390, "dark")])
def test_a_failing_cell_opens_its_run(judged, browser, width, scheme):
    with visit(browser, judged[1].as_uri(), width=width, color_scheme=scheme) as page:
        assert page.locator(".grid a.cell").count() == 5
        assert page.locator(".run:visible").count() == 0
        page.get_by_label("failed: new/flaky/2").click()
        place, panel = page.evaluate("scrollY"), page.locator(".run:visible")
        assert panel.locator("h2").inner_text() == "new/flaky/2"
        assert "Work failed at build, since event 16" in " ".join(panel.inner_text().split())
        assert rows(page, ".run") == ["plan succeeded ✓ 100 ms", "build failed ✕✕ 1.05 s"]
        assert panel.locator("pre").inner_text().splitlines() == [
            "runlake view new/flaky/2 -o run.html",
            "runlake diff new/flaky/2 new/flaky/1",
        ]
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert serious_accessibility_findings(page) == []
        panel.get_by_role("link", name="Close").click()
        assert (page.locator(".run:visible").count(), page.evaluate("scrollY")) == (0, place)


def test_a_large_batch_keeps_a_panel_for_each_case_and_counts_every_run(judged, monkeypatch, tmp_path):
    monkeypatch.setattr(failures, "_MOST_PANELS", 2)
    judged[0]("report", "--batch", "new", "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert sorted(re.findall(r"runlake view (\S+)", page)) == ["new/broken/1", "new/flaky/2"]
    assert "The 5 runs that failed" in page
    assert "up to 2 runs" in page


def test_without_the_lake_a_cell_still_opens(judged, tmp_path):
    judged[0]("gate", "--batch", "new", "-o", tmp_path / "gate.json", expect=2)
    runlake("report", "--gate", tmp_path / "gate.json", "-o", tmp_path / "page.html", expect=0)
    page = (tmp_path / "page.html").read_text()
    assert len(re.findall("runlake view ", page)) == 5
    assert "Why runs failed" not in page


def test_runs_without_nodes_and_with_awkward_ids(lake, tmp_path):
    (tmp_path / "scores.csv").write_text("run_id,case_id,seed,success\ngood,a,1,1\n-x; echo $HOME,a,2,0\n")
    lake("ingest", tmp_path / "scores.csv")
    lake("report", "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "Scored as a failure" in page
    assert "records no nodes" in page
    assert "Where flaky cases part" not in page
    name = shlex.split(re.search("<pre>(runlake view .*)</pre>", page)[1].replace("&#39;", "'"))[2]
    assert lake("eval", name).json["runlake"]["run_id"] == "-x; echo $HOME"


def test_a_score_that_is_not_compared_in_a_batch_without_failures(lake, tmp_path):
    table = "batch,case_id,success,style\nold,a,0,0.5\nold,b,1,0.5\nnew,a,1,0.7\nnew,b,1,0.9\n"
    (tmp_path / "scores.csv").write_text(table)
    lake("ingest", tmp_path / "scores.csv")
    lake("report", "--batch", "new", "--baseline", "old", "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert re.search(r'rowspan="2">\s*style', page)
    assert "Why runs failed" not in page
