"""Exact tests and intervals for small suites. docs/gates.md says what each one answers."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

_Z = float(special.ndtri(0.975))
_RELATIVE_TOLERANCE = 1e-9  # exact p-values such as 1/20 land on the boundary
_PERMUTATIONS = 9_999
_SEED = 20_260_101

Interval = tuple[float, float]
Floats = NDArray[np.float64]


class Counts(NamedTuple):
    """One case's runs in the baseline and in the candidate."""

    baseline_successes: int
    baseline_runs: int
    successes: int
    runs: int


def at_most(value: float, limit: float) -> bool:
    return value <= limit * (1 + _RELATIVE_TOLERANCE)


def _null_distribution(case: Counts) -> tuple[Floats, int]:
    """The hypergeometric chances of the candidate's possible successes, and the index of those observed."""
    successes, runs = case.baseline_successes + case.successes, case.baseline_runs + case.runs
    possible = np.arange(max(0, successes - case.baseline_runs), min(successes, case.runs) + 1)
    cells = (possible, successes - possible, case.runs - possible, runs - successes - case.runs + possible)
    log_weights = -sum(special.gammaln(cell + 1) for cell in cells)
    return special.softmax(log_weights), case.successes - int(possible[0])


def suite_test(cases: Sequence[Counts]) -> float:
    """One-sided p that the suite got worse: the exact Cochran-Mantel-Haenszel test (Birch 1964)."""
    nulls = {case: _null_distribution(case) for case in set(cases)}
    total = reduce(np.convolve, (nulls[case][0] for case in sorted(cases)))
    return min(1.0, float(total[: sum(nulls[case][1] for case in cases) + 1].sum()))


def worst_case_test(cases: Sequence[Counts]) -> list[float]:
    """For each case, the one-sided p that any case at all would look as bad (Westfall and Wolfinger 1997).

    The least of them is the test's p. A case that never varies can reach no small value, and so costs nothing.
    """
    repeats = Counter(sorted(cases))
    nulls = {case: _null_distribution(case) for case in repeats}
    cumulative = {case: np.minimum(np.cumsum(chances), 1) for case, (chances, _) in nulls.items()}
    fisher = np.array([cumulative[case][observed] for case, (_, observed) in nulls.items()])
    none_as_bad = np.ones(len(fisher))
    for case, values in cumulative.items():
        attainable = np.append(0, values)[np.searchsorted(values, fisher * (1 + _RELATIVE_TOLERANCE), side="right")]
        none_as_bad *= (1 - attainable) ** repeats[case]
    by_case = dict(zip(repeats, (1 - none_as_bad).tolist(), strict=True))
    # A chance too small to subtract from 1 must still tell the cases apart.
    floor = dict(zip(repeats, fisher.tolist(), strict=True))
    return [max(by_case[case], floor[case]) for case in cases]


def permutation_test(cases: Sequence[tuple[Sequence[float], Sequence[float]]]) -> float:
    """One-sided p that the candidate's values are higher, from shuffling labels within each (baseline, candidate) case.

    The statistic is the mean over cases of the difference in means. Few arrangements are enumerated; many are sampled
    with a fixed seed (Phipson and Smyth 2010), so the same values give the same p.
    """
    pools = sorted((sorted(before), sorted(after)) for before, after in cases)
    # But for a constant, a case's difference is its candidate's sum times this weight.
    weighted = [(np.array(a + b) * (1 / len(a) + 1 / len(b)), len(b)) for a, b in pools]
    observed = sum(float(values[-chosen:].sum()) for values, chosen in weighted)
    bar = observed - _RELATIVE_TOLERANCE * sum(float(np.abs(values).sum()) for values, _ in weighted)
    arrangements = 1
    for values, chosen in weighted:
        if (arrangements := arrangements * math.comb(len(values), chosen)) > _PERMUTATIONS:
            return (1 + int((_sampled_sums(weighted) >= bar).sum())) / (_PERMUTATIONS + 1)
    sums = (np.array([sum(subset) for subset in combinations(values, chosen)]) for values, chosen in weighted)
    return float((reduce(lambda left, right: np.add.outer(left, right).ravel(), sums) >= bar).mean())


