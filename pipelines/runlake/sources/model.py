"""What every source hands to `ingest`."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec


class Log(msgspec.Struct, frozen=True):
    """One unit of reading: a file, or one thread of a database."""

    source: str
    path: str
    size: int
    fingerprint: str  # differs whenever the log may have changed
    group: str  # logs that may hold the same run share a group, and one worker reads them all
    member: str = ""  # which log, in a file that holds several


class Event(NamedTuple):
    seq: int
    type: str | None
    timestamp: str | None
    hash: str  # covers this event and all before it, so equal hashes mean equal histories
    details: str | None
    envelope: str


class Change(NamedTuple):
    seq: int
    kind: str
    id: str
    position: int | None
    body: str | None  # None removes the entity


class Content(NamedTuple):
    """The whole of a change's body, or of an event's envelope, where the stored one leaves something out."""

    seq: int
    kind: str
    id: str
    body: str


class Run(msgspec.Struct):
    source_run_id: str
    events: list[Event] = []
    changes: list[Change] = []
    content: list[Content] = []
    started_at: str | None = None
    parent_source_id: str | None = None
    version: int = 0  # of its format: a log of a higher one replaces the stored run, and a lower one is ignored
    integrity: str = "ok"
    log_bytes: int = 0
    labels: dict[str, str] = {}
    scores: dict[str, float | None] = {}


class Refusal(msgspec.Struct):
    """A log that cannot be trusted. The reason never quotes the log."""

    reason: str
    line: int | None = None
    source_run_id: str | None = None
    first_hash: str | None = None
    started_at: str | None = None
    labels: dict[str, str] = {}


class NotARun(msgspec.Struct):
    """A sound log of something else, such as a chat thread."""


class Piece(NamedTuple):
    """One of a log's equal shares, which are read apart."""

    log: Log
    number: int = 0
    of: int = 1


class FragmentReader(Protocol):
    """For a format whose runs may be spread over logs, or repeated in several. `ingest/scattered.py` uses it."""

    PIECE_BYTES: int  # how much of a log is worth a piece

    def is_divisible(self, log: Log) -> bool: ...

    def read_piece(
        self, piece: Piece, fields: Mapping[str, str], *, with_content: bool
    ) -> Iterator[Run | Refusal | NotARun]:
        """What the piece holds of each run."""

    def join(self, fragments: list[Run]) -> Run:
        """One run from all its fragments. A stored run, if there is one, comes first among them."""


class Source(NamedTuple):
    """A format. Its staging views are in `sql/staging/<name>/`."""

    name: str
    find: Callable[[Path, bytes], list[Log]]  # given a file and its first bytes, its logs in this format
    read: Callable[[Log, Mapping[str, str]], Iterator[Run | Refusal | NotARun]]  # given `--map LABEL=FIELD`
    fragment_reader: Callable[[], FragmentReader] | None = None
    needs_content: bool = True  # whether a load derives anything from content that it does not store
    byte_weight: int = 1  # the time and memory that a byte of its logs costs, beside one of a GraphRun log


def file_fingerprint(stat: os.stat_result) -> str:
    # The change time catches an edit that put the size and the modification time back.
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def file_log(source: str, path: Path, group: str) -> Log:
    """The log that is a whole file."""
    stat = path.stat()
    return Log(source, str(path), stat.st_size, file_fingerprint(stat), group)


def head_of(path: Path) -> bytes:
    """The first bytes of a file, by which its format is told."""
    with path.open("rb") as file:
        return file.read(16 * 1024)


def scattered_source(
    name: str, find: Callable[[Path, bytes], list[Log]], fragment_reader: Callable[[], FragmentReader]
) -> Source:
    """A source that reads fragments. Read alone, a log gives each of its runs as far as it holds them."""

    def read(log: Log, fields: Mapping[str, str]) -> Iterator[Run | Refusal | NotARun]:
        reader = fragment_reader()
        for item in reader.read_piece(Piece(log), fields, with_content=True):
            if not isinstance(item, Run):
                yield item
            elif item.events:
                yield reader.join([item])

    return Source(name, find, read, fragment_reader)
