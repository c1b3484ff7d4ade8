"""Open either form of a log as a header and the text of its samples."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from runlake.errors import RunlakeError
from runlake.sources.inspect import ZIP_MAGIC, archive
from runlake.sources.inspect.shapes import LATEST_VERSION, Header, SampleKey, Versioned
from runlake.sources.limits import check_size, read_file
from runlake.sources.loose_json import FIELDS, ITEMS, Mended, NotJson, WrongShape, decode, decode_part, mended
from runlake.sources.model import Log

_HEADER = msgspec.json.Decoder(Header)
_VERSION = msgspec.json.Decoder(Versioned)
_KEY = msgspec.json.Decoder(SampleKey)
_SAMPLE_MEMBER = re.compile(r"(samples/.*_epoch_\d+)(?:/(sample|metadata|events/\d+))?\.json", re.DOTALL)
_NEXT_KEY = re.compile(r'\s*[{,]\s*"(\w+)"\s*:\s*')
_NEXT_ITEM = re.compile(r"\s*[\[,]\s*(?=\{)")
_LIST_END = re.compile(r"\s*(\[\s*)?\]")


class Opened(NamedTuple):
    header: Header
    header_text: bytes
    samples: dict[str, Callable[[], bytes]]  # by `sample_name`
    torn: bool


def sample_name(sample_id: str | int, epoch: int) -> str:
    return f"samples/{sample_id}_epoch_{epoch}.json"


def is_archive(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(len(ZIP_MAGIC)) == ZIP_MAGIC


def open_log(log: Log, file: BinaryIO) -> Opened:
    if is_archive(file):
        return _open_archive(log, file)
    return _open_json(read_file(Path(log.path)))


def _header(text: bytes) -> Header:
    try:
        header = decode(_HEADER, text)
    except WrongShape:
        _check_version(decode(_VERSION, text).version)
        raise
    _check_version(header.version)
    return header


def _check_version(version: int) -> None:
    if version > LATEST_VERSION:
        raise RunlakeError(
            f"this is an Inspect log of version {version}, and the latest known is {LATEST_VERSION}; upgrade runlake"
        )


def _open_archive(log: Log, file: BinaryIO) -> Opened:
    members, torn = archive.list_members(log)
    # A run that was killed, or is still going, has only its start record.
    member = members.get("header.json") or members.get("_journal/start.json")
    if member is None:
        raise RunlakeError("this Inspect log has no header, or is cut short before it; restore it from a good copy")
    text = archive.unpack(file, member)
    samples: dict[str, Callable[[], bytes]] = {}
    chunked: defaultdict[str, dict[str, archive.Member]] = defaultdict(dict)
    for name, member in members.items():
        if match := _SAMPLE_MEMBER.fullmatch(name):
            if match[2]:
                chunked[f"{match[1]}.json"][match[2]] = member
            else:
                samples[name] = partial(archive.unpack, file, member)
    samples |= {name: partial(_unchunked, file, parts) for name, parts in chunked.items() if "sample" in parts}
    return Opened(_header(text), text, samples, torn)


def _unchunked(file: BinaryIO, parts: dict[str, archive.Member]) -> bytes:
    """A large sample may be a folder of members. This is its shell, with its metadata and events put back."""
    check_size(sum(member.size for member in parts.values()))
    fields = decode(FIELDS, archive.unpack(file, parts["sample"]))
    if "metadata" in parts:
        fields["metadata"] = msgspec.Raw(mended(archive.unpack(file, parts["metadata"])))
    chunks = sorted((int(name.removeprefix("events/")), it) for name, it in parts.items() if "/" in name)
    events = [event for _, member in chunks for event in decode(ITEMS, archive.unpack(file, member)) or ()]
    return Mended(msgspec.json.encode(fields | {"events": events}))


def _open_json(text: bytes) -> Opened:
    torn = False
    try:
        header = _header(text)
    except NotJson:
        text, torn = _whole_part(text), True
        header = _header(text)
    samples: dict[str, Callable[[], bytes]] = {}
    for sample in header.samples or ():
        key = decode_part(_KEY, sample)
        samples[sample_name(key.id, key.epoch)] = partial(Mended, sample)
    return Opened(header, text, samples, torn)


def _whole_part(cut: bytes) -> bytes:
    """A log that was cut short, closed after its last whole field or sample. Raises `NotJson` if it is damaged."""
    if not _is_cut_short(cut):
        raise NotJson
    text, skip = cut.decode("utf-8-sig", errors="replace"), json.JSONDecoder().raw_decode
    end, closing = 0, "}"
    with suppress(ValueError):
        while key := _NEXT_KEY.match(text, end):
            if key[1] != "samples":
                end = skip(text, key.end())[1]
                continue
            position = key.end()
            while item := _NEXT_ITEM.match(text, position):
                end = position = skip(text, item.end())[1]
                closing = "]}"
            if not (list_end := _LIST_END.match(text, position)):
                break
            end, closing = list_end.end(), "}"
    return (text[:end] + closing).encode()


def _is_cut_short(text: bytes) -> bool:
    # The parser calls a number or a word that stops halfway malformed, so that goes first.
    try:
        msgspec.json.decode(mended(text).rstrip(b"+-.0123456789EINaefilnrstuy"), type=msgspec.Raw)
    except msgspec.DecodeError as error:
        return "truncated" in str(error)
    return False
