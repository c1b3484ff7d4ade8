"""What a DeepSeek Harness session means: its graph, calls, paths and children."""

import pytest

from runlake.sources.dsh.commands import runs_tests
from runlake.sources.dsh.tools import relative
from support.commands import LakeCommands
from support.dsh import START_MS, Session, busy_session, usage

SUBAGENT = {"origin": "subagent", "delegationDepth": 1}


def unusual_sessions():
    for reason in "error", "aborted", "max-tokens", "blocked", "interrupted":
        yield Session(reason).turn().answer().turn().end_turn(reason)
    yield Session("never-prompted")
    yield Session("between-steps").turn().use("read", {})

    crashed = Session("unrepaired").turn().step().reply()
    crashed.call("bash", {"command": "sleep 9"})
    yield crashed.turn().step().turn().answer()

    reused = Session("reused-id").turn().step().reply()
    reused.result(reused.call("read", {"file_path": "a"}, call_id="x"), is_error=True)
    reused.result(reused.call("read", {"file_path": "b"}, call_id="x"))
    reused.result(reused.call("read", '{ "file_path" :"a" }', call_id="x"))
    reused.result("x", is_error=True, surfaceOp={"op": "replace", "startSeq": 1, "endSeq": 1})
    reused.result(reused.call("bash", "not JSON \\ud83d"), "[timed out after 5ms]\n[killed by signal: SIGTERM]")
    yield reused.end_step().end_turn()

    compacted = Session("compacted").turn().step().failed_reply().event("compaction/start")
    compacted.event("compaction/summary", {"model": "small", "usage": usage(50, 5)}, after=200)
    yield compacted.event("compaction/end").reply(usage(10, 1)).end_step().end_turn()

    stopped = Session("stopped", version=0).turn().step()
    for chunk in {"type": "usage", "usage": usage(10, 1)}, {"type": "finish", "reason": {"kind": "aborted"}}:
        stopped.event("assistant/chunk", {"chunk": chunk})
    yield (
        stopped.event("assistant/message", {"interrupted": True, "usage": usage(10, 1)}).end_step().end_turn("aborted")
    )

    job = Session("job").turn().step().reply()
    call = job.call("bash", {"command": "npm test"})
    job.event("job/registered", {"toolCall": {"callId": call}})
    job.result(call, "[still running after 5ms; moved to background job j1]\nRead it later.").end_step()
    yield job.event("job/settled", {"toolCall": {"callId": call}, "detail": "exit code: 2"}, after=900).answer()

    edits = Session("edits").turn()
    for name in "a", "b", "a":
        edits.use("write", {"file_path": name})
    edits.use("edit", {"file_path": "refused"}, is_error=True)
    yield edits.use("str_replace_editor", {"command": "view", "path": "seen"}).answer()

    for version in 0, 4:
        parent = Session(f"parent-{version}", version).turn().answer()
        yield parent.fork(f"users-fork-{version}").turn().answer()
        parent.turn().step().reply(usage(10, 1))
        calls = [parent.call("subagent", {"description": f"CANARY-{name}"}) for name in ("x", "y")]
        for after, name in enumerate(("y", "x"), 1):  # the second call's child is the first to be created
            child = Session(f"{name}-{version}", version, createdAt=parent.time + after, **SUBAGENT)
            child.header["parentSession"] = parent.header["id"]
            yield child.event("subagent/descriptor", {"label": f"CANARY-{name}"}).turn().answer()
        parent.result(calls[0], after=500).result(calls[1]).end_step().step().reply(usage(10, 1))
        call = parent.call("subagent_fork", {"description": "CANARY-z"})
        yield parent.fork(f"z-{version}", **SUBAGENT).turn().answer()
        yield parent.result(call, after=500).end_step().end_turn()
    yield Session("orphaning").turn().use("subagent", {"description": "CANARY-lost"}).answer()


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dsh")
    for version in range(5):
        busy_session(f"v{version}", version).write(folder / "home", packed=version % 2 == 0)
    for session in unusual_sessions():
        session.write(folder / "home")
    lake = LakeCommands(folder / "lake")
    lake("ingest", folder / "home")
    return lake


def tuples(lake, query, *run_ids):
    flags = [flag for run_id in run_ids for flag in ("--run", run_id)]
    return [tuple(row.values()) for row in lake.rows(query, *flags)]


