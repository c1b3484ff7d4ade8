"""The calls that return tables."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from runlake.api.base import LakeBase, PathLike
from runlake.errors import RunlakeError
from runlake.lake import queries
from runlake.lake.scopes import Scoped
from runlake.lake.session import Parameters
from runlake.lake.storage import unique_name
from runlake.notices import counted, notice, some

if TYPE_CHECKING:
    from ibis import Table


class Querying(LakeBase):
    def __init__(
        self,
        path: PathLike | None = None,
        *,
        at: int | None = None,
        config: PathLike | None = None,
        run: str | Sequence[str] = (),
        suite: str | None = None,
        batch: str | None = None,
        include_content: bool = False,
    ) -> None:
        """The selectors narrow what `table`, `sql`, `query` and `connection` see, which is far faster than a filter."""
        super().__init__(path, at=at, config=config)
        self._selectors = [run] if isinstance(run, str) else list(run), suite, batch
        self._include_content = include_content

    def table(self, name: str) -> "Table":
        """A view, as an Ibis table."""
        queries.check_view(name)
        queries.prepare(self._session, name)
        return self._ibis.table(name)

    def sql(self, query: str, parameters: Parameters | None = None) -> "Table":
        """A DuckDB query's result, as an Ibis table. With parameters, it is computed at once."""
        # As a view, the query reaches DuckDB as it was written: Ibis would parse it and write it again.
        name, result = f"query_{unique_name()}", self.query(query, parameters)
        with queries.explained_errors():
            if parameters:
                result.create(name)
            else:
                result.create_view(name)
        return self._ibis.table(name)

    def query(self, query: str, parameters: Parameters | None = None) -> DuckDBPyRelation:
        """The same as a DuckDB relation, which spares the second that Ibis takes to import."""
        return queries.run_query(self._session, query, parameters)

    def stream(self, query: str, parameters: Parameters | None = None) -> DuckDBPyConnection:
        """A cursor whose `fetchmany` gives a result of any size in bounded memory."""
        queries.prepare(self._session, query)
        with queries.explained_errors():
            return self._session.cursor().execute(query, parameters or None)

    @cached_property
    def connection(self) -> DuckDBPyConnection:
        """The DuckDB connection, with every view and macro. It is in memory: nothing done on it changes the lake."""
        queries.create_with_comments(self._session, queries.public_names())
        return self._session.connection

    def runs(
        self,
        *,
        suite: str | None = None,
        batch: str | None = None,
        label: Mapping[str, str] | None = None,
        status: str | None = None,
        source: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
    ) -> DuckDBPyRelation:
        """The runs, oldest first. `since` and `until` bound their start: an ISO time (UTC), or an age such as `7d`."""
        if suite or batch:
            self._session.check_labels(suite, batch)
        for column, value in ("status", status), ("source", source):
            known = set(self._session.column(f"select distinct {column} from runs")) - {None} if value else set()
            if value and value not in known:
                notice(f'No run has the {column} "{value}". There are: {some(sorted(known), 20)}.')
        wanted = {
            key: str(it) for key, it in {"suite": suite, "batch": batch, **(label or {})}.items() if it is not None
        }
        conditions: list[tuple[str, list[Any]]] = [
            ("internal.has_labels(labels, suite, batch, case_id, ?)", [json.dumps(wanted) if wanted else None]),
            ("status = ?", [status]),
            ("source = ?", [source]),
            ("started_at >= ?", [_moment(since)]),
            ("started_at < ?", [_moment(until)]),
        ]
        given = [(condition, values) for condition, values in conditions if values[-1] is not None]
        where = " and ".join(condition for condition, _ in given) or "true"
        parameters = [value for _, values in given for value in values]
        return self.query(f"from runs where {where} order by started_at, run_id", parameters)

    def batches(self, *, suite: str | None = None) -> DuckDBPyRelation:
        """The batches, oldest first."""
        if suite:
            self._session.check_labels(suite, None)
        return self.query("from batches where suite = coalesce(?, suite)", [suite])

    def schema(self, view: str | None = None) -> DuckDBPyRelation:
        """The views and macros, or one view's columns, with their comments. It needs no lake."""
        return queries.describe(Scoped(sources=()), view)

    def catalog(
        self, output: PathLike, *, suite: str | None = None, batch: str | None = None, include_content: bool = False
    ) -> None:
        """Write a snapshot of every view and macro as a DuckDB database."""
        from runlake.lake.catalog import write_catalog
        from runlake.render.files import replacing

        with Scoped(self.snapshot(), content=include_content) as session, replacing(Path(output)) as out:
            if include_content:
                _check_content(session)
            write_catalog(session, suite, batch, out)

    @cached_property
    def _session(self) -> Scoped:
        session = Scoped(self.snapshot(), content=self._include_content)
        session.select(*self._selectors)
        if self._include_content:
            _check_content(session)
        return session

    @cached_property
    def _ibis(self) -> Any:
        from runlake.lake.ibis_bridge import backend

        return backend(self._session.cursor())


def _check_content(session: Scoped) -> None:
    lacking = session.column("select content_seq < head_seq from base.runs")
    reload = "Add it with: runlake ingest --include-content PATH"
    if lacking and not any(session.column("select content_seq from base.runs")):
        raise RunlakeError(f"The lake holds no content for these runs. {reload}")
    if any(lacking):
        notice(f"The lake lacks content for {counted(sum(lacking), 'run')}. {reload}")


def _moment(given: datetime | str | None) -> datetime | None:
    moment = _time_or_age(given) if isinstance(given, str) else given
    return moment.astimezone(UTC).replace(tzinfo=None) if moment and moment.tzinfo else moment


def _time_or_age(text: str) -> datetime:
    from runlake.gates.settings import duration

    if text.endswith(("m", "h", "d", "w")) and (age := duration(text)):
        return datetime.now(UTC) - age
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise RunlakeError(f'"{text}" is not a time. Write it like 2026-09-02, 2026-09-02T14:00 or 7d.') from None
