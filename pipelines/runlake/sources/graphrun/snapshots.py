"""Turn a run's consecutive snapshots into the rows that changed.

A snapshot is stored as one `run` entity, an entity for each of `SINGLETONS`, one for each item of `COLLECTIONS`,
and one for each node and edge of the definition. A list that became entities stays behind as `[]`, so an absent
list and an empty one differ.
"""

from collections.abc import Callable, Mapping
from itertools import compress, count
from operator import ne

import msgspec
from msgspec import Raw

from runlake.sources.graphrun.chain import BadRecord
from runlake.sources.graphrun.content import RUN_FIELDS, kept_of
from runlake.sources.limits import MOST_NESTING, check_nesting
from runlake.sources.model import Change, Content, Run

COLLECTIONS = frozenset({
    "agents", "artifacts", "attempts", "effects", "fenceCounters", "handoffs", "humanTasks", "iterationFrames",
    "loopDecisionCache", "loopStates", "messageConsumers", "messages", "nodeStates", "producerLeases",
    "progressDigests", "requestCache", "subgraphRuns", "timers", "waitReasons",
})  # fmt: skip
SINGLETONS = frozenset({"authority", "budgetReserved", "budgetUsed", "compensation", "definition"})
DEFINITION_LISTS = {"nodes": "definitionNodes", "edges": "definitionEdges"}

_Split = Callable[[Raw, int], tuple[str, Raw]]  # given an item and its position, its key and its body
_EMPTY_LIST, _NULL = Raw(b"[]"), Raw(b"null")
_HOLDS_NOTHING = (_EMPTY_LIST, _NULL, Raw(b"{}"))


class _Node(msgspec.Struct):
    id: str


decode_items = msgspec.json.Decoder(list[Raw] | None).decode
_decode_pair = msgspec.json.Decoder(tuple[str, Raw]).decode
_decode_members = msgspec.json.Decoder(dict[str, Raw] | None).decode
_decode_node = msgspec.json.Decoder(_Node).decode
_encode = msgspec.json.encode


def _split_pair(item: Raw, position: int) -> tuple[str, Raw]:
    return _decode_pair(item)


def _split_singleton(item: Raw, position: int) -> tuple[str, Raw]:
    return "", item


def _split_node(item: Raw, position: int) -> tuple[str, Raw]:
    return _decode_node(item).id, item


def _split_edge(item: Raw, position: int) -> tuple[str, Raw]:
    return str(position), item  # edge ids are not known to be unique


class SnapshotDiffer:
    """Appends to a run's changes and content. Sections and their items are compared as bytes."""

    def __init__(self, run: Run) -> None:
        self.sections: dict[str, Raw] = {}  # of the last snapshot
        self._run = run
        self._seq = 0
        self._entities: dict[str, tuple[list[Raw], list[str]]] = {}  # by kind, the items and their keys
        self._odd_collections: set[str] = set()  # those that `[]` and their entities cannot rebuild

    def add(self, seq: int, sections: dict[str, Raw], items: Mapping[str, list[Raw] | None], *, is_whole: bool) -> None:
        """Take the next snapshot or, unless it `is_whole`, some of its sections. `items` spares splitting those."""
        self._seq, previous = seq, self.sections
        changed = [name for name, section in sections.items() if section != previous.get(name)]
        run_changed = is_whole and sections.keys() != previous.keys()
        if is_whole:
            changed += sorted(previous.keys() - sections.keys())
            self.sections = sections
        else:
            previous |= sections
        try:
            for name in changed:
                section = sections.get(name)
                if name in COLLECTIONS:
                    run_changed |= self._update_collection(name, items.get(name) or decode_items(section or _NULL))
                elif name in SINGLETONS:
                    body = self._split_definition(section) if name == "definition" else section
                    self._update_entities(name, [] if body is None else [body], _split_singleton)
                else:
                    run_changed = True
        except msgspec.ValidationError:
            raise BadRecord(f"the snapshot's {name} has a shape that no GraphRun writer gives it") from None
        if run_changed:
            self._update_run()

    def _update_collection(self, name: str, items: list[Raw] | None) -> bool:
        """Store the entities that changed, and say whether the run entity did."""
        if items is not None and self._update_entities(name, items, _split_pair):
            was_odd = name in self._odd_collections
            self._odd_collections.discard(name)
            return was_odd
        # As upstream: a repeated key keeps its first position and its last value.
        distinct = {_decode_pair(item)[0]: item for item in items or ()}
        self._update_entities(name, list(distinct.values()), _split_pair)
        self._odd_collections.add(name)
        return True

    def _update_run(self) -> None:
        kept, whole = {}, {}
        for name, section in self.sections.items():
            if name in COLLECTIONS:
                kept[name] = _EMPTY_LIST
                whole[name] = section if name in self._odd_collections else _EMPTY_LIST
            elif name not in SINGLETONS:
                whole[name] = section
                if name in RUN_FIELDS or section in _HOLDS_NOTHING:
                    kept[name] = section
        self._emit("run", "", 0, _encode(kept), _encode(whole))

    def _split_definition(self, section: Raw | None) -> Raw | None:
        """Store the nodes and edges, and return the rest."""
        definition = _decode_members(section or _NULL)
        for name, kind in DEFINITION_LISTS.items():
            items = decode_items((definition or {}).get(name, _NULL)) or []
            if not self._update_entities(kind, items, _split_node if name == "nodes" else _split_edge):
                raise BadRecord("two nodes of the definition have the same id")
            if definition and items:
                definition[name] = _EMPTY_LIST
        return section if definition is None else Raw(_encode(definition))

    def _update_entities(self, kind: str, items: list[Raw], split: _Split) -> bool:
        """Store the items that changed and those that went. If a key repeats, store nothing and return false."""
        items_before, keys_before = self._entities.get(kind) or ([], [])
        keys, bodies = keys_before[: len(items)], {}
        for position in compress(count(), map(ne, items, items_before)):
            keys[position], bodies[position] = split(items[position], position)
        for position in range(len(keys), len(items)):
            key, bodies[position] = split(items[position], position)
            keys.append(key)
        gone: list[str] = []
        if keys != keys_before:
            if len(distinct := set(keys)) < len(keys):
                return False
            gone = [] if distinct.issuperset(keys_before) else sorted(set(keys_before) - distinct)
        self._entities[kind] = items, keys
        for position, body in bodies.items():
            self._emit(kind, keys[position], position, kept_of(kind, body), body)
        for key in gone:
            self._run.changes.append(Change(self._seq, kind, key, None, None))
        return True

    def _emit(self, kind: str, key: str, position: int, kept: Raw | bytes, whole: Raw | bytes) -> None:
        text = stored_text(whole)
        if kept is not whole and (kept_text := str(kept, "utf-8")) != text:
            self._run.content.append(Content(self._seq, kind, key, text))
            text = kept_text
        self._run.changes.append(tuple.__new__(Change, (self._seq, kind, key, position, text)))  # a third the cost


def stored_text(value: Raw | bytes) -> str:
    """JSON as it is stored. Raises `UnicodeDecodeError` or `TooDeep`."""
    if len(value) > 2 * MOST_NESTING:
        check_nesting(bytes(value))
    return str(value, "utf-8")
