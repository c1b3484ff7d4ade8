"""A run's state and its log, kept in step: each change to the one is a record in the other."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from runlake.errors import RunlakeError
from runlake.record.log import LogWriter
from runlake.record.state import Entity, State

Clock = Callable[[], datetime]

# One process writes the log and nobody takes its work over, so leases are long and never renewed.
_LEASE = timedelta(days=30)


def _text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Journal:
    def __init__(self, folder: Path, run_id: str, graph: Entity, clock: Clock, *, durable: bool) -> None:
        self.run_id = run_id
        self._clock, self.lock = clock, threading.RLock()
        self._now = clock()
        origin = {
            "originSurface": "runlake",
            "authorityMode": "canonical",
            "authorityGeneration": 1,
            "writerId": "runlake-recorder",
            "projectionVersion": 1,
        }
        authority = origin | {
            "schema": "chainlesschain.graph-authority/v1",
            "logicalRunId": run_id,
            "authoritySource": "graph_kernel",
            "writerLeaseId": self.new_id("writer-lease", 0),
            "writerLeaseExpiresAt": _text(self._now + _LEASE),
        }
        self.state = State(run_id, graph, authority, self.time)
        self.log = LogWriter(folder, run_id, durable=durable)
        revision = {"definitionId": graph["id"], "revisionDigest": self.state.fields["revisionDigest"]}
        thread = {"kind": "graph_run", **revision, **origin}
        opening = {"title": f"GraphRun {run_id}", "parentThreadId": None, "metadata": thread}
        self.log.append("thread.started", self.time, opening, f"thread:{run_id}")
        lineage = ("occurrenceRef", "parentRunRef", "subgraphDepth", "definitionPath")
        self.write("run.started", revision | {name: self.state.fields[name] for name in lineage})
        self.state.fields["phase"] = "sealed"
        self.write("graph.sealed", {"graphRevision": 1})

    @property
    def time(self) -> str:
        return _text(self._now)

    def new_id(self, kind: str, number: object) -> str:
        return f"{kind}-{hashlib.sha256(f'{self.run_id} {kind} {number}'.encode()).hexdigest()[:32]}"

    def times(self, *, expires: bool = False) -> Entity:
        expiry = self._now + _LEASE
        lease = {"expiresAt": _text(expiry), "expiresAtMs": int(expiry.timestamp() * 1000)} if expires else {}
        return {"createdAt": self.time, "updatedAt": self.time, **lease}

    @contextmanager
    def event(self, event_type: str, details: Entity, key: str | None = None) -> Iterator[None]:
        """Change the state in the block; it is then written as one record."""
        with self.lock:
            if self.state.is_final:
                raise RunlakeError(f'Run "{self.run_id}" has ended, so nothing more can be recorded.')
            self._now = self._clock()
            yield
            self.write(event_type, details, key)

    def write(self, event_type: str, details: Entity, key: str | None = None) -> None:
        fields = self.state.fields
        self.state.derive_status(self.time)
        fields["progressEpoch"] += 1
        fields["authority"]["eventHead"] = self.log.head
        payload = {
            "schema": "chainlesschain.graph-event/v1",
            "type": event_type,
            "details": details,
            "authority": fields["authority"],
            "state": self.state.snapshot(),
        }
        self.log.append(f"graph.{event_type}", self.time, payload, key)
