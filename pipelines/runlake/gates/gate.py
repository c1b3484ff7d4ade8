"""Judge a batch: gather the checks, settle the verdict, and say what it rests on."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from statistics import fmean, variance
from typing import get_args

from msgspec.structs import replace

from runlake.canonical import digest
from runlake.errors import RunlakeError
from runlake.gates import completeness, limits, statistics, wording
from runlake.gates.evidence import INVARIANTS, Arm, Choice, narrow_to_batches, why_no_baseline
from runlake.gates.metrics import Metric, Metrics
from runlake.gates.model import Case, Change, Check, Comparison, Expectation, Gate, Power, Provenance, Summary
from runlake.gates.regression import Regression, not_ruled_out, settle
from runlake.gates.settings import Settings
from runlake.gates.skills import skill_changes, skills_check
from runlake.gates.thresholds import Threshold
from runlake.gates.verdict import Verdict, worst
from runlake.gates.waivers import Waivers
from runlake.lake.scopes import Scoped
from runlake.notices import counted, some

_MOST_K = 10


def open_arms(session: Scoped, settings: Settings, choice: Choice) -> tuple[Arm, Arm | None]:
    """Narrow the session to the batch and its baseline."""
    batch = Arm(session, choice.suite, choice.batch, choice.baseline)
    baseline = Arm(session, choice.suite, choice.baseline, None) if choice.baseline else None
    narrow_to_batches(session, choice.suite, [batch.name, baseline.name if baseline else None])
    session.tabulate("runs", "run_metrics", "trials", "trial_values", "case_metrics", "internal.trial_health")
    session.insert("internal.plan", [(batch.name, *row) for row in settings.plan.rows()])
    return batch, baseline


def judge(
    session: Scoped,
    settings: Settings,
    choice: Choice,
    arms: tuple[Arm, Arm | None],
    *,
    given_checks: Sequence[Check] = (),
    quality: list[Expectation] | None = None,
    upstream_suite: bool = False,
) -> Gate:
    """`given_checks` are what the caller knows of the evidence, such as a night that loaded nothing."""
    batch, baseline = arms
    now = datetime.now(UTC).replace(tzinfo=None)
    metrics = Metrics(session, upstream_suite_first=upstream_suite)
    # With no runs a score's name cannot be checked, and nothing can pass anyway.
    named = {name: (metrics.find(name), it) for name, it in settings.thresholds.items()} if batch.candidates else {}
    per_run = [name for name in settings.thresholds if name not in named or named[name][0].per_run]
    waivable = [
        *completeness.WAIVABLE,
        *INVARIANTS,
        "success",
        "unscored",
        "regression",
        *per_run,
        *session.project().directions,
    ]
    waivers = Waivers(settings.waivers, now.date(), waivable)

    checks = [*given_checks, *completeness.evidence_checks(batch, settings, waivers, now)]
    checks += limits.invariant_checks(batch, settings.thresholds, waivers)
    bounded = {name: pair for name, pair in named.items() if pair[1].has_limit}
    checks += [limits.threshold_check(name, *pair, batch, waivers, settings.alpha) for name, pair in bounded.items()]
    regression = None
    if settings.baseline is None:
        _refuse_comparisons(settings)
        checks += [] if bounded else limits.every_run_succeeds(batch, waivers)
    elif baseline is None or not baseline.candidates:
        message = f'The baseline "{baseline.name}" has no runs.' if baseline else why_no_baseline(settings, choice)
        checks.append(Check("baseline", "evidence", "inconclusive", message))
    elif batch.candidates:
        regression = Regression(batch, baseline, waivers, settings.alpha)
        checks += _baseline_checks(regression, batch, baseline, _with_own(named, session), settings, waivers)
    skills = skill_changes(session, choice)
    checks += [skills_check(skills, has_baseline=baseline is not None)] if settings.check_skills else []
    checks += [_quality_check(quality)] if quality is not None else []
    settle(checks, settings.alpha)
    checks += list(regression.conclude(checks)) if regression else []

    verdict = worst(check.status for check in checks)
    comparison = regression.comparison if regression else None
    gate = Gate(
        schema="runlake.gate/v1",
        verdict=verdict,
        summary="",
        caveat=f"{not_ruled_out(comparison)}." if comparison and comparison.interval else None,
        suite=choice.suite,
        batch=batch.name or settings.batch,
        baseline=baseline.name if baseline else settings.baseline,
        checks=checks,
        warnings=list(_warnings(batch, baseline, comparison)),
        waivers=waivers.applied(),
        metrics=_summary(batch),
        baseline_metrics=_summary(baseline) if baseline else None,
        comparison=comparison,
        power=_power(batch, baseline, settings.alpha),
        cases=_cases(batch, baseline, comparison),
        quality=quality,
        skills=skills,
        settings=settings,
        provenance=provenance(session, batch, baseline),
    )
    gate.summary = _sentence(gate, verdict)
    return gate


def _with_own(named: dict[str, tuple[Metric, Threshold]], session: Scoped) -> dict[str, tuple[Metric, Threshold]]:
    """The user's own metrics are compared in their declared direction, unless the thresholds say otherwise."""
    merged = dict(named)
    for name, worse in session.project().directions.items():
        metric, given = named.get(name, (Metric(per_run=name), Threshold()))
        merged[name] = metric, replace(given, worse=given.worse or worse)
    return merged


