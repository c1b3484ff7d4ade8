"""Read an Inspect log's samples, and choose among the copies of a sample that several logs hold."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from runlake.errors import RunlakeError
from runlake.sources.inspect import batch_of_log
from runlake.sources.inspect.containers import Opened, is_archive, open_log, sample_name
from runlake.sources.inspect.events import utc_text
from runlake.sources.inspect.samples import SampleReader, log_labels, run_id
from runlake.sources.limits import TooDeep, check_runs
from runlake.sources.loose_json import NotJson, WrongShape
from runlake.sources.model import Change, Log, Piece, Refusal, Run

PIECE_BYTES = 2 * 2**20  # packed

_MOST_ABSENT = 100_000  # a gate has a row for each, and a few bytes of a log can plan millions


def is_divisible(log: Log) -> bool:
    try:
        with Path(log.path).open("rb") as file:
            return is_archive(file)
    except OSError:
        return False  # reading it will say why


def read_piece(piece: Piece, fields: Mapping[str, str], *, with_content: bool) -> Iterator[Run | Refusal]:
    refusal = Refusal("", labels={"batch": batch_of_log(piece.log)})
    try:
        with Path(piece.log.path).open("rb") as file:
            log = open_log(piece.log, file)
            refusal.labels = log_labels(log.header, batch_of_log(piece.log))
            refusal.started_at = utc_text(log.header.eval.created)
            yield from _runs(log, piece, SampleReader(log, batch_of_log(piece.log), fields, with_content=with_content))
    except NotJson:
        refusal.reason = (
            "this Inspect log is damaged: it holds no valid JSON where it should; restore it from a good copy"
        )
    except WrongShape as error:
        refusal.reason = f"this is no sound Inspect log: {error} is missing or malformed; restore it from a good copy"
    except RecursionError:
        refusal.reason = str(TooDeep())
    except RunlakeError as error:
        refusal.reason = str(error)
    if refusal.reason:
        yield refusal


def _runs(log: Opened, piece: Piece, reader: SampleReader) -> Iterator[Run]:
    if not log.samples:
        raise RunlakeError(
            "this Inspect log is cut short before its first sample; ingest the whole file"
            if log.torn
            else "this Inspect log holds no samples; let the eval finish, or run it again with samples logged"
        )
    # The lake keeps only runs, so one of them carries what the log lacks. The same one does in any copy or retry.
    carrier = min(log.samples)
    for name in list(log.samples)[piece.number :: piece.of]:
        run = reader.run(log.samples[name]())
        if name == carrier and (absent := _absent(log)):
            run.changes.append(Change(1, "absent", "", None, msgspec.json.encode(absent).decode()))
        yield run


def _absent(log: Opened) -> dict[str, object] | None:
    """The planned samples that the log lacks or, if they have no names or are too many, how many it should have."""
    spec, results = log.header.eval, log.header.results
    stopped = results.early_stopping.early_stops if results and results.early_stopping else []
    accounted_for = log.samples.keys() | {sample_name(it.id, it.epoch) for it in stopped}
    if spec.dataset.sample_ids is None:
        is_short = len(accounted_for) < results.total_samples if results else log.header.status != "success"
        least = results.total_samples - len(stopped) if results else len(log.samples) + 1
        return _unnamed(log, least) if is_short else None
    epochs = spec.config.epochs or 1
    check_runs(planned := len(spec.dataset.sample_ids) * epochs)
    if planned - len(accounted_for) > _MOST_ABSENT:
        return _unnamed(log, planned - len(stopped))
    cells = [
        {"source_run_id": run_id(log.header, sample_id, epoch), "case_id": str(sample_id), "seed": str(epoch)}
        for sample_id in spec.dataset.sample_ids
        for epoch in range(1, epochs + 1)
        if sample_name(sample_id, epoch) not in accounted_for
    ]
    return {"cells": cells} if cells else None


def join(fragments: list[Run]) -> Run:
    """The latest try of the sample, as last scored. It keeps what only other copies know."""
    run = max(reversed(fragments), key=lambda it: (it.started_at or "", it.events[-1].timestamp or "", _is_whole(it)))
    for other in fragments:
        if len(run.changes) < len(other.changes):
            run.changes = run.changes + [change for change in other.changes if change.kind == "absent"]
        if not run.content:
            run.content = [row for row in other.content if _moment(run, row.seq) == _moment(other, row.seq)]
    return run


def _moment(run: Run, seq: int) -> list[tuple[str | None, str | None]]:
    return [(event.type, event.timestamp) for event in run.events[seq - 1 : seq]]


def _is_whole(run: Run) -> bool:
    return run.integrity == "ok"


def _unnamed(log: Opened, least_runs: int) -> dict[str, object]:
    return {"least_runs": min(max(least_runs, 0), len(log.samples) + _MOST_ABSENT)}