def _sampled_sums(cases: list[tuple[Floats, int]]) -> Floats:
    """For each draw, the sum over cases of a random subset's values, by selection sampling (Knuth's algorithm S)."""
    random = np.random.default_rng(_SEED)
    sums = np.zeros(_PERMUTATIONS)
    for values, chosen in cases:
        wanted = np.full(_PERMUTATIONS, chosen, np.float32)
        for position, value in enumerate(values):
            taken = random.random(_PERMUTATIONS, np.float32) * np.float32(len(values) - position) < wanted
            wanted -= taken
            sums += taken * value
    return sums


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value adjusted for the whole family (Holm 1979)."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = adjusted[index] = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted


def wilson(rate: float, size: float, z: float = _Z) -> Interval:
    """A 95% interval for a pass rate (Wilson 1927)."""
    centre, scale = rate + z * z / (2 * size), 1 + z * z / size
    spread = z * math.sqrt(rate * (1 - rate) / size + z * z / (4 * size * size))
    return 0.0 if rate == 0 else (centre - spread) / scale, 1.0 if rate == 1 else (centre + spread) / scale


def effective_size(rate: float, se: float, cases: int, runs: int) -> float:
    """How many independent runs the clustered ones are worth (after Korn and Graubard 1998)."""
    if rate in (0, 1):
        return cases
    return min(max(rate * (1 - rate) / se**2, cases), runs) if se else runs


def interval_over_tasks(rate: float, se: float, cases: int, runs: int) -> Interval:
    """A 95% interval for the pass rate on tasks like these, which takes the cases for a sample too."""
    return wilson(rate, effective_size(rate, se, cases, runs), float(special.stdtrit(cases - 1, 0.975)))


def newcombe(total: Counts) -> Interval:
    """A 95% interval for the change in the pooled pass rate (Newcombe 1998)."""
    before, after = total.baseline_successes / total.baseline_runs, total.successes / total.runs
    (before_low, before_high), (low, high) = wilson(before, total.baseline_runs), wilson(after, total.runs)
    change = after - before
    return change - math.hypot(after - low, before_high - before), change + math.hypot(
        high - after, before - before_low
    )


def paired_se(cases: Sequence[Counts]) -> float | None:
    """The standard error of the mean change over cases."""
    changes = sorted(case.successes / case.runs - case.baseline_successes / case.baseline_runs for case in cases)
    return round(float(np.std(changes, ddof=1)) / math.sqrt(len(cases)), 12) if len(cases) > 1 else None


def chance_of_higher(before: Sequence[float], after: Sequence[float]) -> float:
    """That a value of `after` exceeds one of `before`, a tie counting half (Agarwal et al., arXiv:2108.13264)."""
    ordered = np.sort(before)
    ranks = np.searchsorted(ordered, after, side="left") + np.searchsorted(ordered, after, side="right")
    return float(ranks.sum()) / (2 * len(before) * len(after))


def below_floor_test(successes: int, runs: int, floor: float) -> float:
    """One-sided p that the pass rate is below a floor."""
    return float(special.bdtr(successes, runs, floor))


def lower_bound(successes: int, runs: int, alpha: float = 0.05) -> float:
    """The one-sided bound of Clopper and Pearson (1934)."""
    return float(special.betaincinv(successes, runs - successes + 1, alpha)) if successes else 0.0


def detectable_drop(within_case_variance: float, runs: int, alpha: float) -> float:
    """The smallest drop that the two default tests find four times in five, with this many runs a side."""
    z = float(special.ndtri(1 - alpha / 2) + special.ndtri(0.8))
    return z * math.sqrt(2 * within_case_variance / runs)
