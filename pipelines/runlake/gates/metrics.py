"""What a name in the thresholds means."""

import re
from collections.abc import Callable
from typing import NamedTuple

from runlake.errors import RunlakeError, suggestion
from runlake.gates.evidence import Arm
from runlake.lake.scopes import Scoped

_STATISTICS = ("mean", "median", "iqm", "p95")
_BATCH_COLUMNS = ("runs", "cases", "control_runs", "successes", "errored", "unfinished", "unscored", "success_se")
_PASS_K = re.compile(r"(pass_all|pass_any)_([1-9]\d*)")


class Metric(NamedTuple):
    """Either a value of each run, under its column's name, or one value of the batch."""

    per_run: str | None = None
    of_batch: Callable[[Arm], float | None] | None = None


class Metrics:
    def __init__(self, session: Scoped, *, upstream_suite_first: bool = False) -> None:
        """Upstream has a `totalWorkMs` of a run and of a suite; `upstream_suite_first` picks the latter."""
        self._session = session
        self._suite_first = upstream_suite_first

    def find(self, name: str) -> Metric:
        per_run = self._columns("from run_metrics")[1:]
        if name in per_run:
            return Metric(per_run=name)
        if name == "success_rate":
            return Metric(of_batch=lambda arm: None if arm.totals.get("unscored") else arm.rates["rate"])
        if name in _BATCH_COLUMNS:
            return Metric(of_batch=lambda arm: arm.totals.get(name))
        if match := _PASS_K.fullmatch(name):
            return Metric(
                of_batch=lambda arm: next((it[match[1]] for it in arm.pass_k if it["k"] == int(match[2])), None)
            )
        scores = {score.casefold(): score for score in self._session.column("select distinct name from raw.scores")}
        statistic, _, subject = name.partition("_")
        if score := scores.get(name.casefold()):
            return Metric(per_run=score)
        if statistic in _STATISTICS and (subject in per_run or subject in scores.values()):
            return Metric(of_batch=lambda arm: _summarised(arm, subject, statistic))
        upstream_run = self._columns("select unnest(metrics) from cc.metrics")
        upstream_suite = self._columns("select unnest(metrics) from cc.suite_metrics")
        if name in upstream_suite and (self._suite_first or name not in upstream_run):
            return Metric(of_batch=lambda arm: arm.suite_metrics.get(name))
        if name in upstream_run:
            return Metric(per_run=re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name))
        own = [*per_run, *scores.values()]
        aggregates = [f"{statistic}_{metric}" for statistic in _STATISTICS for metric in own]
        known = [*aggregates, *upstream_run, *upstream_suite, "success_rate", *_BATCH_COLUMNS, *own]
        raise RunlakeError(
            f'There is no metric or score "{name}".{suggestion(name, known)} See: runlake schema run_metrics'
        )

    def _columns(self, query: str) -> list[str]:
        return self._session.column(f"describe {query}")


def _summarised(arm: Arm, metric: str, statistic: str) -> float | None:
    """Null unless every run has a value: the runs without one could hide anything."""
    summary = arm.summaries.get(metric)
    return summary[statistic] if summary and summary["measured"] == len(arm.candidates) else None