def _refuse_comparisons(settings: Settings) -> None:
    for name, threshold in settings.thresholds.items():
        if threshold.is_about_baseline and threshold.compare is not False:
            raise RunlakeError(f'The threshold for "{name}" compares with a baseline. Name one with --baseline.')


def _baseline_checks(
    regression: Regression,
    batch: Arm,
    baseline: Arm,
    named: dict[str, tuple[Metric, Threshold]],
    settings: Settings,
    waivers: Waivers,
) -> Iterator[Check]:
    yield completeness.baseline_check(batch, baseline, waivers)
    is_unscored = all(len(limits.runs_with(arm, "unscored")) == len(arm.candidates) for arm in (batch, baseline))
    judges_otherwise = any(it.has_limit or it.compare is not False for _, it in named.values())
    if is_unscored and judges_otherwise and settings.margin is None:
        yield Check(
            "regression.success", "regression", "not_applicable", "These runs have no success value.", "success"
        )
    else:
        yield from limits.scored_check(batch, waivers, baseline)
        yield from [] if is_unscored else regression.success_checks(settings.margin)
    yield from regression.other_checks(named)


def _quality_check(quality: list[Expectation]) -> Check:
    if broken := [it.description for it in quality if it.blocking and not it.success]:
        return Check("quality", "quality", "inconclusive", f"The data is in doubt. Not met: {some(broken, 3)}.")
    return Check("quality", "quality", "pass", "Every blocking expectation of the data is met.")


def _summary(arm: Arm) -> Summary:
    outcomes = Counter(cell.outcome for case in arm.cases.values() for cell in case.cells)
    summary = Summary(
        batch=arm.name,
        started_at=arm.order["began_at"] if arm.order else None,
        runs=outcomes.total(),
        cases=len(arm.cases),
        control_runs=len(arm.trials) - len(arm.candidates),
        outcomes=dict(sorted(outcomes.items())),
    )
    if arm.candidates and not outcomes["unscored"]:
        rate, se = summary.success_rate, summary.success_se = arm.rates["rate"], arm.rates["se"]
        low, high = map(wording.rounded, statistics.wilson(rate, summary.runs))
        summary.interval_this_suite = low, high
        if se is not None:
            low, high = map(wording.rounded, statistics.interval_over_tasks(rate, se, summary.cases, summary.runs))
            summary.interval_tasks_like_these = low, high
        # It counts the runs that exist, so it would flatter a batch that lacks some.
        summary.pass_k = arm.pass_k[:_MOST_K] if summary.runs == len(arm.candidates) else []
    return summary


def _power(batch: Arm, baseline: Arm | None, alpha: float) -> Power | None:
    """From how much the outcomes of one case vary from seed to seed. If they never do, nothing can be said."""
    cases = [case for arm in (batch, baseline) if arm for case in arm.cases.values() if case.passed + case.failed > 1]
    within = fmean(variance([1] * case.passed + [0] * case.failed) for case in cases) if cases else 0
    if not within or not batch.candidates:
        return None
    runs = len(batch.candidates)
    drop = statistics.detectable_drop(within, runs, alpha)
    return Power(wording.rounded(min(drop, 1)), math.ceil(runs * (drop / 0.10) ** 2 / len(batch.case_ids)))


