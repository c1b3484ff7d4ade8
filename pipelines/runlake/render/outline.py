"""A nested answer as indented `key=value` lines, for people and for grep."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from runlake.render.tables import harmless

_NEEDS_QUOTES = re.compile(r'[\s"]').search


def outline(record: dict[str, Any], indent: str = "") -> Iterator[str]:
    """A record's plain members on one line, then each of the others as a section."""
    nested = {key: value for key, value in record.items() if isinstance(value, dict | list)}
    if pairs := [f"{key}={_word(value)}" for key, value in record.items() if key not in nested and value is not None]:
        yield indent + harmless(" ".join(pairs))
    inner = indent + "  " if indent else ""
    for key, value in nested.items():
        yield f"{inner}{harmless(key)}:"
        for item in value if isinstance(value, list) else [value]:
            yield from outline(item, inner + "  ") if isinstance(item, dict) else [f"{inner}  {harmless(str(item))}"]


def _word(value: object) -> str:
    return value if isinstance(value, str) and not _NEEDS_QUOTES(value) else msgspec.json.encode(value).decode()
