"""What `view` puts in its page."""

import json
import re

import pytest

from runlake import Lake
from runlake.lake.scopes import Scoped
from runlake.record import Node, Recorder
from support.commands import runlake
from support.corpus import SHARED, needs_corpus
from support.logs import CANARY, Clock, edit, record, states


def runs_in(page):
    return json.loads(re.search(r'<script id="data" type="application/json">(.*?)</script>', page, re.DOTALL)[1])[
        "runs"
    ]


def test_slack_is_the_time_that_a_branch_could_spare(store):
    clock = Clock()
    nodes = [Node("slow"), Node("quick"), Node("next", ["quick"]), Node("end", ["slow", "next"])]
    with Recorder(store, "r", nodes, clock=clock, durable=False) as run:
        with run.attempt("slow", "one"):
            for node in "quick", "next":
                with run.attempt(node, "two"):
                    clock.advance(100)
            clock.advance(700)
        with run.attempt("end"):
            clock.advance(50)
    (shown,) = runs_in(runlake("view", "r", "-o", "-", "--state-dir", store, expect=0).text)
    figures = {it["node_id"]: (it["duration_ms"], it["slack_ms"], it["is_critical"]) for it in shown["nodes"]}
    assert figures == {
        "slow": (900, 0, True),
        "quick": (100, 700, False),
        "next": (100, 700, False),
        "end": (50, 0, True),
    }


def test_free_text_is_shown_only_when_asked_for(lake, store):
    def add_prose(records):
        records[-1]["payload"]["details"] |= {"reason": "ONE-WORD-REASON", "nodeId": "PROSE IN AN ID"}

    edit(record(store, "r", ok=False), add_prose)
    lake("ingest", store, "--include-content")
    texts = CANARY, "it broke", "ONE-WORD-REASON", "PROSE IN AN ID"
    plain = lake("view", "r", "-o", "-").text + runlake("view", "r", "-o", "-", "--state-dir", store, expect=0).text
    assert [text for text in (*texts, str(store)) if text in plain] == []
    whole = lake("view", "r", "-o", "-", "--include-content").text
    assert [text for text in texts if text not in whole] == []


def test_a_cycle_of_dependencies_is_drawn(store):
    def close_the_cycle(records):
        for state in states(records):
            for node in state["definition"]["nodes"]:
                node["dependsOn"] = ["plan", "build"]

    edit(record(store, "r"), close_the_cycle)
    (shown,) = runs_in(runlake("view", "r", "-o", "-", "--state-dir", store, expect=0).text)
    for layout in "layered", "timeline", "force":
        assert len(set(map(tuple, shown["scenes"]["all"][layout]))) == 2


def test_an_unknown_run_writes_no_file(lake, store, tmp_path):
    record(store, "run-41")
    lake("ingest", store)
    assert 'Did you mean "run-41"' in lake("view", "run-14", "-o", "page.html", expect=1).stderr
    assert not (tmp_path / "page.html").exists()


@needs_corpus
@pytest.mark.parametrize("folder", ["graphrun/store", "dsh/home", "otlp", "evals/inspect-mock"])
def test_every_run_of_a_source_is_shown_whole_and_without_content(folder, tmp_path):
    from runlake.render.debugger.page import documents

    lake = Lake(tmp_path / "lake")
    lake.ingest(SHARED / "corpus" / folder, include_content=True)
    with Scoped(lake.snapshot()) as session:
        run_ids = session.select(session.column("select run_id from raw.runs order by run_id limit 45"))
        shown = documents(session, run_ids, with_content=False)
    assert "CANARY" not in json.dumps(shown)
    assert "CANARY" not in lake.view(run_ids[-1]).decode()
    for run in shown.values():
        assert {node["slack_ms"] for node in run["nodes"] if "path_position" in node} <= {0}
        for scene in run["scenes"].values():
            assert sorted(scene["snake"]) == list(range(len(scene["node_ids"])))
            for layout in "layered", "timeline", "force":
                assert len(set(scene[layout])) == len(scene["node_ids"])
        heads = [it for it in run["usage"] if "to_seq" not in it and "node_id" in it and it["measure"] == "tokens"]
        assert sum(it.get("used", 0) for it in heads) == run["run"].get("tokens", 0)
