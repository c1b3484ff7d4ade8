"""Rebuild a log's records from its stored rows and their content: the inverse of `reader`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from runlake.sources.graphrun.reader import PREVIOUS_HASH, SNAPSHOT_AUTHORITY
from runlake.sources.graphrun.snapshots import COLLECTIONS, DEFINITION_LISTS, SINGLETONS
from runlake.sources.model import Change, Content, Event

_Entities = defaultdict[str, dict[str, tuple[int, str]]]  # kind -> id -> position and JSON


def records(
    source_run_id: str, events: Iterable[Event], changes: Iterable[Change], content: Iterable[Content]
) -> Iterator[dict[str, Any]]:
    """Each record as a value, in the escaped form of `runlake.canonical`. Events must come in order."""
    whole = {(row.seq, row.kind, row.id): row.body for row in content}
    changes_at = defaultdict(list)
    for change in changes:
        changes_at[change.seq].append(change)
    entities: _Entities = defaultdict(dict)
    previous_hash = None
    for event in events:
        for seq, kind, key, position, body in changes_at[event.seq]:
            if position is None or body is None:
                del entities[kind][key]
            else:
                entities[kind][key] = position, whole.get((seq, kind, key), body)
        record = msgspec.json.decode(whole.get((event.seq, "event", ""), event.envelope))
        record |= {"thread_id": source_run_id, "event_seq": event.seq, "prev_hash": previous_hash, "hash": event.hash}
        record |= {name: text for name, text in [("event_type", event.type), ("timestamp", event.timestamp)] if text}
        payload = record.get("payload")
        if event.details is not None:
            payload["details"] = msgspec.json.decode(event.details)
        if (event.type or "").startswith("graph.") and _holds_snapshot(payload):
            payload["state"] |= _snapshot(entities, previous_hash or "")
            if payload.get("authority") == SNAPSHOT_AUTHORITY:
                payload["authority"] = payload["state"]["authority"]
        previous_hash = event.hash
        yield record


def _holds_snapshot(payload: Any) -> bool:
    return isinstance(payload, dict) and isinstance(payload.get("state"), dict) and payload["state"].get("version") == 1


def _snapshot(entities: _Entities, previous_hash: str) -> dict[str, Any]:
    def pairs(kind: str) -> list[list[Any]]:
        in_order = sorted(entities[kind].items(), key=lambda item: item[1])
        return [[key, msgspec.json.decode(body.replace(PREVIOUS_HASH, previous_hash))] for key, (_, body) in in_order]

    state: dict[str, Any] = pairs("run")[0][1]
    state |= {name: pairs(name) for name in COLLECTIONS if state.get(name) == []}
    state |= {name: pairs(name)[0][1] for name in SINGLETONS if entities[name]}
    for name, kind in DEFINITION_LISTS.items():
        if entities[kind]:
            state["definition"][name] = [item for _, item in pairs(kind)]
    return state
