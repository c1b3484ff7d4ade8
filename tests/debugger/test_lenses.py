"""An evidence run's lenses, in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from support.browser import serious_accessibility_findings, visit
from support.commands import LakeCommands
from support.corpus import SHARED, needs_corpus

BUNDLES = SHARED / "corpus" / "agentprov"
HOSTILE = "</script><img src=x onerror=alert(1)>"
EVENTS = 3000


def page_data(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text(), re.DOTALL)[1])["runs"][0]


def press(page, name):
    page.locator("#view").get_by_role("button", name=name).click()


def large_bundle():
    """One process writes many files, and near the end reads a secret and reaches a private address."""
    bundle = json.loads((BUNDLES / "falco.forensics.json").read_text())
    bundle = {name: [] if isinstance(value, list) else value for name, value in bundle.items()}
    unusual = {2200: ("secret_path", {"path": HOSTILE}), 2201: ("private_cidr", {"dst_ip": "10.0.0.1"})}
    for number in range(EVENTS):
        kind, payload = unusual.get(number, ("file_write", {"path": f"out/{number}"}))
        event = {"id": f"e{number}", "run_id": bundle["run_id"], "event_type": kind, "pid": 7}
        event["created_at"] = f"2026-01-01T00:{number // 60:02}:{number % 60:02}Z"
        bundle["events"].append(event | {"payload": json.dumps(payload)})
        ends = {"from_id": "runtime_process/pid/7", "to_id": f"runtime_event/e{number}"}
        bundle["graph_edges"].append({"id": f"g{number}", "edge_type": "runtime_process_event", **ends})
    return bundle


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    """A lake that holds content, and its page without any."""
    folder = tmp_path_factory.mktemp("lenses")
    lake = LakeCommands(folder / "lake")
    key = BUNDLES / "attestation.pub"
    lake("ingest", BUNDLES / "supplychain.forensics.json", "--pub-key", key, "--include-content")
    lake("view", "run-supplychain", "-o", folder / "page.html")
    return lake, folder / "page.html"


@needs_corpus
def test_lenses_overlays_and_derived_edges(browser, signed):
    lake, path = signed
    query = "select distinct from_id, to_id, edge_type, derived from lens_edges('security', 'expanded', '')"
    derived = [row["derived"] for row in lake.rows(query)]
    with visit(browser, path.as_uri()) as page:
        expect(page.locator("#title")).to_contain_text("✓ signed")
        expect(page.get_by_role("group", name="Lens", exact=True).get_by_role("button")).to_have_count(9)
        risks = page.locator('[data-node="overview/risks"]')
        expect(risks.locator(".flag")).to_have_text("▲ high risk")
        press(page, "Risk")
        expect(risks.locator(".flag")).to_have_text("")
        press(page, "Risk")
        risks.dblclick()
        assert 0 < sum(derived) < len(derived)
        expect(page.locator(".line.derived")).to_have_count(sum(derived))
        expect(page.locator(".line.observed")).to_have_count(len(derived) - sum(derived))
        expect(page.locator(".node.asserted .origin").first).to_have_text("◇ agent asserted")
        page.get_by_role("button", name="Trust", exact=True).click()
        expect(page.locator(".node.asserted")).to_have_count(0)
        press(page, "Observed")
        page.reload()
        expect(page.locator(".line")).to_have_count(sum(derived))

        page.locator("#search").fill("secret_path")
        page.keyboard.press("Enter")
        expect(page.locator(".node.selected")).to_contain_text("secret_path")
        expect(page.get_by_role("list", name="Derived edges")).to_contain_text("secret_to_network.v1 · confidence 0.82")
        expect(page.get_by_role("list", name="Observed edges")).not_to_contain_text("sensitive data flow")
        assert serious_accessibility_findings(page) == []
        page.locator("#slider").fill("0")
        expect(page.locator(".line:not(.absent)")).to_have_count(0)


@needs_corpus
def test_commands_and_reasons_need_the_flag(signed, tmp_path):
    lake, path = signed
    lake("view", "run-supplychain", "-o", tmp_path / "content.html", "--include-content")
    bundle = json.loads((BUNDLES / "supplychain.forensics.json").read_text())
    texts = {row["command"] for row in bundle["tool_calls"]} | {row["reason"] for row in bundle["policy_decisions"]}
    without, whole = json.dumps(page_data(path)), json.dumps(page_data(tmp_path / "content.html")["lens_things"])
    assert len(texts) > 1
    for text in texts:
        assert json.dumps(text)[1:-1] in whole
        assert json.dumps(text)[1:30] not in without


@needs_corpus
def test_a_large_run_is_cut_and_says_so(browser, lake, serve, tmp_path):
    (tmp_path / "large.forensics.json").write_text(json.dumps(large_bundle()))
    lake("ingest", tmp_path / "large.forensics.json")
    url = serve("--lake", lake.path).url
    with visit(browser, url) as page:
        expect(page.get_by_role("row", name="run-falco")).to_contain_text("! unsigned")
        page.goto(f"{url}/run?id=run-falco#detail=expanded")
        expect(page.locator("#title")).to_contain_text("! unsigned")
        expect(page.locator("#title")).to_contain_text("leaves out 499 of 3,001 events")
        expect(page.locator(".omissions")).to_contain_text("leaves out 2,760 of 3,000 observed edges")
        expect(page.locator(".line.observed")).to_have_count(240)
        expect(page.locator(".line.derived")).to_have_count(1)
        page.locator("#search").fill("onerror")
        page.keyboard.press("Enter")
        expect(page.get_by_role("list", name="Paths and destinations")).to_have_text(HOSTILE)
        expect(page.locator("img")).to_have_count(0)
        page.get_by_role("tab", name="Timeline").click()
        expect(page.locator(".legend")).to_contain_text("slack is not available")
