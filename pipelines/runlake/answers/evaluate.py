"""A run's metrics, held against thresholds."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from runlake.answers.subject import Subject
from runlake.errors import RunlakeError, suggestion
from runlake.gates.thresholds import Bounds
from runlake.gates.verdict import Verdict, worst
from runlake.ingest.parts import derive
from runlake.lake.scopes import Cut, Scoped
from runlake.lake.session import Row
from runlake.notices import counted, notice, some

Answer = dict[str, Any]


class Evaluations(NamedTuple):
    answers: list[Answer]
    verdict: Verdict


def evaluate(subject: Subject, thresholds: Mapping[str, Bounds] | None) -> Answer:
    if not subject.is_stored:
        derive(subject.session)
    elif subject.session.project().metric_files:
        subject.session.narrow([Cut(subject.run.run_id)])
    (row,) = subject.session.rows("from cc.evaluations where run_id = ?", [subject.run.run_id])
    if row["status"] is None:
        raise RunlakeError(f'Run "{row["run_id"]}" has no snapshot yet, so there is nothing to measure.')
    _point_out_unknown_metrics(row, thresholds)
    return _answer(row, thresholds)


def evaluate_all(
    session: Scoped, thresholds: Mapping[str, Bounds] | None, suite: str | None, batch: str | None
) -> Evaluations:
    """Every run in scope. What could not be measured keeps the whole from passing."""
    session.select(suite=suite, batch=batch)
    rows = session.rows("from cc.evaluations where role <> 'other' or status is not null order by run_id")
    measured = [row for row in rows if row["status"] is not None]
    refused = (
        session.column("select path from internal.rejects_against(?, ?)", [suite, batch])
        if _has_rejects(session)
        else []
    )
    gaps = list(_gaps(rows, refused))
    for gap in gaps:
        notice(gap)
    if measured:
        _point_out_unknown_metrics(measured[0], thresholds)
    answers = [_answer(row, thresholds) for row in measured]
    verdicts = [answer["runlake"]["verdict"] for answer in answers]
    return Evaluations(answers, worst(verdicts + ["inconclusive"] * len(gaps)))


def _has_rejects(session: Scoped) -> bool:
    return bool(session.snapshot and session.snapshot.of("rejects"))


def _gaps(rows: list[Row], refused: list[str]) -> Iterator[str]:
    if not rows:
        yield "There are no runs to evaluate. Load some with: runlake ingest"
    if empty := [row["run_id"] for row in rows if row["status"] is None]:
        yield f"No snapshot yet in {counted(len(empty), 'run')}: {some(empty)}."
    if torn := [row["run_id"] for row in rows if row["integrity"] != "ok"]:
        yield f"A torn last line in {counted(len(torn), 'run')}: {some(torn)}."
    if refused:
        yield f"Not evaluated, because refused: {some(refused)}. See why with: runlake sql 'from rejects'"


def _values(row: Row) -> dict[str, float | None]:
    return {**(row["scores"] or {}), **row["report"]["metrics"], **row["metrics"]}


def _answer(row: Row, thresholds: Mapping[str, Bounds] | None) -> Answer:
    del row["metrics"]["run_id"]
    values = _values(row)
    statuses = ["pass" if row["integrity"] == "ok" else "inconclusive"]
    failures: list[Answer] = []
    for metric, bounds in (thresholds or {}).items():
        actual = values.get(metric)
        if metric not in values:
            failures.append({"metric": metric, "actual": None, "reason": "metric_missing"})
            statuses.append("fail")
        elif actual is None:
            failures.append({"metric": metric, "actual": None, "reason": "not_recorded"})
            statuses.append("inconclusive")
        elif broken := bounds.broken_by(actual):
            failures += [{"metric": metric, "actual": actual, "expected": expected} for expected in broken]
            statuses.append("fail")
    verdict = worst(statuses)
    ours = {key: row[key] for key in ("run_id", "status", "integrity", "signature", "metrics")}
    return {
        "report": row["report"],
        "gate": None if thresholds is None else {"passed": verdict == "pass", "failures": failures},
        "runlake": {"verdict": verdict, **ours, "scores": row["scores"] or {}},
    }


def _point_out_unknown_metrics(row: Row, thresholds: Mapping[str, Bounds] | None) -> None:
    known = _values(row).keys() - {"run_id"}
    for metric in thresholds or {}:
        if metric not in known:
            notice(f'There is no metric "{metric}".{suggestion(metric, sorted(known))}')
