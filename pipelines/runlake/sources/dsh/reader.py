"""Read one session log into events, changes and content.

The header is event 0, and the log's own event n is event n + 1. Stream chunks are counted but not stored: they are
most of a log, and repeat the message that follows them. Only one that ends a failed model call is kept.
"""

import hashlib
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
from msgspec.json import Decoder

from runlake.errors import RunlakeError
from runlake.notices import notice
from runlake.sources import limits
from runlake.sources.dsh import details, files, payloads
from runlake.sources.dsh.graph import Linker
from runlake.sources.dsh.payloads import Header, Row
from runlake.sources.dsh.rows import NOT_UTF8, BadLog, SessionText
from runlake.sources.fields import mapped_labels
from runlake.sources.model import Change, Content, Event, Log, Refusal, Run, head_of

_HASH_DIGITS = 16  # tells histories apart; the rest would be most of the lake's size
_WITHOUT_CONTENT = frozenset({"step/start", "step/end", "turn/start"})
_BLOCK_MARKS = frozenset({"block-start", "block-end"})
_EPOCH = datetime(1970, 1, 1)
_MILLISECONDS = [f".{number:03}Z" for number in range(1000)]
_new = tuple.__new__  # faster than calling a named tuple
_encode = msgspec.json.Encoder().encode
_packed = Decoder(payloads.Packed).decode
_stream_record = Decoder(payloads.StreamRecord, strict=False).decode


def read(log: Log, fields: Mapping[str, str]) -> Run | Refusal:
    path = Path(log.path)
    try:
        stored = limits.read_file(path, of_lines=True)
        text = SessionText(stored)
        header, header_fields = text.header()
        run = _begin(header, header_fields, fields)
        run.integrity, run.log_bytes = "torn" if text.torn else "ok", len(stored)
        clashes = _add_events(run, header, text)
    except RecursionError:
        return _refusal(limits.TooDeep(), path, fields)
    except RunlakeError as error:
        return _refusal(error, path, fields)
    if clashes:
        notice(
            f"{log.path}, line {text.line_of(clashes[0])}: seq repeats or steps back, as when two writers share a log. "
            "The events are kept in the file's order."
        )
    return run


def _refusal(error: RunlakeError, path: Path, fields: Mapping[str, str]) -> Refusal:
    """Say as much as the header tells about the run, so that the refusal counts against the right batch."""
    line = error.line if isinstance(error, BadLog) else None
    try:
        run = _begin(*SessionText(files.text_at_start(head_of(path))).header(), fields)
    except (RunlakeError, RecursionError):
        return Refusal(str(error), line)
    return Refusal(str(error), line, run.source_run_id, run.events[0].hash, run.started_at, run.labels)


def _begin(header: Header, header_fields: dict[str, Any], fields: Mapping[str, str]) -> Run:
    is_subagent = header.origin == "subagent" or bool(header.delegation_depth)
    kept = {
        "node": "task",
        "version": header.version,
        "is_subagent": is_subagent,
        "parent_session": header.parent_session,
        "depth": header.delegation_depth,
        "preset": header.agent_preset,
    }
    started_at = _second(header.created_at) + _MILLISECONDS[header.created_at % 1000]
    whole = _encode(header_fields)
    first = Event(0, "session", started_at, hashlib.sha256(whole).hexdigest()[:_HASH_DIGITS], _json(kept), "{}")
    return Run(
        header.id,
        [first],
        content=[Content(0, "event", "", whole.decode())],
        started_at=started_at,
        # A fork that a user made is a run of its own: it is not part of its parent's work or cost.
        parent_source_id=header.parent_session if is_subagent else None,
        version=header.version,
        labels=mapped_labels(fields, header_fields),
    )


def _add_events(run: Run, header: Header, text: SessionText) -> list[int]:
    """Return the indexes of the rows whose seq was not the next one. This loop is most of a load's time."""
    rows = text.rows()
    inherited = _inherited_count(header, rows)
    linker = Linker(header.cwd)
    handler_of, add_event, add_content = linker.handlers.get, run.events.append, run.content.append
    chain = hashlib.sha256(run.events[0].hash.encode())
    clashes: list[int] = []
    seq = expected = highest = index = 0
    second_began, second = -1000, ""
    try:
        for index, row in enumerate(rows):
            own_seq = row.seq
            if own_seq is None:
                own_seq, time, size = row.seq0, row.time0, len(_packed(row.data).dt) + 1
            else:
                time, size = row.time, 1
            if own_seq is None or time is None:
                raise msgspec.ValidationError
            if own_seq != expected:
                highest = max(highest, expected)
                if own_seq > highest:
                    raise BadLog("events are missing before this line", text.line_of(index))
                clashes.append(index)
            seq, expected = seq + size, own_seq + size

            event_type, data = row.type, row.data
            if row.seq is None:
                linker.first_token_at = linker.first_token_at or time
                continue
            if event_type == "assistant/chunk":
                chunk = _stream_record(data).chunk
                if not chunk or chunk.type in _BLOCK_MARKS or not linker.chunk(chunk, time):
                    continue

            linker.seq, linker.time = seq, time
            is_new_activity = own_seq >= inherited and type(row.surface_op) is not dict
            stored: object = None
            if not is_new_activity:
                if event_type in ("request/header", "request/context"):
                    linker.request(row)
            elif handler := handler_of(event_type):
                stored = handler(row)
            elif event_type == "assistant/chunk":
                stored = linker.end_model_call()
            else:
                stored = details.safe_fields(event_type, data) or None

            if not 0 <= time - second_began < 1000:
                second_began, second = time - time % 1000, _second(time)
            timestamp = second + _MILLISECONDS[time - second_began]
            chain.update((timestamp + event_type).encode())
            chain.update(data)
            envelope = "{}" if is_new_activity and seq == expected else _envelope(row, seq, inherited)
            stored_text = None if stored is None else _encode(stored).decode()
            add_event(
                _new(Event, (seq, event_type, timestamp, chain.hexdigest()[:_HASH_DIGITS], stored_text, envelope))
            )
            if event_type not in _WITHOUT_CONTENT:
                add_content(_new(Content, (seq, "event", "", str(data, "utf-8"))))
    except UnicodeDecodeError:
        raise BadLog(NOT_UTF8, text.line_of(index)) from None
    except msgspec.DecodeError:
        raise BadLog(
            "the event lacks a field that its type needs, or has one of another kind", text.line_of(index)
        ) from None
    run.changes = linker.implied
    head = run.events[-1].seq
    if seq > head:  # the log stops in the middle of a stream
        run.changes.append(Change(head, "stream", "", None, _json({"chunks": seq - head})))
    return clashes


def _inherited_count(header: Header, rows: list[Row]) -> int:
    """How many leading events a fork copied from its parent."""
    if header.version < 2:
        return header.seed_length or 0
    marks = (row for row in reversed(rows) if row.type == "session/end-seed")
    return next((row.seq or 0 for row in marks if details.safe_fields(row.type, row.data).get("inherited") is True), 0)


def _envelope(row: Row, seq: int, inherited: int) -> str:
    envelope: dict[str, Any] = {} if row.seq == seq - 1 else {"seq": row.seq}
    if (row.seq or 0) < inherited:
        envelope["inherited"] = True
    if isinstance(row.surface_op, dict):
        envelope["replaces"] = True
    return _json(envelope)


def _json(value: object) -> str:
    return _encode(value).decode()


def _second(epoch_ms: int) -> str:
    return (_EPOCH + timedelta(0, epoch_ms // 1000)).isoformat()
