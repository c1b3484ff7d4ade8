"""The lake's history: numbered records that say which files it holds. Nothing else makes a file part of it."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from runlake.errors import RunlakeError, Unavailable
from runlake.lake.project import Project
from runlake.lake.storage import Root, storage

FORMAT_VERSION = 1
_FULL_LISTING_EVERY = 32  # so that opening a lake reads a bounded number of records
# An empty `.done` file stands beside the newest record, so that losing that record does not look like an older lake.
_NUMBERED = re.compile(r"\d{10}\.(json|done)")


class File(msgspec.Struct, frozen=True, omit_defaults=True):
    table: str
    path: str  # from the lake's root, with forward slashes
    sha256: str
    rows: int
    size: int
    part: str = ""  # the files of one part hold the same runs; lake-wide tables have none
    source: str = ""
    sql_version: str = ""  # for derived rows, the SQL that made them

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]


class _Versioned(msgspec.Struct):
    format: int


class Record(_Versioned, omit_defaults=True):
    at: datetime
    operation: str
    full: bool  # `added` lists every file, not only the new ones
    added: list[File]
    removed: list[str]
    listing: str  # a hash of the files that the lake now holds, which shows damage to this record or an earlier one
    cleared: list[str] = []  # files that are about to be deleted, so that nobody commits them


class CommitConflict(Exception):
    """Another writer published this commit number first."""


class Damaged(RunlakeError):
    """Something that was committed is not as it was."""


class Cleared(RunlakeError):
    """A compaction has deleted a file of an earlier commit."""


class Snapshot(msgspec.Struct, frozen=True):
    """The lake at one commit. Commit 0 is the empty lake."""

    root: Root
    commit: int = 0
    files: tuple[File, ...] = ()
    is_earlier: bool = False  # it was asked for by number, so what has happened since must not show
    project: Callable[[], Project] = Project  # what its reader adds; runlake.toml is read only if a query needs it

    def with_project(self, project: Callable[[], Project]) -> "Snapshot":
        return msgspec.structs.replace(self, project=project)

    def in_shares(self, most_bytes: int, parts: Container[str] | None = None) -> Iterator["Snapshot"]:
        """The files of these parts, or all, a few whole parts at a time. That bounds memory, and copies from S3."""
        by_part = defaultdict(list)
        for file in self.files:
            if parts is None or file.part in parts:
                by_part[file.part].append(file)
        files: list[File] = []
        for own in by_part.values():
            if files and sum(file.size for file in files + own) > most_bytes:
                yield msgspec.structs.replace(self, files=tuple(files))
                files = []
            files += own
        yield msgspec.structs.replace(self, files=tuple(files))

    def of(self, table: str) -> list[File]:
        return [file for file in self.files if file.table == table]


def is_lake(root: Root) -> bool:
    return newest_commit(root) > 0


def newest_commit(root: Root) -> int:
    return int(max(filter(_NUMBERED.fullmatch, storage(root).names("commits")), default="0")[:10])


def record_name(number: int, suffix: str = "json") -> str:
    return f"commits/{number:010d}.{suffix}"


def read_records(root: Root, numbers: Sequence[int]) -> list[Record]:
    try:
        texts = storage(root).read([record_name(number) for number in numbers])
        version = max((msgspec.json.decode(text, type=_Versioned).format for text in texts), default=0)
        if version > FORMAT_VERSION:
            raise Unavailable(
                f"The lake at {root} has format {version}; this runlake reads up to {FORMAT_VERSION}. Upgrade runlake."
            )
        return [msgspec.json.decode(text, type=Record) for text in texts]
    except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
        if len(numbers) > 1:  # one by one, to name the record, and newest first, in case its format explains all
            return [read_records(root, [number])[0] for number in reversed(numbers)][::-1]
        raise Damaged(
            f"The lake's commit record {root}/{record_name(numbers[0])} is missing or damaged. Restore it from a copy."
        ) from None


def read_snapshot(root: Root, at: int | None = None, *, is_earlier: bool = False) -> Snapshot:
    """The lake at a commit, by default its newest; the empty lake if there is none."""
    newest = newest_commit(root)
    if at is not None and not 1 <= at <= newest:
        raise RunlakeError(f"The lake at {root} has no commit {at}. Its commits run from 1 to {newest}.")
    if not (last := at or newest):
        return Snapshot(root)
    first = last - (last - 1) % _FULL_LISTING_EVERY
    records = read_records(root, range(first, last + 1))
    files: dict[str, File] = {}
    for record in records:
        for path in record.removed:
            files.pop(path, None)
        files |= {file.path: file for file in record.added}
    if _listing(files.values()) != records[-1].listing:
        raise Damaged(f"One of the commit records {first} to {last} in {root} is damaged. Restore them from a copy.")
    return Snapshot(root, last, tuple(files.values()), is_earlier)


def cleared_since(snapshot: Snapshot) -> set[str]:
    """The files that compactions have deleted, or are deleting, since this commit."""
    later = read_records(snapshot.root, range(snapshot.commit + 1, newest_commit(snapshot.root) + 1))
    return {name for record in later for name in record.cleared}


def publish(base: Snapshot, files: Iterable[File], operation: str, cleared: Iterable[str] = ()) -> Snapshot:
    """Make these files the lake, if nobody has committed since `base`."""
    after = Snapshot(base.root, base.commit + 1, tuple(files))
    full = after.commit % _FULL_LISTING_EVERY == 1
    before = set() if full else set(base.files)
    added = [file for file in after.files if file not in before]
    removed = sorted(file.path for file in before.difference(after.files))
    listing = _listing(after.files)
    record = Record(FORMAT_VERSION, datetime.now(UTC), operation, full, added, removed, listing, sorted(cleared))
    place = storage(base.root)
    try:
        place.create(record_name(after.commit), msgspec.json.format(msgspec.json.encode(record), indent=1))
    except FileExistsError:
        raise CommitConflict from None
    except FileNotFoundError:
        if newest_commit(base.root) > base.commit:  # a compaction took the draft for a dead writer's
            raise CommitConflict from None
        raise
    with suppress(OSError, Unavailable):  # the commit stands without its mark
        place.create(record_name(after.commit, "done"), b"")
        place.delete([record_name(base.commit, "done")])
    return after


def _listing(files: Iterable[File]) -> str:
    lines = sorted(f"{it.path} {it.sha256} {it.table} {it.part} {it.source} {it.sql_version}" for it in files)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def verified_paths(root: Root, files: Sequence[File], scratch: Callable[[], Path]) -> list[Path]:
    """Where committed files can be read. A missing or damaged one must never be read as fewer or other rows."""
    paths = storage(root).local([file.path for file in files], scratch)
    for file, path in zip(files, paths, strict=True):
        try:
            if file_hash(path) == file.sha256:
                continue
            fault = "does not match the hash it was committed with"
        except FileNotFoundError:
            if file not in read_snapshot(root).files:
                raise Cleared(
                    "A compaction has cleared the files of this earlier commit. Use the newest: "
                    "run the command again without --at, or call refresh()."
                ) from None
            fault = "is missing"
        raise Damaged(
            f"The lake's file {root}/{file.path} {fault}. Restore it from a copy, or ingest the logs into a new lake."
        )
    return paths


def file_hash(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
