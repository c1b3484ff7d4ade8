"""Users' own queries: the views that they need, the comments on those, and errors that help."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from runlake.errors import RunlakeError, suggestion
from runlake.lake import library
from runlake.lake.scopes import Scoped
from runlake.lake.session import Parameters, Session, literal

_ASKS_ABOUT_CATALOG = re.compile(
    r"\b(information_schema|duckdb_\w+|sqlite_master|pragma\w*|show|pg_\w+)\b", re.IGNORECASE
)
_MISSING_TABLE = re.compile(r"Table (?:Function )?with name \"?([\w.]+)\"? does not exist")


def public_names() -> list[str]:
    """The views and macros that analysts use."""
    return sorted(name for name in library.definitions() if "." not in name)


def public_views() -> list[str]:
    return [name for name in public_names() if library.definitions()[name].kind == "view"]


def prepare(session: Scoped, query: str) -> None:
    """Create what a user's query may need."""
    if not query.strip():
        raise RunlakeError("The query is empty. For example: runlake sql 'from runs limit 5'")
    if _ASKS_ABOUT_CATALOG.search(query):
        create_with_comments(session, public_names())
    names = library.mentions(query)
    session.create(names, tabulate=_walks_graphs(names))
    session.connection.execute("set global timezone = 'UTC'")


def _walks_graphs(names: list[str]) -> bool:
    """No filter passes through such a query's recursion, so it loses nothing if the views it rereads become tables."""
    known = library.definitions()
    below = library.in_dependency_order(names, lambda name: _reads_of(name) if not name.startswith("raw.") else [])
    return any("with recursive" in known[name].body for name in below if name != "internal.descendants")


def _reads_of(name: str) -> list[str]:
    return library.references(library.definitions()[name].query(library.all_sources()))


def run_query(session: Scoped, query: str, parameters: Parameters | None = None) -> duckdb.DuckDBPyRelation:
    prepare(session, query)
    with explained_errors():
        result = session.connection.sql(query, params=parameters or None)
    if result is None:
        raise RunlakeError("The statement returns no rows, and nothing that it makes would last. Give a query.")
    return result


def check_view(view: str) -> None:
    if view not in public_views():
        raise RunlakeError(
            f'There is no view "{view}".{suggestion(view, public_views())} List them with: runlake schema'
        )


def describe(session: Scoped, view: str | None) -> duckdb.DuckDBPyRelation:
    definitions = library.definitions()
    if view is None or (view in public_names() and view not in public_views()):  # a macro has no columns until called
        names = [view] if view else public_names()
        listed = [(definitions[name].signature, definitions[name].comment) for name in names]
        columns = [list(column) for column in zip(*listed, strict=True)]
        return session.connection.sql("select unnest(?) as name, unnest(?) as comment", params=columns)
    check_view(view)
    create_with_comments(session, [view])
    return session.connection.sql(
        'select column_name as "column", data_type as type, comment from duckdb_columns() '
        f"where schema_name = 'main' and table_name = {literal(view)} order by column_index"
    )


@contextmanager
def explained_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if missing := _MISSING_TABLE.search(str(error)):
            hint = suggestion(missing[1], public_names())
            raise RunlakeError(f'There is no view "{missing[1]}".{hint} List them with: runlake schema') from None
        raise RunlakeError(f"{error}\nMend the query. To see a view's columns, run: runlake schema VIEW") from None


def create_with_comments(session: Session, names: list[str]) -> None:
    session.create(names)
    for name in names:
        definition = library.definitions()[name]
        if definition.kind == "macro":
            kind = "macro table" if re.search(r"\) as table\b", definition.body) else "macro"
            session.connection.execute(f"comment on {kind} {name} is {literal(definition.comment)}")
            continue
        comments = _column_comments(name)
        columns = [row[0] for row in session.connection.execute(f"describe {name}").fetchall()]
        statements = [f"comment on {session.kind_of(name)} {name} is {literal(definition.comment)}"]
        statements += [
            f'comment on column {name}."{it}" is {literal(comments[it])}' for it in columns if it in comments
        ]
        session.connection.execute(";".join(statements))


def _column_comments(name: str) -> dict[str, str]:
    """A column without a comment of its own has that of its namesake in the nearest object that the view reads."""
    comments: dict[str, str] = {}
    nearest_first = [name]
    for other in nearest_first:
        definition = library.definitions()[other]
        comments = definition.column_comments | comments
        nearest_first += [it for it in _reads_of(other) if it not in nearest_first]
    return library.definitions()["raw.runs"].column_comments | comments
