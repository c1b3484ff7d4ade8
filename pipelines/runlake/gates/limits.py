"""Checks that need no baseline: invariants, and `min` and `max`."""

from collections.abc import Iterator, Mapping

from runlake.canonical import number_text
from runlake.errors import RunlakeError
from runlake.gates import statistics, wording
from runlake.gates.evidence import Arm
from runlake.gates.metrics import Metric
from runlake.gates.model import Check, Status
from runlake.gates.thresholds import Bounds, Threshold
from runlake.gates.waivers import Fault, Waivers
from runlake.notices import counted

# Each invariant, how it is worded, and the thresholds by which a user takes it over.
_INVARIANTS = {
    "deadlocked": ("{n} deadlocked run{s}: {names}.", "No run deadlocked.", "deadlockRate"),
    "unknown_effects": (
        "{n} run{s} with an effect of unknown outcome: {names}.",
        "No effect has an unknown outcome.",
        "reconciliationRate",
    ),
}


def invariant_checks(batch: Arm, thresholds: Mapping[str, Threshold], waivers: Waivers) -> Iterator[Check]:
    for metric, (bad, good, upstream_rate) in _INVARIANTS.items():
        if any(name in thresholds and thresholds[name].max is not None for name in (metric, f"mean_{metric}")):
            continue
        # Upstream's rates miss descendants and some unknown effects, so a limit of 0 on one does not replace ours.
        if upstream_rate in thresholds and thresholds[upstream_rate].max:
            continue
        values = batch.values(metric)
        if not values:
            yield Check(metric, "invariant", "not_applicable", f"These runs do not record {metric}.", metric)
            continue
        faults = [Fault(it["run_id"], it["case_id"]) for it in batch.candidates if values.get(it["run_id"])]
        yield waivers.check(metric, "invariant", faults, "fail", bad=bad, good=good)


def every_run_succeeds(batch: Arm, waivers: Waivers) -> Iterator[Check]:
    """The rule when there is no baseline and no threshold."""
    failed = runs_with(batch, "failed", "errored")
    bad, good = "{n} run{s} did not succeed: {names}.", "No run failed."
    yield waivers.check("success", "threshold", failed, "fail", bad=bad, good=good)
    yield from scored_check(batch, waivers)


def scored_check(arm: Arm, waivers: Waivers, *others: Arm) -> Iterator[Check]:
    if unscored := [fault for it in (arm, *others) for fault in runs_with(it, "unscored")]:
        bad = "{n} run{s} with no success value: {names}. Attach scores, or ingest with --map success=FIELD."
        yield waivers.check("unscored", "evidence", unscored, "inconclusive", bad=bad, good="")


def runs_with(arm: Arm, *outcomes: str) -> list[Fault]:
    return [
        Fault(it.run_id, case.case_id) for case in arm.cases.values() for it in case.cells if it.outcome in outcomes
    ]


def threshold_check(
    name: str, metric: Metric, threshold: Threshold, batch: Arm, waivers: Waivers, alpha: float
) -> Check:
    if threshold.floor != "observed" and (name != "success_rate" or threshold.min is None or not 0 < threshold.min < 1):
        raise RunlakeError(
            f'"floor" says how a "min" between 0 and 1 on success_rate is judged. Remove it from "{name}".'
        )
    limits = {"at least": threshold.min, "at most": threshold.max}
    limit = " and ".join(f"{word} {number_text(value)}" for word, value in limits.items() if value is not None)
    if metric.per_run:
        check = _every_run(name, metric.per_run, threshold, limit, batch, waivers)
    elif name == "success_rate":
        check = _pass_rate(threshold, limit, batch, alpha)
    else:
        assert metric.of_batch
        check = _aggregate(name, metric.of_batch(batch), threshold, limit, batch)
    signs = {">=": threshold.min, "<=": threshold.max}
    check.expected = ", ".join(f"{sign} {number_text(value)}" for sign, value in signs.items() if value is not None)
    check.metric = name
    return check


def _every_run(name: str, column: str, bounds: Bounds, limit: str, batch: Arm, waivers: Waivers) -> Check:
    values = batch.values(column)
    broken, unknown = [], []
    for trial in batch.candidates:
        value, fault = values.get(trial["run_id"]), Fault(trial["run_id"], trial["case_id"])
        # A run that is still going may yet reach a `min`, but it cannot take back what it has used.
        applicable = bounds if trial["finished"] else Bounds(max=bounds.max)
        if value is not None and applicable.broken_by(value):
            broken.append(fault)
        elif value is None or bounds.broken_by(value):
            unknown.append(fault)
    good = f"Every run has {name} {limit}."
    bad = f"{name} must be {limit}, and is not in {{n}} run{{s}}: {{names}}."
    check = waivers.check(name, "threshold", broken, "fail", bad=bad, good=good)
    if check.status != "fail" and unknown:
        bad = f"{name} has no final value in {{n}} run{{s}}: {{names}}."
        check = waivers.check(name, "threshold", unknown, "inconclusive", bad=bad, good=good)
    if not batch.candidates:
        return Check(name, "threshold", "inconclusive", f"No run has a value for {name}.")
    if values:
        least, most = min(values.values()), max(values.values())
        check.actual = least if bounds.max is None or (bounds.min is not None and least < bounds.min) else most
    return check


def _aggregate(name: str, value: float | None, bounds: Bounds, limit: str, batch: Arm) -> Check:
    if value is None:
        return Check(name, "threshold", "inconclusive", f"{name} has no value, since some run lacks what it needs.")
    status: Status = "fail" if bounds.broken_by(value) else "pass"
    # Upstream counts a run that has not ended as a failure. Here that fails only if it could not close the gap.
    if status == "fail" and name == "successRate":
        undecided = len(runs_with(batch, "unfinished")) / len(batch.candidates)
        status = "fail" if bounds.broken_by(value + undecided) else "inconclusive"
    return Check(name, "threshold", status, f"{name} is {wording.number(value)}; it must be {limit}.", actual=value)


def _pass_rate(threshold: Threshold, limit: str, batch: Arm, alpha: float) -> Check:
    """It fails only if it would even with every undecided run a success."""
    rate, best_rate = batch.rates["rate"], batch.rates["best_rate"]
    if rate is None:
        return _aggregate("success_rate", None, threshold, limit, batch)
    runs, passed, failed = (
        sum(getattr(it, name) for it in batch.cases.values()) for name in ("runs", "passed", "failed")
    )
    is_known = not runs_with(batch, "unscored")
    undecided = f", with {counted(runs - passed - failed, 'run')} undecided" if passed + failed < runs else ""
    observed = f"The pass rate is {wording.percent(rate)}{undecided}" if is_known else "Some runs have no success value"
    check = Check("success_rate", "threshold", "pass", f"{observed}; success_rate must be {limit}.")
    check.actual = rate if is_known else None
    low = threshold.min
    if low is not None and threshold.floor == "not_shown_below":
        check.p = statistics.below_floor_test(runs - failed, runs, low)
        check.message = f"{observed}; it must not be shown to be below {wording.percent(low)}."
    elif low is not None and best_rate < low:
        check.status = "fail"
    elif low is not None and threshold.floor == "shown_above":
        bound = statistics.lower_bound(passed, runs, alpha)
        check.status = "pass" if bound >= low else "inconclusive"
        check.message = f"{observed}, shown to be above {wording.percent(bound)}; {wording.percent(low)} must be shown."
    elif threshold.broken_by(rate):
        check.status = "inconclusive"
    if threshold.max is not None and rate > threshold.max:
        check.status = "fail"
    if check.status == "pass" and not is_known:
        check.status = "inconclusive"
    return check
