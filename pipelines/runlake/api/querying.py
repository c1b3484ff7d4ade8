"""The calls that return tables."""

from collections.abc import Sequence

from duckdb import DuckDBPyRelation

from runlake.api.base import LakeBase
from runlake.errors import RunlakeError
from runlake.lake.queries import describe, run_query
from runlake.lake.scopes import Scoped
from runlake.lake.session import Parameters
from runlake.notices import counted, notice


class Querying(LakeBase):
    def sql(
        self,
        query: str,
        parameters: Parameters | None = None,
        *,
        runs: Sequence[str] = (),
        suite: str | None = None,
        batch: str | None = None,
        include_content: bool = False,
    ) -> DuckDBPyRelation:
        """Query the views. Selectors narrow every view, which is much faster than a `where`."""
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

    def runs(self, *, suite: str | None = None, batch: str | None = None) -> DuckDBPyRelation:
        """The runs, oldest first."""
        return self.sql("from runs order by started_at, run_id", suite=suite, batch=batch)

    def batches(self, *, suite: str | None = None) -> DuckDBPyRelation:
        """The batches, oldest first."""
        return self.sql("from batches where suite = coalesce(?, suite)", [suite], suite=suite)

    def schema(self, view: str | None = None) -> DuckDBPyRelation:
        """The views and macros, or one view's columns, with their comments. It needs no lake."""
        return describe(Scoped(), view)
