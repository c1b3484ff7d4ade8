"""The calls that show runs: the debugger's page, and the server."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from runlake.api.answers import Origins
from runlake.api.base import PathLike
from runlake.api.gating import Gating
from runlake.lake.storage import Root
from runlake.notices import counted, notice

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
        from runlake.answers.family import family
        from runlake.render.debugger.page import debugger_page, documents
        from runlake.render.files import write_file

        with family(self._origin(state_dir, store), run, include_content) as (session, run_ids):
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
        from runlake.answers.family import family
        from runlake.answers.verify import verify_run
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
            readers = Readers(family, verify_run, self._report, self._read_project)
            run_server(
                application(Catalog(self.path, watcher, readers, with_content=include_content), access), listener
            )

    def _report(self, root: Root, suite: str | None, batch: str | None, baseline: str | None) -> bytes:
        from runlake.lake.commits import read_snapshot
        from runlake.render.report import release_report

        gate = Gating(root, config=self.config_file).gate(suite=suite, batch=batch, baseline=baseline)
        return release_report(gate, read_snapshot(root, gate.provenance.lake_commit).with_project(self._read_project))
