"""Put a trace together from its fragments: each span once, and parents before their children."""

from collections import defaultdict
from typing import Any

import msgspec

from runlake.sources.chaining import chained
from runlake.sources.model import Event, Run


class Details(msgspec.Struct, omit_defaults=True):
    """What is stored of a span."""

    span_id: str
    name: str
    start_ns: int
    end_ns: int | None = None
    parent_span_id: str | None = None
    is_error: bool = False
    attributes: dict[str, Any] = {}


class _Place(msgspec.Struct, gc=False):
    span_id: str
    start_ns: int
    end_ns: int = 0
    parent_span_id: str | None = None


_decode_place = msgspec.json.Decoder(_Place).decode


def join(fragments: list[Run]) -> Run:
    spans: dict[str, tuple[_Place, Event]] = {}
    for fragment in fragments:
        for event in fragment.events:
            place = _decode_place(event.details or "")
            other = spans.get(place.span_id)
            # Copies that differ are settled the same way whichever is loaded first.
            if other is None or (place.end_ns, event.details or "") > (other[0].end_ns, other[1].details or ""):
                spans[place.span_id] = place, event
    order = _in_order([place for place, _ in spans.values()])
    events = [spans[span_id][1] for span_id in order]
    run = Run(fragments[0].source_run_id, started_at=min((event.timestamp or "" for event in events), default=None))
    hashes = chained(run.source_run_id, [event.details or "" for event in events])
    run.events = [
        Event(seq, "span", event.timestamp, record_hash, event.details, "{}")
        for seq, (event, record_hash) in enumerate(zip(events, hashes, strict=True), 1)
    ]
    if content := {row.id: row for fragment in fragments for row in fragment.content}:
        run.content = [content[it]._replace(seq=seq) for seq, it in enumerate(order, 1) if it in content]
    copies = sum(len(fragment.events) for fragment in fragments)
    run.log_bytes = sum(fragment.log_bytes for fragment in fragments) * len(events) // max(copies, 1)
    run.integrity = "torn" if any(fragment.integrity == "torn" for fragment in fragments) else "ok"
    for fragment in sorted((it for it in fragments if it.labels or it.scores), key=_began, reverse=True):
        run.labels |= fragment.labels
        run.scores |= fragment.scores
    return run


def _began(fragment: Run) -> str:
    return min(event.timestamp or "" for event in fragment.events)


def _in_order(places: list[_Place]) -> list[str]:
    """By start, but a span waits for its parent, whose clock may be ahead. Spans in a cycle come last."""
    places.sort(key=lambda place: (place.start_ns, -place.end_ns, place.span_id))
    pending = {place.span_id for place in places}
    waiting: defaultdict[str, list[str]] = defaultdict(list)
    order = []
    for place in places:
        if place.parent_span_id in pending:
            waiting[place.parent_span_id].append(place.span_id)
            continue
        released = [place.span_id]
        for span_id in released:
            pending.remove(span_id)
            released += waiting.pop(span_id, ())
        order += released
    return order + [place.span_id for place in places if place.span_id in pending]
