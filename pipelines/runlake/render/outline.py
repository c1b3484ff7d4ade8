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
_SECTIONS = {dict, list, DuckDBPyRelation}
_LINES_IN_BATCH = 512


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
                yield b",\n    ".join(lines)
            yield b"\n  ]"
        else:
            yield indented({key: value}).removeprefix(b"{\n").removesuffix(b"\n}\n")
    yield b"\n}\n"


def as_outline(record: dict[str, Any], indent: str = "") -> Iterator[bytes]:
    """A record's plain members on one line, then each of the others as a section."""
    if _SECTIONS.isdisjoint(map(type, record.values())):
        yield _line(record, indent)
        return
    sections = {key: value for key, value in record.items() if type(value) in _SECTIONS}
    yield _line({key: value for key, value in record.items() if key not in sections}, indent)
    inner = indent + "  " if indent else ""
    for key, value in sections.items():
        yield f"{inner}{harmless(key)}:\n".encode()
        if isinstance(value, DuckDBPyRelation):
            yield from _relation_lines(value, inner + "  ")
            continue
        lines: list[bytes] = []
        for item in value if isinstance(value, list) else [value]:
            is_record = isinstance(item, dict)
            lines += as_outline(item, inner + "  ") if is_record else [f"{inner}  {harmless(str(item))}\n".encode()]
        yield b"".join(lines)


def _line(record: dict[str, Any], indent: str) -> bytes:
    pairs = [f"{key}={it if type(it) is str else _word(it)}" for key, it in record.items() if it is not None]
    line = " ".join(pairs)
    if not line.isprintable() or '"' in line or line.count(" ") >= len(pairs):  # few lines have anything to quote
        line = harmless(" ".join(f"{key}={_word(it)}" for key, it in record.items() if it is not None))
    return f"{indent}{line}\n".encode() if line else b""


def _word(value: object) -> str:
    return value if isinstance(value, str) and not _NEEDS_QUOTES(value) else msgspec.json.encode(value).decode()


def _relation_lines(rows: DuckDBPyRelation, indent: str) -> Iterator[bytes]:
    """A row that has more than plain ASCII words comes back as JSON, for `_line` to quote."""
    pairs = ", ".join(f"' {name}=', {name}" for name in rows.columns)
    has_more = f"regexp_matches(concat({', '.join(rows.columns)}), '[^!#-~]')"
    for lines in _batches(rows, f"if({has_more}, {_as_object(rows)}, concat('{indent[1:]}', {pairs}, chr(10)))"):
        if b"{" in (text := b"".join(lines)):
            text = b"".join([_line(msgspec.json.decode(it), indent) if it[:1] == b"{" else it for it in lines])
        yield text


def _as_object(rows: DuckDBPyRelation) -> str:
    return f"to_json(struct_pack({', '.join(rows.columns)}))::varchar"


def _batches(rows: DuckDBPyRelation, line: str) -> Iterator[list[bytes]]:
    lines = map(itemgetter(0), rows.select(f"encode({line})").iter_rows())
    while batch := list(islice(lines, _LINES_IN_BATCH)):
        yield batch
