"""nightly runs the suite itself."""

import json
import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from runlake import Lake
from runlake.nightly import suite
from runlake.quality import validate
from support.commands import LakeCommands, runlake
from support.processes import alive, started, until
from support.scores import statuses
from support.traces import small_trace, write_traces

TRIALS = "select case_id, seed, mode, outcome from trials order by all"


@pytest.fixture(autouse=True)
def _without_expectations(monkeypatch):
    """They take seconds, and test_nightly.py has them."""
    monkeypatch.setattr(validate, "validate", lambda *_: [])


def configure(run, cases, seeds=1, more=""):
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in run.items())
    plan = f"[plan]\ncases = {json.dumps(cases, ensure_ascii=False)}\nseeds = {seeds}\n"
    Path("runlake.toml").write_text("[run]\n" + "\n".join(lines) + f"\n{plan}{more}", encoding="utf-8")


def night(expect, batch="b1"):
    result = runlake("nightly", "--batch", batch, expect=expect)
    return json.loads(Path("out/gate.json").read_text()), result.stderr


def calls():
    return Path("calls").read_text(encoding="utf-8").splitlines()


def test_every_case_seed_and_mode_runs_once_with_its_arms_interleaved(lake):
    odd = "$(touch pwned); 'é' ../x"
    command = 'echo "$RUNLAKE_CASE|$RUNLAKE_SEED|$RUNLAKE_MODE|$RUNLAKE_BATCH" >> calls'
    configure({"command": command, "parallel": 1}, ["a", odd], [7, 9], 'modes = ["control", "x", "y"]')
    _, said = night(0)
    turns = [("a", 7, "control x y"), (odd, 7, "x y control"), ("a", 9, "x y control"), (odd, 9, "y control x")]
    expected = [(case, str(seed), mode) for case, seed, modes in turns for mode in modes.split()]
    assert calls() == ["|".join([*it, "b1"]) for it in expected]
    assert [tuple(row.values()) for row in lake.rows(TRIALS)] == [(*it, "passed") for it in sorted(expected)]
    assert "[12/12]" in said
    assert not Path("pwned").exists()

    assert "0 runs to do" in night(0)[1]
    shutil.rmtree(".runlake")  # as in CI, where only the lake is kept
    night(0)
    assert (len(calls()), lake.value("select count(*) from runs")) == (12, 12)


def test_trials_run_in_parallel():
    meet = 'touch "$RUNLAKE_CASE"; until [ -e a ] && [ -e b ]; do sleep 0.01; done'
    configure({"command": meet, "parallel": 2, "timeout": 20}, ["a", "b"])
    assert night(0)[0]["verdict"] == "pass"


AGENT = """
import os, sys
from runlake import Recorder
case = os.environ["RUNLAKE_CASE"]
if case == "dies-first":
    os.abort()
with Recorder(os.environ["RUNLAKE_OUT"], "run-1", ["own"], metadata={"model": case}) as run:
    with run.attempt("own") as attempt:
        attempt.score(success=case != "wrong")
        if case == "killed":
            os.kill(os.getpid(), 9)
        if case == "raises":
            raise ValueError
sys.exit(case == "dies-last")
"""


def test_a_crash_is_one_failed_run_whatever_it_had_written(lake):
    Path("agent.py").write_text(AGENT)
    cases = ["dies-first", "dies-last", "fine", "killed", "raises", "wrong"]
    more = '[ingest]\nmap = { model = "definition.metadata.model" }'
    configure({"command": [sys.executable, "agent.py"]}, cases, more=more)
    gate, said = night(2)
    assert (statuses(gate, "fail"), statuses(gate, "inconclusive")) == ({"success"}, set())
    query = "select case_id, outcome, node_id from trials join nodes using (run_id) order by 1"
    assert [tuple(row.values()) for row in lake.rows(query)] == [
        ("dies-first", "failed", "command"),
        ("dies-last", "failed", "own"),
        ("fine", "passed", "own"),
        ("killed", "failed", "command"),
        ("raises", "failed", "own"),
        ("wrong", "failed", "own"),
    ]
    assert "ValueError" in said
    assert lake("audit").json["violations"] == []


