"""Read what a piece of an OTLP file holds of each trace."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from runlake.sources.fields import label_text, score_value, success_of
from runlake.sources.limits import OverLimit, TooDeep, TooLong
from runlake.sources.loose_json import NotJson, WrongShape, one_line
from runlake.sources.model import Content, Event, Log, NotARun, Piece, Refusal, Run, head_of
from runlake.sources.otlp import attributes, other_encoding, records, wire
from runlake.sources.otlp.traces import Details, join

__all__ = ["PIECE_BYTES", "is_divisible", "join", "read_piece"]

PIECE_BYTES = 16 * 2**20

_EPOCH = datetime(1970, 1, 1)
_NO_PARENT = "0" * 16
_TRACE_ID = re.compile(rb'"trace_?[iI]d"\s*:\s*"([^"]+)"')
_encode = msgspec.json.Encoder(order="deterministic").encode


def is_divisible(log: Log) -> bool:
    try:
        return records.has_lines(Path(log.path))
    except OSError:
        return False  # reading it will say why


def read_piece(piece: Piece, fields: Mapping[str, str], *, with_content: bool) -> Iterator[Run | Refusal | NotARun]:
    path = Path(piece.log.path)
    if reason := other_encoding(path, head_of(path)):
        yield Refusal(reason, line=1)
        return
    traces = _Traces(fields, with_content)
    offset, record = 0, b""
    try:
        for offset, record in records.records(piece):  # noqa: B007 (the handlers below use the offset)
            if not traces.add(record):
                yield NotARun()
    except NotJson:
        if not records.is_last(piece, offset + len(record)):
            reason = "this OTLP record is not valid JSON; delete it, or restore the file from a good copy"
        elif not traces.tear(record):
            reason = "this OTLP record is damaged or cut short, and no span precedes it; ingest the whole file"
    except WrongShape as error:
        reason = f"this record is not OTLP: {error} is missing or malformed; delete it, or export the file again"
    except RecursionError:
        reason = str(TooDeep())
    except TooLong as error:
        reason, offset = str(error), offset + len(record)  # it follows the last that was read
    except OverLimit as error:
        reason = str(error)
    if reason:
        yield Refusal(reason, records.line_at(path, offset))
    else:
        yield from traces.by_id.values()


class _Traces:
    """Fragments, as `traces.join` takes them: their events have no seq or hash yet."""

    def __init__(self, fields: Mapping[str, str], with_content: bool) -> None:
        self.by_id: dict[str, Run] = {}
        self._fields = {label: field for label, field in fields.items() if (label, field) != ("success", "completed")}
        self._with_content = with_content
        self._mapped_at: dict[tuple[str, str], tuple[int, bool, int]] = {}
        self._latest: set[str] = set()  # the traces of the last record
        self._latest_of_agent: set[str] = set()  # those of the last record that a gate would look at

    def add(self, record: bytes) -> bool:
        """Whether the record has spans."""
        spans = list(wire.spans_in(record, wire.SPANS))
        wholes = [whole for _, whole in wire.spans_in(record, wire.WHOLE_SPANS)] if self._with_content else []
        trace_ids = {text: wire.hex_id(text, 16, "traceId") for text in {span.trace_id for _, span in spans}}
        of_agents = set()
        for index, (resource, span) in enumerate(spans):
            details = _details(span)
            if details.attributes.pop("logfire.span_type", None) == "pending_span":
                continue  # an advance copy of a span that is exported again when it ends
            trace = self._trace(trace_ids[span.trace_id])
            timestamp = (_EPOCH + timedelta(0, 0, details.start_ns // 1000)).isoformat(timespec="microseconds")
            trace.events.append(Event(0, "span", timestamp, "", _encode(details).decode(), "{}"))
            trace.log_bytes += len(record) // len(spans)
            if details.attributes:
                of_agents.add(trace.source_run_id)
            if wholes:
                trace.content.append(Content(0, "event", details.span_id, one_line(wholes[index])))
            if self._fields:
                self._map(trace, details, span, resource)
        self._latest = set(trace_ids.values()) or self._latest
        self._latest_of_agent = of_agents or self._latest_of_agent
        return bool(spans)

    def tear(self, half_record: bytes) -> bool:
        """Mark the traces that the rest of the record may have added to. False if no span came before it."""
        torn = self._latest | self._latest_of_agent
        for text in _TRACE_ID.findall(half_record):
            with suppress(WrongShape):
                torn.add(wire.hex_id(text.decode(errors="replace"), 16, "traceId"))
        for trace_id in torn:
            self._trace(trace_id).integrity = "torn"
        return bool(self._latest)

    def _trace(self, trace_id: str) -> Run:
        return self.by_id.get(trace_id) or self.by_id.setdefault(trace_id, Run(trace_id))

    def _map(self, trace: Run, details: Details, span: wire.Span, resource: list[wire.Attribute]) -> None:
        """Each field comes from the first span that has it, else from a resource."""
        for label, field in self._fields.items():
            own = attributes.mapped(field, span.attributes or ())
            if own is None and field == "name" and not details.parent_span_id:
                own = details.name
            value = attributes.mapped(field.removeprefix("resource."), resource) if own is None else own
            key, rank = (trace.source_run_id, label), (own is None, bool(details.parent_span_id), details.start_ns)
            if (text := label_text(value)) and rank <= self._mapped_at.get(key, rank):
                self._mapped_at[key] = rank
                if label == "success":
                    trace.scores[label] = success_of(score_value(value))
                else:
                    trace.labels[label] = text


def _details(span: wire.Span) -> Details:
    parent = wire.hex_id(span.parent_span_id, 8, "parentSpanId") if span.parent_span_id else _NO_PARENT
    kept = attributes.kept(span.attributes or ())
    is_error = span.is_error
    if is_error and "error.type" not in kept and isinstance(exception := wire.exception_type(span), str):
        kept["error.type"] = exception[: attributes.LONGEST_NAME]
    return Details(
        span_id=wire.hex_id(span.span_id, 8, "spanId"),
        parent_span_id=None if parent == _NO_PARENT else parent,
        name=(span.name or "").partition("?")[0][: attributes.LONGEST_NAME],  # a URL's query may hold anything
        start_ns=wire.nanoseconds(span.start_time_unix_nano, "startTimeUnixNano"),
        end_ns=wire.nanoseconds(span.end_time_unix_nano, "endTimeUnixNano") or None,
        is_error=is_error,
        attributes=kept,
    )
