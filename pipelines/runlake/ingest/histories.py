"""Decide what a log is to the lake: a new run, more of a stored one, or nothing new.

Runs that share an id are told apart by their hash chains.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

import msgspec

from runlake.lake.scopes import Cut, Scoped
from runlake.sources import score_table
from runlake.sources.model import Log, Run

Novelty = Literal["new", "updated", "scored", "known"]


class RunRow(msgspec.Struct):
    """A row of `raw.runs`."""

    run_id: str
    source: str
    source_run_id: str
    history: str
    parent_source_id: str | None
    started_at: datetime | None
    head_seq: int
    head_hash: str
    first_hash: str
    event_rows: int
    projection_digest: str | None
    integrity: str
    version: int
    log_bytes: int
    content_seq: int
    path: str
    member: str
    fingerprint: str
    loaded_at: datetime
    load_order: int = 0
    part: str = ""


def utc(timestamp: str | None) -> datetime | None:
    """A log's time as the lake keeps times: UTC, without a zone."""
    try:
        moment = datetime.fromisoformat(timestamp or "")
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def run_row(log: Log, run: Run, loaded_at: datetime, *, with_content: bool) -> RunRow:
    """The row of a run that is the first with its id."""
    first, head = run.events[0], run.events[-1]
    return RunRow(
        run_id=run.source_run_id,
        source=log.source,
        source_run_id=run.source_run_id,
        history=first.hash[-8:],
        parent_source_id=run.parent_source_id,
        started_at=utc(run.started_at),
        head_seq=head.seq,
        head_hash=head.hash,
        first_hash=first.hash,
        event_rows=len(run.events),
        projection_digest=None,
        integrity=run.integrity,
        version=run.version,
        log_bytes=run.log_bytes,
        content_seq=head.seq if with_content else 0,
        path=log.path,
        member=log.member,
        fingerprint=log.fingerprint,
        loaded_at=loaded_at,
    )


def reaches(run: Run, seq: int, record_hash: str) -> bool:
    """Whether a run's log holds the history that ends in this record."""
    return any(event.seq == seq and event.hash == record_hash for event in reversed(run.events))


class Histories:
    """The runs with certain ids: those stored, and those that this load has placed so far."""

    def __init__(self, lake: Scoped, source_run_ids: Iterable[str]) -> None:
        self._lake = lake
        self._by_id: defaultdict[str, dict[str, RunRow]] = defaultdict(dict)
        self.stored = stored_runs(lake, source_run_ids)
        self.to_store: dict[str, tuple[RunRow, Run]] = {}
        for row in self.stored:
            self._by_id[row.source_run_id][row.run_id] = row

    def place(self, row: RunRow, run: Run) -> tuple[str, Novelty]:
        """Give the run its id in the lake, and put it in `to_store` if it adds anything."""
        namesakes = self._by_id[row.source_run_id]
        for known in namesakes.values():
            if known.source == row.source and known.version > row.version:
                return known.run_id, "known"
            if known.source == row.source and known.version < row.version:
                row.content_seq = row.head_seq if known.content_seq else row.content_seq
                self.replace(known, row, run)
                return row.run_id, "updated"
        same_start = [known for known in namesakes.values() if known.first_hash == row.first_hash]
        for known in same_start:
            if reaches(run, known.head_seq, known.head_hash):
                if not _adds_to(row, known):
                    return known.run_id, "known"
                row.content_seq = max(row.content_seq, known.content_seq)
                self.replace(known, row, run)
                return row.run_id, "updated"
        shared: set[str] = set()
        for known in same_start:
            shared |= self._hashes(known)
            if row.head_hash in shared:
                return known.run_id, "known"  # a shorter copy
        # Scores that came before their log made a run of their own, which the log now fills in.
        awaited = [known for known in namesakes.values() if known.source == score_table.NAME]
        if awaited:
            row.run_id = max(awaited, key=lambda known: known.loaded_at).run_id
            row.history = namesakes[row.run_id].history
            self._keep(row, run)
            return row.run_id, "updated"
        if namesakes:
            row.history = next(event.hash for event in run.events if event.hash not in shared)[-8:]
            row.run_id = f"{row.source_run_id}~{row.history}"
        self._keep(row, run)
        return row.run_id, "new"

    def replace(self, known: RunRow, row: RunRow, run: Run) -> None:
        """Let the run take a stored one's place."""
        row.run_id, row.history, row.loaded_at = known.run_id, known.history, known.loaded_at
        self._keep(row, run)

    def _keep(self, row: RunRow, run: Run) -> None:
        self._by_id[row.source_run_id][row.run_id] = row
        self.to_store[row.run_id] = row, run

    def _hashes(self, known: RunRow) -> set[str]:
        if known.run_id in self.to_store:
            return {event.hash for event in self.to_store[known.run_id][1].events}
        self._lake.narrow([Cut(known.run_id)])
        return set(self._lake.column("select hash from base.events"))


def stored_runs(lake: Scoped, source_run_ids: Iterable[str]) -> list[RunRow]:
    if not (lake.snapshot and lake.snapshot.of("runs")):
        return []
    query = "select * from raw.runs where source_run_id in (select unnest(?::varchar[])) order by run_id"
    return [RunRow(**row) for row in lake.rows(query, [list(source_run_ids)])]


def _adds_to(row: RunRow, known: RunRow) -> bool:
    # Half a record proves that there is more, wherever it is seen. Only the same file can take that back.
    same_log = (row.path, row.member) == (known.path, known.member)
    integrity_changed = row.integrity != known.integrity and (same_log or known.integrity == "ok")
    return row.head_seq > known.head_seq or row.content_seq > known.content_seq or integrity_changed
