"""Ibis 12 over DuckDB 2.0, whose Python API it predates. This goes when Ibis catches up."""

import importlib
import warnings
from typing import Any

import duckdb
import ibis
import ibis.backends.duckdb


class _Connection:
    """A cursor with the names and habits of DuckDB 1."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor

    def execute(self, *arguments: Any, **options: Any) -> "_Connection":
        self._cursor.complete()  # a half-read result would block the next statement
        self._cursor.execute(*arguments, **options)
        return self

    def sql(self, *arguments: Any, **options: Any) -> Any:
        self._cursor.complete()
        return self._cursor.sql(*arguments, **options)

    def fetch_arrow_table(self) -> Any:
        with _no_copy_warning():
            return self._cursor.to_arrow_table()

    def fetch_record_batch(self, rows_per_batch: int = 1_000_000) -> Any:
        with _no_copy_warning():
            return self._cursor.to_arrow_reader(rows_per_batch)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)


def _no_copy_warning() -> Any:
    """DuckDB advises Ibis to fetch Arrow another way, which the user cannot act on."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)


class _Backend(ibis.backends.duckdb.Backend):  # type: ignore[misc]
    def to_pyarrow_batches(self, expr: Any, /, **options: Any) -> Any:
        """A reader holds its connection until it is drained, so each gets one of its own."""
        return ibis.backends.duckdb.Backend.to_pyarrow_batches(backend(self.con.cursor()), expr, **options)

    def to_polars(self, expr: Any, /, **options: Any) -> Any:
        """Ibis knows no Polars type for JSON or a map, and most views have one. Polars takes both from Arrow."""
        polars = importlib.import_module("polars")  # the user's own; runlake does not need it
        result = self.to_pyarrow(expr, **options)
        return result.as_py() if isinstance(expr, ibis.Scalar) else polars.from_arrow(result)


def backend(connection: duckdb.DuckDBPyConnection) -> Any:
    connection.execute("set lambda_syntax = 'ENABLE_SINGLE_ARROW'")  # for Ibis's array functions
    return _Backend.from_connection(_Connection(connection))
