"""`run` and `reconcile`, with real processes."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.commands import runlake
from support.logs import CANARY
from support.processes import alive, started, until

RUN = "run", "--tasks", "tasks.json", "--state-dir", "logs", "--run-id", "r"
# A child, a daemon in a session of its own, and one that also drops its environment and ignores SIGTERM.
TREE = """
    sleep 60 & echo $! > draft; (setsid sleep 60 & echo $! >> draft)
    env -i setsid sh -c 'trap "" TERM; echo $$ >> draft; mv draft pids; exec sleep 60' & wait
"""


def task(key, command="true", *depends_on, **members):
    return {"key": key, "command": f"echo {key} >> calls; {command}", "dependsOn": depends_on, **members}


def reporting(**result):
    return f"echo '{json.dumps(result)}' > \"$RUNLAKE_RESULT\""


def write(*tasks):
    Path("tasks.json").write_text(json.dumps({"tasks": tasks}))


def run(*flags, expect):
    return runlake(*RUN, "--exec", "--json", *flags, expect=expect).json


def calls():
    return Path("calls").read_text().split()


def projection():
    return runlake("inspect", "r", "--state-dir", "logs", expect=0).json


def assert_audited():
    assert runlake("audit", "r", "--state-dir", "logs", expect=0).json["violations"] == []


def survivors():
    pids = Path("pids").read_text().split()
    assert len(pids) == 3
    return [pid for pid in pids if alive(pid)]


def test_without_exec_nothing_runs_and_nothing_is_written():
    write(task("a"), {"key": "b", "dependsOn": ["a"]})
    result = runlake(*RUN, expect=0)
    assert ("wave 2: b" in result.text, "dry run" in result.stderr) == (True, True)
    assert "$.tasks[1].command" in runlake(*RUN, "--exec", expect=1).stderr
    assert [path.name for path in Path().iterdir()] == ["tasks.json"]


def test_what_tasks_report_reaches_the_lake_and_what_they_print_does_not(lake):
    first = reporting(usage={"tokens": 7, "costUsd": 0.5}, scores={"accuracy": 1, "success": True}, artifacts=["calls"])
    second = reporting(usage={"tokens": 3, "cost_usd": 0.25}, scores={"accuracy": 0.5})
    write(task("a", f"echo {CANARY}; {first}", title=CANARY), task("b", second, "a"))
    assert run(expect=0)["scores"] == {"accuracy": 0.75, "success": 1}
    assert "Skipped" not in lake("ingest", "logs").stderr
    assert lake.rows("select case_id, success, tokens, cost_usd from trials") == [
        {"case_id": "tasks:tasks", "success": 1, "tokens": 10, "cost_usd": 0.75}
    ]
    assert lake.value("select value from scores where name = 'accuracy'") == 0.75
    assert lake.column("select artifact_id from artifacts") == ["a/calls"]
    assert CANARY not in lake("sql", "from raw.changes", "--format", "json").text
    assert "already has a run" in runlake(*RUN, "--exec", expect=1).stderr
    run("--resume", expect=0)
    assert calls() == ["a", "b"]


@pytest.mark.parametrize(
    "command",
    ['echo "{" > "$RUNLAKE_RESULT"', reporting(usage={"tokens": -1}), reporting(usages={}),
     reporting(scores={"seed": 1}), reporting(artifacts=["absent"])],
)  # fmt: skip
def test_a_bad_result_fails_the_task(command):
    write(task("a", command))
    result = runlake(*RUN, "--exec", expect=1)
    assert ("r: failed" in result.text, "result file is not valid" in result.stderr) == (True, True)


def test_only_retry_safe_tasks_are_retried_and_only_so_often():
    write(
        task("flaky", "test $RUNLAKE_ATTEMPT = 2", retrySafe=True),
        task("hopeless", "false", retrySafe=True),
        task("once", "echo the reason; exit 3"),
        task("after", "true", "once"),
        {"key": "absent", "command": ["./no-such-program"]},
    )
    result = runlake(*RUN, "--exec", "--json", expect=1)
    assert sorted(calls()) == ["flaky"] * 2 + ["hopeless"] * 3 + ["once"]
    assert (result.json["status"], result.json["tasks"]["after"]) == ("partial", "upstream_failed")
    assert "(exit code 3)\n    the reason" in result.stderr
    assert "could not start" in result.stderr


def test_as_many_tasks_run_at_once_as_there_are_teammates():
    meet = 'touch "in-$RUNLAKE_TASK"; until [ $(ls in-* | wc -l) -ge 3 ]; do sleep 0.01; done'
    write(*(task(f"t{number}", meet, timeout=30) for number in range(7)))
    run("--teammates", "3", expect=0)
    assert [(agent["id"], agent["capacity"]) for agent in projection()["agentTree"]] == [
        (f"teammate-{number}", 1) for number in (1, 2, 3)
    ]


def test_a_definition_runs_by_its_edges_and_joins():
    nodes = [
        {"id": "test", "command": "false"},
        {"id": "ship", "command": "touch shipped", "dependsOn": ["test"]},
        {"id": "logs", "command": ["touch", "a b; c"]},
        {"id": "end", "kind": "join", "join": "any", "dependsOn": ["ship", "logs"]},
    ]
    edges = [{"id": "e", "from": "test", "to": "logs", "when": "failure"}]
    Path("tasks.json").write_text(json.dumps({"schemaVersion": 1, "id": "g", "nodes": nodes, "edges": edges}))
    assert list(run(expect=1)["tasks"].values()) == ["failed", "upstream_failed", "succeeded", "succeeded"]
    assert (Path("a b; c").exists(), Path("shipped").exists()) == (True, False)


@pytest.mark.parametrize(
    ("flag", "low", "high"), [("--max-tasks", 2, 3), ("--max-tokens", 100, 180), ("--max-usd", 1, 9)]
)
def test_a_limit_stops_the_run_and_a_higher_one_lets_it_go_on(flag, low, high):
    spend = reporting(usage={"tokens": 60, "cost_usd": 0.5})
    write(task("a", spend), task("b", spend, "a"), task("c", spend, "b"))
    for flags in (flag, low), ("--resume",), ("--resume", flag, low):
        outcome = run(*flags, expect=1)
        assert (outcome["status"], outcome["usage"]["tokens"], calls()) == ("budget_exhausted", 120, ["a", "b"])
    assert (run("--resume", flag, high, expect=0)["status"], calls()) == ("succeeded", ["a", "b", "c"])
    assert_audited()


def test_max_wall_ends_running_tasks():
    write(task("slow", "sleep 60"), task("next", "true", "slow"))
    outcome = run("--max-wall", "0.2", expect=1)
    assert (outcome["status"], outcome["tasks"]) == (
        "budget_exhausted",
        {"slow": "timed_out", "next": "budget_exhausted"},
    )


def test_a_timeout_ends_the_task_and_its_children():
    write(task("slow", "sleep 60 & echo $! > pid; wait"), task("quick", "sleep 0.6", timeoutMs=30_000))
    assert run("--timeout", "0.5", expect=1)["tasks"] == {"slow": "timed_out", "quick": "succeeded"}
    assert not alive(Path("pid").read_text().strip())


def test_ctrl_c_cancels_and_ends_whole_process_trees():
    write(task("tree", TREE), task("next", "true", "tree"))
    with started(*RUN, "--exec") as process:
        until(Path("pids").exists)
        assert "another writer" in runlake(*RUN, "--exec", "--resume", expect=1).stderr
        process.send_signal(signal.SIGINT)
        assert process.wait() == 1
    assert (survivors(), run("--resume", expect=1)["status"], calls()) == ([], "cancelled", ["tree"])
    assert_audited()


@pytest.mark.parametrize(
    ("decision", "status", "later_calls"),
    [("retry", "succeeded", ["pay", "last"]), ("accept", "succeeded", ["last"]), ("cancel", "cancelled", [])],
)
def test_after_a_crash_the_run_waits_for_a_decision(decision, status, later_calls):
    hang = "[ -e pid ] || { echo $$ > draft; mv draft pid; sleep 60; }"
    write(task("first"), task("pay", hang, "first"), task("last", "true", "pay"))
    with started(*RUN, "--exec") as process:
        until(Path("pid").exists)
        os.kill(process.pid, signal.SIGKILL)
    for _ in range(2):
        result = runlake(*RUN[:-2], "--exec", "--resume", expect=1)
        assert "r: reconciliation_required" in result.text
        assert "runlake reconcile r --state-dir logs --task pay" in result.stderr
    assert not alive(Path("pid").read_text().strip())

    reconcile = "reconcile", "r", "--state-dir", "logs"
    assert runlake(*reconcile, "--json", expect=0).json["tasks"]["pay"] == "reconciliation_required"
    decide = *reconcile, "--decision", decision
    assert "needs a reason" in runlake(*decide, expect=1).stderr
    assert "does not wait" in runlake(*decide, "--reason", "x", "--task", "first", expect=1).stderr
    runlake(*decide, "--reason", "asked the bank", expect=0)
    assert "nothing to decide" in runlake(*decide, "--reason", "again", expect=1).stderr
    assert run("--resume", expect=int(status != "succeeded"))["status"] == status
    assert calls() == ["first", "pay", *later_calls]
    assert "asked the bank" in json.dumps(projection()["timeline"])


def test_a_run_resumes_only_with_the_tasks_that_it_began_with():
    write(task("a"), task("b"))
    run("--max-tasks", "1", expect=1)
    write(task("a"), task("c"))
    assert "another graph" in runlake(*RUN, "--exec", "--resume", expect=1).stderr
    assert "no run" in runlake("reconcile", "other", "--state-dir", "logs", expect=1).stderr


def git(*arguments):
    identity = "-c", "user.name=t", "-c", "user.email=t@localhost"
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout


def test_each_task_has_a_worktree_with_the_work_of_those_before_it(monkeypatch):
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    tasks = [
        {"key": "a", "command": "test ! -e b && echo 1 > a"},
        {"key": "b", "command": "test ! -e a && echo 2 > b"},
        {"key": "both", "command": "cat a b > sum", "dependsOn": ["a", "b"]},
        {"key": "rival", "command": "echo 3 > a"},
        {"key": "clash", "command": "true", "dependsOn": ["a", "rival"]},
    ]
    write(*tasks)
    assert "git repository" in runlake(*RUN, "--exec", "--worktree", expect=1).stderr
    git("init", "..")
    git("add", ".")
    git("commit", "-m", "first")
    outcome = run("--worktree", expect=1)
    assert [key for key, status in outcome["tasks"].items() if status != "succeeded"] == ["clash"]
    assert git("show", f"{outcome['branches']['both']}:sub/sum") == "1\n2\n"
    assert git("status", "--short", "--untracked-files=all").count("\n") == 1  # the log
    assert len(git("worktree", "list").splitlines()) == 2  # ours, and the failed task's
