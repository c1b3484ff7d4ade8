"""Append hash-chained records to a GraphRun log, spelt as upstream spells them."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec

from runlake.canonical import canonicalise, digest, escape
from runlake.errors import RunlakeError
from runlake.sources.graphrun.chain import SCHEMA
from runlake.sources.graphrun.stores import file_name


def canonical_json(value: Any) -> bytes:
    """Canonical JSON of any value that the standard library can write."""
    try:
        return canonicalise(escape(json.dumps(value, allow_nan=False).encode()))
    except (TypeError, ValueError) as error:
        raise RunlakeError(f"A log holds JSON only, and this value is not JSON: {error}.") from None


class LogWriter:
    def __init__(self, folder: Path, run_id: str, *, durable: bool) -> None:
        self.path = folder / file_name(run_id)
        self.head: str | None = None
        self._run_id, self._durable, self._seq = run_id, durable, 0
        folder.mkdir(parents=True, exist_ok=True)
        try:
            self._file = open(self.path, "xb", opener=lambda path, flags: os.open(path, flags, 0o600))  # noqa: SIM115
        except FileExistsError:
            raise RunlakeError(f'{folder} already has a run "{run_id}". Choose another id.') from None

    def append(self, event_type: str, timestamp: str, payload: Any, idempotency_key: str | None = None) -> None:
        record = {
            "schema": SCHEMA,
            "schema_version": 1,
            "thread_id": self._run_id,
            "turn_id": None,
            "item_id": None,
            "event_seq": self._seq + 1,
            "event_type": event_type,
            "tool_use_id": None,
            "approval_id": None,
            "trace_id": None,
            "parent_id": None,
            "idempotency_key": idempotency_key,
            "timestamp": timestamp,
            "payload": msgspec.Raw(canonical_json(payload)),
            "prev_hash": self.head,
        }
        record_hash = digest(msgspec.json.encode(record, order="sorted"))
        self._file.write(msgspec.json.encode(record | {"hash": record_hash}) + b"\n")
        self._file.flush()
        if self._durable:
            os.fsync(self._file.fileno())
        self._seq, self.head = self._seq + 1, record_hash

    def close(self) -> None:
        self._file.close()