def test_a_command_may_write_any_format_and_score_it(lake):
    write_traces(Path("trace.json"), small_trace())
    Path("table.csv").write_text("case_id,success,accuracy\nwhatever,1,0.25\n")
    Path("result.json").write_text('{"scores": {"success": 1, "accuracy": 0.5}, "usage": {"tokens": 40}}')
    command = """case $RUNLAKE_CASE in
        trace) cp trace.json "$RUNLAKE_OUT"; cp result.json "$RUNLAKE_RESULT";;
        table) cp table.csv "$RUNLAKE_OUT";;
        result) cp result.json "$RUNLAKE_RESULT";;
    esac"""
    configure({"command": command}, ["result", "silent", "table", "trace"])
    gate, said = night(3)
    assert statuses(gate, "inconclusive") == {"missing"}
    assert "missing: silent seed 1" in said
    query = "select case_id, outcome, tokens, value from trials join scores using (run_id) where name = 'accuracy'"
    assert sorted(tuple(row.values()) for row in lake.rows(query)) == [
        ("result", "passed", 40, 0.5),
        ("table", "passed", None, 0.25),
        ("trace", "passed", 330, 0.5),
    ]


def test_a_task_file_is_run_for_each_trial_from_the_folder_of_the_configuration(tmp_path, monkeypatch):
    tasks = [{"key": "a", "command": "test -e tasks.json"}, {"key": "b", "command": "test $RUNLAKE_SEED = 1"}]
    Path("tasks.json").write_text(json.dumps({"tasks": tasks}))
    configure({"tasks": "tasks.json"}, ["c"], 2)
    monkeypatch.chdir(tmp_path / "..")
    runlake("nightly", tmp_path / "runlake.toml", "--label", "commit_sha=abc", expect=2)
    rows = LakeCommands(tmp_path / "lake").rows("select batch, seed, status from trials order by seed")
    assert [tuple(row.values()) for row in rows] == [("abc", "1", "succeeded"), ("abc", "2", "partial")]


@pytest.mark.parametrize(
    ("number", "retry_safe", "expected", "outcome"),
    [(signal.SIGKILL, True, "abbc", "passed"), (signal.SIGINT, False, "abc", "errored")],
)
def test_an_interrupted_night_goes_on_where_it_was(lake, number, retry_safe, expected, outcome):
    hang = "[ $RUNLAKE_CASE = b ] && [ ! -e pid ] && echo $$ > draft && mv draft pid && sleep 60"
    command = f"echo $RUNLAKE_CASE >> calls; {hang}; true"
    configure({"command": command, "parallel": 1, "retry_safe": retry_safe}, ["a", "b", "c"])
    with started("nightly", "--batch", "b1") as first:
        until(Path("pid").exists)
        os.kill(first.pid, number)
        assert first.wait() != 0
    night(0 if retry_safe else 2)
    assert "".join(calls()) == expected
    assert lake.column("select outcome from trials order by case_id") == ["passed", outcome, "passed"]
    assert not alive(int(Path("pid").read_text()))


def test_a_second_firing_waits_for_the_first(lake, monkeypatch):
    monkeypatch.setattr(suite, "notice", lambda message: "Waiting" in message and Path("waiting").touch())
    configure({"command": "echo x >> calls; until [ -e waiting ]; do sleep 0.01; done", "timeout": 60}, ["a"])
    with ThreadPoolExecutor() as pool:
        gates = list(pool.map(lambda _: Lake().nightly(batch="b1"), range(2)))
    assert [gate.verdict for gate in gates] == ["pass", "pass"]
    assert (calls(), lake.value("select count(*) from runs")) == (["x"], 1)


@pytest.mark.parametrize(
    ("run", "cases", "more", "message"),
    [
        ({}, ["a"], "", "either a command or"),
        ({"comand": "touch ran"}, ["a"], "", 'Did you mean "command"'),
        ({"command": "touch ran"}, [], "", "needs cases"),
        ({"command": "touch ran"}, [" "], "", "is empty"),
        ({"command": "touch ran"}, ["a"], 'modes = ["control"]', "not a control"),
        ({"command": "touch ran", "timeout": -1}, ["a"], "", "above 0"),
        ({"command": "touch ran", "state_dir": "logs/x"}, ["a"], '[ingest]\npaths = ["logs"]', "loads itself"),
        ({"tasks": "absent.json"}, ["a"], "", "no file"),
    ],
)
def test_a_bad_suite_runs_nothing(run, cases, more, message):
    configure(run, cases, more=more)
    assert message in runlake("nightly", expect=1).stderr
    assert not Path("ran").exists()
