"""The lenses of bundles that record agents and their intent."""

import pytest

from support.bundles import write_team_bundle
from support.commands import LakeCommands


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    lake = LakeCommands(folder / "lake")
    lake("ingest", write_team_bundle(folder), "--include-content")
    return lake


def through(lake, lens, *flags):
    return lake("graph", "lens", "--run", "run-1", "--lens", lens, "--json", *flags).json


@pytest.mark.parametrize(
    ("lens", "detail", "types"),
    [
        ("orchestration", "summary", "agent_spawn agent_tool_call agent_syscall intent_contract"),
        ("intent", "summary", "agent_spawn agent_tool_call intent_contract intent_diff_effect"),
        ("agent-intent", "raw", "agent_tool_call intent_contract llm_request llm_caused"),
        ("substrate", "raw", "runtime_tool_call_process"),
    ],
)
def test_a_lens_keeps_its_own_edges(team, lens, detail, types):
    answer = through(team, lens, "--detail", detail)
    assert {edge["edge_type"] for edge in answer["edges"]} == set(types.split())
    assert answer["available_lenses"][9:] == ["orchestration", "intent", "substrate"]
    in_sql = team.column(f"select id from lens_edges('{lens}', '{detail}', '') order by rank")
    assert in_sql == [edge["id"] for edge in answer["edges"]]


def test_a_bypassed_refusal_is_critical_and_its_reason_is_content(team):
    nodes = {node["id"]: node for node in through(team, "intent")["nodes"]}
    assert (nodes["agent/helper"]["label"], nodes["agent/helper"]["trust_origin"]) == ("reader", "agent_asserted")
    assert (nodes["diff/1"]["risk"], nodes["diff/1"]["data"]["reason"]) == ("critical", "[withheld]")
    assert "CANARY" in str(through(team, "intent", "--include-content"))


def test_substrate_counts_events_from_producer_to_scope(team):
    answer = through(team, "substrate")
    assert [(it["from_id"], it["to_id"], it["data"]["count"]) for it in answer["edges"]] == [
        ("run/run-1", "producer_group/falco_jsonl", 3),
        ("producer_group/falco_jsonl", "workload_group/box", 2),
        ("workload_group/box", "cgroup_group/9", 1),
        ("cgroup_group/9", "scope_group/tool-1", 1),
        ("workload_group/box", "scope_group/tool-1", 1),
        ("producer_group/falco_jsonl", "scope_group/unscoped", 1),
    ]
    scopes = [(it["label"], it.get("risk")) for it in answer["nodes"] if it["kind"] == "scope_group"]
    assert scopes == [("tool-1: 2", "high"), ("unscoped: 1", None)]


def test_the_debugger_has_them_too(team):
    drawn = team.rows("select distinct lens, detail from debugger.lens_links")
    for lens in "orchestration", "intent", "substrate":
        assert {it["detail"] for it in drawn if it["lens"] == lens} == {"summary", "expanded"}
