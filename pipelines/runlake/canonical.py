"""JSON as JavaScript writes it, which is what GraphRun hashes and `cc team graph` prints.

Logs hold lone surrogates, which msgspec, DuckDB and Parquet all refuse. So inside runlake such a code unit is
U+FDD0 followed by its four hex digits, and U+FDD0 itself is spelt the same way. `escape` enters that form, and every
function here that returns text leaves it.
"""

import hashlib
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

import msgspec

_Value = TypeVar("_Value")

ESCAPE = "\ufdd0"
_ESCAPE_BYTES = ESCAPE.encode()
_LARGEST_INDEX_KEY = 2**32 - 2
_LARGEST_EXACT_INTEGER = 2**53
_SPELT_ALIKE = frozenset({str, bool, type(None)})

# An escaped backslash and a whole surrogate pair are matched only to step over them.
_NEEDS_ESCAPE = re.compile(
    rb"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    rb"|\\u([dD][89a-fA-F][0-9a-fA-F]{2}|[fF][dD][dD]0)|(" + _ESCAPE_BYTES + rb")"
)
_ESCAPED_BYTES = re.compile(_ESCAPE_BYTES + rb"([0-9a-f]{4})")
_ESCAPED_TEXT = re.compile(ESCAPE + "([0-9a-f]{4})")
_INDEX_KEY = re.compile("0|[1-9][0-9]{0,9}")
# From such a character's first byte to the end of its string, and the colon that makes the string a key.
_KEYS_FROM_U_E000 = {lead: re.compile(lead + rb'(?:[^"\\]++|\\.)*+"(:?)') for lead in (b"\xee", b"\xef")}
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789[-", b"000000000,,")
_HUGE = b"0" * 16  # the shape of an integer that a double may not hold


def escape(text: bytes) -> bytes:
    """Rewrite JSON text so that strict parsers accept it."""

    def replace(match: re.Match[bytes]) -> bytes:
        if match[1]:
            return _ESCAPE_BYTES + match[1].lower()
        return _ESCAPE_BYTES + b"fdd0" if match[2] else match[0]

    return _NEEDS_ESCAPE.sub(replace, text)


def holds_escape(text: bytes) -> bool:
    # Finding one byte is ten times faster than finding three, so it narrows the search first.
    first = text.find(_ESCAPE_BYTES[0])
    return first >= 0 and text.find(_ESCAPE_BYTES, first, text.rfind(_ESCAPE_BYTES[0]) + 3) >= 0


def decode_escaping(decode: Callable[[bytes], _Value], text: bytes) -> tuple[_Value, bytes]:
    """The value, and the text that it came from, which is escaped only if it must be."""
    if not holds_escape(text):
        try:
            return decode(text), text
        except msgspec.DecodeError:
            pass  # a lone surrogate, or not JSON at all: the second try tells
    return decode(text := escape(text)), text


def unescape(text: bytes) -> bytes:
    if not holds_escape(text):
        return text
    return _ESCAPED_BYTES.sub(lambda match: _ESCAPE_BYTES if match[1] == b"fdd0" else b"\\u" + match[1], text)


def number_text(number: float) -> str:
    """Spell a double as ECMAScript's Number::toString does."""
    if not math.isfinite(number):
        raise ValueError("a number is too large for a double")
    if number == 0:
        return "0"
    if "e" not in (shortest := repr(float(number))):
        return shortest.removesuffix(".0")
    return format(Decimal(shortest).normalize(), "f" if 1e-6 <= abs(number) < 1e21 else "e")


def _number(text: str | float) -> msgspec.Raw:
    return msgspec.Raw(number_text(float(text)))


def _key_order(key: str, *, sort: bool) -> tuple[int, int, bytes]:
    if _INDEX_KEY.fullmatch(key) and int(key) <= _LARGEST_INDEX_KEY:
        return 0, int(key), b""
    if not sort:
        return 1, 0, b""
    original = _ESCAPED_TEXT.sub(lambda match: chr(int(match[1], 16)), key)
    return 1, 0, original.encode("utf-16-be", "surrogatepass")


def _as_javascript(value: Any, *, sort: bool) -> Any:
    if isinstance(value, dict):
        if sort or min(value, default=":") < ":":  # an index key begins with a digit
            value = {key: value[key] for key in sorted(value, key=lambda key: _key_order(key, sort=sort))}
        return {key: it if type(it) in _SPELT_ALIKE else _as_javascript(it, sort=sort) for key, it in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) in _SPELT_ALIKE else _as_javascript(item, sort=sort) for item in value]
    if isinstance(value, float):
        return _number(value)
    return _number(str(value)) if isinstance(value, int) and abs(value) > _LARGEST_EXACT_INTEGER else value


def canonical(value: Any) -> bytes:
    """The canonical JSON of a value: exact, but it visits every member in Python."""
    return unescape(msgspec.json.encode(_as_javascript(value, sort=True)))


_decode_respelling_floats = msgspec.json.Decoder(float_hook=_number).decode
encode_sorted = msgspec.json.Encoder(order="sorted").encode


def canonicalise(text: bytes | str) -> bytes:
    """The canonical form of escaped JSON text, by msgspec alone wherever that is exact."""
    value = _decode_respelling_floats(text)
    encoded = encode_sorted(value)
    shape = encoded.translate(_DIGITS_TO_ZERO)
    # Not after any colon, since one digest in 2,000 goes on from `sha256:` with as many digits.
    may_hold_huge_integer = any(it.endswith((b'":', b",")) for it in shape.split(_HUGE)[:-1]) or shape.startswith(_HUGE)
    may_hold_index_key = any(before.rstrip(b"0").endswith(b'"') for before in shape.split(b'0":')[:-1])
    # UTF-8 and UTF-16 order differ only from U+E000 up, where the escape lies too.
    may_sort_otherwise = any(lead in encoded and any(key.findall(encoded)) for lead, key in _KEYS_FROM_U_E000.items())
    if may_hold_huge_integer or may_hold_index_key or may_sort_otherwise:
        return canonical(value)
    return unescape(encoded)


def printed(value: Any, *, indent: bool = True) -> bytes:
    """A value as `JSON.stringify` prints it, with a final line feed."""
    text = msgspec.json.encode(_as_javascript(value, sort=False))
    return unescape(msgspec.json.format(text, indent=2) if indent else text) + b"\n"


def digest(data: bytes, domain: str | None = None) -> str:
    """`sha256:<hex>` of the bytes, after the domain and a zero byte if there is a domain."""
    prefix = domain.encode() + b"\0" if domain else b""
    return "sha256:" + hashlib.sha256(prefix + data).hexdigest()
