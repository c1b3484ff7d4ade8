"""Change a lake: write files aside, then publish them in one commit.

Files are never edited. To change rows, a transaction rewrites the files that hold them, so every run lives in exactly
one part and any reader of the committed files sees each row once.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from runlake.errors import Unavailable
from runlake.lake import library
from runlake.lake.commits import CommitConflict, File, Snapshot, cleared_since, publish, read_snapshot
from runlake.lake.merging import cheap_merges, merge
from runlake.lake.parquet import LAKE_WIDE_TABLES, write_file
from runlake.lake.scopes import Scoped, stale_parts
from runlake.lake.storage import Root, storage

_MOST_LAKE_WIDE_FILES = 8

_Result = TypeVar("_Result")


class Overtaken(Exception):
    """What was written aside is out of date, or gone, so the work must start again."""


class Aside:
    """Slow work that is done before its transaction: the commit that it started from, and the files that it wrote."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.files: list[File] = []


def discard(root: Root, files: Iterable[File]) -> None:
    """Delete files that were written but will not be committed. `compact` gets any that this misses."""
    with suppress(OSError, Unavailable):
        storage(root).delete(file.path for file in files)


class Transaction:
    """Pending changes to one snapshot. `session` reads the snapshot, without them."""

    def __init__(self, session: Scoped, snapshot: Snapshot) -> None:
        self.session = session
        self.snapshot = snapshot
        self.files = list(snapshot.files)
        self.written: list[File] = []

    def drop_runs(self, run_ids: Sequence[str]) -> None:
        """Take these runs out of the parts that hold them now."""
        for file in self._files_of(run_ids):
            self._swap(file, f"from {self.session.scan([file])} where run_id not in (from chosen)", file.sql_version)

    def drop_content(self, run_ids: Sequence[str]) -> None:
        """Leave these runs as a load without content would have stored them."""
        unfilled = "select * replace (if(run_id in (from chosen), 0, content_seq) as content_seq) from {}"
        queries = {"content": "from {} where run_id not in (from chosen)", "runs": unfilled}
        for file in self._files_of(run_ids):
            if file.table in queries:
                self._swap(file, queries[file.table].format(self.session.scan([file])), file.sql_version)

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

    def merge_lake_wide_files(self) -> None:
        for table in LAKE_WIDE_TABLES:
            if len(old := [file for file in self.files if file.table == table]) > 1:
                self.files = [file for file in self.files if file not in old]
                self._write(table, f"from {self.session.scan(old)} order by 1, 2")

    def merge_small_parts(self) -> None:
        """Comes last, since `session` knows runs by their old parts."""
        for old in cheap_merges(self.files):
            self.files = [file for file in self.files if file not in old]
            self._add(merge(self.session, old))

    def _files_of(self, run_ids: Sequence[str]) -> list[File]:
        """The files of the parts that hold these runs, whose ids are now in the table `chosen`."""
        if not run_ids:
            return []
        self._stage("chosen", "run_id varchar", [(run_id,) for run_id in run_ids])
        parts = set(self.session.column("select distinct part from raw.runs semi join chosen using (run_id)"))
        return [file for file in self.files if file.part in parts]

    def _swap(self, file: File, query: str, sql_version: str) -> None:
        self.files.remove(file)
        self._write(file.folder, query, part=file.part, source=file.source, sql_version=sql_version)

    def _write(self, folder: str, query: str, **facts: str) -> None:
        self._add(write_file(self.session, self.snapshot.root, folder, query, **facts))

    def _add(self, files: Iterable[File]) -> None:
        for file in files:
            self.files.append(file)
            self.written.append(file)

    def _stage(self, name: str, columns: str, rows: Sequence[Sequence[Any]]) -> None:
        self.session.connection.execute(f"create or replace temp table {name} ({columns})")
        self.session.insert(name, rows)


def until_committed(root: Root, attempt: Callable[[Aside], _Result]) -> _Result:
    """Do work that writes aside and then calls `transact`, and do it again if it is overtaken."""
    while True:
        aside = Aside(read_snapshot(root))
        try:
            return attempt(aside)
        except Overtaken:
            pass
        except Exception:
            if not cleared_since(aside.snapshot):  # or the error may be a compaction's doing
                raise
        finally:
            discard(root, aside.files)


def transact(
    root: Root, operation: str, change: Callable[[Transaction], _Result], aside: Aside | None = None
) -> tuple[Snapshot, _Result]:
    """Apply a change to the newest commit, and again from the start whenever another writer commits first.

    A change that changes nothing commits nothing, except to a lake that does not exist yet.
    """
    if aside is None:
        return until_committed(root, lambda nothing: transact(root, operation, change, nothing))
    while True:
        snapshot = read_snapshot(root)
        if aside.files and not cleared_since(aside.snapshot).isdisjoint(file.path for file in aside.files):
            raise Overtaken
        with Scoped(snapshot) as session:
            transaction = Transaction(session, snapshot)
            try:
                result = change(transaction)
            except BaseException:
                discard(root, transaction.written)
                raise
        if snapshot.commit and tuple(transaction.files) == snapshot.files:
            return snapshot, result
        # If publishing fails in any other way than by a conflict, the commit may stand. Then nothing must be deleted.
        written_aside, aside.files = aside.files, []
        try:
            published = publish(snapshot, transaction.files, operation)
        except CommitConflict:
            aside.files = written_aside
            discard(root, transaction.written)
        else:
            discard(root, {*written_aside, *transaction.written}.difference(published.files))
            return published, result
