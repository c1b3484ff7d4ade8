"""`export`: write stored GraphRun runs out as logs again."""

import filecmp
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from runlake.errors import RunlakeError
from runlake.ingest.histories import RunRow
from runlake.ingest.pool import Progress, Workers
from runlake.ingest.stored import read_back
from runlake.lake.commits import Snapshot
from runlake.lake.scopes import Scoped
from runlake.lake.storage import link_for_good
from runlake.notices import counted, notice, some
from runlake.sources.graphrun import rebuild, stores

_LEAST_SHARE_BYTES = 16 * 2**20
_MOST_SHARE_BYTES = 256 * 2**20  # of logs; their stored rows, which a worker holds, are a small part of that


class _Job(NamedTuple):
    snapshot: Snapshot
    targets: list[tuple[RunRow, Path | None]]  # without a path, a log is only checked


def export(
    snapshot: Snapshot, folder: Path, runs: Sequence[str], suite: str | None, batch: str | None, progress: Progress
) -> dict[str, Path]:
    rows = _chosen(snapshot, runs, suite, batch)
    namesakes = Counter(row.source_run_id for row in rows)
    paths = {
        row.run_id: folder / (row.history * (namesakes[row.source_run_id] > 1)) / stores.file_name(row.source_run_id)
        for row in rows
    }
    if failures := rebuild_all(snapshot, [(row, paths[row.run_id]) for row in rows], progress):
        listed = "\n".join(f"{run_id}: {reason}." for run_id, reason in list(failures.items())[:20])
        raise RunlakeError(f"Exported all but {counted(len(failures), 'run')} of {len(rows):,}.\n{listed}")
    if torn := [row.run_id for row in rows if row.integrity != "ok"]:
        notice(f"These logs ended in half a record, which is not stored: {some(torn)}.")
    return paths


def _chosen(snapshot: Snapshot, runs: Sequence[str], suite: str | None, batch: str | None) -> list[RunRow]:
    with Scoped(snapshot) as session:
        session.select(runs, suite, batch)
        chosen = [RunRow(**row) for row in session.rows("from base.runs order by run_id")]
    rows = [row for row in chosen if row.source == stores.NAME]
    others = [row.run_id for row in chosen if row.source != stores.NAME]
    if not rows or (others and runs):
        which = f"These came from other formats: {some(others)}." if others else "None is chosen."
        raise RunlakeError(f"Only GraphRun runs can be exported. {which} For rows, use: runlake sql --format parquet")
    if lacking := [row.run_id for row in rows if not is_whole(row)]:
        raise RunlakeError(
            f"A log cannot be rebuilt without its content, which the lake lacks for {counted(len(lacking), 'run')}: "
            f"{some(lacking)}. Add it with `runlake ingest --include-content PATH`, or name other runs."
        )
    if others:
        notice(f"Left out {counted(len(others), 'run')} of other formats than GraphRun. Keep their logs.")
    return rows


def is_whole(row: RunRow) -> bool:
    """Whether the lake holds all that the run's log did."""
    return row.source == stores.NAME and row.content_seq >= row.head_seq


def rebuild_all(
    snapshot: Snapshot, targets: Sequence[tuple[RunRow, Path | None]], progress: Progress
) -> dict[str, str]:
    """Rebuild these logs on every core, and say why any could not be."""
    workers = Workers(sum(row.log_bytes for row, _ in targets), progress)
    by_part = [[target] for target in sorted(targets, key=lambda target: target[0].part)]
    shares = workers.divide(by_part, lambda target: target[0].log_bytes, _LEAST_SHARE_BYTES, _MOST_SHARE_BYTES)
    jobs = [_Job(snapshot, share) for share in shares]
    return {run_id: why for failures in workers.map(_rebuild, jobs) for run_id, why in failures.items()}


def _rebuild(job: _Job, on_read: Callable[[int], None]) -> dict[str, str]:
    with Scoped(job.snapshot, content=True) as session:
        runs = read_back(session, [row for row, _ in job.targets])
    failures = {}
    for row, path in job.targets:
        lines = rebuild.lines(runs.pop(row.run_id))
        try:
            if path:
                _write(lines, path)
            else:
                sum(1 for _ in lines)
        except rebuild.NotRebuilt as error:
            failures[row.run_id] = f"{error}; keep its log"
        except FileExistsError:
            failures[row.run_id] = f"{path} exists with other contents; export to another folder"
        on_read(row.log_bytes)
    return failures


def _write(lines: Iterator[bytes], path: Path) -> None:
    """All of a log or none, for its owner alone, and never over another file: that might be the original."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", suffix=".draft") as draft:
        draft.writelines(lines)
        draft.flush()
        if not (path.is_file() and filecmp.cmp(draft.name, path, shallow=False)):
            link_for_good(Path(draft.name), path)
