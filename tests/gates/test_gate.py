"""Thresholds, invariants, plans and baselines, through the command."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from runlake import Lake, Recorder
from support.commands import LakeCommands
from support.corpus import GRAPHRUN, needs_corpus
from support.logs import START, Clock, corrupt, keep_lines, record
from support.scores import checks, load_rows, load_successes, rows_of, statuses


def gate(lake, thresholds, *flags, expect=0):
    return lake("gate", "--thresholds", json.dumps(thresholds), *flags, expect=expect).json


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """Five runs of 100 to 500 tokens, of which the last fails."""
    folder = tmp_path_factory.mktemp("night")
    for index in range(1, 6):
        record(folder / "logs", f"run-{index}", ok=index < 5, tokens=100 * index)
    lake = LakeCommands(folder / "lake")
    lake("ingest", folder / "logs", "--label", "commit_sha=4f1c2e9aa0")
    return lake


def test_with_nothing_asked_every_run_must_succeed(night):
    judged = gate(night, {}, expect=2)
    assert (judged["schema"], judged["verdict"]) == ("runlake.gate/v1", "fail")
    assert checks(judged)["success"]["runs"] == ["run-5"]


@pytest.mark.parametrize(
    ("thresholds", "code"),
    [
        ({"success_rate": {"min": 0.8}}, 0),
        ({"success_rate": {"min": 0.81}}, 2),
        ({"successRate": {"min": 0.8}}, 0),
        ({"terminalSuccess": {"min": 0.8}}, 2),
        ({"tokens": {"min": 100, "max": 500}}, 0),
        ({"tokens": {"max": 499}}, 2),
        ({"mean_tokens": {"max": 300}, "p95_tokens": {"max": 480}, "runs": {"min": 5}}, 0),
        ({"p95_tokens": {"max": 479}}, 2),
        ({"pass_all_2": {"min": 0.61}}, 2),
        ({"pass_any_2": {"min": 1}}, 0),
        ({"pass_all_6": {"min": 0}}, 3),
        ({"tool_errors": {"max": 0}}, 3),
        ({"scheduleEquivalenceRate": {"min": 0}}, 3),
        ({"tool_errors": {"max": 0}, "retries": {"max": -1}}, 2),
        ({"success_rate": {"min": 0.9, "floor": "not_shown_below"}}, 0),
        ({"success_rate": {"min": 0.999, "floor": "not_shown_below"}}, 2),
        ({"success_rate": {"min": 0.3, "floor": "shown_above"}}, 0),
        ({"success_rate": {"min": 0.7, "floor": "shown_above"}}, 3),
    ],
    ids=str,
)
def test_thresholds_are_literal(night, thresholds, code):
    gate(night, thresholds, expect=code)


@pytest.mark.parametrize("command", [("gate",), ("eval", "run-1")])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("{not json", "not valid JSON"),
        ("[]", "JSON object"),
        ('{"tokens": 5}', "must be an object"),
        ('{"tokens": null}', "must be an object"),
        ('{"tokens": {"maxx": 0}}', 'Did you mean "max"'),
        ('{"tokens": {"max": "5"}}', "must be a number"),
        ('{"tokens": {"max": true}}', "must be a number"),
        ('{"tokens": {"max": NaN}}', "must be a number"),
        ('{"tokens": {"max": 1e999}}', "must be a number"),
        ('{"tokens": {"max": 1}, "tokens": {"min": 0}}', "twice"),
        ("@absent.json", "absent.json"),
    ],
)
def test_malformed_thresholds_are_errors(night, command, text, message):
    result = night(*command, "--thresholds", text, expect=1)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--thresholds", '{"succes_rate": {"min": 0}}'], 'Did you mean "success_rate"'),
        (["--thresholds", '{"tokens": {}}'], "sets no limit"),
        (["--thresholds", '{"tokens": {"tolerance": 0.2}}'], "--baseline"),
        (["--thresholds", '{"tokens": {"min": 0.5, "floor": "shown_above"}}'], "success_rate"),
        (["--batch", "4f1c2e9aa"], 'Did you mean "4f1c2e9aa0"'),
        (["--batch", ""], "shell variable"),
        (["--baseline", "4f1c2e9aa0"], "compared with itself"),
        (["--margin", "0.1"], "--baseline"),
        (["--baseline", "x", "--margin", "10"], "0.1 for 10 points"),
        (["--alpha", "5"], "such as 0.05"),
        (["--max-age", "soon"], "26h"),
        (["--seeds", "0"], "at least one seed"),
        (["--format", "cc-suite"], "single_agent_control"),
        (["--formt", "json"], "--format"),
    ],
)
def test_mistakes_exit_1(night, flags, message):
    assert message in night("gate", *flags, expect=1).stderr


def test_thresholds_from_a_file(night, tmp_path):
    (tmp_path / "limits.json").write_text('{"success_rate": {"min": 0.8}}', encoding="utf-8-sig")
    night("gate", "--thresholds", "@limits.json")


def test_the_commit_and_the_age_are_evidence(night, lake, store):
    lenient = {"success_rate": {"min": 0}}
    gate(night, lenient, "--expect-commit", "4F1C2E9")
    assert statuses(gate(night, lenient, "--expect-commit", "0000000", expect=3), "inconclusive") == {"commit"}
    assert statuses(gate(night, lenient, "--max-age", "26h", expect=3), "inconclusive") == {"max_age"}
    record(store, "fresh", start=datetime.now(UTC) - timedelta(hours=25))
    lake("ingest", store)
    lake("gate", "--max-age", "26h")
    record(store, "wrong-clock", start=datetime.now(UTC) + timedelta(days=400))
    lake("ingest", store)
    assert "future" in lake("gate", "--max-age", "26h", expect=3).stderr


def test_a_gate_over_no_runs_never_passes(lake, store):
    assert "no lake" in lake("gate", expect=1).stderr
    record(store, "a")
    lake("ingest", store, "--label", "mode=control")
    gate(lake, {"tokens": {"max": 9999}}, expect=3)
    lake("forget", "a", "--yes")
    lake("gate", expect=3)
    lake("eval", "--all", expect=3)
    lake("report", "-o", "report.html")


def test_an_unfinished_run_decides_nothing_that_it_could_still_change(lake, store):
    record(store, "passed")
    record(store, "failed", ok=False)
    keep_lines(record(store, "going"), 7)
    lake("ingest", store)
    for name in "success_rate", "successRate":
        assert gate(lake, {name: {"min": 0.3}}, expect=3)["metrics"]["success_rate"] == 1 / 3
        gate(lake, {name: {"min": 0.6}}, expect=3)
        gate(lake, {name: {"min": 0.7}}, expect=2)
    assert checks(gate(lake, {"terminalSuccess": {"min": 1}}, expect=2))["terminalSuccess"]["runs"] == ["failed"]


def test_an_unknown_effect_fails_whatever_else_is_asked(lake, store):
    with Recorder(store, "pay", ["charge"], clock=Clock()) as run, pytest.raises(TimeoutError):  # noqa: SIM117
        with run.attempt("charge") as attempt, attempt.effect("card"):
            raise TimeoutError
    lake("ingest", store)
    assert statuses(gate(lake, {"retries": {"max": 9}}, expect=2), "fail") == {"unknown_effects"}
    gate(lake, {"unknown_effects": {"max": 1}}, expect=3)


@needs_corpus
def test_a_parent_answers_for_its_children(lake, store):
    for path in (GRAPHRUN / "store").iterdir():
        if b'"thread_id":"subgraph-' in path.read_bytes()[:200] and b"subgraph-95cd" not in path.read_bytes()[:200]:
            (store / path.name).write_bytes(path.read_bytes())
    lake("ingest", store, "--label", "batch=b")
    lenient = {"success_rate": {"min": 0}}
    assert checks(gate(lake, lenient, expect=3))["missing"]["runs"] == ["subgraph-nested"]
    assert lake.value("select total_tokens from run_metrics", "--run", "subgraph-nested") is None
    lake("ingest", GRAPHRUN / "store", "--label", "batch=others")
    assert gate(lake, lenient, "--batch", "b")["metrics"]["runs"] == 2
    lake("forget", "subgraph-cancelled", "--yes")
    gate(lake, lenient, "--batch", "b", expect=3)  # its child shows that it ran


def test_the_plan_is_part_of_the_gate(lake):
    load_successes(lake, 3, b={"x": 3, "y": 3})
    lake("gate", "--cases", "x,y", "--seeds", "3")
    lake("gate", "--seeds", "0,1,2")
    absent = lake("gate", "--cases", "x,y,z", "--seeds", "3", expect=3).json
    assert (absent["metrics"]["runs"], absent["metrics"]["success_rate"]) == (9, 2 / 3)
    assert [absent["cases"][0][key] for key in ("case_id", "change", "runs")] == ["z", "missing", 3]
    assert statuses(lake("gate", "--seeds", "4", expect=3).json, "inconclusive") == {"missing"}
    assert statuses(lake("gate", "--cases", "x", expect=3).json, "inconclusive") == {"surplus"}
    assert statuses(lake("gate", "--seeds", "1,2,3", expect=3).json, "inconclusive") == {"missing", "surplus"}


def test_a_refused_run_stays_in_the_denominator_once(lake, store):
    record(store, "job.s1")
    corrupt(record(store, "job.s2"))
    lake("ingest", store, "--label-from", r"run_id=(?P<case_id>\w+)\.s(?P<seed>\d)", expect=1)
    for plan in [], ["--seeds", "2"], ["--seeds", "1,2"]:
        assert lake("gate", *plan, expect=3).json["metrics"]["outcomes"] == {"passed": 1, "refused": 1}


def test_errored_runs_are_failures(lake):
    load_rows(lake, [{"case_id": "a", "success": 1, "errored": 0}, {"case_id": "a", "success": "", "errored": 1}])
    metrics = lake("gate", expect=2).json["metrics"]
    assert (metrics["outcomes"], metrics["success_rate"]) == ({"errored": 1, "passed": 1}, 0.5)


def test_broken_cases_are_named_and_noise_is_not(lake):
    load_successes(lake, 10, a={"x": 10, "y": 8, "z": 9, "w": 1}, b={"x": 0, "y": 0, "z": 8, "w": 10, "n": 10})
    judged = lake("gate", "--baseline", "previous", expect=2).json
    assert (judged["comparison"]["regressed_cases"], judged["comparison"]["new_cases"]) == (["x", "y"], ["n"])
    assert [it["change"] for it in judged["cases"]] == ["regressed", "regressed", "fixed", "flaky", "new"]


def test_a_baseline_must_exist_be_whole_and_share_its_cases(lake, store):
    load_successes(lake, 5, a={"x": 5, "y": 5}, b={"x": 5}, c={"z": 5})
    assert checks(lake("gate", "--batch", "b", "--baseline", "a", expect=3).json)["baseline"]["cases"] == ["y"]
    assert "not in the lake" in lake("gate", "--baseline", "aa", expect=3).stderr
    assert "no earlier batch" in lake("gate", "--batch", "a", "--baseline", "previous", expect=3).stderr
    assert "no case in common" in lake("gate", "--baseline", "a", expect=1).stderr
    keep_lines(record(store, "going", case="x", start=START), 5)
    lake("ingest", store, "--label", "batch=b")
    assert checks(lake("gate", "--batch", "a", "--baseline", "b", expect=3).json)["baseline"]["runs"] == ["going"]


def test_a_margin_asks_for_proof(lake):
    load_successes(lake, 5, a=[4] * 10, b=[4] * 10)
    lake("gate", "--baseline", "a")
    lake("gate", "--baseline", "a", "--margin", "0.1", expect=3)
    lake("gate", "--baseline", "a", "--margin", "0.2")


def dearer(factor):
    chance = random.Random(factor)
    return [
        row | {"cost_usd": scale * chance.uniform(0.97, 1.03), "clean": int(batch == "a" or row["case_id"] != "case-0")}
        for batch, scale in [("a", 1), ("b", factor)]
        for row in rows_of(batch, [5] * 4, 5)
    ]


@pytest.mark.parametrize(
    ("factor", "thresholds", "failed"),
    [
        (1.05, {}, set()),
        (0.5, {}, set()),
        (1.3, {}, {"regression.total_cost_usd"}),
        (1.3, {"cost_usd": {"tolerance": 0.5}}, set()),
        (1.3, {"cost_usd": {"compare": False}}, set()),
        (1, {"clean": {"worse": "lower"}}, {"regression.clean.suite", "regression.clean.worst_case"}),
        (1, {"clean": {"worse": "higher"}}, set()),
    ],
)
def test_other_metrics_against_the_baseline(lake, factor, thresholds, failed):
    load_rows(lake, dearer(factor))
    assert statuses(gate(lake, thresholds, "--baseline", "a", expect=2 if failed else 0), "fail") == failed


def test_the_same_data_gives_the_same_bytes(lake, tmp_path):
    rows = [row | {"started_at": "2026-03-01T02:00:00Z"} for row in dearer(1.1)]
    other = LakeCommands(tmp_path / "other")
    load_rows(lake, rows)
    load_rows(other, rows[::-1], "reversed.csv")
    answers = {it("gate", "--batch", "b", "--baseline", "a").stdout for it in (lake, lake, other)}
    assert len(answers) == 1
    assert Lake(lake.path).gate(batch="b", baseline="a").verdict == json.loads(answers.pop())["verdict"]
