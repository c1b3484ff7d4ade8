"""Verify a log's hash chain, record by record, without parsing its snapshots."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw

from runlake.canonical import canonical, canonicalise, decode_escaping, digest, encode_sorted, escape, holds_escape
from runlake.errors import RunlakeError
from runlake.sources.limits import TooDeep

SCHEMA = "chainlesschain.rollout-event/v1"

_Scalar = str | int | float | bool | None
_Shortcut = Callable[[bytes, int, int], dict[str, Any] | None]
# Each member of a payload stays the bytes it was written as.
_decode_payload = msgspec.json.Decoder(dict[str, Raw] | list[Raw] | _Scalar).decode
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode
_PAYLOAD, _AFTER_PAYLOAD = b',"payload":', b',"prev_hash":'
_PAYLOAD_MARK = Raw(b"\0")  # JSON text holds no zero byte


class BadRecord(RunlakeError):
    """Why a record cannot be trusted, in words that quote nothing from it."""


class _NotJson(BadRecord):
    pass


class Chain:
    """Iterates over verified records. After a `BadRecord`, `line` says where it is.

    `shortcut` is given a graph record's line, and where its payload starts and ends. It may decode that payload.
    """

    def __init__(self, lines: Iterable[bytes], shortcut: _Shortcut = lambda *_: None) -> None:
        self._lines = iter(lines)
        self._shortcut = shortcut
        self.line = 0
        self.bytes_read = 0
        self.torn = False

    def __iter__(self) -> Iterator[dict[str, Any]]:
        previous: dict[str, Any] | None = None
        for text in self._lines:
            self.line += 1
            self.bytes_read += len(text)
            if text.isspace() or not text:
                continue
            try:
                record = _as_written(text, self._shortcut) or _respelt(text)
            except _NotJson:
                was_finished = text.endswith(b"\n") and text.rstrip().endswith(b'"}')
                # A line without its line feed is the end: what follows it was written while we read.
                if was_finished or (text.endswith(b"\n") and any(rest.strip() for rest in self._lines)):
                    raise
                self.torn = True
                return
            _check_link(record, previous)
            previous = record.copy()
            yield record


def is_graph_event(event_type: object) -> bool:
    return isinstance(event_type, str) and event_type.startswith("graph.")


def _as_written(text: bytes, shortcut: _Shortcut) -> dict[str, Any] | None:
    """The record, if its hash holds over the payload's bytes as they stand. Upstream's own lines pass."""
    start, end = text.find(_PAYLOAD), text.rfind(_AFTER_PAYLOAD)
    if not 0 < start < end:
        return None
    envelope, start = text[:start] + text[end:], start + len(_PAYLOAD)
    if holds_escape(envelope):
        return None
    try:
        record = _decode_object(envelope)
        claimed = record.pop("hash", None)
        if "payload" in record:
            return None
        record["payload"] = _PAYLOAD_MARK
        before, _, after = encode_sorted(record).partition(b"\0")
        actual = hashlib.sha256(before)
        actual.update(memoryview(text)[start:end])
        actual.update(after)
        if claimed != "sha256:" + actual.hexdigest():
            return None
        record["hash"] = claimed
        decoded = is_graph_event(record.get("event_type")) and shortcut(text, start, end)
        record["payload"] = decoded or decode_escaping(_decode_payload, text[start:end])[0]
    except (ValueError, RecursionError):
        return None
    return record


def _respelt(text: bytes) -> dict[str, Any]:
    """The record, if its hash holds over its parsed values, however they are spaced, ordered or spelt."""
    try:
        members = msgspec.json.decode(escape(text.decode(errors="replace").encode()), type=dict[str, Raw])
        parts = {name: escape(canonicalise(bytes(value))) for name, value in members.items()}
    except msgspec.ValidationError:
        raise BadRecord("the line is JSON but not a record") from None
    except msgspec.DecodeError:
        raise _NotJson("the line is not valid JSON") from None
    except RecursionError:
        raise TooDeep from None
    except ValueError as error:
        raise BadRecord(str(error)) from None
    actual = digest(canonical({name: Raw(part) for name, part in parts.items() if name != "hash"}))
    record = {name: (_decode_payload if name == "payload" else msgspec.json.decode)(parts[name]) for name in parts}
    if record.get("hash") != actual:
        raise BadRecord("the record does not match its hash")
    return record


def _check_link(record: dict[str, Any], previous: dict[str, Any] | None) -> None:
    if record.get("schema") != SCHEMA or record.get("schema_version") != 1:
        raise BadRecord(f"the record is not of schema {SCHEMA}")
    seq = previous["event_seq"] + 1 if previous else 1
    if record.get("event_seq") != seq or record["event_seq"] is True:
        raise BadRecord(f"the chain is broken: record {seq} should be here")
    if record.get("prev_hash", "") != (previous and previous["hash"]):
        raise BadRecord("the chain is broken: the record does not follow the one before it")
    thread = record.get("thread_id")
    if not isinstance(thread, str) or (previous and thread != previous["thread_id"]):
        raise BadRecord("the record belongs to another thread")
