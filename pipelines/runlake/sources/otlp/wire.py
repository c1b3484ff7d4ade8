"""OTLP's JSON encoding, with the liberties that real writers take. Fields that are not declared are never decoded."""

import binascii
import re
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from runlake.sources.loose_json import WrongShape, decode, decode_part

_NULL = Raw(b"null")
_SpanShape = TypeVar("_SpanShape")
_SNAKE_CASE_KEY = re.compile(rb'"([a-z]+(?:_[a-z]+)+)"(?=\s*:)')
_LATEST_NS = 2**63 - 1


class Attribute(Struct, gc=False):
    key: str = ""
    value: Raw = _NULL


class _Status(Struct, gc=False):
    code: int | str | None = None


class Span(Struct, rename="camel", gc=False):
    trace_id: str
    span_id: str
    start_time_unix_nano: int | str | float
    end_time_unix_nano: int | str | float | None = None
    parent_span_id: str | None = None
    name: str | None = None
    status: _Status | None = None
    attributes: list[Attribute] | None = None
    events: Raw = _NULL

    @property
    def is_error(self) -> bool:
        return self.status is not None and self.status.code in (2, "2", "STATUS_CODE_ERROR", "ERROR", "Error")


class _Attributed(Struct):
    attributes: list[Attribute] | None = None


class _Scope(Struct, Generic[_SpanShape]):
    spans: list[_SpanShape] | None = None


class _ResourceSpans(Struct, Generic[_SpanShape], rename="camel"):
    resource: _Attributed | None = None
    scope_spans: list[_Scope[_SpanShape]] | None = None
    instrumentation_library_spans: list[_Scope[_SpanShape]] | None = None


class _Export(Struct, Generic[_SpanShape], rename="camel"):
    resource_spans: list[_ResourceSpans[_SpanShape]] | None = None
    batches: list[_ResourceSpans[_SpanShape]] | None = None
    trace: "_Export[_SpanShape] | None" = None  # Tempo's second API wraps its answer
    snake_case: Raw = msgspec.field(default=_NULL, name="resource_spans")


class _Value(Struct, rename="camel", gc=False):
    string_value: Any = None
    int_value: Any = None
    double_value: Any = None
    bool_value: Any = None
    kvlist_value: dict[str, list[Attribute]] | None = None


_VALUE = msgspec.json.Decoder(_Value | None)
_SPAN_EVENTS = msgspec.json.Decoder(list[_Attributed] | None)
SPANS = msgspec.json.Decoder(_Export[Span] | list[_Export[Span]])
WHOLE_SPANS = msgspec.json.Decoder(_Export[Raw] | list[_Export[Raw]])


def spans_in(
    record: bytes, decoder: "msgspec.json.Decoder[_Export[_SpanShape] | list[_Export[_SpanShape]]]"
) -> Iterator[tuple[list[Attribute], _SpanShape]]:
    """Each span of a line or document, with its resource's attributes."""
    decoded = decode(decoder, record)
    exports = [export.trace or export for export in (decoded if isinstance(decoded, list) else [decoded])]
    # Protobuf's printer can be told to keep its own field names.
    if any(export.snake_case != _NULL for export in exports) and (renamed := _camel_case(record)) != record:
        yield from spans_in(renamed, decoder)
        return
    for export in exports:
        for group in export.resource_spans or export.batches or ():
            resource = (group.resource and group.resource.attributes) or []
            for scope in group.scope_spans or group.instrumentation_library_spans or ():
                for span in scope.spans or ():
                    yield resource, span


def _camel_case(record: bytes) -> bytes:
    return _SNAKE_CASE_KEY.sub(lambda key: re.sub(rb"_(.)", lambda letter: letter[1].upper(), key[0]), record)


def value_of(attribute: Attribute) -> Any:
    """A scalar, or a dictionary of those. Arrays and bytes are None."""
    try:
        value = _VALUE.decode(attribute.value)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise WrongShape("an attribute's value") from None
    if value is None:
        return None
    if value.kvlist_value:
        return {inner.key: value_of(inner) for inner in value.kvlist_value.get("values", ())}
    for scalar in value.string_value, value.int_value, value.double_value, value.bool_value:
        if isinstance(scalar, str | int | float):
            return scalar
    return None


def exception_type(span: Span) -> Any:
    """The class of the last exception that a span recorded."""
    events = decode_part(_SPAN_EVENTS, span.events) or []
    found = [it for event in events for it in event.attributes or () if it.key == "exception.type"]
    return value_of(found[-1]) if found else None


def hex_id(text: str, size: int, field: str) -> str:
    """Hex is valid base64 too, so the length decides. Tempo and Jaeger drop a hex id's leading zeros."""
    try:
        if len(text) == (size + 2) // 3 * 4 and text.endswith("="):
            decoded = binascii.a2b_base64(text.replace("-", "+").replace("_", "/"), strict_mode=True)
        else:
            decoded = binascii.a2b_hex(text.zfill(2 * size))
    except ValueError:
        raise WrongShape(field) from None
    if len(decoded) != size or not text:
        raise WrongShape(field)
    return decoded.hex()


def nanoseconds(value: int | str | float | None, field: str) -> int:
    try:
        number = int(value or 0)
    except ValueError:
        raise WrongShape(field) from None
    if not 0 <= number <= _LATEST_NS:
        raise WrongShape(field)
    return number
