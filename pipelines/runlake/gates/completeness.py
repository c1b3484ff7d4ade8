"""A gate passes only on evidence: these checks say whether the batch is whole, fresh and the one that was meant."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import PurePath

from runlake.gates.evidence import Arm
from runlake.gates.model import Check
from runlake.gates.settings import Settings, duration
from runlake.gates.waivers import Fault, Waivers
from runlake.notices import counted, some

WAIVABLE = ("refused", "torn", "unfinished", "missing", "surplus", "baseline")


def evidence_checks(batch: Arm, settings: Settings, waivers: Waivers, now: datetime) -> Iterator[Check]:
    if not batch.candidates:
        where = f'Batch "{batch.name or settings.batch}" has' if batch.name or settings.batch else "There are"
        yield Check("runs", "evidence", "inconclusive", f"{where} no runs to judge.")
    wording = {
        "refused": ("{n} refused log{s}: {names}. The view rejects says why.", "No log was refused."),
        "torn": ("{n} log{s} with a torn last line: {names}.", "No log is torn."),
        "unfinished": ("{n} unfinished run{s}: {names}.", "Every run has ended."),
    }
    faults = _faults(batch)
    for name, (bad, good) in wording.items():
        yield waivers.check(name, "evidence", faults[name], "inconclusive", bad=bad, good=good)
    has_plan = bool(settings.plan.rows())
    if has_plan or faults["missing"]:
        bad, good = "{n} run{s} missing from {names}.", "Every planned run is there."
        yield waivers.check("missing", "evidence", faults["missing"], "inconclusive", bad=bad, good=good)
    if has_plan:
        surplus = [
            Fault(cell.run_id, case.case_id) for case in batch.cases.values() for cell in case.cells if cell.surplus
        ]
        bad, good = "{n} run{s} beyond the plan: {names}.", "No run is beyond the plan."
        yield waivers.check("surplus", "evidence", surplus, "inconclusive", bad=bad, good=good)
    if batch.order and (limit := duration(settings.max_age or "off")) is not None:
        yield _age_check(batch.order["began_at"], now, limit, settings.max_age)
    if settings.expect_commit and batch.candidates:
        yield _commit_check(batch, settings.expect_commit)


def baseline_check(batch: Arm, baseline: Arm, waivers: Waivers) -> Check:
    """A baseline with holes looks worse than it was, and so hides a regression."""
    holes = [fault for faults in _faults(baseline).values() for fault in faults]
    dropped = [Fault(None, case_id) for case_id in sorted(baseline.case_ids - batch.case_ids)]
    if dropped and not holes:
        bad = "{n} case{s} of the baseline did not run: {names}."
    else:
        bad = "The baseline is not whole, or has cases that did not run ({n} fault{s}): {names}."
    good = "The baseline is whole, and each of its cases ran again."
    return waivers.check("baseline", "evidence", holes + dropped, "inconclusive", bad=bad, good=good)


def _faults(arm: Arm) -> dict[str, list[Fault]]:
    def of(trials: list[dict[str, str]]) -> list[Fault]:
        return [Fault(trial["run_id"], trial["case_id"]) for trial in trials]

    return {
        "refused": [Fault(it["run_id"] or PurePath(it["path"]).name, it["case_id"]) for it in arm.rejects],
        "torn": of([it for it in arm.trials if it["integrity"] != "ok"]),
        "unfinished": of([it for it in arm.trials if not it["finished"] or it["partial_descendants"]]),
        "missing": of([it for it in arm.trials if it["missing_descendants"]])
        + [Fault(it, None) for it in arm.orphans]
        + _absent(arm),
    }


def _absent(batch: Arm) -> list[Fault]:
    return [
        Fault(None, case.case_id) for case in batch.cases.values() for cell in case.cells if cell.outcome == "missing"
    ]


def _age_check(began: datetime, now: datetime, limit: timedelta, limit_text: str | None) -> Check:
    when = f"The batch began at {began:%Y-%m-%d %H:%M} UTC"
    if began - now > timedelta(hours=1):  # or one wrong clock would make it the newest, and fresh, for ever
        return Check(
            "max_age", "evidence", "inconclusive", f"{when}, which is in the future. Check the writer's clock."
        )
    if now - began > limit:
        return Check("max_age", "evidence", "inconclusive", f"{when}, more than {limit_text} ago, so it is stale.")
    return Check("max_age", "evidence", "pass", f"{when}, within {limit_text} of this gate.")


def _commit_check(batch: Arm, expected: str) -> Check:
    def matches(sha: str | None) -> bool:
        """Either may be abbreviated, as git abbreviates."""
        short, long = sorted([(sha or "").lower(), expected.lower()], key=len)
        return short == long or (len(short) >= 7 and long.startswith(short))

    wrong = [log for log in batch.logs if log["role"] == "root" and not matches(log["commit_sha"])]
    if not wrong:
        return Check("commit", "evidence", "pass", f"Every run is of commit {expected}.")
    found = some(sorted({log["commit_sha"] or "no commit_sha label" for log in wrong}), 3)
    message = f"Commit {expected} was expected; {counted(len(wrong), 'run')} had: {found}."
    return Check("commit", "evidence", "inconclusive", message, runs=[log["run_id"] for log in wrong])
