"""Logs that DeepSeek Harness wrote, against facts worked out separately and against dsh-task-graph's own graphs."""

from collections import defaultdict

import pytest

from support.commands import LakeCommands
from support.corpus import json_lines, needs_corpus
from support.dsh import DSH

pytestmark = needs_corpus

TOKEN_KINDS = ("input", "output", "cache_read", "cache_write")


@pytest.fixture(scope="module")
def home_lake(tmp_path_factory):
    lake = LakeCommands(tmp_path_factory.mktemp("dsh") / "lake")
    lake("ingest", DSH / "home", "--include-content")
    return lake


@pytest.fixture(scope="module")
def expected():
    return {session["session"]: session for session in json_lines(DSH / "expected.jsonl.gz")}


def by_run(rows):
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["run_id"]].append(row)
    return grouped


def test_every_session_has_its_facts(home_lake, expected):
    tasks = home_lake.rows("""
        select tasks.*, integrity, parent_run_id, role, run_metrics.tokens, run_metrics.success
        from dsh.tasks as tasks join runs using (run_id) join run_metrics using (run_id)
    """)
    calls = by_run(home_lake.rows("""
        select run_id, purpose, uncached_input_tokens as input, output_tokens as output,
            cache_read_tokens as cache_read, cache_write_tokens as cache_write
        from dsh.model_calls
    """))  # fmt: skip
    assert {task["run_id"] for task in tasks} == expected.keys()
    for task in tasks:
        facts = expected[task["run_id"]]["facts"]
        own = {name: task[name] for name in facts["own"] if "tokens" not in name and name != "tool_errors"}
        own["tool_errors"] = task["flagged_errors"]
        for name, purpose in ("tokens", "agent"), ("compaction_tokens", "compaction"):
            made = [call for call in calls[task["run_id"]] if call["purpose"] == purpose]
            own[name] = {kind: sum(call[kind] or 0 for call in made) for kind in TOKEN_KINDS}
        assert own == facts["own"]
        assert (task["tokens"] or 0) == sum([*own["tokens"].values(), *own["compaction_tokens"].values()])
        assert (task["version"], task["events"], task["inherited_events"], task["integrity"] == "torn") == (
            facts["version"], facts["events"], facts["inherited_events"], facts["torn_tail"],
        )  # fmt: skip
        assert (task["parent_run_id"], task["role"]) == (facts["parent"], "child" if facts["parent"] else "root")
        assert task["success"] != 1


def test_graphs_agree_with_the_plugin_where_it_is_right(home_lake, expected):
    nodes = by_run(home_lake.rows("from dsh.task_nodes"))
    edges = by_run(home_lake.rows("from dsh.task_edges"))
    compared = 0
    for run_id, session in expected.items():
        own = session["facts"]["own"]
        has_quirk = session["facts"]["inherited_events"] or own["nested_tool_calls"] or own["shell_failures"]
        has_quirk = has_quirk or any(node["name"] in ("subagent_fork", "workflow") for node in session["nodes"])
        if has_quirk or "persistent-tools" in session["note"] or "fix-and-test" in session["note"]:
            continue
        compared += 1
        ours = {node["id"]: node for node in nodes[run_id]}
        assert ours.keys() == {node["id"] for node in session["nodes"]}
        for theirs in session["nodes"]:
            same = ["type", "parent_id", "start_time"]
            if ours[theirs["id"]]["status"] != "RUNNING":
                same += ["end_time", "duration_ms"]
            if theirs["type"] != "phase" and theirs["attempts"] < 2:
                same.append("event_ids")
            assert {key: ours[theirs["id"]][key] for key in same} == {key: theirs[key] for key in same}
        triples = [
            {(it["source"], it["target"], it["type"]) for it in side} for side in (edges[run_id], session["edges"])
        ]
        retried_steps = {(name, name, "retries") for name in ours if name.startswith("step-")}
        assert triples[0] - retried_steps == triples[1] - retried_steps
    assert compared >= 25


def test_every_subagent_hangs_from_the_call_that_describes_it(home_lake, expected):
    links = home_lake.rows(
        """
        select calls.run_id, child_source_id, call.text ->> 'description' as asked, label.text as label
        from child_calls as calls
        join dsh.texts as call on calls.run_id = call.run_id and calls.node_id = call.node_id and call.part = 'input'
        left join dsh.texts as label on child_source_id = label.run_id and label.part = 'label'
        """,
        "--include-content",
    )
    parents = {name: session["facts"]["parent"] for name, session in expected.items() if session["facts"]["parent"]}
    assert sorted((link["child_source_id"], link["run_id"]) for link in links) == sorted(parents.items())
    assert all(link["asked"] in (None, link["label"]) for link in links)


def test_a_fix_and_test_loop_reads_the_same_in_every_version(home_lake, expected):
    loops = [name for name, session in expected.items() if "fix-and-test" in session["note"]]
    summaries = [row for row in home_lake.rows("from dsh.task_summary") if row["run_id"] in loops]
    assert len(summaries) == 3
    for summary in summaries:
        assert summary["counts"] == {
            "phases": 3, "agents": 19, "tools": 9, "skills": 1, "subagents": 0, "plans": 1, "code_changes": 4,
            "tests": 1, "errors": 6, "retries": 3, "files_changed": 3,
        }  # fmt: skip
        assert [(it["name"], it["attempts"]) for it in summary["retried_steps"]] == [
            ("bash", 3),
            ("edit src/tax.py", 2),
        ]
        assert summary["files_changed"] == ["src/tax.py", "src/cart.py", "CHANGELOG.md"]