def _cases(batch: Arm, baseline: Arm | None, comparison: Comparison | None) -> list[Case]:
    """Every case of the batch, the plan or the baseline; those that need a look come first."""
    before = (
        {case_id: case for case_id, case in baseline.cases.items() if case_id in baseline.case_ids} if baseline else {}
    )
    cases = batch.cases | {case_id: Case(case_id, 0, 0, 0, []) for case_id in before if case_id not in batch.cases}
    regressed = set(comparison.regressed_cases if comparison else ())
    for case_id, case in cases.items():
        if old := before.get(case_id):
            case.baseline_runs, case.baseline_passed = old.runs, old.passed
        case.change = "regressed" if case_id in regressed else _change(case, is_new=bool(before) and not old)
    return sorted(cases.values(), key=_urgency)


def _urgency(case: Case) -> tuple[int, float]:
    """By kind of change, then by how far the rate fell, or how low it is if there is no baseline."""
    before = case.baseline_passed / case.baseline_runs if case.baseline_runs else 1
    return get_args(Change).index(case.change), case.passed / max(case.runs, 1) - before


def _change(case: Case, *, is_new: bool) -> Change:
    if all(cell.outcome == "missing" for cell in case.cells):
        return "missing"
    if case.passed and case.failed:
        return "flaky"
    if case.failed:
        return "lower" if case.baseline_passed else "failing"
    if case.passed < case.runs:
        return "incomplete"
    return "new" if is_new else "fixed" if 2 * case.baseline_passed < case.baseline_runs else "stable"


def _warnings(batch: Arm, baseline: Arm | None, comparison: Comparison | None) -> Iterator[str]:
    if not (baseline and comparison):
        return
    cases = [case for arm in (batch, baseline) for case in arm.cases.values() if case.case_id in arm.case_ids]
    if (fewest := min(case.runs for case in cases)) < 4:
        yield f"A case has only {counted(fewest, 'seed')}, too few to catch one broken case. Use 5 or more."
    if comparison.rerun_cases:
        yield f"From always passing to always failing; rerun with more seeds: {some(comparison.rerun_cases)}."
    scored = [case for case in cases if case.passed + case.failed > 1]
    varies = any(case.passed and case.failed for case in scored)
    if not varies and any(case.passed for case in scored) and any(case.failed for case in scored):
        yield "No case varies from seed to seed. If runs are cached or repeated, the intervals are too narrow."
    if comparison.new_cases:
        yield f"Not in the baseline, so not compared: {some(comparison.new_cases)}."


def provenance(session: Scoped, batch: Arm, baseline: Arm | None) -> Provenance:
    baseline_logs = baseline.logs if baseline else []
    heads = "".join(f"{log['run_id']} {log['head_hash']}\n" for log in batch.logs + baseline_logs)
    return Provenance(
        lake_commit=session.snapshot.commit if session.snapshot else 0,
        runs_digest=digest(heads.encode()),
        commit_shas=sorted({log["commit_sha"] for log in batch.logs} - {None}),
        baseline_commit_shas=sorted({log["commit_sha"] for log in baseline_logs} - {None}),
        events=sum(log["events"] for log in batch.logs),
        baseline_events=sum(log["events"] for log in baseline_logs),
        sources=sorted({log["source"] for log in batch.logs + baseline_logs}),
        signatures=dict(sorted(Counter(log["signature"] for log in batch.logs if log["signature"]).items())),
        metric_files={file.name: file.digest for file in session.project().metric_files},
        versions=_versions(),
    )


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("runlake", "duckdb", "numpy", "scipy")}


def _sentence(gate: Gate, verdict: Verdict) -> str:
    subject = f'Batch "{gate.batch}"' if gate.batch else "The gate"
    waived = sum(it.state == "applied" for it in gate.waivers)
    with_waivers = f", with {counted(waived, 'waiver')}" if waived else ""
    if verdict == "inconclusive":
        return f"{subject} cannot be judged on this evidence."
    if verdict == "pass" and gate.comparison:
        return f'{subject} passes{with_waivers}: no regression from "{gate.baseline}" was found.'
    if verdict == "pass":
        return f"{subject} passes every check{with_waivers}."
    if gate.comparison and (regressed := gate.comparison.regressed_cases):
        return f'{subject} fails: {counted(len(regressed), "case")} regressed from "{gate.baseline}".'
    failed = [check.name for check in gate.checks if check.status == "fail"]
    return f"{subject} fails {counted(len(failed), 'check')}: {some(failed, 3)}."
