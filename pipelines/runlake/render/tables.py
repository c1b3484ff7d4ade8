"""Write a query's result as a table, JSON, CSV or Parquet, a batch of rows at a time."""

import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import msgspec

from runlake.errors import RunlakeError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

_BATCH_ROWS = 10_000
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


class TableFormat(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    parquet = "parquet"

    @classmethod
    def for_file(cls, path: Path | None) -> "TableFormat":
        return cls.__members__.get(path.suffix[1:].lower(), cls.table) if path else cls.table


class _Rows(NamedTuple):
    columns: list[str]
    types: list[str]
    rows: Iterable[tuple[Any, ...]]


def write_table(result: "DuckDBPyRelation", form: TableFormat, out: BinaryIO) -> None:
    if form == TableFormat.parquet:
        _write_parquet(result, out)
    else:
        _write(_Rows(result.columns, list(map(str, result.types)), result.iter_rows()), form, out)


def write_stream(cursor: "DuckDBPyConnection", form: TableFormat, out: BinaryIO) -> None:
    """Any format but Parquet, without ever holding the whole result."""
    columns, types = ([str(column[index]) for column in cursor.description] for index in (0, 1))
    _write(_Rows(columns, types, chain.from_iterable(iter(lambda: cursor.fetchmany(_BATCH_ROWS), []))), form, out)


def _write(result: _Rows, form: TableFormat, out: BinaryIO) -> None:
    if form == TableFormat.table:
        write_rows(result.columns, result.rows, out)
    else:
        (_write_json if form == TableFormat.json else _write_csv)(result, out)


def harmless(text: str) -> str:
    """Text that cannot move a terminal's cursor or break a line."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def _batches(rows: Iterable[tuple[Any, ...]]) -> Iterator[list[tuple[Any, ...]]]:
    rows = iter(rows)
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield batch


_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, datetime):
        return value.isoformat(" ", "milliseconds" if value.microsecond % 1000 == 0 else "auto")
    return _encode(value).decode() if isinstance(value, bool | list | tuple | dict) else str(value)


def _write_json(result: _Rows, out: BinaryIO) -> None:
    names = result.columns
    if len(set(names)) < len(names):
        raise RunlakeError("Two columns have the same name, and a JSON object would keep only one. Rename one with AS.")
    embedded = [name for name, kind in zip(names, result.types, strict=True) if kind == "JSON"]
    separator = b"[\n"
    for rows in _batches(result.rows):
        objects = [dict(zip(names, row, strict=True)) for row in rows]
        for name in embedded:
            for members in objects:
                members[name] = members[name] and msgspec.Raw(members[name])
        out.write(separator + b",\n".join(map(_encode, objects)))
        separator = b",\n"
    out.write(b"[]\n" if separator == b"[\n" else b"\n]\n")


def _write_csv(result: _Rows, out: BinaryIO) -> None:
    import codecs
    import csv

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            # A spreadsheet would run such a cell as a formula; the apostrophe marks it as text.
            return "'" + value if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
        return None if value is None else _text(value)

    writer = csv.writer(codecs.getwriter("utf-8")(out))
    writer.writerow(map(cell, result.columns))
    for rows in _batches(result.rows):
        writer.writerows(map(cell, row) for row in rows)


def _write_parquet(result: "DuckDBPyRelation", out: BinaryIO) -> None:
    import tempfile

    if out.isatty():
        raise RunlakeError("Parquet is not for a terminal. Name a file with -o.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "result.parquet")
        result.write_parquet(str(path), compression="zstd")
        with path.open("rb") as file:
            shutil.copyfileobj(file, out)


def write_rows(names: list[str], rows: Iterable[tuple[Any, ...]], out: BinaryIO) -> None:
    """Plain columns that `grep` and `cut` can read. The first batch of rows sets the widths."""

    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.0f}"
        return "-" if value is None else harmless(_text(value))

    def width(text: str) -> int:
        return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)

    batches = _batches(rows)
    sample = next(batches, [])
    first = [[harmless(name) for name in names], *([cell(value) for value in row] for row in sample)]
    widths = [min(max(map(width, column)), 80) for column in zip(*first, strict=True)]
    numeric = [any(type(row[index]) in (int, float, Decimal) for row in sample) for index in range(len(names))]

    def line(cells: list[str]) -> bytes:
        padding = (" " * (size - width(text)) for text, size in zip(cells, widths, strict=True))
        padded = (pad + text if right else text + pad for text, pad, right in zip(cells, padding, numeric, strict=True))
        return "  ".join(padded).rstrip().encode() + b"\n"

    out.write(b"".join(map(line, first)))
    for batch in batches:
        out.write(b"".join(line([cell(value) for value in row]) for row in batch))
