"""The one evidence run that a `graph` command is about."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from duckdb import DuckDBPyRelation

from runlake.errors import RunlakeError
from runlake.lake import library
from runlake.lake.commits import Snapshot
from runlake.lake.scopes import Cut, Scoped
from runlake.lake.session import Row
from runlake.notices import notice
from runlake.sources.agentprov.files import NAME

Answer = dict[str, Any]

_decode = msgspec.json.Decoder().decode


class Evidence:
    """A session narrowed to one run, or to none. Here only the views that a command names become tables."""

    def __init__(self, session: Scoped, run: Row | None, *, include_content: bool) -> None:
        self.session, self._run = session, run
        self.run_id: str = run["source_run_id"] if run else ""
        self.has_content = bool(include_content and run and run["content_seq"])
        if include_content and run and not self.has_content:
            notice("The lake holds no content of this run. Load its bundle again with: ingest --include-content")
        session.narrow([Cut(run["run_id"])] if run else [])
        # DuckDB counts a pack as one row, and would hash a run's edges to look up its few nodes. Joins go as written.
        session.connection.execute("set disabled_optimizers = 'join_order, build_side_probe_side, common_subplan'")
        self.keep("bundle_rows")

    def keep(self, *views: str) -> None:
        """Compute these views once, for several queries to read."""
        for name in views:
            self.session.create(library.references(library.definitions()[f"agentprov.{name}"].body))
            self.session.tabulate(f"agentprov.{name}")

    def rows(self, query: str, *parameters: object) -> list[Row]:
        self.session.create(library.references(query))
        return self.session.rows(query, parameters)

    def records(self, query: str, *parameters: object) -> list[Row]:
        """The rows of a query that gives each as one JSON object, which is the quicker way to many."""
        self.session.create(library.references(query))
        return list(map(_decode, self.session.column(query, parameters)))

    def listing(self, query: str) -> DuckDBPyRelation:
        """Flat rows that may be too many to make Python objects of. They can be read while the run is open."""
        self.session.create(library.references(query))
        return self.session.connection.sql(query)

    def stamped(self, answer: Answer, **additions: object) -> Answer:
        """An answer with runlake's own key: the run, its signature, and whether content is shown."""
        found = self.rows("select internal.signature_of(source, first_hash, head_hash) as signature from base.runs")
        own = {
            "run_id": self._run["run_id"] if self._run else None,
            "signature": found[0]["signature"] if found else None,
            "content": "included" if self.has_content else "withheld",
        }
        return answer | {"runlake": own | additions}


@contextmanager
def open_evidence(
    snapshot: Snapshot, run: str | None, *, naming: str | None = None, include_content: bool = False
) -> Iterator[Evidence]:
    """The run with this id or, without one, the run that names something; no run if none does."""
    if not run and not naming:
        raise RunlakeError("Say which run with --run. List them with: runlake runs")
    with Scoped(snapshot, content=include_content, sources=[NAME]) as session:
        found = session.find_run(run) if run else _run_naming(session, naming or "")
        if found and found["source"] != NAME:
            raise RunlakeError(f'"{run}" is a {found["source"]} run, not an evidence bundle. Use: runlake inspect')
        yield Evidence(session, found, include_content=include_content)


def _run_naming(session: Scoped, wanted: str) -> Row | None:
    run_ids = session.column("select run_id from raw.runs where source = ? limit 2", [NAME])
    if len(run_ids) > 1:
        run_ids = session.column("from agentprov.runs_naming(?)", [wanted])
    if len(run_ids) > 1:
        notice(f'{len(run_ids)} runs name "{wanted}". Using {run_ids[0]}; choose another with --run.')
    return session.rows("from raw.runs where run_id = ?", run_ids[:1])[0] if run_ids else None


def one_target(**targets: str | None) -> tuple[str, str]:
    """The type and the id of the one target that is given."""
    given = [(name, value) for name, value in targets.items() if value]
    if len(given) != 1:
        raise RunlakeError(f"Use exactly one of {', '.join('--' + name.replace('_', '-') for name in targets)}.")
    return given[0]
