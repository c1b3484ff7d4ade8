"""What a user adds to the views at query time: prices, and metrics of their own."""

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


def price_table(prices: tuple[PriceRow, ...]) -> str:
    """A query to stand for `internal.prices`."""
    rows = ", ".join(
        f"({literal(model)}, {', '.join('null::double' if it is None else f'{it}::double' for it in dollars)})"
        for model, *dollars in prices or [("", 0, 0, None, None)]
    )
    columns = "pattern, input_usd, output_usd, cached_input_usd, cache_write_usd"
    return f"select * from (values {rows}) as given ({columns}) where {bool(prices)}"
