"""A DuckDB connection that creates the objects of `sql/` as queries come to need them."""

import atexit
import glob
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import duckdb

from runlake.lake import library
from runlake.lake.storage import unique_name

if TYPE_CHECKING:
    from arro3.core import Array

Row = dict[str, Any]
Parameters = Sequence[Any] | Mapping[str, Any]


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def read_parquet(paths: Iterable[Path]) -> str:
    # DuckDB takes each path as a pattern, and a folder named `a=b` above the lake as a column.
    return f"read_parquet([{', '.join(literal(glob.escape(str(path))) for path in paths)}], hive_partitioning = false)"


class Session:
    """Unbound, the `raw` tables are empty and in memory. `lake/scopes.py` binds them to a lake's files."""

    def __init__(
        self, sources: Iterable[str] | None = None, *, threads: int | None = None, database: Path | None = None
    ) -> None:
        self._threads, self._database = threads, database
        self.sources = library.all_sources() if sources is None else sorted(sources)
        self._bindings: dict[str, Callable[[], str]] = {}
        self._created: dict[str, str] = {}  # name -> `view`, `table` or `macro`
        self._schemas = {""}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "connection" in vars(self):
            self.connection.close()
        if "scratch" in vars(self):
            shutil.rmtree(self.scratch, ignore_errors=True)

    @cached_property
    def scratch(self) -> Path:
        """For copies of remote files. They outlive a session that is never closed, as its tables may."""
        folder = _temporary_path()
        folder.mkdir(0o700)
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return folder

    @cached_property
    def connection(self) -> duckdb.DuckDBPyConnection:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(_temporary_path()),  # not the working directory, which may be a store
        }
        connection = duckdb.connect(
            self._database or ":memory:", config=settings | ({"threads": self._threads} if self._threads else {})
        )
        return _without_progress_bar(connection)

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """Another connection to the same objects, whose half-read results hold nothing else up."""
        return _without_progress_bar(self.connection.cursor())

    def bind(self, name: str, query: Callable[[], str]) -> None:
        """Let this query stand for an object of `sql/`. It is worked out only if something reads the object."""
        self._bindings[name] = query

    def adopt(self, tables: Iterable[str]) -> None:
        """Take it that the database has these already."""
        self._created |= dict.fromkeys(tables, "table")

    def kind_of(self, name: str) -> str:
        """What an object was created as."""
        return self._created[name]

    def forget_views(self) -> None:
        """Drop all that was made from the `raw` tables, before the scope changes."""
        for name, kind in reversed(list(self._created.items())):
            is_stored = name in self._bindings or library.definitions()[name].kind == "table"
            if not (name.startswith("raw.") and is_stored):
                self.connection.execute(f"drop {kind} {name}")
                del self._created[name]

    def execute(self, query: str, parameters: Parameters = ()) -> duckdb.DuckDBPyConnection:
        """Run one of our own queries."""
        self.create(library.references(query), tabulate=True)
        return self.connection.execute(query, parameters)

    def relation(self, query: str) -> duckdb.DuckDBPyRelation:
        """One of our own queries, to be read as Arrow."""
        self.create(library.references(query), tabulate=True)
        return self.connection.sql(query)

    def rows(self, query: str, parameters: Parameters = ()) -> list[Row]:
        result = self.execute(query, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def column(self, query: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.execute(query, parameters).fetchall()]

    def insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        self.insert_columns(table, list(zip(*rows, strict=True)))

    def insert_columns(self, table: str, columns: Sequence[Sequence[Any]]) -> None:
        """Hand columns over as Arrow, through arro3: pyarrow would spend half a second importing pandas."""
        self.create([table] if table in library.definitions() else [])
        if columns and columns[0]:
            from arro3.core import Table

            names = [f"column_{index}" for index in range(len(columns))]
            self.connection.register("inserted", Table.from_arrays(list(map(_array, columns)), names=names))
            self.connection.execute(f"insert into {table} from inserted")
            self.connection.unregister("inserted")

    def tabulate(self, *names: str) -> None:
        """Compute these views now and keep their rows, for several queries to read."""
        self.create(names * 2, tabulate=True)

    def create(self, names: Iterable[str], *, tabulate: bool = False) -> None:
        """Create these objects and all that they read.

        With `tabulate`, a view that is read more than once becomes a table: DuckDB would otherwise plan it, and parse
        its JSON, again for each reader.
        """
        names = [name for name in names if name not in self._created]
        queries: dict[str, str] = {}

        def reads(name: str) -> list[str]:
            if name not in queries:
                bound = self._bindings.get(name)
                queries[name] = bound() if bound else library.definitions()[name].query(self.sources)
            return [other for other in library.references(queries[name]) if other not in self._created]

        needed = library.in_dependency_order(names, reads)
        readers = Counter(other for name in needed for other in reads(name)) + Counter(names)
        for name in needed:
            if name not in self._created:
                self._create_one(name, queries[name], as_table=tabulate and readers[name] > 1)

    def is_worth_a_table(self, name: str, query: str) -> bool:
        return not query.startswith("select * from raw.")  # one that merely renames another gains nothing

    def _create_one(self, name: str, query: str, *, as_table: bool) -> None:
        schema = name.rpartition(".")[0]
        if schema not in self._schemas:
            self.connection.execute(f"create schema if not exists {schema}")
            self._schemas.add(schema)
        kind = "view" if name in self._bindings else library.definitions()[name].kind
        if kind == "view":
            kind = "table" if as_table and self.is_worth_a_table(name, query) else "view"
            # Binding a view binds all below it, so doing that as each is created would cost the square of their depth.
            query = ("as " if kind == "table" else "with (defer_binding) as ") + query
        self.connection.execute(f"create {kind} {name} {query}")
        self._created[name] = kind


def _without_progress_bar(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    # In Jupyter without ipywidgets there is no bar, and DuckDB refuses even to turn it off.
    with suppress(duckdb.InvalidInputException):
        connection.execute("set enable_progress_bar = false")
    return connection


def _array(values: Sequence[Any]) -> "Array":
    """A column as Arrow. Times go as text, which DuckDB casts to the table's type."""
    from arro3.core import Array, DataType

    sample = next((value for value in values if value is not None), "")
    if isinstance(sample, datetime):
        values = [None if value is None else str(value) for value in values]
    types = {bool: DataType.bool, int: DataType.int64, float: DataType.float64}
    return Array(values, types.get(type(sample), DataType.large_string)())


def _temporary_path() -> Path:
    return Path(tempfile.gettempdir(), f"runlake-{unique_name()}")
