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
from runlake.sources.graphrun.chain import BadRecord, Chain, is_graph_event
from runlake.sources.graphrun.sections import Changed, SectionMatcher
from runlake.sources.graphrun.snapshots import SnapshotDiffer, stored_text
from runlake.sources.limits import TooDeep, TooLong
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
_UNREADABLE = (RunlakeError, UnicodeDecodeError, RecursionError, msgspec.DecodeError)
_encode = msgspec.json.encode


def read(log: Log, fields: Mapping[str, str]) -> Iterator[Run | Refusal | NotARun]:
    matcher = SectionMatcher()
    chain = Chain(stores.lines(log), matcher.payload)
    builder: _RunBuilder | None = None
    try:
        for record in chain:
            if builder is None:
                payload = record.get("payload")
                if not isinstance(payload, dict) or content.members(payload.get("metadata")).get("kind") != _GRAPH_RUN:
                    yield NotARun()
                    return
                builder = _RunBuilder(record, matcher)
            builder.add(record)
        if builder is None:
            raise BadRecord("the log holds no whole record")
        run = builder.run
        run.labels = builder.labels(fields)
        run.parent_source_id = mapped_labels({"parent": "runId"}, builder.section("parentRunRef")).get("parent")
    except _UNREADABLE as error:
        line = chain.line + isinstance(error, TooLong)  # that line was never read
        yield _refusal(log, _reason(error), max(line, 1), builder, fields)
        return
    run.integrity = "torn" if chain.torn else "ok"
    run.log_bytes = chain.bytes_read
    yield run


class _RunBuilder:
    def __init__(self, first_record: dict[str, Any], matcher: SectionMatcher) -> None:
        started_at = first_record.get("timestamp")
        self.run = Run(first_record["thread_id"], started_at=started_at if isinstance(started_at, str) else None)
        self._opening = first_record["payload"].copy()
        self._matcher, self._differ = matcher, SnapshotDiffer(self.run)
        self._authority: Raw | None = None  # the last snapshot's, as written
        self._stand_in: dict[str, Any] = {}

    def add(self, record: dict[str, Any]) -> None:
        """Store a record. What has no column of its own and is not the snapshot stays in the envelope."""
        seq, record_hash, previous_hash = record.pop("event_seq"), record.pop("hash"), record.pop("prev_hash")
        del record["thread_id"]
        event_type, timestamp = _pop_text(record, "event_type"), _pop_text(record, "timestamp")
        payload, details = record.get("payload"), None
        if is_graph_event(event_type) and isinstance(payload, dict):
            if "details" in payload:
                details = stored_text(payload.pop("details"))
            has_snapshot = self._take_snapshot(seq, payload, previous_hash)
            allowed = _WITH_SNAPSHOT if has_snapshot else content.GRAPH_PAYLOAD_FIELDS
            kept = payload if payload.keys() <= allowed else content.only(payload, allowed)
        else:
            kept = content.thread_payload(event_type, payload)
        if kept is not payload and "payload" in record and _encode(kept) != _encode(payload):
            self.run.content.append(Content(seq, "event", "", stored_text(_encode(record))))
            record["payload"] = kept
        row = seq, event_type, timestamp, record_hash, details, stored_text(_encode(record))
        self.run.events.append(tuple.__new__(Event, row))

    def _take_snapshot(self, seq: int, payload: dict[str, Any], previous_hash: str | None) -> bool:
        """If the payload has a snapshot, store its changes and put a stand-in in its place."""
        state = payload.get("state")
        if isinstance(state, Changed):
            sections, items = state.sections, state.items
        else:
            sections, items = content.members(state), {}
            if sections.get("version") != _VERSION_ONE:
                return False
            self._matcher.remember(sections)
            self._authority, self._stand_in = None, {"version": 1}
        if "progressEpoch" in sections:
            self._stand_in["progressEpoch"] = sections.pop("progressEpoch")
        payload["state"] = self._stand_in
        self._authority = authority = sections.get("authority", self._authority)
        if authority and previous_hash:
            if payload.get("authority") == authority:
                payload["authority"] = SNAPSHOT_AUTHORITY
            sections["authority"] = Raw(bytes(authority).replace(previous_hash.encode(), _PREVIOUS_HASH_BYTES))
        self._differ.add(seq, sections, items, is_whole=not isinstance(state, Changed))
        return True

    def section(self, name: str) -> Any:
        return msgspec.json.decode(self._differ.sections.get(name, b"null"))

    def labels(self, fields: Mapping[str, str]) -> dict[str, str]:
        """`--map` reads the newest snapshot, and the first record's `title` and `metadata`."""
        record = self._opening | self._differ.sections
        return mapped_labels(fields, msgspec.json.decode(_encode(record))) if fields else {}


def _pop_text(record: dict[str, Any], name: str) -> str | None:
    return record.pop(name) if isinstance(record.get(name), str) else None


def _reason(error: Exception) -> str:
    if isinstance(error, msgspec.DecodeError):  # its own words may quote the record
        return "the record holds text that is not valid UTF-8, or a number that is out of range"
    return _REASONS.get(type(error)) or str(error)


def _refusal(log: Log, reason: str, line: int, builder: _RunBuilder | None, fields: Mapping[str, str]) -> Refusal:
    """Say as much as can be known about the run, so that the refusal counts against the right batch."""
    if builder and builder.run.events:
        run = builder.run
        with suppress(*_UNREADABLE):
            run.labels = builder.labels(fields)
        return Refusal(reason, line, run.source_run_id, run.events[0].hash, run.started_at, run.labels)
    opening = b""
    with suppress(RunlakeError):
        opening = b"".join(islice(stores.lines(log), 3))
    timestamp = _TIMESTAMP.search(opening)
    started_at = timestamp[1].decode() if timestamp else None
    return Refusal(reason, line, log.member or stores.thread_id_in(opening), started_at=started_at)
