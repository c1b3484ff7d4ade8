"""Change a lake: write files aside, then publish them in one commit.

Files are never edited. To change rows, a transaction rewrites the files that hold them, so every run lives in exactly
one part and any reader of the committed files sees each row once.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from runlake.lake import library
from runlake.lake.commits import (
    CommitConflict,
    File,
    Snapshot,
    file_hash,
    flush_to_disk,
    publish,
    read_snapshot,
    unique_name,
)
from runlake.lake.scopes import Scoped, stale_parts
from runlake.lake.session import Session, literal

PART_TABLES = ("runs", "events", "changes", "content", "run_metrics")
_ROW_GROUP_ROWS = 8192  # small, so that reading one run unpacks little else
_MOST_LAKE_WIDE_FILES = 8

_Result = TypeVar("_Result")


def write_file(session: Session, root: Path, folder: str, query: str, **facts: str) -> list[File]:
    """Write a query's rows as a new file, which nobody sees until it is committed. No rows, no file."""
    relative = f"{folder}/{unique_name()}.parquet"
    path = root / relative
    path.parent.mkdir(parents=True, exist_ok=True)
    options = f"format parquet, compression zstd, compression_level 1, row_group_size {_ROW_GROUP_ROWS}"
    (rows,) = session.column(f"copy ({query}) to {literal(str(path))} ({options})")
    if not rows:
        path.unlink()
        return []
    flush_to_disk(path)
    flush_to_disk(path.parent)
    return [File(folder.partition("/")[0], relative, file_hash(path), rows, **facts)]


def discard(root: Path, files: Iterable[File]) -> None:
    """Delete files that were written but will not be committed."""
    for file in files:
        (root / file.path).unlink(missing_ok=True)


class Transaction:
    """Pending changes to one snapshot. `session` reads the snapshot, without them."""

    def __init__(self, session: Scoped, snapshot: Snapshot) -> None:
        self.session = session
        self.snapshot = snapshot
        self.files = list(snapshot.files)
        self.written: list[File] = []

    def drop_runs(self, run_ids: Sequence[str], tables: Sequence[str] = PART_TABLES) -> None:
        """Take these runs out of the parts that hold them now."""
        if not run_ids:
            return
        self._stage("dropped", "run_id varchar", [(run_id,) for run_id in run_ids])
        parts = set(self.session.column("select distinct part from raw.runs semi join dropped using (run_id)"))
        for file in [file for file in self.files if file.part in parts and file.table in tables]:
            self._swap(file, f"from {self.session.scan([file])} where run_id not in (from dropped)", file.sql_version)

    def forget_runs(self, run_ids: Sequence[str]) -> None:
        """Take these runs out of the lake, with their labels and scores."""
        self.drop_runs(run_ids)
        for table in "labels", "scores":
            self.replace_rows(table, ["run_id"], [(run_id,) for run_id in run_ids])

    def replace_rows(
        self, table: str, key: Sequence[str], dropped: Sequence[Sequence[Any]], added: Sequence[Sequence[Any]] = ()
    ) -> None:
        """In a lake-wide table, delete the rows whose key columns have these values, and add others."""
        if not dropped and not added:
            return
        self._stage("dropped", ", ".join(f"{column} varchar" for column in key), dropped)
        self._stage("added", library.definitions()[f"raw.{table}"].body[1:-1], added)
        matches = " and ".join(f"dropped.{column} is not distinct from t.{column}" for column in key)
        doomed = f"exists (from dropped where {matches})"
        files = [file for file in self.files if file.table == table]
        # Folding the smaller files in as well keeps their number bounded, however many loads there are.
        smallest = sorted(files, key=lambda file: file.rows)[: len(files) // 2 + 1]
        rewritten = [
            file
            for file in files
            if (len(files) >= _MOST_LAKE_WIDE_FILES and file in smallest)
            or (dropped and self.session.column(f"select 1 from {self.session.scan([file])} t where {doomed} limit 1"))
        ]
        if rewritten or added:
            kept = f"from {self.session.scan(rewritten)} t where not {doomed} union all " if rewritten else ""
            self.files = [file for file in self.files if file not in rewritten]
            self._write(table, f"from ({kept}from added) order by 1, 2")

    def store_current_metrics(self) -> None:
        """Store again the metrics of each part whose rows came from other SQL."""
        stale = stale_parts(self.snapshot)
        for file in [file for file in self.files if file.table == "run_metrics" and file.part in stale]:
            runs_file = next(other for other in self.files if other.table == "runs" and other.part == file.part)
            in_part = f"run_id in (select run_id from {self.session.scan([runs_file])})"
            self._swap(file, f"from raw.run_metrics where {in_part} order by 1", library.metrics_version(file.source))

    def _swap(self, file: File, query: str, sql_version: str) -> None:
        self.files.remove(file)
        folder = str(PurePosixPath(file.path).parent)
        self._write(folder, query, part=file.part, source=file.source, sql_version=sql_version)

    def _write(self, folder: str, query: str, **facts: str) -> None:
        files = write_file(self.session, self.snapshot.root, folder, query, **facts)
        self.files += files
        self.written += files

    def _stage(self, name: str, columns: str, rows: Sequence[Sequence[Any]]) -> None:
        self.session.connection.execute(f"create or replace temp table {name} ({columns})")
        self.session.insert(name, rows)


def transact(root: Path, operation: str, change: Callable[[Transaction], _Result]) -> tuple[Snapshot, _Result]:
    """Apply a change to the newest commit, and again from the start whenever another writer commits first.

    A change that changes nothing commits nothing, except to a lake that does not exist yet.
    """
    while True:
        snapshot = read_snapshot(root)
        with Scoped(snapshot) as session:
            transaction = Transaction(session, snapshot)
            try:
                result = change(transaction)
            except BaseException:
                discard(root, transaction.written)
                raise
        if snapshot.commit and tuple(transaction.files) == snapshot.files:
            return snapshot, result
        try:
            published = publish(snapshot, transaction.files, operation)
        except CommitConflict:
            discard(root, transaction.written)
        else:
            discard(root, set(transaction.written).difference(published.files))
            return published, result
