"""The calls that answer as `cc team graph` does."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runlake.api.base import LakeBase, PathLike
from runlake.api.loading import Loading
from runlake.errors import RunlakeError
from runlake.lake.commits import Snapshot, is_lake
from runlake.lake.scopes import Scoped

if TYPE_CHECKING:
    from runlake.answers.evaluate import Evaluations
    from runlake.answers.inspect import Seq
    from runlake.gates.thresholds import ThresholdsInput
    from runlake.sources.graphrun.stores import Store

Answer = dict[str, Any]


class Origins(LakeBase):
    """For calls that read either the lake or a GraphRun store."""

    def _origin(self, state_dir: PathLike | None, store: str | None) -> "Snapshot | Store":
        from runlake.sources.graphrun.stores import Store

        if state_dir and self._at is not None:
            raise RunlakeError(
                "--at names a commit of a lake, and --state-dir reads no lake. For an event, use --at-seq."
            )
        if state_dir or not (self._is_named or (is_lake(self.path) and not store)):
            return Store(Path(state_dir) if state_dir else None, store)
        return self.snapshot()

    @contextmanager
    def _as_lake(self, origin: "Snapshot | Store") -> Iterator[Snapshot]:
        """A whole store may not fit in memory, so it passes through a lake that lasts only for the answer."""
        if isinstance(origin, Snapshot):
            yield origin
            return
        with tempfile.TemporaryDirectory() as folder:
            lake = Loading(folder, config=self.config_file)
            lake.ingest(*origin.files() or [origin.folder])
            yield lake.snapshot()


class Answers(Origins):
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
        """A run's projection, as `cc team graph inspect` gives it. A node's root cause is under `runlake`."""
        from runlake.answers.inspect import inspect
        from runlake.answers.subject import open_subject

        with open_subject(self._origin(state_dir, store), run, with_descendants=bool(blocked_root)) as subject:
            return inspect(subject, at_seq, blocked_root, include_content=include_content)

    def diff(
        self,
        run: str,
        other: str | None = None,
        *,
        from_seq: "Seq | None" = None,
        to_seq: "Seq | None" = None,
        state_dir: PathLike | None = None,
        store: str | None = None,
    ) -> Answer:
        """What changed in a run between two events, as `cc team graph diff` gives it, and in full under `runlake`.

        With `other`, the two runs aligned by node instead: `run` up to `from_seq` and `other` up to `to_seq`, if given.
        """
        from runlake.answers.compare import compare
        from runlake.answers.inspect import diff
        from runlake.answers.subject import open_subject

        if other is None:
            if from_seq is None or to_seq is None:
                raise RunlakeError("Give both --from-seq and --to-seq, or name a second run to compare with.")
            with open_subject(self._origin(state_dir, store), run) as subject:
                return diff(subject, from_seq, to_seq)
        origin = self._origin(state_dir, store)
        with open_subject(origin, run) as subject, open_subject(origin, other) as second:
            return compare(subject, second, from_seq, to_seq)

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
        with self._as_lake(self._origin(state_dir, store)) as snapshot, Scoped(snapshot) as session:
            return evaluate_all(session, bounds, suite, batch)
