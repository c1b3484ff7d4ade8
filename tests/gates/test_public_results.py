"""Published results, loaded as score tables."""

import json

import pytest

from runlake.gates.statistics import effective_size
from support.corpus import SHARED, needs_corpus
from support.scores import checks

pytestmark = needs_corpus
EVALS = SHARED / "corpus/evals"


def maps(**fields):
    return [part for label, field in fields.items() for part in ("--map", f"{label}={field}")]


def expected(name):
    return json.loads((EVALS / name / "expected.json").read_text())


def assert_batch(lake, batch, want):
    where = "where batch = '{}'".format(batch.replace("'", "''"))
    (got,) = lake.rows(f"select cases, successes, success_rate, success_se from batch_metrics {where}")
    assert list(got.values()) == pytest.approx(
        [want[it] for it in ("cases", "successes", "mean", "stderr_over_case_means")]
    )
    pass_k = lake.rows(f"from pass_k {where}")
    assert {str(row["k"]): row["pass_all"] for row in pass_k} == pytest.approx(want["pass_hat_k"])
    assert {str(row["k"]): row["pass_any"] for row in pass_k} == pytest.approx(want["pass_at_k"])


@pytest.mark.parametrize("file", ["scores.csv", "gpt-4o-airline.json.gz"])
def test_tau_bench(lake, file):
    flags = maps(case_id="task_id", seed="trial", success="reward")
    lake("ingest", EVALS / "tau-bench-airline" / file, *flags, "--label", "batch=gpt-4o")
    want = expected("tau-bench-airline")
    assert_batch(lake, "gpt-4o", want["computed"])
    metrics = lake("gate", expect=2).json["metrics"]
    assert [round(row["pass_all"], 3) for row in metrics["pass_k"]] == list(want["published_pass_hat_k"].values())
    assert metrics["interval_tasks_like_these"] == pytest.approx([0.320763, 0.526156], abs=1e-6)
    assert effective_size(0.42, metrics["success_se"], 50, 200) == pytest.approx(89.3443, abs=1e-4)


def test_tau_benchs_first_trials_against_its_last_do_not_fail(lake):
    lake("ingest", EVALS / "tau-bench-airline/scores.csv", *maps(case_id="task_id", seed="trial", success="reward"))
    for batch, seeds in ("first", "(0, 1)"), ("last", "(2, 3)"):
        lake("label", *lake.column(f"select run_id from runs where seed::int in {seeds}"), f"batch={batch}")
    gate = lake("gate", "--batch", "last", "--baseline", "first", expect=None).json
    assert gate["verdict"] != "fail"
    assert checks(gate)["regression.success.suite"]["p"] == pytest.approx(0.4267, abs=1e-4)


def test_aime(lake):
    lake(
        "ingest",
        EVALS / "aime-2025-ii/scores.csv",
        *maps(case_id="question", seed="trial", batch="model", success="correct"),
    )
    models = expected("aime-2025-ii")
    assert len(models) == 13
    for model, want in models.items():
        assert_batch(lake, model, want)
    lake("gate", "--batch", "QwQ-32B*", "--baseline", "o3-mini (high)", expect=2)


def test_atari(lake):
    lake("ingest", EVALS / "atari100k/scores.csv", *maps(case_id="task", batch="method"))
    want = expected("atari100k")
    for row in lake.rows("from batch_summaries where metric = 'normalized_score'"):
        pairs = {"mean": "mean", "median": "median", "iqm": "iqm", "se": "stderr_over_case_means", "measured": "runs"}
        assert {name: row[name] for name in pairs} == pytest.approx({it: want[row["batch"]][pairs[it]] for it in pairs})
        scores = f"trial_values where metric = 'normalized_score' and batch = '{row['batch']}'"
        gap = f"select 1 - avg(least(value, 1)) from {scores}"
        assert lake.value(gap) == pytest.approx(want.pop(row["batch"])["optimality_gap"])

    lower_is_worse = "--thresholds", '{"normalized_score": {"worse": "lower"}}'
    better = lake("gate", "--batch", "dreamerv3", "--baseline", "ppo_fixhp", *lower_is_worse).json
    (shift,) = better["comparison"]["shifts"]
    assert want == pytest.approx({"probability_of_improvement_dreamerv3_over_ppo_fixhp": shift["chance_of_better"]})
    lake("gate", "--batch", "ppo_fixhp", "--baseline", "dreamerv3", *lower_is_worse, expect=2)
    lake("gate", "--batch", "dreamerv3", "--baseline", "ppo_fixhp", expect=3)  # nothing says what success is