def test_every_version_has_the_same_metrics(sessions):
    assert sessions.rows("""
        select distinct
            completed, success, llm_calls, tool_calls, tool_errors, tests_failed, retries, input_tokens,
            cached_input_tokens, output_tokens, cost_usd, work_ms, wasted_work_ms, observed_path_ms, queued_ms,
            critical_path_ms, human_wait_ms
        from run_metrics where run_id like 'v_'
    """) == [{
        "completed": 1, "success": None, "llm_calls": 8, "tool_calls": 8, "tool_errors": 1, "tests_failed": 1,
        "retries": 2, "input_tokens": 5 + 1107 + 60, "cached_input_tokens": 1000, "output_tokens": 26, "cost_usd": None,
        "work_ms": 710 + (20 + 50) + 30 + 65, "wasted_work_ms": 20, "observed_path_ms": 710 + 50 + 30 + 65,
        "queued_ms": 60_500, "critical_path_ms": 855, "human_wait_ms": None,
    }]  # fmt: skip


def test_a_test_that_is_run_again_is_one_node_with_two_attempts(sessions):
    query = "select attempt, outcome, is_retry, error from attempts where node_id = 'tool-c3' order by attempt"
    assert tuples(sessions, query, "v0") == [(1, "failed", False, "exit code 1"), (2, "succeeded", True, None)]


def test_the_critical_path_crosses_turns_and_takes_the_slower_of_parallel_calls(sessions):
    assert tuples(sessions, "select node_id, passes, duration_ms from critical_path order by position", "v4") == [
        ("step-1-1", 2, 110), ("tool-c2", 1, 50), ("step-1-2", 1, 100), ("tool-c3", 2, 20), ("step-1-3", 1, 100),
        ("tool-c4", 1, 10), ("step-1-4", 1, 100), ("step-2-1", 1, 100), ("step-2-2", 1, 100), ("tool-c6", 1, 65),
        ("step-2-3", 1, 100),
    ]  # fmt: skip
    (path,) = sessions.rows("from dsh.task_critical_path", "--run", "v4")
    assert (path["duration_ms"], path["total_ms"]) == (855, 61_355)
    assert {"task", "phase-1", "phase-2"} == set(path["node_ids"]) - set(path["hot_node_ids"])


def test_summaries_count_a_retry_for_the_turn_that_made_it(sessions):
    turns = "select steps, llm_calls, tool_calls, tests_failed, retries, tokens, files_changed from turn_summaries"
    assert tuples(sessions, turns + " order by position", "v3") == [
        (4, 5, 4, 1, 1, 1165, ["src/a.py"]),
        (3, 3, 4, 0, 1, 33, ["src/a.py"]),
    ]
    (summary,) = sessions.rows("from run_summaries", "--run", "v3")
    assert summary["slowest_steps"][0] == {"node_id": "step-1-1", "name": "LLM 1.1", "duration_ms": 660}
    assert summary["most_used_tools"][:2] == [{"tool": "bash", "calls": 2}, {"tool": "write", "calls": 2}]
    assert (summary["turns"], summary["steps"], summary["llm_errors"]) == (2, 7, 1)


def test_parallel_peak_counts_calls_but_not_what_contains_them(sessions):
    query = "select run_id, parallel_peak from dsh.task_profile order by run_id"
    assert tuples(sessions, query, "edits", "v2") == [("edits", 1), ("v2", 2)]


def test_only_successful_edits_change_files_and_paths_outside_are_withheld(sessions):
    query = "select run_id, list(path order by changed_at) from file_changes group by run_id order by run_id"
    assert tuples(sessions, query, "edits", "v1") == [
        ("edits", ["a", "b", "a"]),
        ("v1", ["src/a.py", "src/a.py", None]),
    ]


def test_the_key_view_batches_edits(sessions):
    query = """
        select source, target, batch from dsh.key_edges as edges join dsh.key_nodes as nodes on target = nodes.id
        where edges.type = 'depends_on' order by position
    """
    assert tuples(sessions, query, "edits") == [
        ("task", "phase-1", None),
        ("phase-1", "code-batch-phase-1", ["tool-c1", "tool-c2", "tool-c3", "tool-c4"]),
    ]


def test_a_run_has_the_status_of_its_last_turn(sessions):
    found = {name: rest for name, *rest in tuples(sessions, "select run_id, status, role, finished from runs")}
    for reason in "error", "max-tokens", "blocked", "interrupted":
        assert found[reason] == ["failed", "root", True]
    assert found["aborted"] == ["cancelled", "root", True]
    assert found["between-steps"] == ["running", "root", False]
    assert found["never-prompted"] == ["running", "other", False]


def test_what_a_crash_left_open_ends_with_the_next_turn(sessions):
    assert tuples(sessions, "select node_id, status, blocked_by from nodes order by position", "unrepaired") == [
        ("task", "succeeded", None),
        ("phase-1", "failed", "tool-c1"), ("step-1-1", "succeeded", None), ("tool-c1", "failed", "tool-c1"),
        ("phase-2", "failed", "step-2-1"), ("step-2-1", "cancelled", None),
        ("phase-3", "succeeded", None), ("step-3-1", "succeeded", None),
    ]  # fmt: skip


