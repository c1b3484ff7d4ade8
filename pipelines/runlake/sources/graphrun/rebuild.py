"""Rebuild a log from its stored rows and their content: the inverse of `reader`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from runlake.canonical import canonical, digest, encode_sorted, unescape
from runlake.errors import RunlakeError
from runlake.sources.graphrun.reader import PREVIOUS_HASH, SNAPSHOT_AUTHORITY
from runlake.sources.graphrun.snapshots import COLLECTIONS, DEFINITION_LISTS, SINGLETONS
from runlake.sources.model import Run

# As upstream writes them. Fields that it does not know come before the last three.
_FIRST_KEYS = (
    "schema", "schema_version", "thread_id", "turn_id", "item_id", "event_seq", "event_type", "tool_use_id",
    "approval_id", "trace_id", "parent_id", "idempotency_key", "timestamp",
)  # fmt: skip
_LAST_KEYS = ("payload", "prev_hash", "hash")
_EMPTY_LIST = Raw(b"[]")
_decode_members = msgspec.json.Decoder(dict[str, Raw]).decode


class NotRebuilt(RunlakeError):
    """A record that was put together does not have the hash that it was loaded with."""


def lines(run: Run) -> Iterator[bytes]:
    """The log's lines, each checked against its hash. The run's events must be in order."""
    for record in _records(run):
        hashed = {key: value for key, value in record.items() if key != "hash"}
        # Sorted keys are canonical for nearly every record, and its hash shows when they are not.
        spell = next((it for it in (_sorted_json, canonical) if digest(it(hashed)) == record["hash"]), None)
        if spell is None:
            raise NotRebuilt(f"record {record['event_seq']} does not come out with the hash that it was loaded with")
        keys = dict.fromkeys([*_FIRST_KEYS, *(key for key in record if key not in _LAST_KEYS), *_LAST_KEYS])
        yield b"{" + b",".join(spell(key) + b":" + spell(record[key]) for key in keys if key in record) + b"}\n"


def _sorted_json(value: Any) -> bytes:
    return unescape(encode_sorted(value))


def _records(run: Run) -> Iterator[dict[str, Any]]:
    whole = {(row.seq, row.kind, row.id): row.body for row in run.content}
    changes_at = defaultdict(list)
    for change in run.changes:
        changes_at[change.seq].append(change)
    state = _State()
    previous_hash = None
    for event in run.events:
        for seq, kind, key, position, body in changes_at[event.seq]:
            state.change(kind, key, position, body and whole.get((seq, kind, key), body))
        record = msgspec.json.decode(whole.get((event.seq, "event", ""), event.envelope))
        record |= {"thread_id": run.source_run_id, "event_seq": event.seq, "prev_hash": previous_hash}
        columns = {"hash": event.hash, "event_type": event.type, "timestamp": event.timestamp}
        record |= {name: text for name, text in columns.items() if text is not None}
        payload = record.get("payload")
        if event.details is not None:
            payload["details"] = Raw(event.details)
        if (event.type or "").startswith("graph.") and _holds_snapshot(payload):
            payload["state"] |= state.snapshot(previous_hash or "")
            if payload.get("authority") == SNAPSHOT_AUTHORITY:
                payload["authority"] = payload["state"]["authority"]
        previous_hash = event.hash
        yield record


def _holds_snapshot(payload: Any) -> bool:
    state = payload.get("state") if isinstance(payload, dict) else None
    return isinstance(state, dict) and state.get("version") == 1 and state["version"] is not True


class _State:
    """A run's entities. They are stored as canonical JSON, so a snapshot is put together without parsing them."""

    def __init__(self) -> None:
        self._entities: defaultdict[str, dict[str, tuple[int, str]]] = defaultdict(dict)
        self._lists: dict[str, Raw] = {}  # of the kinds that have not changed since they were last written out

    def change(self, kind: str, key: str, position: int | None, body: str | None) -> None:
        self._lists.pop(kind, None)
        if position is None or body is None:
            self._entities[kind].pop(key, None)
        else:
            self._entities[kind][key] = position, body

    def snapshot(self, previous_hash: str) -> dict[str, Any]:
        state: dict[str, Any] = _decode_members(self._only("run"))
        state |= {name: self._list(name) for name in COLLECTIONS if state.get(name) == _EMPTY_LIST}
        state |= {name: Raw(self._only(name)) for name in SINGLETONS if self._entities[name]}
        if "authority" in state:
            state["authority"] = Raw(self._only("authority").replace(PREVIOUS_HASH, previous_hash))
        if lists := {name: self._list(kind) for name, kind in DEFINITION_LISTS.items() if self._entities[kind]}:
            state["definition"] = _decode_members(state["definition"]) | lists
        return state

    def _only(self, kind: str) -> str:
        return self._entities[kind][""][1]

    def _list(self, kind: str) -> Raw:
        if kind not in self._lists:
            in_order = sorted(self._entities[kind].items(), key=lambda item: item[1])
            items = [(key, Raw(body)) if kind in COLLECTIONS else Raw(body) for key, (_, body) in in_order]
            self._lists[kind] = Raw(msgspec.json.encode(items))
        return self._lists[kind]
