"""OpenTelemetry traces as OTLP JSON or JSON Lines. A trace is a run, and a span is an event."""

import re
import zlib
from contextlib import suppress
from pathlib import Path

from runlake.sources.model import FragmentReader, Log, file_log, scattered_source

_JSON_NAME = re.compile(r"\.(json|jsonl|ndjson)$", re.IGNORECASE)
_OPENS_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*[\[{]")
_ENVELOPE = re.compile(
    rb'"(resource_?(spans|metrics|logs)|scope_?spans|instrumentationLibrarySpans)"\s*:\s*\['
    rb'|"batches"\s*:\s*\[\s*\{\s*"resource"|\A\s*\{\s*"resourceSp',
    re.IGNORECASE,
)
# After the Collector's length prefix, if any: fields 1 of the request, of its resource spans and of their resource.
_PROTOBUF = re.compile(rb"(.{4})??(\n[\x80-\xff]{0,4}[\0-\x7f]){3}\n[\x01-\x7f][a-z]\w*[._]", re.DOTALL)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def _is_json(head: bytes, path: Path) -> bool:
    return bool((_OPENS_JSON.match(head) or _JSON_NAME.search(path.name)) and _ENVELOPE.search(head))


def _unpacked(path: Path, head: bytes) -> bytes:
    """The start of what a compressed file holds; nothing if it is not one, or is damaged."""
    if head.startswith(b"\x1f\x8b"):
        with suppress(zlib.error):
            return zlib.decompressobj(wbits=31).decompress(head, 2**14)
    if head.startswith(_ZSTD_MAGIC):
        import zstandard

        with suppress(zstandard.ZstdError), zstandard.open(path) as file:
            return bytes(file.read(2**14))
    return b""


def other_encoding(path: Path, head: bytes) -> str | None:
    """If this is OTLP in a form that is not read, the refusal."""
    as_json = "set the file exporter's format to json, with no compression, and export again"
    if _PROTOBUF.match(head):
        return f"this is binary OTLP (protobuf), not OTLP JSON; {as_json}"
    if head[4:8] == _ZSTD_MAGIC and int.from_bytes(head[:4]) < 2**28:
        return f"this is binary OTLP (the Collector's compressed form), not OTLP JSON; {as_json}"
    if (inner := _unpacked(path, head)) and (_is_json(inner, path) or _PROTOBUF.match(inner)):
        return "this OTLP file is compressed; unpack it and ingest that"
    return None


def _find(path: Path, head: bytes) -> list[Log]:
    return [file_log("otlp", path, group="otlp")] if _is_json(head, path) or other_encoding(path, head) else []


def _reader() -> FragmentReader:
    from runlake.sources.otlp import reader

    return reader


SOURCE = scattered_source("otlp", _find, _reader)
