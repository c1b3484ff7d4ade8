"""Read one GraphRun log into events, changes and content."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
from msgspec import Raw

from runlake.canonical import ESCAPE
from runlake.errors import RunlakeError
from runlake.sources.fields import mapped_labels
from runlake.sources.graphrun import content, stores
from runlake.sources.graphrun.chain import BadRecord, Chain
from runlake.sources.graphrun.snapshots import SnapshotDiffer
from runlake.sources.limits import TooDeep, TooLong, check_nesting
from runlake.sources.model import Content, Event, Log, NotARun, Refusal, Run

# Two values repeat another part of their record and change at every event, so they are stored as these marks.
# No log's text can collide with them: there, the escape is always followed by four hex digits.
PREVIOUS_HASH = ESCAPE + "prev_hash"
SNAPSHOT_AUTHORITY = ESCAPE + "state.authority"

_PREVIOUS_HASH_BYTES = PREVIOUS_HASH.encode()
_VERSION_ONE, _GRAPH_RUN = Raw(b"1"), Raw(b'"graph_run"')
_TIMESTAMP = re.compile(rb'"timestamp"\s*:\s*"([0-9T:.-]{19,23}Z)"')
_WITH_SNAPSHOT = content.GRAPH_PAYLOAD_FIELDS | {"state"}  # once only its stand-in is left
_REASONS = {UnicodeDecodeError: "the record is not valid UTF-8", RecursionError: str(TooDeep())}
_encode = msgspec.json.encode


def read(log: Log, fields: Mapping[str, str]) -> Iterator[Run | Refusal | NotARun]:
    chain = Chain(stores.lines(log))
    builder: _RunBuilder | None = None
    try:
        for record in chain:
            if builder is None:
                if _member(record, "payload", "metadata", "kind") != _GRAPH_RUN:
                    yield NotARun()
                    return
                builder = _RunBuilder(record)
            builder.add(record)
        if builder is None:
            raise BadRecord("the log holds no whole record")
    except (RunlakeError, UnicodeDecodeError, RecursionError) as error:
        reason = _REASONS.get(type(error)) or str(error)
        line = chain.line + isinstance(error, TooLong)  # that line was never read
        yield _refusal(log, reason, max(line, 1), builder, fields)
        return
    run = builder.run
    run.integrity = "torn" if chain.torn else "ok"
    run.log_bytes = chain.bytes_read
    run.labels = builder.labels(fields)
    run.parent_source_id = mapped_labels({"parent": "runId"}, builder.section("parentRunRef")).get("parent")
    yield run


class _RunBuilder:
    def __init__(self, first_record: dict[str, Any]) -> None:
        started_at = first_record.get("timestamp")
        self.run = Run(first_record["thread_id"], started_at=started_at if isinstance(started_at, str) else None)
        self._opening = first_record["payload"].copy()
        self._head: dict[str, Raw] = {}
        self._differ = SnapshotDiffer(self.run)

    def add(self, record: dict[str, Any]) -> None:
        """Store a record. What has no column of its own and is not the snapshot stays in the envelope."""
        seq, record_hash, previous_hash = record.pop("event_seq"), record.pop("hash"), record.pop("prev_hash")
        del record["thread_id"]
        event_type, timestamp = _pop_text(record, "event_type"), _pop_text(record, "timestamp")
        payload, details = record.get("payload"), None
        if event_type and event_type.startswith("graph.") and isinstance(payload, dict):
            if "details" in payload:
                details = _stored(payload.pop("details"))
            allowed = content.GRAPH_PAYLOAD_FIELDS
            if _member(payload, "state", "version") == _VERSION_ONE:
                payload |= self._take_snapshot(seq, payload, previous_hash)
                allowed = _WITH_SNAPSHOT
            kept = payload if payload.keys() <= allowed else content.only(payload, allowed)
        else:
            kept = content.thread_payload(event_type, payload)
        if "payload" in record and kept is not payload and kept != payload:
            self.run.content.append(Content(seq, "event", "", _stored(record)))
            record["payload"] = kept
        self.run.events.append(Event(seq, event_type, timestamp, record_hash, details, _stored(record)))

    def _take_snapshot(self, seq: int, payload: dict[str, Any], previous_hash: str | None) -> dict[str, Any]:
        """Store the snapshot's changes, and return what stands for it in the envelope."""
        state = self._head = payload["state"]
        stand_ins: dict[str, Any] = {"state": {"version": 1}}
        if "progressEpoch" in state:
            stand_ins["state"]["progressEpoch"] = state.pop("progressEpoch")
        if "authority" in state and previous_hash:
            authority = bytes(state["authority"])
            if "authority" in payload and _encode(payload["authority"]) == authority:
                stand_ins["authority"] = SNAPSHOT_AUTHORITY
            state["authority"] = Raw(authority.replace(previous_hash.encode(), _PREVIOUS_HASH_BYTES))
        self._differ.add(seq, state)
        return stand_ins

    def section(self, name: str) -> Any:
        return msgspec.json.decode(self._head.get(name, b"null"))

    def labels(self, fields: Mapping[str, str]) -> dict[str, str]:
        """`--map` reads the newest snapshot, and the first record's `title` and `metadata`."""
        return mapped_labels(fields, msgspec.json.decode(_encode(self._opening | self._head))) if fields else {}


def _stored(value: Any) -> str:
    check_nesting(text := _encode(value))
    return text.decode()


def _member(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _pop_text(record: dict[str, Any], name: str) -> str | None:
    return record.pop(name) if isinstance(record.get(name), str) else None


def _refusal(log: Log, reason: str, line: int, builder: _RunBuilder | None, fields: Mapping[str, str]) -> Refusal:
    """Say as much as can be known about the run, so that the refusal counts against the right batch."""
    if builder and builder.run.events:
        run = builder.run
        return Refusal(reason, line, run.source_run_id, run.events[0].hash, run.started_at, builder.labels(fields))
    opening = b""
    with suppress(RunlakeError):
        opening = b"".join(islice(stores.lines(log), 3))
    timestamp = _TIMESTAMP.search(opening)
    started_at = timestamp[1].decode() if timestamp else None
    return Refusal(reason, line, log.member or stores.thread_id_in(opening), started_at=started_at)
