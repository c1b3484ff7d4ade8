"""JSON as Python programs write it, with bare NaN and lone surrogates, decoded into declared shapes."""

import re
from typing import TypeVar

import msgspec

from runlake.canonical import escape, holds_escape
from runlake.errors import RunlakeError
from runlake.sources.limits import TooDeep

_Shape = TypeVar("_Shape")

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
ITEMS = msgspec.json.Decoder(list[msgspec.Raw] | None)
_UP_TO_NOT_A_NUMBER = re.compile(rb'((?:[^"NI-]++|"(?:[^"\\]++|\\.)*+"|-(?!I))*+)(?:NaN|-?Infinity)')


class NotJson(RunlakeError):
    """Damaged, or cut short."""


class WrongShape(RunlakeError):
    """Sound JSON of something else. The message is the place, which holds only the format's own field names."""


class Mended(bytes):
    """Text out of what was decoded before. Escaping it again would change it."""


def decode(decoder: "msgspec.json.Decoder[_Shape]", text: bytes) -> _Shape:
    """NaN and the infinities become null. Raises `NotJson`, `WrongShape` or `TooDeep`."""
    if isinstance(text, Mended):
        return decode_part(decoder, text)
    if not holds_escape(text):
        try:
            return decode_part(decoder, text)
        except NotJson:
            pass  # mending costs more than decoding, so it waits until it is needed
    return decode_part(decoder, mended(text))


def decode_part(decoder: "msgspec.json.Decoder[_Shape]", text: bytes | msgspec.Raw) -> _Shape:
    """For what `decode` left undecoded, which is mended already."""
    try:
        return decoder.decode(text)
    except msgspec.ValidationError as error:
        place = re.search(r" - at `\$\.?(.*)`$", str(error))
        missing = re.match(r"Object missing required field `(\w+)`", str(error))
        raise WrongShape(".".join(it[1] for it in (place, missing) if it) or "its outermost value") from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise NotJson from None
    except RecursionError:
        raise TooDeep from None


def mended(text: bytes) -> bytes:
    text = escape(text.removeprefix(BYTE_ORDER_MARK))
    between, position = [], 0
    while match := _UP_TO_NOT_A_NUMBER.match(text, position):
        between.append(match[1])
        position = match.end()
    return b"null".join([*between, text[position:]])


def one_line(value: bytes | msgspec.Raw) -> str:
    """A value as content is stored."""
    return msgspec.json.format(value, indent=-1).decode(errors="replace")
