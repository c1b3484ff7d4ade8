"""Hold a batch against its baseline, case by case. The checks made here get their verdict from `settle`."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean

from runlake.errors import RunlakeError
from runlake.gates import statistics, wording
from runlake.gates.evidence import Arm
from runlake.gates.metrics import Metric
from runlake.gates.model import Check, Comparison, Shift
from runlake.gates.statistics import Counts
from runlake.gates.thresholds import Threshold
from runlake.gates.waivers import Fault, Waivers
from runlake.notices import counted, some

# Compared unless the thresholds say otherwise, under the name of the total or of the run's own share.
_DEFAULT_COMPARISONS = {"wall_ms": "wall_ms", "total_tokens": "tokens", "total_cost_usd": "cost_usd"}
_DEFAULT_TOLERANCE = 0.10
_TIME_TOKENS_OR_COST = re.compile(r".*(_ms|tokens|_usd)")
_LEAST_SEEDS = 4  # with fewer a side, the worst-case test cannot fire

_Pairs = dict[str, tuple[list[float], list[float]]]  # by case: the baseline's values and the batch's


class Regression:
    def __init__(self, batch: Arm, baseline: Arm, waivers: Waivers, alpha: float) -> None:
        self._batch, self._baseline, self._waivers, self._alpha = batch, baseline, waivers, alpha
        self._common = sorted(batch.case_ids & baseline.case_ids)
        if not self._common:
            raise RunlakeError(
                f'Batch "{batch.name}" and its baseline "{baseline.name}" have no case in common: one has '
                f"{some(sorted(batch.case_ids), 3)}, the other {some(sorted(baseline.case_ids), 3)}. "
                "Give both the same case_id labels, with: runlake label"
            )
        self.comparison = Comparison(
            cases=len(self._common),
            new_cases=sorted(batch.case_ids - baseline.case_ids),
            missing_cases=sorted(baseline.case_ids - batch.case_ids),
        )
        self._counts: dict[str, Counts] = {}

    def success_checks(self, margin: float | None) -> Iterator[Check]:
        # A run that is undecided counts in the candidate's favour, so a failure here stands however it ends.
        pairs = self._pairs("success", unknown=(0.0, 1.0))
        self._counts = _counts(pairs)
        yield from self._pass_fail_checks("success", self._counts)
        # The interval that is shown takes no such liberty, and leaves out no waived case.
        as_they_are = _counts(self._pairs("success", (0.0, 0.0), waive=False)).values()
        total = Counts(*map(sum, zip(*as_they_are, strict=True)))
        low, high = map(wording.rounded, statistics.newcombe(total))
        comparison = self.comparison
        comparison.change = wording.rounded(
            total.successes / total.runs - total.baseline_successes / total.baseline_runs
        )
        comparison.interval, comparison.drop_not_ruled_out = (low, high), max(0.0, -low)
        comparison.paired_se = statistics.paired_se(list(as_they_are))
        if margin is not None:
            message = f"{not_ruled_out(comparison)}; the margin is {wording.points(margin)}."
            yield Check("margin", "regression", "pass" if low > -margin else "inconclusive", message, "success", low)

    def other_checks(self, named: Mapping[str, tuple[Metric, Threshold]]) -> Iterator[Check]:
        asked = {name: pair for name, pair in named.items() if pair[1].is_about_baseline}
        spoken_for = {metric.per_run for metric, _ in asked.values()}
        for metric, own_share in _DEFAULT_COMPARISONS.items():
            if not spoken_for & {metric, own_share} and (pairs := self._pairs(metric)):
                yield self._numeric_check(metric, pairs, Shift(metric, "higher", _DEFAULT_TOLERANCE))
        for name, (found, threshold) in asked.items():
            if threshold.compare is not False:
                yield from self._asked_checks(name, found.per_run, threshold)

    def _asked_checks(self, name: str, metric: str | None, threshold: Threshold) -> Iterator[Check]:
        if metric is None or metric == "success":
            raise RunlakeError(
                f'Runs are compared one by one, and success always is. Take the comparison off "{name}".'
            )
        is_cost = bool(_TIME_TOKENS_OR_COST.fullmatch(metric))
        if not (threshold.worse or is_cost):
            raise RunlakeError(f'Say which way "{name}" gets worse: add "worse": "higher" or "worse": "lower".')
        default = _DEFAULT_TOLERANCE if is_cost else 0.0
        shift = Shift(
            metric, threshold.worse or "higher", default if threshold.tolerance is None else threshold.tolerance
        )
        lacking = [
            Fault(trial["run_id"], trial["case_id"])
            for arm in (self._batch, self._baseline)
            for values in [arm.values(metric)]
            for trial in arm.candidates
            if trial["run_id"] not in values
        ]
        if lacking:
            bad = f"{name} has no value to compare in {{n}} run{{s}}: {{names}}."
            yield self._waivers.check(name, "evidence", lacking, "inconclusive", bad=bad, good="")
        pairs = self._pairs(metric)
        if (
            pairs
            and not shift.tolerance
            and {value for pair in pairs.values() for side in pair for value in side} <= {0, 1}
        ):
            good = float(shift.worse == "lower")
            hits = {
                case: ([float(it == good) for it in a], [float(it == good) for it in b])
                for case, (a, b) in pairs.items()
            }
            yield from self._pass_fail_checks(metric, _counts(hits))
        elif pairs:
            yield self._numeric_check(metric, pairs, shift)

    def _pairs(self, metric: str, unknown: tuple[float, float] | None = None, *, waive: bool = True) -> _Pairs:
        """The common cases that have values on both sides. `unknown` stands in, on each side, for what is undecided."""
        sides: tuple[defaultdict[str, list[float]], ...] = defaultdict(list), defaultdict(list)
        for index, arm in enumerate([self._baseline, self._batch]):
            values = arm.values(metric)
            for trial in arm.candidates:
                value = values.get(trial["run_id"]) if trial["finished"] else None
                value = unknown[index] if value is None and unknown else value
                fault = Fault(trial["run_id"], trial["case_id"])
                if value is not None and not (waive and self._waivers.excuses("regression", fault)):
                    sides[index][trial["case_id"]].append(value)
        return {case: (sides[0][case], sides[1][case]) for case in self._common if sides[0][case] and sides[1][case]}

    def _pass_fail_checks(self, metric: str, counts: Mapping[str, Counts]) -> Iterator[Check]:
        suite, worst = f"regression.{metric}.suite", f"regression.{metric}.worst_case"
        if not counts:
            yield Check(
                suite, "regression", "inconclusive", "Every case is waived, so nothing is left to compare.", metric
            )
            return
        cases, rows = list(counts), list(counts.values())
        subject = "The pass rate" if metric == "success" else f"The share of runs with a good {metric}"
        before, after = (fmean(it[side] / it[side + 1] for it in rows) for side in (0, 2))
        message = f"{subject} went from {wording.percent(before)} to {wording.percent(after)}"
        message += f" over {counted(len(rows), 'case')}."
        fell = [case for case in cases if _fell(counts[case])]
        yield Check(suite, "regression", "pass", message, metric, p=statistics.suite_test(rows), cases=fell)

        by_case = dict(zip(cases, statistics.worst_case_test(rows), strict=True))
        p = min(by_case.values())
        named = [
            case for case in fell if statistics.at_most(by_case[case], max(p, self._alpha)) or _broke(counts[case])
        ]
        named.sort(key=by_case.__getitem__)
        moves = [f"{case} went from {it[0]}/{it[1]} to {it[2]}/{it[3]}" for case in named for it in [counts[case]]]
        message = f"Case {some(moves, 3)}." if named else "No case has a lower rate."
        message = message if metric == "success" else f"{metric}: {message}"
        yield Check(worst, "regression", "pass", message, metric, p=p, cases=named)

    def _numeric_check(self, metric: str, pairs: _Pairs, shift: Shift) -> Check:
        every = [value for pair in pairs.values() for side in pair for value in side]
        sign = 1 if shift.worse == "higher" else -1
        if _TIME_TOKENS_OR_COST.fullmatch(metric) and min(every) >= 0:
            log = math.log1p if min(every) == 0 else math.log
            allowed = (1 + shift.tolerance) ** sign
            tested = [([sign * log(x) for x in a], [sign * log(x / allowed) for x in b]) for a, b in pairs.values()]
            moved = fmean(fmean(map(log, b)) - fmean(map(log, a)) for a, b in pairs.values())
            shift.ratio = actual = wording.rounded(math.exp(moved))
            message = f"{metric} is {actual:.2f}× the baseline's; {allowed:.2f}× is tolerated."
        else:
            tested = [([sign * x for x in a], [sign * x - shift.tolerance for x in b]) for a, b in pairs.values()]
            shift.difference = actual = wording.rounded(fmean(fmean(b) - fmean(a) for a, b in pairs.values()))
            message = f"{metric} moved by {actual:+.4g}; {shift.worse} is worse, and {shift.tolerance:g} is tolerated."
        higher = fmean(statistics.chance_of_higher(a, b) for a, b in pairs.values())
        shift.chance_of_better = wording.rounded(1 - higher if shift.worse == "higher" else higher)
        self.comparison.shifts.append(shift)
        p = statistics.permutation_test(tested)
        return Check(f"regression.{metric}", "regression", "pass", message, metric, actual, p=p)

    def conclude(self, checks: list[Check]) -> Iterator[Check]:
        """Name the regressed cases, once the tests are settled, and the broken ones that they could not have caught."""
        failed = {check.name: check for check in checks if check.status == "fail" and check.kind == "regression"}
        # Where one case explains the drop, the others that happened to dip are not blamed with it.
        blamed = failed.get("regression.success.worst_case") or failed.get("regression.success.suite")
        others = [case for check in failed.values() if check.metric != "success" for case in check.cases]
        regressed = self.comparison.regressed_cases = sorted({*(blamed.cases if blamed else ()), *others})
        broken = {case: it for case, it in self._counts.items() if _broke(it) and case not in regressed}
        self.comparison.rerun_cases = list(broken)
        if untestable := [case for case, it in broken.items() if min(it.runs, it.baseline_runs) < _LEAST_SEEDS]:
            message = (
                f"{counted(len(untestable), 'case')} went from always passing to always failing, on too few seeds to "
                f"tell that from chance: {some(untestable, 3)}. Rerun with {_LEAST_SEEDS + 1} seeds or more."
            )
            yield Check(
                "regression.success.few_seeds", "regression", "inconclusive", message, "success", cases=untestable
            )


def settle(checks: list[Check], alpha: float) -> None:
    """Judge every check that has a p-value as one family, so that all together raise a false alarm at most `alpha`."""
    tests = [(check, check.p) for check in checks if check.p is not None]
    for (check, p), adjusted in zip(tests, statistics.holm([p for _, p in tests]), strict=True):
        check.p, check.adjusted_p = wording.rounded(p), wording.rounded(adjusted)
        if statistics.at_most(adjusted, alpha):
            check.status = "fail"
            check.message += f" That is beyond chance ({wording.p_value(adjusted)})."
        elif check.status == "pass":
            check.cases = []


def not_ruled_out(comparison: Comparison) -> str:
    if not comparison.drop_not_ruled_out:
        return "Any drop in the pass rate is ruled out"
    return f"A drop of up to {wording.points(comparison.drop_not_ruled_out)} is not ruled out"


def _counts(pairs: _Pairs) -> dict[str, Counts]:
    return {case: Counts(int(sum(a)), len(a), int(sum(b)), len(b)) for case, (a, b) in pairs.items()}


def _fell(case: Counts) -> bool:
    return case.successes * case.baseline_runs < case.baseline_successes * case.runs


def _broke(case: Counts) -> bool:
    return case.baseline_successes == case.baseline_runs and case.successes == 0
