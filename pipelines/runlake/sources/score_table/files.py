"""Recognise score tables, and read each file format into the same cells."""

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runlake.notices import some
from runlake.sources import limits
from runlake.sources.delimited import BadTable, Table, cell_text, column_name, find_header, read_table
from runlake.sources.model import Log, file_log, head_of

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

NAME = "score_table"

_DELIMITED = (".csv", ".tsv", ".txt")
_DOCUMENTS = (".json", ".json.gz")
_JSON = (*_DOCUMENTS, ".jsonl", ".ndjson", ".jsonl.gz")
_BYTES_OF_A_VALUE = 8  # however few a Parquet file spends on it


def key_columns(fields: Mapping[str, str]) -> set[str]:
    """The columns that make a table a score table: it needs one of them."""
    return {column_name(fields.get(label, label)) for label in ("case_id", "run_id")}


def find(path: Path, fields: Mapping[str, str]) -> list[Log]:
    name, keys = path.name.lower(), key_columns(fields)
    if name.endswith(_DELIMITED):
        text = head_of(path).decode("utf-8-sig", errors="replace")
        claimed = bool(find_header(text, lambda columns: _is_header(columns, keys)))
    elif name.endswith(_JSON):
        with _gzip_errors(), _open_json(path) as file:
            text = file.read(2**18).decode("utf-8-sig", errors="replace")
        names = set(map(column_name, re.findall(r'"([^"\\]{1,100})"\s*:', text)))
        claimed = text.lstrip()[:1] in ("[", "{") and any(key.rpartition(".")[2] in names for key in keys)
    else:
        claimed = name.endswith(".parquet") and bool(keys.intersection(_parquet_columns(path)))
    return [file_log(NAME, path, group=NAME)] if claimed else []


def why_not_claimed(path: Path, fields: Mapping[str, str]) -> str | None:
    """For a file that looks like a table, what it would take to load it."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        return f'{path} is a workbook. Save its sheet as "CSV UTF-8".'
    if not path.name.lower().endswith((".csv", ".tsv", ".parquet", *_JSON)):
        return None
    try:
        table = cells_of(path, set())
    except BadTable as error:
        return f"{path}: {error}."
    if not table or len(table.rows) < 2:  # a lone JSON object is some other document
        return None
    wanted = f'"{fields["case_id"]}"' if "case_id" in fields else "case_id or run_id"
    return (
        f"{path} has no column {wanted}; its columns are {some(table.columns, 12)}. "
        "If it holds scores, name them, as in: --map case_id=task --map seed=trial --map success=correct"
    )


def cells_of(path: Path, keys: set[str]) -> Table | None:
    """The file's rows, as text. With no `keys`, any line of several cells passes for a header."""
    name = path.name.lower()
    if name.endswith(_DELIMITED):
        return read_table(path, lambda columns: _is_header(columns, keys))
    try:
        return _parquet_table(path) if name.endswith(".parquet") else _table_of(_json_records(path))
    except RecursionError:
        raise BadTable(str(limits.TooDeep())) from None
    except limits.OverLimit as error:
        raise BadTable(str(error)) from None


def _is_header(columns: list[str], keys: set[str]) -> bool:
    return len(list(filter(None, columns))) > 1 and (not keys or bool(keys.intersection(columns)))


def _open_json(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


@contextmanager
def _gzip_errors() -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise BadTable("the gzip file is damaged or cut short; copy it again") from None


def _json_records(path: Path) -> Iterator[tuple[int, Any]]:
    """Each record of a JSON array or of JSON Lines, with its place: its number, or its line."""
    with _gzip_errors():
        data = limits.read_stream(partial(_open_json, path), of_lines=not path.name.lower().endswith(_DOCUMENTS))
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadTable("the file is not UTF-8; save it as that") from None
    decoder, space = json.JSONDecoder(strict=False), re.compile(r"\s*")
    position, line = 0, 1
    while (start := space.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except ValueError as error:
            raise BadTable(
                "this is not valid JSON; is the file still being written?", getattr(error, "lineno", line)
            ) from None
        yield from enumerate(value, 1) if isinstance(value, list) else [(line, value)]
        line += text.count("\n", start, position)


@contextmanager
def _parquet(path: Path) -> Iterator["DuckDBPyConnection"]:
    """A connection in which the file is the view `scores`, and its metadata the view `chunks`."""
    import glob

    import duckdb

    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            connection.execute("set variable file = ?", [glob.escape(str(path))])
            connection.execute("""
                create view scores as from read_parquet(getvariable('file'), hive_partitioning = false);
                create view chunks as from parquet_metadata(getvariable('file'));
            """)
            yield connection
    except (duckdb.Error, UnicodeDecodeError):
        raise BadTable("the Parquet file is damaged or cut short; write it again") from None


def _parquet_columns(path: Path) -> list[str]:
    with _parquet(path) as connection:
        return [column_name(name) for name in connection.table("scores").columns]


def _parquet_table(path: Path) -> Table:
    with _parquet(path) as connection:
        # A repeated value takes no room in the file, so its stated size is not enough to go by.
        for check, query in [
            (limits.check_runs, "select count(*) from scores"),
            (limits.check_size, "select sum(total_uncompressed_size) from chunks"),
            (limits.check_size, f"select sum(num_values) * {_BYTES_OF_A_VALUE} from chunks"),
            (limits.check_size, "select sum(strlen(columns(*)::varchar)) from scores"),
        ]:
            check(sum(filter(None, connection.execute(query).fetchall()[0])))
        result = connection.execute("from scores")
        names = [column[0] for column in result.description]
        records = (dict(zip(names, row, strict=True)) for row in result.fetchall())
        return _table_of(enumerate(records, 1), map(column_name, names))


def _table_of(records: Iterable[tuple[int, Any]], known_columns: Iterable[str] = ()) -> Table:
    columns, rows = dict.fromkeys(known_columns), []
    for place, record in records:
        if not isinstance(record, dict):
            raise BadTable("a score table is a list of objects, and this is not an object", place)
        cells = dict(_flattened(record))
        columns |= dict.fromkeys(cells)
        rows.append((place, cells))
        limits.check_runs(len(rows))
    return Table(list(columns), rows, ",")


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested objects become dotted columns. Lists are no cells."""
    for key, value in record.items():
        column = prefix + column_name(_encodable(str(key)))
        if isinstance(value, dict):
            yield from _flattened(value, column + ".")
        elif not isinstance(value, list):
            text = str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
            yield column, cell_text(_encodable(text))


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
