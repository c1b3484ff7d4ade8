"""The calls that answer what `agentprov graph` answers, from evidence bundles."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runlake.api.base import LakeBase, PathLike

if TYPE_CHECKING:
    from runlake.answers.graph.evidence import Evidence

Answer = dict[str, Any]


class Graph(LakeBase):
    def _evidence(
        self, run: str | None, include_content: bool, naming: str | None = None
    ) -> "AbstractContextManager[Evidence]":
        from runlake.answers.graph.evidence import open_evidence

        return open_evidence(self.snapshot(), run, naming=naming, include_content=include_content)

    def graph_trace(
        self,
        run: str | None = None,
        *,
        artifact: str | None = None,
        attempt: str | None = None,
        tool_call: str | None = None,
        process: str | None = None,
        include_content: bool = False,
        consume: Callable[[Answer], Any] | None = None,
    ) -> Any:
        """The rows of a run, or those related to one thing in it, by section.

        A large run has millions of values. `consume` gets the answer with its long sections as DuckDB relations, which
        it can stream, and its result is returned instead.
        """
        from runlake.answers.graph.evidence import one_target
        from runlake.answers.graph.listings import in_full, trace

        targets = {"artifact": artifact, "attempt": attempt, "tool_call": tool_call, "process": process}
        kind, target = one_target(run=None if any(targets.values()) else run, **targets)
        with self._evidence(run, include_content, target) as evidence:
            return (consume or in_full)(trace(evidence, kind, target))

    def graph_refs(self, run: str, *, include_content: bool = False) -> Answer:
        """The names that point into a run."""
        from runlake.answers.graph.listings import refs

        with self._evidence(run, include_content) as evidence:
            return refs(evidence)

    def graph_log(self, run: str, *, include_content: bool = False) -> Answer:
        """What happened in a run, in the order of time."""
        from runlake.answers.graph.listings import log

        with self._evidence(run, include_content) as evidence:
            return log(evidence)

    def graph_materialize(self, run: str, output: PathLike, *, include_content: bool = False) -> Answer:
        """Write a run's content-addressed objects into a folder."""
        from runlake.answers.graph.materialize import materialize

        with self._evidence(run, include_content) as evidence:
            return materialize(evidence, Path(output).expanduser())

    def graph_objects(self, run: str, *, limit: int = 100, cursor: str = "", include_content: bool = False) -> Answer:
        """One page of the objects in a run's bundle."""
        from runlake.answers.graph.listings import objects

        with self._evidence(run, include_content) as evidence:
            return objects(evidence, limit, cursor)

    def graph_verify(self, run: str, *, include_content: bool = False) -> Answer:
        """Check a run's evidence. The answer's `status` is `ok`, `failed` or `unavailable`."""
        from runlake.answers.graph.verify import verify

        return verify(self.snapshot(), run, include_content=include_content)

    def graph_replay(
        self, run: str | None = None, *, attempt: str | None = None, include_content: bool = False
    ) -> Answer:
        """The plan for running a run, or one attempt, again. Nothing is run."""
        from runlake.answers.graph.replay import replay

        with self._evidence(run, include_content, attempt) as evidence:
            return evidence.stamped(replay(evidence, attempt or None))

    def graph_trajectories(self, run: str, *, include_content: bool = False) -> Answer:
        """Each attempt of a run, with the files that it changed."""
        from runlake.answers.graph.replay import trajectories

        with self._evidence(run, include_content) as evidence:
            answer, unknown = trajectories(evidence)
            return evidence.stamped(answer, attempts_with_unknown_changes=unknown)

    def graph_lens(
        self,
        run: str,
        *,
        lens: str = "default",
        detail: str = "summary",
        focus: str = "",
        overlay: Sequence[str] = (),
        limit: int = 500,
        include_content: bool = False,
    ) -> Answer:
        """A run's graph through one lens."""
        from runlake.answers.graph.lens import lens as through_lens

        overlays = [overlay] if isinstance(overlay, str) else overlay
        with self._evidence(run, include_content) as evidence:
            return through_lens(evidence, lens, detail, focus.strip(), overlays, limit)

    def graph_diff(self, run: str, file: str, *, include_content: bool = False) -> Answer:
        """One file before and after each attempt."""
        from runlake.answers.graph.files import FileVersions, workspace_file

        with self._evidence(run, include_content) as evidence:
            versions = FileVersions(evidence, workspace_file(file))
            return evidence.stamped(versions.diff(), attempts=versions.own_bases())

    def graph_blame(self, run: str, file: str, *, include_content: bool = False) -> Answer:
        """Which attempts created, modified or deleted one file."""
        from runlake.answers.graph.files import FileVersions, workspace_file

        with self._evidence(run, include_content) as evidence:
            versions = FileVersions(evidence, workspace_file(file))
            return evidence.stamped(versions.blame(), attempts=versions.own_bases())

    def graph_explain(
        self,
        run: str | None = None,
        *,
        file: str | None = None,
        artifact: str | None = None,
        attempt: str | None = None,
        tool_call: str | None = None,
        process: str | None = None,
        event: str | None = None,
        risk: str | None = None,
        depth: int = 2,
        limit: int = 100,
        cursor: str = "",
        include_content: bool = False,
    ) -> Answer:
        """All that a bundle says about one thing, and a page of the graph around it."""
        from runlake.answers.graph.evidence import one_target
        from runlake.answers.graph.explain import explain

        kind, target = one_target(
            artifact=artifact, attempt=attempt, tool_call=tool_call, process=process, event=event, risk=risk, file=file
        )
        with self._evidence(run, include_content, None if file else target) as evidence:
            return explain(evidence, kind, target, names_run=bool(run), depth=depth, limit=limit, cursor=cursor)