def test_calls_are_told_apart_by_what_they_ask_and_not_by_their_id(sessions):
    query = "select node_id, attempt, ending from dsh.calls order by start_seq"
    assert tuples(sessions, query, "reused-id") == [
        ("tool-x", 1, "error"), ("tool-x~4", 1, "ok"), ("tool-x", 2, "ok"), ("tool-c4", 1, "timeout"),
    ]  # fmt: skip


def test_a_compaction_is_a_model_call_and_unlogged_usage_is_null(sessions):
    query = "select purpose, status, input_tokens, elapsed_ms(started_at, ended_at) from llm_calls order by ended_at"
    assert tuples(sessions, query, "compacted") == [
        ("agent", "error", None, 10), ("compaction", "ok", 50, 200), ("agent", "ok", 10, 100),
    ]  # fmt: skip


def test_an_aborted_reply_is_one_call(sessions):
    assert tuples(sessions, "select outcome, tokens from attempts", "stopped") == [("cancelled", 11)]


def test_a_background_job_decides_how_its_call_went(sessions):
    assert tuples(sessions, "select status, exit_code, is_test from tool_calls", "job") == [("error", 2, True)]
    history = "select status, from_seq, to_seq from node_history where node_id = 'tool-c1' order by from_seq"
    assert tuples(sessions, history, "job") == [("running", 5, 9), ("failed", 9, None)]


@pytest.mark.parametrize("version", [0, 4])
def test_subagents_are_linked_to_their_calls_even_out_of_scope(sessions, version):
    assert tuples(sessions, "select node_id, child_source_id from child_calls order by 1", f"parent-{version}") == [
        ("tool-c1", f"x-{version}"), ("tool-c2", f"y-{version}"), ("tool-c3", f"z-{version}"),
    ]  # fmt: skip


def test_inherited_history_counts_once(sessions):
    query = "select run_id, role, parent_run_id, tokens, total_tokens from runs join run_metrics using (run_id)"
    found = {name: rest for name, *rest in tuples(sessions, query)}
    for version in 0, 4:
        assert found[f"z-{version}"] == ["child", f"parent-{version}", 11, 11]
        assert found[f"users-fork-{version}"] == ["root", None, 11, 11]
        assert found[f"parent-{version}"] == ["root", None, 33, 66]
    assert found["orphaning"] == ["root", None, 22, None]


def test_sessions_with_one_prompt_share_a_case_and_header_fields_can_be_mapped(lake, store):
    for name, prompt in ("a", "Fix it"), ("b", "Fix it\n"), ("c", "Break it"):
        Session(name, agentPreset="lean", createdAt=START_MS).turn(prompt).answer().write(store)
    lake("ingest", store, "--map", "mode=agentPreset")
    query = "select list(run_id order by run_id), any_value(mode) from runs group by case_id order by 1"
    assert tuples(lake, query) == [(["a", "b"], "lean"), (["c"], "lean")]


@pytest.mark.parametrize(
    "command",
    [
        "pytest", ".venv/bin/pytest -q", "pytest; echo done", "cd app && npm run test:unit", "python3 -m unittest",
        "node --test", "mvn -q clean test", "./gradlew :app:test", "CI=1 timeout 60 npx jest 2>&1 | tail",
        "make -C x check", "uv run --with x pytest", "bash -lc 'go test ./...'", "(cargo test)",
        "pnpm --filter web test", "yarn vitest run", "python manage.py test", "echo a\npython -m pytest",
    ],
)  # fmt: skip
def test_commands_that_run_tests(command):
    assert runs_tests(command)


@pytest.mark.parametrize(
    "command",
    [
        "pip install pytest", "grep -r jest .", "echo 'a; pytest'", "test -f x", "npm install jest", "pytest --version",
        "cat > run.sh <<'EOF'\npytest\nEOF", "ls # then; pytest", "python -m pip install pytest",
        "git commit -m 'go test'",
    ],
)  # fmt: skip
def test_commands_that_only_mention_tests(command):
    assert not runs_tests(command)


@pytest.mark.parametrize(
    ("path", "workspace", "expected"),
    [
        ("./a/../b.py", "/w", "b.py"), ("/w/b.py", "/w/", "b.py"), ("/work/b.py", "/w", None), ("../b.py", "/w", None),
        ("~/b.py", "/w", None), ("/b.py", None, None), ("../b.py", None, None), ("b.py", None, "b.py"),
        ("c:\\W\\src\\b.py", "C:\\w", "src/b.py"), ("D:/b.py", "C:\\w", None), ("C:\\b.py", None, None),
    ],
)  # fmt: skip
def test_paths_are_kept_only_inside_the_workspace(path, workspace, expected):
    assert relative(path, workspace) == expected
