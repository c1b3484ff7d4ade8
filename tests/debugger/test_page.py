"""The debugger, in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from support.browser import serious_accessibility_findings, visit
from support.commands import runlake
from support.corpus import SHARED, needs_corpus
from support.logs import edit, record

VIEWS = "Topology", "Timeline", "Budget", "Trace", "Causality"


@pytest.fixture(scope="module")
def url_of(corpus_lake, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")

    def url(run):
        if not (page := folder / f"{run}.html").exists():
            corpus_lake("view", run, "-o", page)
        return page.as_uri()

    return url


def node(page, node_id):
    return page.locator(f'[data-node="{node_id}"]')


def rows(page, text=None, *, within="#view"):
    return page.locator(f"{within} .rows-body .row", has_text=text)


def show(page, view):
    page.get_by_role("tab", name=view).click()


@needs_corpus
def test_each_view_shows_the_run(browser, url_of):
    with visit(browser, url_of("feature-ship"), color_scheme="dark") as page:
        critical = [it.get_attribute("data-node") for it in page.locator(".node.critical").all()]
        assert critical == ["plan", "implement-api", "unit-test", "review", "open-pr"]
        expect(node(page, "implement-ui")).to_contain_text("slack 110 s")
        pictures = set()
        for layout in "Timeline", "Snake", "Force", "Layered":
            page.get_by_role("button", name=layout).click()
            pictures.add(tuple(it.get_attribute("transform") for it in page.locator(".node").all()))
        assert [len(set(picture)) for picture in pictures] == [7] * 4
        show(page, "Timeline")
        expect(page.locator(".stretch")).to_have_count(7)
        expect(page.locator(".slack")).to_have_count(2)
        show(page, "Budget")
        expect(rows(page, "implement-api").locator("[data-band=low]").first).to_contain_text(re.compile("of 80K.*13%"))
        show(page, "Trace")
        expect(page.locator(".lease")).to_have_count(7)
        page.get_by_role("button", name="Artifacts 3").click()
        rows(page, "implement-api/out").click(position={"x": 30, "y": 10})
        show(page, "Causality")
        expect(rows(page, "produced").first).to_contain_text("attempt 1 of implement-api")
        assert serious_accessibility_findings(page) == []


@needs_corpus
def test_the_slider_marks_what_changed_and_returns_to_live(browser, url_of):
    with visit(browser, url_of("feature-ship")) as page:
        page.locator("#slider").fill("29")
        expect(page.locator("#moment")).to_contain_text("unit-test: pending → running")
        expect(page.locator(".node.changed")).to_have_attribute("data-node", "unit-test")
        expect(node(page, "review")).to_contain_text("pending")
        expect(page).to_have_url(re.compile("seq=30"))
        page.keyboard.press("[")
        expect(node(page, "unit-test")).to_contain_text("pending")
        page.get_by_role("button", name="Live").click()
        expect(page.locator(".node.good")).to_have_count(7)
        expect(page.locator(".node.changed")).to_have_count(0)


@needs_corpus
def test_nodes_and_events_select_each_other_and_the_url_keeps_it(browser, url_of):
    with visit(browser, url_of("feature-ship")) as page:
        node(page, "write-docs").click()
        expect(page.locator("#details h2")).to_contain_text("write-docs")
        expect(page.locator("#details").get_by_label("Events")).to_contain_text("assignment.started")
        expect(page.locator("#events .related").first).to_contain_text("write-docs")
        page.get_by_label("Type of event").select_option("artifact")
        rows(page, "unit-test", within="#events").click()
        page.reload()
        expect(page.locator(".node.selected")).to_have_attribute("data-node", "unit-test")
        expect(page.locator("#events .selected")).to_contain_text("artifact.recorded")


@needs_corpus
def test_search_collapse_pan_zoom_and_keys(browser, url_of):
    with visit(browser, url_of("feature-ship")) as page:
        page.keyboard.press("/")
        page.keyboard.type("unit-")
        expect(page.locator(".node:not(.dim)")).to_have_count(1)
        for key in "Enter", "Escape":
            page.keyboard.press(key)
        page.locator(".canvas").press("ArrowUp")
        expect(page.locator(".node.selected")).to_have_attribute("data-node", re.compile("implement"))
        node(page, "plan").dblclick()
        expect(page.locator(".node")).to_contain_text(["+6 collapsed"])
        page.keyboard.press("c")
        before = node(page, "plan").bounding_box()
        page.mouse.move(30, 300)
        page.mouse.down()
        page.mouse.move(90, 300, steps=3)
        page.mouse.up()
        assert node(page, "plan").bounding_box()["x"] == pytest.approx(before["x"] + 60, abs=1)
        page.keyboard.press("+")
        assert node(page, "plan").bounding_box()["width"] > 1.4 * before["width"]


@needs_corpus
def test_a_deadlock_shows_its_cycle_once_it_has_closed(browser, url_of):
    with visit(browser, url_of("deadlock-cycle")) as page:
        expect(page.locator("#cause")).to_contain_text("Nodes wait for each other")
        expect(page.locator(".node.root")).to_have_count(3)
        expect(page.locator("[data-kind=waits_for]")).to_have_count(3)
        assert serious_accessibility_findings(page) == []
        page.locator("#slider").fill("11")
        expect(page.locator(".node.root")).to_have_count(0)


@needs_corpus
def test_a_cause_is_followed_into_a_child_run(browser, url_of):
    with visit(browser, url_of("subgraph-nested")) as page:
        page.locator("#cause").get_by_role("button", name="run subgraph-d7e").click()
        expect(page.locator("h1")).to_contain_text("subgraph-d7e")
        page.go_back()
        expect(page.locator("h1")).to_have_text("subgraph-nested")


@needs_corpus
def test_a_session_opens_on_its_key_nodes_and_drills_down(browser, lake, tmp_path):
    run = "session-99b9ea69-5294-45dc-8e78-f65974081992"
    lake("ingest", *(SHARED / "corpus/dsh/home").rglob(run))
    lake("view", run, "-o", tmp_path / "page.html")
    with visit(browser, (tmp_path / "page.html").as_uri()) as page:
        expect(node(page, "phase-1")).to_contain_text("12 steps · 15 tools")
        expect(node(page, "step-1-1")).to_have_count(0)
        expect(page.get_by_label("Files changed")).to_contain_text("src/cart.py")
        expect(page.get_by_label("Most used tools")).to_contain_text("bash")
        expect(page.locator(".legend")).not_to_contain_text("slack is not available")
        node(page, "code-batch-phase-1").dblclick()
        expect(page.locator(".node")).to_have_count(3)
        page.go_back()
        node(page, "phase-2").dblclick()
        expect(node(page, "step-2-1")).to_be_visible()
        page.get_by_role("button", name="agent 19").click()
        expect(node(page, "step-2-1")).to_have_count(0)
        show(page, "Trace")
        expect(page.locator(".legend")).to_contain_text("This log records no leases")


def test_hostile_names_stay_text(browser, store, tmp_path):
    name = "</script><img src=x onerror=alert(1)><!-- \"'&"

    def rename(records):
        text = json.dumps(records).replace('"build"', json.dumps(name)).replace('"plan"', '"__proto__"')
        records[:] = json.loads(text.replace('"builder"', json.dumps(name)))

    edit(record(store, "r", ok=False), rename)
    runlake("view", "r", "-o", "page.html", "--state-dir", store, "--include-content", expect=0)
    with visit(browser, (tmp_path / "page.html").as_uri()) as page:
        page.locator(".node.bad").click()
        expect(page.locator("#details h2")).to_contain_text(name)
        for view in VIEWS:
            show(page, view)
            expect(page.locator("#view")).to_contain_text("</script><img")
            expect(page.locator("img")).to_have_count(0)


def test_a_run_without_a_graph_says_what_it_lacks(browser, lake, store, tmp_path):
    (store / "scores.csv").write_text("case_id,success\na,1\n")
    lake("ingest", store)
    lake("view", lake.value("select run_id from runs"), "-o", "page.html")
    with visit(browser, (tmp_path / "page.html").as_uri()) as page:
        for view in VIEWS:
            show(page, view)
            expect(page.locator("#view")).to_contain_text("records no")


def test_a_cycle_of_parent_links_hangs_nothing(browser, lake, store, tmp_path):
    spans = [
        {
            "traceId": "ab" * 16,
            "spanId": f"{own:016x}",
            "parentSpanId": f"{own % 3 + 1:016x}",
            "name": "execute_tool grep",
            "startTimeUnixNano": str(1_800_000_000 * 10**9 + own * 10**6),
            "endTimeUnixNano": str(1_800_000_001 * 10**9),
            "attributes": [{"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}}],
        }
        for own in (1, 2, 3)
    ]
    (store / "trace.json").write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
    lake("ingest", store)
    lake("view", "ab" * 16, "-o", "page.html")
    with visit(browser, (tmp_path / "page.html").as_uri()) as page:
        expect(page.locator(".node")).to_have_count(3)
        page.locator(".node").first.dblclick()
        show(page, "Timeline")
        expect(rows(page).first).to_be_visible()
