"""The calls that show runs: the debugger's page, and the server."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runlake.api.answers import Origins
from runlake.api.base import PathLike
from runlake.api.gating import Gating
from runlake.errors import RunlakeError
from runlake.lake.commits import Snapshot, verified_path
from runlake.lake.scopes import Cut, Scoped
from runlake.notices import counted, notice

if TYPE_CHECKING:
    from runlake.sources.graphrun.stores import Store

_MOST_RUNS_IN_A_PAGE = 25


class Viewing(Origins):
    def view(
        self,
        run: str,
        output: PathLike | None = None,
        *,
        include_content: bool = False,
        state_dir: PathLike | None = None,
        store: str | None = None,
    ) -> bytes:
        """A run's debugger, with its child runs, as one offline HTML page. With `output`, it is also written there."""
        from runlake.render.debugger.page import debugger_page, documents
        from runlake.render.files import write_file

        with _family(self._origin(state_dir, store), run, include_content) as (session, run_ids):
            if left_out := run_ids[_MOST_RUNS_IN_A_PAGE:]:
                notice(f"The page leaves out {counted(len(left_out), 'child run')}. View each by its id, or use serve.")
            page = debugger_page(documents(session, run_ids[:_MOST_RUNS_IN_A_PAGE], with_content=include_content))
        if output is not None:
            write_file(Path(output), page)
        return page

    def serve(
        self,
        *,
        watch: Sequence[PathLike] = (),
        host: str = "127.0.0.1",
        port: int = 8765,
        token: str | None = None,
        allow_host: Sequence[str] = (),
        include_content: bool = False,
    ) -> None:
        """Serve the lake, and the logs under `watch`, until interrupted. Neither is written to."""
        from runlake.render.server.access import Access
        from runlake.render.server.catalog import Catalog, Readers
        from runlake.render.server.listening import listen, run_server
        from runlake.render.server.routes import application
        from runlake.render.server.watching import watching

        access = Access(host, token or os.environ.get("RUNLAKE_TOKEN"), allow_host)
        if not watch:
            self.snapshot()
        with ExitStack() as stack:
            listener = stack.enter_context(listen(host, port))
            paths = [Path(path).expanduser().absolute() for path in watch]
            watcher = stack.enter_context(watching(paths, with_content=include_content)) if paths else None
            readers = Readers(_family, _verify, self._report)
            run_server(
                application(Catalog(self.path, watcher, readers, with_content=include_content), access), listener
            )

    def _report(self, root: Path, suite: str | None, batch: str | None, baseline: str | None) -> bytes:
        from runlake.lake.commits import read_snapshot
        from runlake.render.report import release_report

        gate = Gating(root, config=self.config_file).gate(suite=suite, batch=batch, baseline=baseline)
        return release_report(gate, read_snapshot(root, gate.provenance.lake_commit))


@contextmanager
def _family(origin: "Snapshot | Store", name: str, with_content: bool) -> Iterator[tuple[Scoped, list[str]]]:
    """A session scoped to a run and its descendants, and their ids, the run's own first."""
    from runlake.answers.subject import open_subject

    with open_subject(origin, name, with_descendants=True) as subject:
        session, run = subject.session, subject.run
        below = """
            select descendant_id from internal.descendants as below
            join raw.runs as child on descendant_id = child.run_id
            where below.run_id = $1 order by parent_source_id <> $2, started_at, descendant_id
        """
        run_ids = [run.run_id, *session.column(below, [run.run_id, run.source_run_id])]
        session.narrow([Cut(run_id) for run_id in run_ids])
        if not with_content:
            # A subject's session may read content. Shut off here, no view can let any into a page.
            columns = "'' as run_id, '' as source, 0::bigint as seq, '' as kind, '' as id, '' as body"
            session.bind("base.content", lambda: f"select {columns} where false")
        elif run.content_seq < run.head_seq:
            notice(f'The lake lacks content for "{run.run_id}". Add it with: runlake ingest --include-content PATH')
        yield session, run_ids


def _verify(snapshot: Snapshot, run_id: str) -> dict[str, Any]:
    """Check the files that hold a run against their commit, and its log, if that is still there, against the run."""
    from runlake.ingest.histories import reaches
    from runlake.ingest.task import read_log
    from runlake.sources import logs_in
    from runlake.sources.model import Refusal

    def answer(log: str, reason: str | None = None) -> dict[str, Any]:
        return {"run_id": run_id, "ok": reason is None, "log": log, "reason": reason, **head}

    head: dict[str, Any] = {}
    try:
        with Scoped(snapshot) as session:
            (run,) = session.rows("select * from raw.runs where run_id = ?", [run_id])
        head = {name: run[name] for name in ("integrity", "head_seq", "head_hash")}
        for file in snapshot.files:
            if file.part == run["part"]:
                verified_path(snapshot.root, file)
        logs = [log for log in logs_in(Path(run["path"])) if log.member == run["member"]]
    except OSError:
        return answer("gone")  # a lake outlives its logs
    except RunlakeError as error:
        return answer("unchecked", str(error))
    for log in logs:
        read = read_log(log, {})
        if isinstance(read, Refusal):
            return answer("damaged", f"line {read.line}: {read.reason}" if read.line else read.reason)
        for found in read:
            if reaches(found, run["head_seq"], run["head_hash"]):
                return answer("matches" if found.events[-1].seq == run["head_seq"] else "grown")
        if log.fingerprint == run["fingerprint"]:
            return answer("matches")  # the run was put together from several logs
    return answer("differs", "the log no longer holds the history that was loaded") if logs else answer("unchecked")
