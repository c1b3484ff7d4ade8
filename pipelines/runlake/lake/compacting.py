"""`compact`: merge small files, then delete those that nobody can still need."""

import re
import time
from datetime import timedelta
from functools import partial

import msgspec

from runlake.lake.commits import CommitConflict, File, publish, read_records, read_snapshot, record_name
from runlake.lake.merging import full_merges, merge
from runlake.lake.parquet import LAKE_WIDE_TABLES, PART_ORDER
from runlake.lake.scopes import Scoped
from runlake.lake.storage import Entry, Root, storage
from runlake.lake.writing import Aside, Transaction, transact, until_committed
from runlake.notices import counted

# Nothing else is ever deleted, whatever it is doing in the lake's folder.
_FOLDERS = (*PART_ORDER, *LAKE_WIDE_TABLES, "commits", "spill")
_OUR_NAME = re.compile(r"\w+(/source=\w+/month=[\d-]+)?/[0-9a-f]{16}\.(parquet|draft|spill)")


class Compacted(msgspec.Struct):
    """What a compaction did."""

    commit: int
    files_before: int
    files_after: int
    cleared_files: int
    cleared_bytes: int
    waiting_files: int  # no longer part of the lake, but within the grace period

    def __repr__(self) -> str:
        waiting = f", and {self.waiting_files:,} more will go after the grace period" if self.waiting_files else ""
        return (
            f"The lake had {counted(self.files_before, 'file')} and has {self.files_after:,}, at commit {self.commit}. "
            f"Cleared {counted(self.cleared_files, 'old file')} ({self.cleared_bytes / 1e6:,.1f} MB){waiting}."
        )


def compact(root: Root, grace: timedelta) -> Compacted:
    files_before = len(read_snapshot(root).files)
    transact(root, "compact", _tidy)
    until_committed(root, partial(_merge_parts, root))
    return _clear(root, grace, files_before)


def _tidy(transaction: Transaction) -> None:
    transaction.store_current_metrics()
    transaction.merge_lake_wide_files()


def _merge_parts(root: Root, aside: Aside) -> None:
    """The slow part is done aside, so that loads can go on committing. A merge whose parts they changed is dropped."""
    merges: list[tuple[set[File], list[File]]] = []
    for old in full_merges(aside.snapshot.files):
        start = len(aside.files)
        with Scoped(aside.snapshot) as session:
            aside.files += merge(session, old)
        merges.append((set(old), aside.files[start:]))

    def swap(transaction: Transaction) -> None:
        for old, new in merges:
            if old.issubset(transaction.files):
                transaction.files = [file for file in transaction.files if file not in old] + new

    transact(root, "compact", swap, aside)


def _clear(root: Root, grace: timedelta, files_before: int) -> Compacted:
    """What is to go is committed first. So a slow writer learns that its files are gone, and writes them again."""
    place = storage(root)
    while True:
        entries = {name: entry for folder in _FOLDERS for name, entry in place.entries(folder).items()}
        snapshot = read_snapshot(root)
        needed, cutoff = _still_needed(root, snapshot.commit, entries, time.time() - grace.total_seconds())
        spare = set(filter(_OUR_NAME.fullmatch, entries)).difference(file.path for file in snapshot.files)
        doomed = [name for name in spare - needed if entries[name].written_at <= cutoff]
        try:
            commit = publish(snapshot, snapshot.files, "compact", doomed).commit if doomed else snapshot.commit
        except CommitConflict:
            continue
        place.delete(doomed)
        size = sum(entries[name].size for name in doomed)
        return Compacted(commit, files_before, len(snapshot.files), len(doomed), size, len(spare) - len(doomed))


def _still_needed(root: Root, newest: int, entries: dict[str, Entry], cutoff: float) -> tuple[set[str], float]:
    """The files of every commit that was the newest after the cutoff. What came before a `forget` gets no grace."""
    needed: set[str] = set()
    for number in range(newest, 0, -1):
        (record,) = read_records(root, [number])
        written_at = entries[record_name(number)].written_at if record_name(number) in entries else time.time()
        if record.operation == "forget" or written_at <= cutoff:
            return needed.union(file.path for file in read_snapshot(root, number).files), max(cutoff, written_at)
        needed.update(file.path for file in record.added)
    return needed, cutoff
