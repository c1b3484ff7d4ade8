"""Append hash-chained records to a GraphRun log, spelt as upstream spells them."""

import json
import os
import sys
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec

from runlake.canonical import canonicalise, digest, encode_sorted, escape
from runlake.errors import RunlakeError
from runlake.record.refusals import SecondWriter
from runlake.sources.graphrun.chain import SCHEMA, BadRecord, Chain
from runlake.sources.graphrun.stores import file_name


def canonical_json(value: Any) -> bytes:
    """Canonical JSON of any value that the standard library can write."""
    try:
        return canonicalise(escape(json.dumps(value, allow_nan=False).encode()))
    except (TypeError, ValueError, RecursionError) as error:
        raise RunlakeError(f"A log holds JSON only, and this value is not JSON: {error}.") from None


def value_digest(value: Any, domain: str | None = None) -> str:
    return digest(canonical_json(value), domain)


def copied(value: Any) -> Any:
    """A copy that the caller cannot change afterwards."""
    return json.loads(canonical_json(value))


class Tail(NamedTuple):
    """Where a log's whole records end."""

    seq: int = 0
    head: str | None = None
    size: int = 0


class History(NamedTuple):
    tail: Tail
    thread: dict[str, Any]  # the first record's metadata
    snapshot: dict[str, Any] | None  # the newest


def read_history(path: Path) -> History:
    """Verify a log, up to the torn line that a crash may have left. A missing log is an empty one."""
    if not path.exists():
        return History(Tail(), {}, None)
    with path.open("rb") as file:
        chain, tail, newest = Chain(file), Tail(), None
        try:
            for record in chain:
                newest = tail.size if str(record["event_type"]).startswith("graph.") else newest
                tail = Tail(record["event_seq"], record["hash"], chain.bytes_read)
        except BadRecord as error:
            raise RunlakeError(f"{path}, line {chain.line}: {error}. Restore the log from a good copy.") from None
        thread = _payload_at(file, 0).get("metadata", {}) if tail.seq else {}
        return History(tail, thread, None if newest is None else _payload_at(file, newest)["state"])


def _payload_at(file: BinaryIO, offset: int) -> Any:
    file.seek(offset)
    return json.loads(next(line for line in file if line.strip()))["payload"]


class LogWriter:
    """The one writer of a log. Its lock goes with its process, so a crash leaves none behind."""

    def __init__(self, folder: Path, run_id: str, *, resume: bool, durable: bool) -> None:
        self.path = folder / file_name(run_id)
        self._run_id, self._durable = run_id, durable
        folder.mkdir(parents=True, exist_ok=True)
        self._file = open(self.path, "a+b", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600))  # noqa: SIM115
        try:
            self._lock()
            if not resume and self.path.stat().st_size:
                raise RunlakeError(f'{folder} already has a run "{run_id}". Resume it, or choose another id.')
            self.history = read_history(self.path)
        except BaseException:
            self.close()
            raise
        self.tail = self._synced = self.history.tail
        self._may_be_torn = bool(self.path.stat().st_size)

    @property
    def is_closed(self) -> bool:
        return self._file.closed

    def append(self, event_type: str, timestamp: str, payload: bytes, idempotency_key: str | None = None) -> None:
        """`payload` is canonical JSON. If this fails, the record does not count, and the next one replaces it."""
        record = {
            "schema": SCHEMA,
            "schema_version": 1,
            "thread_id": self._run_id,
            "turn_id": None,
            "item_id": None,
            "event_seq": self.tail.seq + 1,
            "event_type": event_type,
            "tool_use_id": None,
            "approval_id": None,
            "trace_id": None,
            "parent_id": None,
            "idempotency_key": idempotency_key,
            "timestamp": timestamp,
            "payload": msgspec.Raw(payload),
            "prev_hash": self.tail.head,
        }
        record["hash"] = record_hash = digest(encode_sorted(record))
        line = (self._mend() if self._may_be_torn else b"") + msgspec.json.encode(record) + b"\n"
        self._may_be_torn = True
        unwritten = memoryview(line)
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]
        self.tail, self._may_be_torn = Tail(self.tail.seq + 1, record_hash, self.tail.size + len(line)), False

    def sync(self) -> None:
        if not self._durable or self._synced == self.tail or self.is_closed:
            return
        os.fsync(self._file.fileno())
        if not self._synced.seq and sys.platform != "win32":
            folder = os.open(self.path.parent, os.O_RDONLY)  # or a power cut could lose the new file's name
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        self._synced = self.tail

    def close(self) -> None:
        self._file.close()

    def _lock(self) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SecondWriter(
                    f'{self.path.parent} already has a run "{self._run_id}", and another writer has it open. '
                    "Wait for that one to end, or choose another id."
                ) from None

    def _mend(self) -> bytes:
        """Cut off a torn record. Returns the line feed that the last whole one lacks, if it does."""
        self._file.truncate(self.tail.size)
        self._file.seek(max(self.tail.size - 1, 0))
        return b"" if self._file.read(1) in (b"", b"\n") else b"\n"
