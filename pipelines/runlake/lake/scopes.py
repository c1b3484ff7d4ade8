"""Bind a session to a lake, and its `base` layer to chosen runs.

A filter on `run_id` does not pass through joins or recursion, so a command narrows the base layer instead.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from runlake.errors import RunlakeError, suggestion
from runlake.lake import library
from runlake.lake.commits import File, Snapshot, verified_paths
from runlake.lake.project import PriceRow, Project, price_table
from runlake.lake.session import Row, Session, read_parquet
from runlake.notices import notice, some

LAST_SEQ = 2**63 - 1
_LOOKUP_TABLES = ("raw.runs", "raw.run_metrics", "raw.labels", "raw.scores")
_MOST_MEASURED_BYTES = 4 * 2**20  # of Parquet, which takes about fifty times that in memory
_MOST_COPIED_ROWS = 20_000
_SEQUENCED_TABLES = ("events", "changes", "content")


class Cut(NamedTuple):
    """A run up to a seq. Under an alias, one run can be in scope at several."""

    run_id: str
    seq: int = LAST_SEQ
    alias: str | None = None


class Scoped(Session):
    """A session over one commit of a lake or, without one, over rows that are inserted into it."""

    def __init__(
        self,
        snapshot: Snapshot | None = None,
        *,
        content: bool = False,
        sources: Iterable[str] | None = None,
        threads: int | None = None,
    ) -> None:
        if sources is None and snapshot:
            sources = {file.source for file in snapshot.of("runs")}  # the others' views would cost time for no rows
        super().__init__(sources, threads=threads)
        self.project = snapshot.project if snapshot else Project
        self._cuts: Sequence[Cut] | None = None
        self.bind("internal.prices", lambda: price_table(self._prices_in_use()))
        self.bind("internal.priced_runs", self._priced_runs)
        self.snapshot = snapshot
        self._content = content
        if snapshot:
            for table in {file.table for file in snapshot.files} - {"run_metrics"}:
                self.bind(f"raw.{table}", partial(self._read, table, None))
            if snapshot.of("run_metrics"):
                self.bind("raw.run_metrics", self._stored_metrics)
            self.bind("run_metrics", self.with_own_metrics)
        if not content:
            self.withhold_content()

    def is_worth_a_table(self, name: str, query: str) -> bool:
        """Reading a few columns of a large stored table twice costs less than copying all of them once."""
        stored = self._files(name.removeprefix("raw."), None) if name in _LOOKUP_TABLES else []
        return super().is_worth_a_table(name, query) and sum(file.rows for file in stored) <= _MOST_COPIED_ROWS

    def withhold_content(self) -> None:
        """No view that is created from now on can read content."""
        self._content = False
        self.bind("base.content", lambda: _NO_CONTENT)
        self.bind("raw.content", _refuse_content)

    def narrow(self, cuts: Sequence[Cut]) -> None:
        """From now on the views hold these runs only, and read only their files."""
        self.forget_views()
        self._cuts = cuts
        self.connection.execute(
            "create schema if not exists internal; "
            "create or replace table internal.scope (run_id varchar, seq bigint, alias varchar)"
        )
        self.insert("internal.scope", [(cut.run_id, cut.seq, cut.alias or cut.run_id) for cut in cuts])
        chosen = self.rows("select distinct source, part from raw.runs semi join internal.scope using (run_id)")
        self.sources = sorted({run["source"] for run in chosen})
        parts = {run["part"] for run in chosen}
        self.bind("base.runs", lambda: _RUNS_IN_SCOPE)
        for table in _SEQUENCED_TABLES:
            if table != "content" or self._content:
                self.bind(f"base.{table}", partial(self._read_cuts, table, parts))

    def select(self, runs: Sequence[str] = (), suite: str | None = None, batch: str | None = None) -> list[str] | None:
        """Narrow to the runs that match all the selectors given, and return their ids; None if none is given."""
        if not runs and suite is None and batch is None:
            return None
        run_ids = [self.find_run(name)["run_id"] for name in runs]
        if suite is not None or batch is not None:
            self.check_labels(suite, batch)
            matching = "from internal.memberships where suite = coalesce(?, suite) and batch = coalesce(?, batch)"
            labelled = self.column(matching, [suite, batch])
            run_ids = sorted(set(labelled).intersection(run_ids)) if runs else labelled
        self.narrow([Cut(run_id) for run_id in dict.fromkeys(run_ids)])
        return run_ids

    def check_labels(self, suite: str | None, batch: str | None) -> None:
        """Refuse a suite or batch that the lake does not have."""
        self.tabulate("internal.memberships")  # whoever asks this goes on to choose runs
        known = self.rows("select suite, batch from internal.memberships union select suite, batch from rejects")
        for label, value in ("suite", suite), ("batch", batch):
            values = {row[label] for row in known} - {None}
            if value is not None and value not in values:
                hint = suggestion(value, values) or (
                    f" There is only {some(sorted(values))}." if 0 < len(values) < 5 else ""
                )
                raise RunlakeError(f'No {label} "{value}".{hint} List them with: runlake batches')
            known = [row for row in known if value in (None, row[label])]

    def find_run(self, name: str) -> Row:
        """The stored run that a user means: a bare id is the newest with that id, and `<id>~<hex>` is any."""
        name = name.strip()
        found = self.rows(
            "select * from raw.runs where source_run_id in (?, ?) "
            "order by started_at desc, loaded_at desc, run_id desc",
            [name, name.rpartition("~")[0]],
        )
        by_full_name = {f"{run['source_run_id']}~{run['history']}": run for run in found}
        bare = [full_name for full_name, run in by_full_name.items() if run["source_run_id"] == name]
        if len(bare) > 1:
            notice(f'{len(bare)} runs have the id "{name}". Using the newest, {bare[0]}; the one before is {bare[1]}.')
        if run := by_full_name.get(bare[0] if bare else name):
            return run
        for reject in self.rows("select * from raw.rejects where source_run_id = ?", [name]):
            raise RunlakeError(
                f'Run "{name}" was refused: {reject["path"]}, line {reject["line"]}: {reject["reason"]}. '
                "Restore the log and ingest it again."
            )
        nearest = self.column("select run_id from raw.runs order by levenshtein(run_id, ?) limit 20", [name[:200]])
        raise RunlakeError(f'No run "{name}".{suggestion(name, nearest)} List them with: runlake runs')

    def _prices_in_use(self) -> tuple[PriceRow, ...]:
        has_calls = any(f"{source}.llm_calls" in library.definitions() for source in self.sources)
        return self.project().prices if has_calls else ()

    def _priced_runs(self) -> str:
        """Every reading of `run_metrics` joins this, so without prices it is left with nothing to plan."""
        return library.definitions()["internal.priced_runs"].body if self._prices_in_use() else _NO_PRICED_RUNS

    def _files(self, table: str, parts: set[str] | None) -> list[File]:
        files = self.snapshot.of(table) if self.snapshot else []
        return [file for file in files if parts is None or file.part in parts]

    def paths(self, files: Sequence[File]) -> list[Path]:
        """Where these committed files can be read, once their hashes are checked."""
        assert self.snapshot
        return verified_paths(self.snapshot.root, files, lambda: self.scratch)

    def scan(self, files: Sequence[File]) -> str:
        """SQL that reads them."""
        return read_parquet(self.paths(files))

    def _read(self, table: str, parts: set[str] | None) -> str:
        return f"select * from {self.scan(self._files(table, parts))}"

    def _read_cuts(self, table: str, parts: set[str]) -> str:
        files = self._files(table, parts)
        if not files and self.snapshot and table == "content":
            return _NO_CONTENT
        rows = self.scan(files) if files else f"raw.{table}"
        return (
            f"select t.* replace (alias as run_id) from {rows} t "
            "join internal.scope on t.run_id = scope.run_id and t.seq <= scope.seq"
        )

    def _stored_metrics(self) -> str:
        """The stored rows, but computed afresh for each part whose rows came from other SQL."""
        assert self.snapshot
        stale = stale_parts(self.snapshot)
        current = [file for file in self.snapshot.of("run_metrics") if file.part not in stale]
        queries = [f"select * from {self.scan(current)}"] if current else []
        for number, share in enumerate(self.snapshot.in_shares(_MOST_MEASURED_BYTES, stale) if stale else ()):
            with Scoped(share) as other:
                rows = other.relation("from internal.measured").to_arrow_table()
            self.connection.from_arrow(rows).create(f"recomputed_{number}")  # a table, so that cursors see it too
            queries.append(f"select * from recomputed_{number}")
        return " union all ".join(queries)

    def with_own_metrics(self) -> str:
        """`run_metrics`, and beside it the columns of the user's metric files."""
        ours, project = library.definitions()["run_metrics"].body, self.project()
        if not project.metric_files:
            return ours
        from runlake.lake.user_metrics import measure

        with Scoped(self.snapshot) as plain:
            plain.project = lambda: Project(project.prices)
            if self._cuts is not None:
                plain.narrow(self._cuts)
            columns = measure(plain, project.metric_files)
        run_ids = sorted({run_id for values in columns.values() for run_id in values if run_id})
        declared = ", ".join(f'"{name}" double' for name in columns)
        self.connection.execute(f"create or replace table own_metrics (run_id varchar, {declared})")
        self.insert_columns("own_metrics", [run_ids, *([it.get(run) for run in run_ids] for it in columns.values())])
        return f"select * from ({ours}) left join own_metrics using (run_id)"


def stale_parts(snapshot: Snapshot) -> set[str]:
    files = snapshot.of("run_metrics")
    return {file.part for file in files if file.sql_version != library.metrics_version(file.source)}


_NO_PRICED_RUNS = "select '' as run_id, 0::double as priced_usd where false"
_RUNS_IN_SCOPE = "select t.* replace (alias as run_id) from raw.runs t join internal.scope using (run_id)"
_NO_CONTENT = "select '' as run_id, '' as source, 0::bigint as seq, '' as kind, '' as id, '' as body where false"


def _refuse_content() -> str:
    raise RunlakeError("Content is read only when it is asked for. Add --include-content.")
