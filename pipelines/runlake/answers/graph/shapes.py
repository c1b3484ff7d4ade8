"""JSON as upstream, which is written in Go, shapes and hashes it."""

import base64
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from runlake.canonical import digest, number_text
from runlake.errors import RunlakeError
from runlake.lake.session import Row

_ESCAPED = re.compile("[<>&\u2028\u2029]")


def schema(name: str) -> str:
    return f"agentprovenance.{name}/v1"


def without_empty(row: Row, optional: str) -> Row:
    """A record without those of the named members that are empty, zero or false."""
    names = optional.split()
    return {name: value for name, value in row.items() if value or name not in names}


def picked(row: Row, names: str) -> Row:
    """These members of a row, in this order. One that ends in `?` is left out when it is empty."""
    return {name.rstrip("?"): row[name.rstrip("?")] for name in names.split() if name[-1] != "?" or row[name[:-1]]}


def sorted_keys(value: Any) -> Any:
    return msgspec.to_builtins(value, order="sorted")


def canonical(value: Any) -> bytes:
    """Members stay in their order: upstream sorts a map's, but not a record's."""
    text = msgspec.json.encode(_respelt(value)).decode()
    return _ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def _respelt(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _respelt(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_respelt, value))
    return msgspec.Raw(number_text(value)) if isinstance(value, float) else value


def hash_of(**members: object) -> str:
    return digest(canonical(dict(sorted(members.items()))))


def cursor_of(kind: str, **data: object) -> str:
    return base64.urlsafe_b64encode(canonical({"v": 1, "kind": kind, "data": data})).decode().rstrip("=")


def cursor_data(cursor: str, kind: str, members: Mapping[str, type]) -> Row:
    try:
        decoded = msgspec.json.decode(base64.b64decode(cursor + "=" * (-len(cursor) % 4), b"-_", validate=True))
    except (ValueError, RecursionError):
        decoded = None
    match decoded:
        case {"v": 1, "kind": found, "data": dict(data)} if found == kind:
            if all(type(data.get(name)) is wanted for name, wanted in members.items()):
                return data
    raise bad_cursor(kind)


def bad_cursor(kind: str) -> RunlakeError:
    return RunlakeError(f"Invalid {kind} cursor. Give --cursor the next_cursor of an earlier `graph {kind}` answer.")
