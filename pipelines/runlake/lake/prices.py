"""Carry the user's prices from a `Lake` to the sessions opened far below it, some of which have no lake at all."""

from collections.abc import Callable
from contextvars import ContextVar

from runlake.lake.session import literal

PriceRow = tuple[str, float, float, float | None, float | None]  # of `internal.prices`
Prices = Callable[[], list[PriceRow]]

_of_this_call: ContextVar[Prices] = ContextVar("prices")
_latest: Prices = list  # for threads that a call starts, such as the server's


def use_prices(prices: Prices) -> None:
    global _latest
    _latest = prices
    _of_this_call.set(prices)


def current_prices() -> Prices:
    return _of_this_call.get(_latest)


def price_table(prices: list[PriceRow]) -> str:
    """A query to stand for `internal.prices`."""
    rows = ", ".join(
        f"({literal(model)}, {', '.join('null::double' if it is None else f'{it}::double' for it in dollars)})"
        for model, *dollars in prices or [("", 0, 0, None, None)]
    )
    columns = "pattern, input_usd, output_usd, cached_input_usd, cache_write_usd"
    return f"select * from (values {rows}) as given ({columns}) where {bool(prices)}"
