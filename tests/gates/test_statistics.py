"""Reference values from SciPy 1.17 and statsmodels 0.15, through the gate wherever it shows them."""

import json

import numpy as np
import pytest
from scipy import stats

from runlake.gates import statistics
from support.scores import checks, load_rows, load_successes


def near(value):
    return pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("successes", "runs", "wilson", "clopper_pearson"),
    [
        (0, 12, (0, 0.242494), (0, 0.220922)),
        (12, 12, (0.757506, 1), (0.779078, 1)),
        (8, 10, (0.490162, 0.943318), (0.493099, 0.963229)),
        (84, 200, (0.353736, 0.489279), (0.361279, 0.480513)),
    ],
)
def test_intervals_for_a_rate(successes, runs, wilson, clopper_pearson):
    assert statistics.wilson(successes / runs, runs) == near(wilson)
    bounds = statistics.lower_bound(successes, runs), 1 - statistics.lower_bound(runs - successes, runs)
    assert bounds == near(clopper_pearson)


@pytest.mark.parametrize(
    ("seeds", "before", "after", "suite_p", "worst_p", "holm_p", "newcombe", "paired_se", "code"),
    [
        (5, [5, 5, 4, 3, 5, 2], [4, 3, 4, 1, 3, 1], 0.016830, 0.578970, 0.033659, [-0.468080, -0.028009], 0.066667, 2),
        (5, [5, 5, 4, 3, 5, 2], [0, 5, 5, 3, 5, 3], 0.252952, 0.007921, 0.015842, [-0.307289, 0.118476], 0.184391, 2),
        (3, [3, 3, 3, 3], [3, 3, 3, 3], 1, 1, 1, [-0.242494, 0.242494], 0, 0),
        (3, [3, 3, 3, 3], [0, 3, 3, 3], 0.05, 0.05, 0.10, [-0.532305, 0.041107], 0.25, 3),
    ],
)
def test_regression_tests(lake, seeds, before, after, suite_p, worst_p, holm_p, newcombe, paired_se, code):
    load_successes(lake, seeds, a=before, b=after)
    gate = lake("gate", "--baseline", "a", expect=code).json
    suite, worst = (checks(gate)[f"regression.success.{name}"] for name in ("suite", "worst_case"))
    assert (suite["p"], worst["p"]) == near((suite_p, worst_p))
    assert min(suite["adjusted_p"], worst["adjusted_p"]) == near(holm_p)
    comparison = gate["comparison"]
    assert comparison["interval"] == near(newcombe)
    assert (comparison["drop_not_ruled_out"], comparison["paired_se"]) == near((-newcombe[0], paired_se))
    assert "is not ruled out" in gate["caveat"]


def test_holm():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == near([0.03, 0.06, 0.06, 0.02])


def test_the_interquartile_mean(lake):
    load_rows(lake, [{"case_id": "a", "score": value} for value in [*range(9), 100]])
    assert lake.value("select iqm from batch_summaries where metric = 'score'") == 4.5


def test_the_permutation_test_on_a_log_scale(lake):
    values = {"a": [(100, 110, 105), (1000, 900, 950)], "b": [(120, 108, 130), (1100, 1050, 990)]}
    rows = [
        {"batch": batch, "case_id": case, "success": 1, "tokens": value}
        for batch, cases in values.items()
        for case, runs in enumerate(cases)
        for value in runs
    ]
    load_rows(lake, rows)
    strict = lake("gate", "--baseline", "a", "--thresholds", json.dumps({"tokens": {"tolerance": 0}}), expect=2).json
    assert (checks(strict)["regression.tokens"]["actual"], checks(strict)["regression.tokens"]["p"]) == near(
        (1.117814, 4 / 400)
    )
    assert checks(lake("gate", "--baseline", "a").json)["regression.total_tokens"]["p"] > 0.2


def test_sampled_permutations_agree_with_scipy():
    random = np.random.default_rng(3)
    before, after = random.normal(size=9), random.normal(0.1, size=9)
    exact = stats.permutation_test(
        (after, before), lambda a, b, axis: a.mean(axis) - b.mean(axis), n_resamples=np.inf, alternative="greater"
    )
    assert 0.01 < exact.pvalue < 0.3
    assert statistics.permutation_test([(list(before), list(after))]) == pytest.approx(exact.pvalue, abs=0.01)


def test_one_case_is_fishers_test_and_one_seed_the_sign_test():
    assert statistics.suite_test([statistics.Counts(900, 1000, 430, 500)]) == pytest.approx(
        stats.fisher_exact([[430, 70], [900, 100]], alternative="less").pvalue
    )
    flips = [statistics.Counts(1, 1, 0, 1)] * 7 + [statistics.Counts(0, 1, 1, 1), statistics.Counts(1, 1, 1, 1)]
    assert statistics.suite_test(flips) == pytest.approx(stats.binomtest(1, 8, alternative="less").pvalue)


@pytest.mark.parametrize(("runs", "points"), [(4 * 3, 44), (10 * 5, 21), (20 * 5, 15), (50 * 5, 10), (50 * 10, 7)])
def test_the_smallest_detectable_drop(runs, points):
    assert round(100 * statistics.detectable_drop(0.147, runs, 0.05)) == points
