"""A nested answer as indented `key=value` lines, for people and for grep, or as JSON.

A section may be a relation of flat rows without nulls. DuckDB then spells its lines, a row to each.
"""

import re
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from typing import Any

import msgspec
from duckdb import DuckDBPyRelation

from runlake.render.json_text import indented
from runlake.render.tables import harmless

_NEEDS_QUOTES = re.compile(r'[\s"]').search
_LINES_IN_BATCH = 2048


def as_json_text(answer: dict[str, Any]) -> Iterator[bytes]:
    if not any(isinstance(it, DuckDBPyRelation) for it in answer.values()):
        yield indented(answer)
        return
    for place, (key, value) in enumerate(answer.items()):
        yield b",\n" if place else b"{\n"
        if isinstance(value, DuckDBPyRelation):
            yield f'  "{key}": ['.encode()
            for number, lines in enumerate(_batches(value, _as_object(value))):
                yield b",\n    " if number else b"\n    "
                yield ",\n    ".join(lines).encode()
            yield b"\n  ]"
        else:
            yield indented({key: value}).removeprefix(b"{\n").removesuffix(b"\n}\n")
    yield b"\n}\n"


def as_outline(answer: dict[str, Any]) -> Iterator[bytes]:
    lines = _outline(answer, "")
    while batch := list(islice(lines, 64)):  # few, since one may be a relation's whole batch
        yield "\n".join([*batch, ""]).encode()


def _outline(record: dict[str, Any], indent: str) -> Iterator[str]:
    """A record's plain members on one line, then each of the others as a section."""
    nested = [key for key, value in record.items() if type(value) in (dict, list, DuckDBPyRelation)]
    if line := _line({key: value for key, value in record.items() if key not in nested} if nested else record):
        yield indent + line
    inner = indent + "  " if indent else ""
    for key in nested:
        yield f"{inner}{harmless(key)}:"
        if isinstance(value := record[key], DuckDBPyRelation):
            yield from _relation_lines(value, inner + "  ")
            continue
        for item in value if isinstance(value, list) else [value]:
            yield from _outline(item, inner + "  ") if isinstance(item, dict) else [f"{inner}  {harmless(str(item))}"]


def _line(record: dict[str, Any]) -> str:
    pairs = [f"{key}={it if type(it) is str else _word(it)}" for key, it in record.items() if it is not None]
    line = " ".join(pairs)
    if line.isprintable() and '"' not in line and line.count(" ") < len(pairs):  # no value needs quotes
        return line
    return harmless(" ".join(f"{key}={_word(it)}" for key, it in record.items() if it is not None))


def _word(value: object) -> str:
    return value if isinstance(value, str) and not _NEEDS_QUOTES(value) else msgspec.json.encode(value).decode()


def _relation_lines(rows: DuckDBPyRelation, indent: str) -> Iterator[str]:
    """A row that has more than plain ASCII words comes back as JSON, for `_line` to quote."""
    pairs = ", ".join(f"' {name}=', {name}" for name in rows.columns)
    has_more = f"regexp_matches(concat({', '.join(rows.columns)}), '[^!#-~]')"
    for lines in _batches(rows, f"if({has_more}, {_as_object(rows)}::varchar, concat('{indent[1:]}', {pairs}))"):
        yield "\n".join([indent + _line(msgspec.json.decode(it)) if it[0] == "{" else it for it in lines])


def _as_object(rows: DuckDBPyRelation) -> str:
    return f"to_json(struct_pack({', '.join(rows.columns)}))"


def _batches(rows: DuckDBPyRelation, expression: str) -> Iterator[list[str]]:
    lines = map(itemgetter(0), rows.select(expression).iter_rows())
    while batch := list(islice(lines, _LINES_IN_BATCH)):
        yield batch
