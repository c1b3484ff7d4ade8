"""Choose the batches that a gate is about, and read all that it needs to know of them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from runlake.errors import RunlakeError, suggestion
from runlake.gates.model import Case
from runlake.gates.settings import Settings
from runlake.lake.scopes import Cut, Scoped
from runlake.lake.session import Row
from runlake.notices import some

INVARIANTS = ("deadlocked", "unknown_effects")


class Choice(NamedTuple):
    suite: str | None
    batch: Row | None  # its row of `internal.batch_order`
    baseline: Row | None
    history: list[str]  # the suite's batches, oldest first


def choose(session: Scoped, settings: Settings, *, may_be_empty: bool = False) -> Choice:
    """With `may_be_empty`, a suite or batch that the lake lacks is a night that wrote nothing, not a typing error."""
    session.tabulate("internal.memberships")
    known = session.rows("from internal.batch_order order by place")
    if known and not may_be_empty:
        session.check_labels(settings.suite, settings.batch)
    suites = sorted({row["suite"] for row in known if settings.batch in (None, row["batch"])})
    if settings.suite is None and len(suites) > 1:
        raise RunlakeError(f"The lake has several suites: {some(suites)}. Choose one with --suite.")
    suite = settings.suite or next(iter(suites), None)
    batches = {row["batch"]: row for row in known if row["suite"] == suite}
    history = list(batches)
    name = settings.batch or next(reversed(history), None)
    baseline = settings.baseline
    if baseline == "previous" and baseline not in batches:
        baseline = history[history.index(name) - 1] if name in history[1:] else None
    if baseline is not None and baseline == name and not may_be_empty:
        raise RunlakeError(
            f'Batch "{name}" would be compared with itself. Load the candidate\'s runs as another batch '
            "(ingest --label batch=NAME), or choose it with --batch. List batches with: runlake batches"
        )
    if baseline is not None and baseline == name:
        name = None
    return Choice(suite, batches.get(name), batches.get(baseline), history)


def why_no_baseline(settings: Settings, choice: Choice) -> str:
    if settings.baseline == "previous":
        return "There is no earlier batch to compare with."
    return (
        f'The baseline "{settings.baseline}" is not in the lake.{suggestion(settings.baseline or "", choice.history)}'
    )


def narrow_to_batches(session: Scoped, suite: str | None, batches: Iterable[str | None]) -> None:
    """The batches' runs, and the runs below them whatever their own labels say."""
    query = """
        with chosen as (
            select run_id from internal.memberships where suite = ? and list_contains(?::varchar[], batch)
        )
        from chosen union select descendant_id from internal.descendants semi join chosen using (run_id)
    """
    session.narrow([Cut(run_id) for run_id in session.column(query, [suite, list(batches)])])


class Arm:
    """One batch, read on demand."""

    def __init__(self, session: Scoped, suite: str | None, order: Row | None, other: Row | None) -> None:
        self._session = session
        self.order = order
        self.name: str | None = order["batch"] if order else None
        self._key = [suite, self.name]
        self._other = other and other["batch"]

    def _rows(self, select: str, then: str = "", *more: Any) -> list[Row]:
        return self._session.rows(f"{select} where suite = ? and batch = ? {then}", [*self._key, *more])

    @cached_property
    def _counts(self) -> list[Row]:
        query = """
            with counts as materialized (from internal.cell_counts(?::varchar, ?::varchar, ?::varchar))
            select *
            from counts, (
                select
                    internal.mean_rate(passed, runs) as rate,
                    internal.mean_rate(runs - failed, runs) as best_rate,
                    ordered_sd(passed / runs) / sqrt(count(*)) as se
                from counts
            )
            order by try_cast(case_id as double), case_id
        """
        return self._session.rows(query, [*self._key, self._other])

    @cached_property
    def cases(self) -> dict[str, Case]:
        return {row["case_id"]: msgspec.convert(row, Case) for row in self._counts}

    @property
    def rates(self) -> Row:
        """`rate`, its `se`, and `best_rate`: what it would be if every undecided run succeeded."""
        return self._counts[0] if self._counts else defaultdict(lambda: None)

    @cached_property
    def trials(self) -> list[Row]:
        """Controls too."""
        return self._rows("from internal.trial_health", "order by run_id")

    @cached_property
    def candidates(self) -> list[Row]:
        return [trial for trial in self.trials if not trial["is_control"]]

    @cached_property
    def case_ids(self) -> set[str]:
        """The cases that have a run."""
        return {trial["case_id"] for trial in self.candidates}

    @cached_property
    def rejects(self) -> list[Row]:
        if not (self._session.snapshot and self._session.snapshot.of("rejects")):
            return []
        return self._session.rows("from internal.rejects_against(?::varchar, ?::varchar)", self._key)

    @cached_property
    def orphans(self) -> list[str]:
        return [row["run_id"] for row in self._rows("from internal.orphans", "order by run_id")]

    @cached_property
    def logs(self) -> list[Row]:
        return self._rows(
            "select run_id, role, source, head_hash, events, commit_sha, signature from runs", "order by run_id"
        )

    @cached_property
    def _values(self) -> dict[str, dict[str, float]]:
        select = "select metric, list(run_id) as runs, list(value) as values from trial_values"
        rows = self._rows(select, "and not is_control group by metric")
        return {row["metric"]: dict(zip(row["runs"], row["values"], strict=True)) for row in rows}

    def values(self, metric: str) -> dict[str, float]:
        """A metric's value in each run that has one. An invariant that a descendant breaks counts too."""
        if metric in INVARIANTS:
            family = {trial["run_id"]: trial[metric] for trial in self.candidates if trial[metric] is not None}
            return self._values.get(metric, {}) | family
        return self._values.get(metric, {})

    @cached_property
    def summaries(self) -> dict[str, Row]:
        return {row["metric"]: row for row in self._rows("from batch_summaries")}

    @cached_property
    def totals(self) -> Row:
        return next(iter(self._rows("from batch_metrics")), {})

    @cached_property
    def pass_k(self) -> list[Row]:
        return self._rows("select k, pass_all, pass_any from pass_k", "order by k")

    @cached_property
    def suite_metrics(self) -> Row:
        return next((row["metrics"] for row in self._rows("from cc.suite_metrics")), {})

    @cached_property
    def suite_results(self) -> list[Row]:
        return self._rows("from cc.suite_results", "order by place")
