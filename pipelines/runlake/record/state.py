"""A run's snapshot. It keeps each entity's JSON, so a record encodes only what changed, and it can undo a change."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import Raw

from runlake.canonical import encode_sorted
from runlake.errors import RunlakeError
from runlake.record.log import canonical_json
from runlake.record.topology import Topology
from runlake.sources.graphrun.snapshots import COLLECTIONS

Entity = dict[str, Any]

BUDGET_FIELDS = ("turns", "tokens", "costUsd", "wallMs", "spawnCount")
FINAL_RUN = frozenset({"succeeded", "failed", "partial", "cancelled", "blocked", "deadlocked", "budget_exhausted"})
# A program that asks for no lease is not to lose its work to one.
LONG_LEASE = timedelta(days=30).total_seconds()
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ABSENT: Any = object()


def time_text(ms: int) -> str:
    return (_EPOCH + timedelta(milliseconds=ms)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def milliseconds(moment: datetime) -> int:
    return (moment.astimezone(UTC) - _EPOCH) // timedelta(milliseconds=1)


class Collection(Mapping[str, Any]):
    """Values by id, in order of creation. A value is replaced, never changed in place."""

    def __init__(self, undo: list[tuple["Collection", str, Any]], *, as_pairs: bool) -> None:
        self._undo, self._as_pairs = undo, as_pairs
        self._values: dict[str, Any] = {}
        self._by_status: defaultdict[str | None, dict[str, Any]] = defaultdict(dict)
        self.encoded: dict[str, Raw] = {}

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __setitem__(self, key: str, value: Any) -> None:
        self._undo.append((self, key, self._values.get(key, _ABSENT)))
        self.restore(key, value)

    def __delitem__(self, key: str) -> None:
        self[key] = _ABSENT

    def having(self, *statuses: str) -> dict[str, Any]:
        return {key: value for status in statuses for key, value in self._by_status[status].items()}

    def count(self, *statuses: str) -> int:
        return sum(len(self._by_status[status]) for status in statuses)

    def restore(self, key: str, value: Any) -> None:
        """Set a value, with no way back."""
        self._by_status[_status(self._values.get(key))].pop(key, None)
        if value is _ABSENT:
            self._values.pop(key, None)
            self.encoded.pop(key, None)
        else:
            self.encoded[key] = Raw(canonical_json([key, value] if self._as_pairs else value))
            self._values[key] = self._by_status[_status(value)][key] = value


def _status(value: Any) -> str | None:
    return value.get("status") if isinstance(value, dict) else None


class State:
    def __init__(self, snapshot: Entity) -> None:
        self._undo: list[tuple[Collection, str, Any]] = []
        self.fields = Collection(self._undo, as_pairs=False)
        self._collections = {name: Collection(self._undo, as_pairs=True) for name in COLLECTIONS}
        for name, value in snapshot.items():
            for key, item in value if name in COLLECTIONS else [(name, value)]:
                self._collections.get(name, self.fields).restore(key, item)
        self.run_id: str = snapshot["id"]
        self.now, self.now_ms = "", 0
        # What attempts have used and scored so far. It enters the snapshot when they end, however they end.
        self.usage: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self.scores: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self._graph = snapshot["definition"], Topology(snapshot["definition"])

    def __getitem__(self, collection: str) -> Collection:
        return self._collections[collection]

    @property
    def graph(self) -> Topology:
        if self._graph[0] is not (definition := self.fields["definition"]):
            self._graph = definition, Topology(definition)
        return self._graph[1]

    @property
    def is_final(self) -> bool:
        return self.fields["status"] in FINAL_RUN

    @property
    def generation(self) -> int:
        return int(self.fields["authority"]["authorityGeneration"])

    def set_time(self, moment: datetime) -> None:
        self.now_ms = milliseconds(moment)
        self.now = time_text(self.now_ms)

    def new_id(self, kind: str, number: object) -> str:
        return f"{kind}-{hashlib.sha256(f'{self.run_id} {kind} {number}'.encode()).hexdigest()[:32]}"

    def expiry(self, seconds: float) -> Entity:
        if not 0 < seconds <= 1e10:
            raise RunlakeError(f"A lease or a time limit is a number of seconds above 0, and {seconds} is not.")
        ms = self.now_ms + round(seconds * 1000)
        return {"expiresAt": time_text(ms), "expiresAtMs": ms}

    def add(self, collection: str, entity: Entity) -> None:
        self[collection][entity["id"]] = entity | {"runId": self.run_id, "createdAt": self.now, "updatedAt": self.now}

    def change(self, collection: str, key: str, **members: Any) -> None:
        entity = self[collection][key] | members
        self[collection][key] = entity | {"updatedAt": self.now} if "updatedAt" in entity else entity

    def keep_changes(self) -> None:
        self._undo.clear()

    def undo_changes(self) -> None:
        while self._undo:
            collection, key, value = self._undo.pop()
            collection.restore(key, value)

    def encoded(self) -> Raw:
        lists = {name: list(collection.encoded.values()) for name, collection in self._collections.items()}
        return Raw(encode_sorted(self.fields.encoded | lists))
