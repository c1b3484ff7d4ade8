"""Find which sections of a snapshot changed, by comparing its bytes with the last one's. Only those are parsed."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Raw

from runlake.canonical import decode_escaping, unescape
from runlake.sources.graphrun.snapshots import COLLECTIONS, decode_items

_LAST_KEY = b'"type":'  # of a payload, after its snapshot
_SLACK_BYTES = 128  # a section seldom shrinks by more
_decode_members = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_value = msgspec.json.Decoder(Raw).decode
_encode = msgspec.json.encode


class Changed(msgspec.Struct, gc=False):
    """Stands for a snapshot that has the sections of the last one, in their order."""

    sections: dict[str, Raw]  # those that differ
    items: dict[str, list[Raw] | None]  # of the collections among them


class SectionMatcher:
    """Where a section ends is a guess, which parsing it proves. Any doubt leaves the payload to a full parse."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._opening = b""
        self._next_keys: list[bytes] = []
        self._pieces: list[bytes] = []  # each section's value as written, and the key after it

    def remember(self, sections: Mapping[str, Raw]) -> None:
        """Compare the next snapshot with this one, which was parsed in full."""
        self._names = list(sections)
        first_key, *keys = (unescape(_encode(name)) + b":" for name in sections)
        self._opening = b',"state":{' + first_key
        self._next_keys = [*(b"," + key for key in keys), b"}," + _LAST_KEY]
        self._pieces = [unescape(bytes(it)) + key for it, key in zip(sections.values(), self._next_keys, strict=True)]

    def payload(self, line: bytes, start: int, end: int) -> dict[str, Any] | None:
        """The members of the payload at this place, with `Changed` as its state, which is then the last snapshot."""
        opened_at = line.find(self._opening, start, end) if self._pieces else -1
        if opened_at < 0:
            return None
        place, is_at, pieces = opened_at + len(self._opening), line.startswith, self._pieces.copy()
        sections, items = {}, {}
        try:
            for index, piece in enumerate(pieces):
                if is_at(piece, place):
                    place += len(piece)
                    continue
                name, next_key = self._names[index], self._next_keys[index]
                near_end = place + len(piece) - _SLACK_BYTES
                stop = line.find(next_key, near_end if near_end > place else place)
                if stop < 0 and (stop := line.find(next_key, place)) < 0:
                    return None
                value = line[place:stop]
                if name in COLLECTIONS:
                    items[name], escaped = decode_escaping(decode_items, value)
                    sections[name] = Raw(escaped)
                else:
                    sections[name], _ = decode_escaping(_decode_value, value)
                pieces[index] = value + next_key
                place = stop + len(next_key)
            # Each side is a whole object only if this state is the payload's own, and not some deeper value's.
            before, _ = decode_escaping(_decode_members, line[start:opened_at] + b"}")
            after, _ = decode_escaping(_decode_members, b"{" + line[place - len(_LAST_KEY) : end])
        except msgspec.DecodeError:
            return None
        if not before or "state" in after or "version" in sections:
            return None
        self._pieces = pieces
        return {**before, "state": Changed(sections, items), **after}
