"""`plan` finds every fault of a graph, and the waves of a sound one."""

import json
from pathlib import Path

import pytest

import runlake as api
from support.commands import runlake
from support.corpus import GRAPHRUN, needs_corpus
from support.logs import records_of, states


def plan(written, *flags, expect):
    Path("tasks.json").write_text(written if isinstance(written, str) else json.dumps(written), encoding="utf-8")
    return runlake("plan", "--tasks", "tasks.json", *flags, expect=expect)


def faults(written, *flags):
    return {(it["code"], it["path"]) for it in plan(written, "--json", *flags, expect=None).json["faults"]}


def graph(*nodes, **members):
    return {"schemaVersion": 1, "id": "g", "nodes": nodes, **members}


def test_waves_keep_the_files_order_and_keys():
    tasks = [
        {"key": "z 测试", "dependsOn": ["b"], "prompt": "another tool's"},
        {"key": "b", "title": None},
        {"key": "end", "deps": ["z 测试", "a"]},
        {"key": "a"},
    ]
    assert plan({"tasks": tasks}, "--json", expect=0).json["waves"] == [["b", "a"], ["z 测试"], ["end"]]
    as_text = plan("\ufeff" + json.dumps(tasks), expect=0)
    assert "wave 1: b, a\n" in as_text.text
    assert "no effect: prompt" in as_text.stderr


def test_all_faults_of_a_team_file_come_at_once():
    tasks = [
        {"key": "build", "dependsOn": ["test"]},
        {"key": "test", "dependsOn": ["biuld", "build"]},
        {"key": "self", "dependsOn": ["self"], "retrySafe": "yes"},
        {"key": "twice"},
        {"key": "twice", "depends_on": ["build"], "retryLimit": 1},
        {"title": "nameless", "timeout": -1},
        7,
    ]
    assert faults({"tasks": tasks}) == {
        ("cycle", "$.tasks[1].dependsOn[1]"),
        ("unknown_id", "$.tasks[1].dependsOn[0]"),
        ("cycle", "$.tasks[2].dependsOn[0]"),
        ("invalid_value", "$.tasks[2].retrySafe"),
        ("duplicate_id", "$.tasks[4].key"),
        ("unknown_member", "$.tasks[4].depends_on"),
        ("not_retry_safe", "$.tasks[4].retryLimit"),
        ("missing_member", "$.tasks[5].key"),
        ("invalid_value", "$.tasks[5].timeout"),
        ("invalid_value", "$.tasks[6]"),
    }
    result = plan({"tasks": tasks}, expect=1)
    assert not result.stdout
    assert "10 faults" in result.stderr
    assert '$.tasks[1].dependsOn[0]: Unknown task "biuld". Did you mean "build"?' in result.stderr


def test_all_faults_of_a_definition_come_at_once():
    written = graph(
        {"id": "a", "outputs": [{"name": "n", "schema": {"type": "string"}}], "writeSet": ["src/**"]},
        {"id": "b", "inputs": [{"name": "n", "schema": {"type": "number"}}], "capabilities": ["fs", "net"]},
        {"id": "c", "writeSet": ["docs", "src/x.py"], "budget": {"tokens": 10}, "retryLimit": 1},
        {"id": "bad id", "join": "quorum", "quorum": 3},
        {"id": "x"},
        {"id": "y", "dependsOn": ["x"]},
        edges=[
            {"id": "e", "from": "a", "to": "b", "kind": "data", "fromPort": "n", "toPort": "n"},
            {"id": "e", "from": "a", "to": "b", "kind": "data", "fromPort": "m", "toPort": "n"},
            {"id": "f", "from": "ghost", "to": "b"},
            {"id": "g", "from": "y", "to": "x"},
        ],
        loops=[{"id": "l", "entryNodeId": "c", "exitNodeId": "b", "nodeIds": ["c"], "maxIterations": 3}],
        budget={"tokens": 59},
        allowedCapabilities=["fs"],
    )
    assert faults(written) == {
        ("port_type_mismatch", "$.edges[0]"),
        ("duplicate_id", "$.edges[1].id"),
        ("unknown_port", "$.edges[1].fromPort"),
        ("unknown_id", "$.edges[2].from"),
        ("cycle", "$.nodes[5].dependsOn[0]"),
        ("capability_not_allowed", "$.nodes[1].capabilities[1]"),
        ("write_scope_overlap", "$.nodes[2].writeSet[1]"),
        ("invalid_id", "$.nodes[3].id"),
        ("invalid_quorum", "$.nodes[3].quorum"),
        ("invalid_loop", "$.loops[0].exitNodeId"),
        ("budget_exceeded", "$.budget.tokens"),
    }
    assert ("budget_exceeded", "$.budget.tokens") not in faults(written | {"budget": {"tokens": 60}})


