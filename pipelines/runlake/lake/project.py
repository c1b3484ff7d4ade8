"""What a user adds to the views at query time: prices, and metrics of their own.

A `Lake` makes its project current, for the sessions that are opened far below it, some of them without any lake.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Literal, NamedTuple

from runlake.canonical import digest
from runlake.lake.session import literal

PriceRow = tuple[str, float, float, float | None, float | None]  # of `internal.prices`


class MetricFile(NamedTuple):
    name: str  # as runlake.toml has it
    sql: str
    worse: dict[str, Literal["higher", "lower"]]  # its columns, each with its bad direction

    @property
    def digest(self) -> str:
        return digest(self.sql.encode())


class Project(NamedTuple):
    prices: tuple[PriceRow, ...] = ()
    metric_files: tuple[MetricFile, ...] = ()

    @property
    def directions(self) -> dict[str, Literal["higher", "lower"]]:
        return {column: way for file in self.metric_files for column, way in file.worse.items()}


_of_this_call: ContextVar[Callable[[], Project]] = ContextVar("project")
_latest: Callable[[], Project] = Project  # for threads that a call starts, such as the server's


def use_project(project: Callable[[], Project]) -> None:
    """It is read only when a session needs it."""
    global _latest
    _latest = project
    _of_this_call.set(project)


def current_project() -> Callable[[], Project]:
    return _of_this_call.get(_latest)


def price_table(prices: tuple[PriceRow, ...]) -> str:
    """A query to stand for `internal.prices`."""
    rows = ", ".join(
        f"({literal(model)}, {', '.join('null::double' if it is None else f'{it}::double' for it in dollars)})"
        for model, *dollars in prices or [("", 0, 0, None, None)]
    )
    columns = "pattern, input_usd, output_usd, cached_input_usd, cache_write_usd"
    return f"select * from (values {rows}) as given ({columns}) where {bool(prices)}"
