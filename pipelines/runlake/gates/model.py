"""The gate's answer, `runlake.gate/v1`. It holds ids, labels and numbers, and no free text from a log."""

from datetime import datetime
from typing import Any, Literal

import msgspec

from runlake.gates.settings import Settings, Waiver
from runlake.gates.verdict import Verdict

Status = Literal["pass", "fail", "inconclusive", "waived", "not_applicable"]
Kind = Literal["evidence", "invariant", "threshold", "regression", "quality"]
Outcome = Literal["passed", "failed", "errored", "unfinished", "unscored", "refused", "missing"]
Change = Literal["regressed", "missing", "lower", "fixed", "flaky", "failing", "incomplete", "new", "stable"]


class Check(msgspec.Struct, omit_defaults=True):
    name: str  # what a waiver calls it
    kind: Kind
    status: Status
    message: str
    metric: str | None = None
    actual: float | None = None
    expected: str | None = None
    p: float | None = None
    adjusted_p: float | None = None
    runs: list[str] = []  # those at fault
    cases: list[str] = []


class Cell(msgspec.Struct, omit_defaults=True):
    run_id: str | None
    seed: str | None
    outcome: Outcome
    surplus: bool = False


class Case(msgspec.Struct):
    case_id: str
    runs: int  # refused and missing ones too
    passed: int
    failed: int  # errored ones too
    cells: list[Cell]
    baseline_runs: int = 0
    baseline_passed: int = 0
    change: Change = "stable"


class Summary(msgspec.Struct):
    """One batch. Its rates count every planned run, present or not."""

    batch: str | None
    started_at: datetime | None = None
    runs: int = 0
    cases: int = 0
    control_runs: int = 0
    outcomes: dict[str, int] = {}
    success_rate: float | None = None
    success_se: float | None = None
    interval_this_suite: tuple[float, float] | None = None
    interval_tasks_like_these: tuple[float, float] | None = None
    pass_k: list[dict[str, Any]] = []


class Shift(msgspec.Struct):
    """A metric other than success, against the baseline."""

    metric: str
    worse: str
    tolerance: float
    ratio: float | None = None  # of geometric means, for time, tokens and cost
    difference: float | None = None  # of means, for the rest
    chance_of_better: float | None = None  # that a run beats one of the baseline's in the same case; a tie is half


class Comparison(msgspec.Struct):
    """The batch against its baseline, over the cases that both have."""

    cases: int
    change: float | None = None  # in the pooled pass rate
    paired_se: float | None = None  # of the cases' changes; for the record, since no interval is built on it
    interval: tuple[float, float] | None = None
    drop_not_ruled_out: float | None = None
    regressed_cases: list[str] = []
    rerun_cases: list[str] = []  # from always passing to always failing, but on too few seeds to tell
    new_cases: list[str] = []
    missing_cases: list[str] = []
    shifts: list[Shift] = []


class Power(msgspec.Struct):
    """What this suite can detect four times in five."""

    detectable_drop: float
    seeds_for_10_points: int


class AppliedWaiver(msgspec.Struct):
    waiver: Waiver
    state: Literal["applied", "unused", "expired"]


class Expectation(msgspec.Struct):
    """The result of one data-quality expectation."""

    name: str
    table: str
    description: str
    blocking: bool
    success: bool
    rows: int
    unexpected: int = 0
    runs: list[str] = []  # some of those at fault


class SkillChange(msgspec.Struct):
    """A row of `skill_changes`."""

    name: str
    change: Literal["added", "removed", "changed", "same"] | None
    state: str | None
    baseline_state: str | None
    version: str | None
    baseline_version: str | None
    executable: bool
    gained_capabilities: list[str]


class Provenance(msgspec.Struct):
    lake_commit: int
    runs_digest: str  # of the ids and head hashes of every run judged
    commit_shas: list[str]
    baseline_commit_shas: list[str]
    events: int
    baseline_events: int
    sources: list[str]
    signatures: dict[str, int]  # how many of the batch's runs are `signed`, `unsigned` or `not_checked`
    metric_files: dict[str, str]  # the digest of each of the user's own
    versions: dict[str, str]


class Gate(msgspec.Struct, kw_only=True):
    schema: Literal["runlake.gate/v1"]
    verdict: Verdict
    summary: str  # one sentence
    caveat: str | None  # the drop that is not ruled out
    suite: str | None
    batch: str | None
    baseline: str | None
    checks: list[Check]
    warnings: list[str]
    waivers: list[AppliedWaiver]
    metrics: Summary
    baseline_metrics: Summary | None
    comparison: Comparison | None
    power: Power | None
    cases: list[Case]
    quality: list[Expectation] | None
    skills: list[SkillChange] | None
    settings: Settings
    provenance: Provenance

    def __repr__(self) -> str:
        lines = [f"{self.verdict.upper()}: {self.summary} {self.caveat or ''}".rstrip()]
        lines += [f"  {check.name}: {check.message}" for check in self.reasons]
        return "\n".join(lines + [f"  note: {warning}" for warning in self.warnings])

    @property
    def reasons(self) -> list[Check]:
        """The checks that kept it from passing, failures first."""
        return [check for status in ("fail", "inconclusive") for check in self.checks if check.status == status]
