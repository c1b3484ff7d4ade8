"""The lake's history: numbered records that say which files it holds. Nothing else makes a file part of it."""

import hashlib
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from runlake.errors import RunlakeError

FORMAT_VERSION = 1
_FULL_LISTING_EVERY = 32  # so that opening a lake reads a bounded number of records


class File(msgspec.Struct, frozen=True, omit_defaults=True):
    table: str
    path: str  # from the lake's root, with forward slashes
    sha256: str
    rows: int
    part: str = ""  # the files of one part hold the same runs; lake-wide tables have none
    source: str = ""
    sql_version: str = ""  # for derived rows, the SQL that made them


class _Versioned(msgspec.Struct):
    format: int


class _Commit(_Versioned):
    at: datetime
    operation: str
    full: bool  # `added` lists every file, not only the new ones
    added: list[File]
    removed: list[str]


class CommitConflict(Exception):
    """Another writer published this commit number first."""


class Snapshot(msgspec.Struct, frozen=True):
    """The lake at one commit. Commit 0 is the empty lake."""

    root: Path
    commit: int = 0
    files: tuple[File, ...] = ()
    is_earlier: bool = False  # it was asked for by number, so what has happened since must not show

    def of(self, table: str) -> list[File]:
        return [file for file in self.files if file.table == table]


def is_lake(root: Path) -> bool:
    return newest_commit(root) > 0


def newest_commit(root: Path) -> int:
    return max((int(path.stem) for path in (root / "commits").glob("[0-9]" * 10 + ".json")), default=0)


def read_snapshot(root: Path, at: int | None = None, *, is_earlier: bool = False) -> Snapshot:
    """The lake at a commit, by default its newest; the empty lake if there is none."""
    newest = newest_commit(root)
    if at is not None and not 1 <= at <= newest:
        raise RunlakeError(f"The lake at {root} has no commit {at}. Its commits run from 1 to {newest}.")
    commits: list[_Commit] = []
    for number in range(at or newest, 0, -1):
        commits.append(_read_commit(_commit_path(root, number)))
        if commits[-1].full:
            break
    files: dict[str, File] = {}
    for commit in reversed(commits):
        for path in commit.removed:
            files.pop(path, None)
        files |= {file.path: file for file in commit.added}
    return Snapshot(root, at or newest, tuple(files.values()), is_earlier)


def publish(base: Snapshot, files: Iterable[File], operation: str) -> Snapshot:
    """Make these files the lake, if nobody has committed since `base`. Needs a file system with hard links."""
    after = Snapshot(base.root, base.commit + 1, tuple(files))
    full = after.commit % _FULL_LISTING_EVERY == 1
    before = set() if full else set(base.files)
    added = [file for file in after.files if file not in before]
    removed = sorted(file.path for file in before.difference(after.files))
    target = _commit_path(base.root, after.commit)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{unique_name()}.draft")
    try:
        record = _Commit(FORMAT_VERSION, datetime.now(UTC), operation, full, added, removed)
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(record), indent=1))
        flush_to_disk(draft)
        os.link(draft, target)  # unlike a rename, this never overwrites
        flush_to_disk(target.parent)
    except FileExistsError:
        raise CommitConflict from None
    finally:
        draft.unlink(missing_ok=True)
    return after


def verified_path(root: Path, file: File) -> Path:
    """Where a committed file is. A missing or damaged one must never be read as fewer or other rows."""
    path = root / file.path
    try:
        if file_hash(path) == file.sha256:
            return path
        fault = "does not match the hash it was committed with"
    except FileNotFoundError:
        fault = "is missing"
    raise RunlakeError(f"The lake's file {path} {fault}. Restore it from a copy, or ingest the logs into a new lake.")


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def unique_name() -> str:
    return os.urandom(8).hex()


def flush_to_disk(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _commit_path(root: Path, number: int) -> Path:
    return root / "commits" / f"{number:010d}.json"


def _read_commit(path: Path) -> _Commit:
    try:
        text = path.read_bytes()
        version = msgspec.json.decode(text, type=_Versioned).format
        if version > FORMAT_VERSION:
            raise RunlakeError(
                f"The lake at {path.parents[1]} has format {version}; this runlake reads up to {FORMAT_VERSION}. "
                "Upgrade runlake."
            )
        return msgspec.json.decode(text, type=_Commit)
    except (FileNotFoundError, msgspec.DecodeError):
        raise RunlakeError(f"The lake's commit record {path} is missing or damaged. Restore it from a copy.") from None
