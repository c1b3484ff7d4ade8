"""Reduce a sample's events to what may be stored, in one flat list.

Releases have marked structure by `step` events, by events nested in a tool's, and by spans. Here every event names,
as `within`, the seq of the event that opened what contains it.
"""

import re
from datetime import UTC, datetime
from typing import Any

import msgspec

from runlake.sources.inspect.shapes import Error, Event, Output, Usage

_LONGEST_NAME = 200
_EXCEPTION_CLASS = re.compile(r"[A-Za-z_][\w.]*(Error|Exception|Interrupt|Exit|Group)(?=[(:]|$)")


class Details(msgspec.Struct, omit_defaults=True, gc=False):
    """All that is stored of an event."""

    within: int | None = None
    opens: str | None = None  # the type of the span, step or subtask that it begins
    closes: bool = False  # whether it ends the one that it is within
    name: str | None = None
    role: str | None = None
    ended_at: str | None = None
    pending: bool = False
    error: str | None = None  # its class, never its text
    from_cache: bool = False
    usage: Usage | None = None


class Flat(msgspec.Struct, gc=False):
    type: str
    timestamp: str | None
    details: Details


def utc_text(timestamp: Any) -> str | None:
    """A time in UTC, spelt so that times sort as text."""
    if not isinstance(timestamp, str):
        return None
    if len(timestamp) == 32 and timestamp.endswith("+00:00"):
        return timestamp[:26]
    try:
        moment = datetime.fromisoformat(timestamp)
        moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
    return moment.isoformat(timespec="microseconds")


def error_class(error: Any) -> str:
    """A tool error's type, or the class of exception that a message begins with."""
    if isinstance(error, Error) and isinstance(error.type, str):
        return error.type[:_LONGEST_NAME]
    message = error.message if isinstance(error, Error) else error
    match = _EXCEPTION_CLASS.match(message[:_LONGEST_NAME]) if isinstance(message, str) else None
    return match[0] if match else "error"


def _name(value: Any) -> str | None:
    return value[:_LONGEST_NAME] if isinstance(value, str) else None


class Transcript:
    def __init__(self, events: list[Event]) -> None:
        self.flat: list[Flat] = []
        self.outer_seqs: list[int] = []  # of the events that were not nested in another
        self._span_seqs: dict[Any, int] = {}
        self._tool_spans: dict[str | None, tuple[str, Details]] = {}  # by tool name, until its event comes
        steps: list[int] = []
        for event in events:
            self.outer_seqs.append(len(self.flat) + 1)
            self._add(event, None, steps)

    def _add(self, event: Event, outer: int | None, steps: list[int]) -> None:
        kind = event.event
        details = Details(self._span_seqs.get(event.span_id) or (steps[-1] if steps else outer))
        self.flat.append(Flat(kind[:_LONGEST_NAME], utc_text(event.timestamp), details))
        seq = len(self.flat)
        if kind == "span_begin":
            details.within = self._span_seqs.get(_name(event.parent_id), outer)
            details.opens, details.name = _name(event.type) or "span", _name(event.name)
            self._span_seqs[str(event.id)] = seq
            if event.type == "tool":
                self._tool_spans[details.name] = str(event.id), details
        elif kind == "span_end":
            details.within, details.closes = self._span_seqs.get(str(event.id)), True
        elif kind == "model":
            self._call(event, details, event.model)
            details.role, details.from_cache = _name(event.role), event.cache == "read"
            details.usage = event.output.usage if isinstance(event.output, Output) else None
        elif kind == "tool":
            self._call(event, details, event.function)
            if details.name in self._tool_spans:
                # A tool's span and its event are one call, for which the event stands.
                span_id, span = self._tool_spans.pop(details.name)
                details.within, span.within, span.opens, self._span_seqs[span_id] = span.within, seq, None, seq
        elif kind == "step" and event.action == "begin":
            details.opens, details.name = _name(event.type) or "step", _name(event.name)
            steps.append(seq)
        elif kind == "step" and steps:
            details.within, details.closes = steps.pop(), True
        elif kind == "subtask" and event.events:
            self._call(event, details, event.name)
            details.opens = "subtask"
        elif kind == "sample_limit":
            details.name = _name(event.type)
        elif kind == "error":
            details.error = error_class(event.error)
        if event.events and kind in ("tool", "subtask") and isinstance(event.events, list):
            inner_steps: list[int] = []
            for inner in event.events:
                if isinstance(inner, Event):
                    self._add(inner, seq, inner_steps)

    @staticmethod
    def _call(event: Event, details: Details, name: Any) -> None:
        details.name, details.ended_at, details.pending = _name(name), utc_text(event.completed), bool(event.pending)
        if event.error or event.failed:
            details.error = error_class(event.error)