@pytest.mark.parametrize(
    ("given", "wanted", "fits"),
    [
        ({"type": "integer"}, {"type": "number"}, True),
        ({"type": "number"}, {"type": "integer"}, False),
        ({"type": ["string", "null"]}, {"type": "string"}, False),
        ({}, {"type": "string"}, True),
        ({"enum": ["a"]}, {"enum": ["a", "b"]}, True),
        ({"const": "c"}, {"enum": ["a", "b"]}, False),
        ({"type": "object", "properties": {"a": {}}}, {"type": "object", "required": ["b"]}, False),
        ({"properties": {"a": {"type": "string"}}}, {"properties": {"a": {"type": "array"}}}, False),
        ({"type": "array", "items": {"type": "string"}}, {"type": "array", "items": {"type": "boolean"}}, False),
    ],
)
def test_port_types(given, wanted, fits):
    nodes = (
        {"id": "a", "outputs": [{"name": "p", "schema": given}]},
        {"id": "b", "inputs": [{"name": "p", "schema": wanted}]},
    )
    edge = {"id": "e", "from": "a", "to": "b", "kind": "data", "fromPort": "p", "toPort": "p"}
    assert faults(graph(*nodes, edges=[edge])) == (set() if fits else {("port_type_mismatch", "$.edges[0]")})


@pytest.mark.parametrize(
    ("one", "other", "overlaps"),
    [
        ("src", "./src/a.py", True),
        ("src\\a", "src/a/", True),
        ("src/a", "src/ab", False),
        ("src/a*", "src/ab", True),
        ("**/*.py", "docs/x", True),
        ("src/*.py", "src/*.md", False),
        ("src/*/test", "src/a/*", True),
        ("src/{a,b}", "src/a", True),
        (".", "docs", True),
    ],
)
def test_write_scopes(one, other, overlaps):
    assert bool(faults([{"key": "a", "writeSet": [one]}, {"key": "b", "scopePaths": [other]}])) == overlaps


def test_only_nodes_that_can_run_together_conflict():
    def writers(first=None, between=None, second=None):
        return graph(
            {"id": "a", "writeSet": ["x"], **(first or {})},
            {"id": "other"},
            {"id": "between", "dependsOn": ["a", "other"], **(between or {})},
            {"id": "b", "writeSet": ["x"], "dependsOn": ["between"], **(second or {})},
        )

    apart = {"workspaceIsolation": "worktree"}
    assert not faults(writers())
    assert faults(writers(between={"join": "any"})) == {("write_scope_overlap", "$.nodes[3].writeSet[0]")}
    assert not faults(writers(apart, {"join": "any"}, apart))
    assert not faults(writers(between={"join": "any"}), "--worktree")


def test_a_path_may_not_leave_a_loop_and_come_back():
    nodes = {"id": "a"}, {"id": "out", "dependsOn": ["a"]}, {"id": "b", "dependsOn": ["out"]}
    loop = {"id": "l", "entryNodeId": "a", "exitNodeId": "b", "nodeIds": ["a", "b"], "maxIterations": 2}
    assert faults(graph(*nodes, loops=[loop])) == {("cycle", "$.loops")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"tasks": [],}', "not valid JSON"),
        ('[{"key": "a", "timeout": NaN}]', "not valid JSON"),
        ('{"tasks": []}', "$.tasks: It is empty"),
        ('{"task": []}', 'Did you mean "tasks"'),
        ("null", "must be an object"),
        ('[{"key": "\\ud800"}]', "$.tasks[0].key"),
        ('[{"key": "a", "dependsOn": ["\\ud800"]}]', "$.tasks[0].dependsOn"),
        ('{"nodes": 1, "schemaVersion": 2}', "3 faults"),
    ],
)
def test_what_is_no_graph(text, message):
    assert message in plan(text, expect=1).stderr


@needs_corpus
def test_every_definition_that_the_kernel_compiled_is_sound():
    for log in (GRAPHRUN / "store").iterdir():
        if (definition := states(records_of(log))[-1]["definition"])["nodes"]:
            Path("graph.json").write_text(json.dumps(definition))
            planned = api.plan("graph.json")
            assert (planned.faults, bool(planned.waves)) == ([], True), definition["id"]
