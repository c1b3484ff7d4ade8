"""`Lake`: every command's Python twin."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runlake.errors import RunlakeError
from runlake.lake.commits import Snapshot, is_lake, read_snapshot
from runlake.lake.scopes import Scoped
from runlake.notices import counted, notice

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from runlake.answers.evaluate import Evaluations
    from runlake.answers.inspect import Seq
    from runlake.gates.thresholds import ThresholdsInput
    from runlake.ingest.editing import Forgotten
    from runlake.ingest.load import Loaded
    from runlake.ingest.pool import Progress
    from runlake.lake.session import Parameters
    from runlake.sources.graphrun.stores import Store

PathLike = str | os.PathLike[str]
Answer = dict[str, Any]


class Lake:
    """A folder of Parquet files and commit records. Each call reads its newest commit.

    Without a path it is `$RUNLAKE_LAKE`, else the lake named in `runlake.toml`, else `./lake`.
    """

    def __init__(self, path: PathLike | None = None) -> None:
        named = path or os.environ.get("RUNLAKE_LAKE")
        if "://" in str(named):
            raise RunlakeError(f"A lake is a local folder, and {named} is an address. Give a path.")
        self._is_named = bool(named)
        self.path = Path(named or "lake").expanduser().absolute()

    def __repr__(self) -> str:
        return f"Lake({str(self.path)!r})"

    def ingest(
        self,
        *paths: PathLike,
        label: Mapping[str, object] | None = None,
        labels: PathLike | None = None,
        map: Mapping[str, str] | None = None,
        label_from: Sequence[str] = (),
        include_content: bool = False,
        progress: "Progress" = lambda read, total: None,
    ) -> "Loaded":
        """Load the logs that are new or have changed, in one commit. Refused logs are in the result's `refused`."""
        from runlake.ingest.labels import LabelRules
        from runlake.ingest.load import load, report_load

        rules = LabelRules(label, label_from, Path(labels) if labels else None)
        folders = [Path(path).expanduser() for path in paths]
        loaded = load(self.path, folders, rules, map or {}, with_content=include_content, progress=progress)
        report_load(loaded)
        return loaded

    def label(
        self,
        *runs: str,
        suite: str | None = None,
        batch: str | None = None,
        all: bool = False,
        label: Mapping[str, object] | None = None,
        labels: PathLike | None = None,
        label_from: Sequence[str] = (),
        unset: Sequence[str] = (),
    ) -> int:
        """Correct the labels of stored runs, and return how many runs changed."""
        from runlake.ingest.editing import Selectors, relabel
        from runlake.ingest.labels import LabelRules
        from runlake.lake.writing import transact

        rules = LabelRules(label, label_from, Path(labels) if labels else None)
        selectors = Selectors(runs, suite, batch)
        return transact(self.snapshot().root, "label", lambda it: relabel(it, selectors, rules, unset, every=all))[1]

    def forget(
        self, *runs: str, suite: str | None = None, batch: str | None = None, rejects: bool = False, yes: bool = False
    ) -> "Forgotten":
        """List the runs and rejects that match and, with `yes`, remove them. With `rejects`, runs are spared."""
        from runlake.ingest.editing import Selectors, forget
        from runlake.lake.writing import transact

        selectors = Selectors(runs, suite, batch)
        root = self.snapshot().root
        return transact(root, "forget", lambda it: forget(it, selectors, only_rejects=rejects, apply=yes))[1]

    def sql(
        self,
        query: str,
        parameters: "Parameters | None" = None,
        *,
        runs: Sequence[str] = (),
        suite: str | None = None,
        batch: str | None = None,
        include_content: bool = False,
    ) -> "DuckDBPyRelation":
        """Query the views. Selectors narrow every view, which is much faster than a `where`."""
        from runlake.lake.queries import run_query

        session = Scoped(self.snapshot(), content=include_content)
        session.select(runs, suite, batch)
        if include_content:
            lacking = session.column("select content_seq < head_seq from base.runs")
            reload = "Add it with: runlake ingest --include-content PATH"
            if lacking and not any(session.column("select content_seq from base.runs")):
                raise RunlakeError(f"The lake holds no content for these runs. {reload}")
            if any(lacking):
                notice(f"The lake lacks content for {counted(sum(lacking), 'run')}. {reload}")
        return run_query(session, query, parameters)

    def runs(self, *, suite: str | None = None, batch: str | None = None) -> "DuckDBPyRelation":
        """The runs, oldest first."""
        return self.sql("from runs order by started_at, run_id", suite=suite, batch=batch)

    def batches(self, *, suite: str | None = None) -> "DuckDBPyRelation":
        """The batches, oldest first."""
        return self.sql("from batches where suite = coalesce(?, suite)", [suite], suite=suite)

    def schema(self, view: str | None = None) -> "DuckDBPyRelation":
        """The views and macros, or one view's columns, with their comments. It needs no lake."""
        from runlake.lake.queries import describe

        return describe(Scoped(), view)

    def inspect(
        self,
        run: str,
        *,
        at_seq: "Seq | None" = None,
        blocked_root: str | None = None,
        include_content: bool = False,
        state_dir: PathLike | None = None,
        store: str | None = None,
    ) -> Answer:
        """A run's projection, as `cc team graph inspect` gives it."""
        from runlake.answers.inspect import inspect
        from runlake.answers.subject import open_subject

        with open_subject(self._origin(state_dir, store), run) as subject:
            return inspect(subject, at_seq, blocked_root, include_content=include_content)

    def diff(
        self, run: str, *, from_seq: "Seq", to_seq: "Seq", state_dir: PathLike | None = None, store: str | None = None
    ) -> Answer:
        """What changed in a run between two events, as `cc team graph diff` gives it."""
        from runlake.answers.inspect import diff
        from runlake.answers.subject import open_subject

        with open_subject(self._origin(state_dir, store), run) as subject:
            return diff(subject, from_seq, to_seq)

    def eval(
        self,
        run: str,
        *,
        thresholds: "ThresholdsInput | None" = None,
        state_dir: PathLike | None = None,
        store: str | None = None,
    ) -> Answer:
        """A run's metrics and gate, as `cc team graph eval` gives them. The verdict is under `runlake`."""
        from runlake.answers.evaluate import evaluate
        from runlake.answers.subject import open_subject
        from runlake.gates.thresholds import read_bounds

        bounds = None if thresholds is None else read_bounds(thresholds)
        with open_subject(self._origin(state_dir, store), run, with_descendants=True) as subject:
            return evaluate(subject, bounds)

    def eval_all(
        self,
        *,
        thresholds: "ThresholdsInput | None" = None,
        suite: str | None = None,
        batch: str | None = None,
        state_dir: PathLike | None = None,
        store: str | None = None,
    ) -> "Evaluations":
        """`eval` of every run, and one verdict over them all."""
        from runlake.answers.evaluate import evaluate_all
        from runlake.gates.thresholds import read_bounds

        bounds = None if thresholds is None else read_bounds(thresholds)
        with _as_lake(self._origin(state_dir, store)) as snapshot, Scoped(snapshot) as session:
            return evaluate_all(session, bounds, suite, batch)

    def snapshot(self) -> Snapshot:
        """The newest commit."""
        snapshot = read_snapshot(self.path)
        if not snapshot.commit:
            raise RunlakeError(f"There is no lake at {self.path}. Make one with `runlake ingest PATH`, or use --lake.")
        return snapshot

    def _origin(self, state_dir: PathLike | None, store: str | None) -> "Snapshot | Store":
        from runlake.sources.graphrun.stores import Store

        if state_dir or not (self._is_named or (is_lake(self.path) and not store)):
            return Store(Path(state_dir) if state_dir else None, store)
        return self.snapshot()


def open(path: PathLike | None = None) -> Lake:
    """The lake at a path. It need not exist before the first `ingest`."""
    return Lake(path)


@contextmanager
def _as_lake(origin: "Snapshot | Store") -> Iterator[Snapshot]:
    """A whole store may not fit in memory, so it passes through a lake that lasts only for the answer."""
    if isinstance(origin, Snapshot):
        yield origin
        return
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        lake = Lake(folder)
        lake.ingest(*origin.files() or [origin.folder])
        yield lake.snapshot()
