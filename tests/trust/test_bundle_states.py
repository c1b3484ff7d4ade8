"""A bundle's signature state shows wherever its run is listed or judged."""

import json

from support.bundles import KEY, sample
from support.corpus import needs_corpus


@needs_corpus
def test_the_state_is_shown(lake, tmp_path):
    states = {"run-bugfix": "signed", "run-llm": "not_checked", "run-oddfiles": "unsigned"}
    lake("ingest", sample("bugfix"), sample("oddfiles"), "--pub-key", KEY)
    lake("ingest", sample("llm"))
    assert {it["run_id"]: it["signature"] for it in lake("runs", "--format", "json").json} == states
    assert "not_checked" in lake("runs").text
    commands = "eval", "inspect", "inspect --blocked-root x", "diff --from-seq 1 --to-seq 2"
    for command, run_id in zip(commands, [*states, "run-bugfix"], strict=True):
        assert lake(*command.split(), run_id).json["runlake"]["signature"] == states[run_id]
    assert lake("gate", "-o", "gate.json", expect=None).code != 1
    assert json.loads((tmp_path / "gate.json").read_text())["provenance"]["signatures"] == dict.fromkeys(
        states.values(), 1
    )
    lake("report", "--gate", "gate.json", "-o", "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(f"1 run {state.replace('_', ' ')}" in page for state in states.values())
