"""Turn a run's consecutive snapshots into the rows that changed.

A snapshot is stored as one `run` entity, an entity for each of `SINGLETONS`, one for each item of `COLLECTIONS`,
and one for each node and edge of the definition. A list that became entities stays behind as `[]`, so an absent
list and an empty one differ.
"""

from itertools import chain, compress, count, repeat
from operator import ne

import msgspec
from msgspec import Raw

from runlake.sources.graphrun.chain import BadRecord
from runlake.sources.graphrun.content import RUN_FIELDS, kept_of
from runlake.sources.limits import check_nesting
from runlake.sources.model import Change, Content, Run

COLLECTIONS = frozenset({
    "agents", "artifacts", "attempts", "effects", "fenceCounters", "handoffs", "humanTasks", "iterationFrames",
    "loopDecisionCache", "loopStates", "messageConsumers", "messages", "nodeStates", "producerLeases",
    "progressDigests", "requestCache", "subgraphRuns", "timers", "waitReasons",
})  # fmt: skip
SINGLETONS = frozenset({"authority", "budgetReserved", "budgetUsed", "compensation", "definition"})
DEFINITION_LISTS = {"nodes": "definitionNodes", "edges": "definitionEdges"}

_Pairs = list[tuple[str, Raw]]
_EMPTY_LIST, _NULL = Raw(b"[]"), Raw(b"null")
_HOLDS_NOTHING = (_EMPTY_LIST, _NULL, Raw(b"{}"))


class _Node(msgspec.Struct):
    id: str


_decode_pairs = msgspec.json.Decoder(_Pairs | None).decode
_decode_items = msgspec.json.Decoder(list[Raw] | None).decode
_decode_members = msgspec.json.Decoder(dict[str, Raw] | None).decode
_decode_node = msgspec.json.Decoder(_Node).decode
_encode = msgspec.json.encode


class SnapshotDiffer:
    """Appends to a run's changes and content. Sections are compared as bytes; only changed ones are split."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._seq = 0
        self._sections: dict[str, Raw] = {}
        self._entities: dict[str, _Pairs] = {}
        self._odd_collections: set[str] = set()  # those that `[]` and their entities cannot rebuild

    def add(self, seq: int, sections: dict[str, Raw]) -> None:
        self._seq = seq
        previous, self._sections = self._sections, sections
        changed = list(compress(sections, map(ne, sections.values(), map(previous.get, sections))))
        # A section that came is among the changed ones. With none, the same count means that none went.
        run_changed = len(sections) != len(previous) or not all(map(previous.__contains__, changed))
        if run_changed:
            changed += sorted(previous.keys() - sections.keys())
        for name in changed:
            try:
                run_changed |= self._update_section(name, sections.get(name))
            except msgspec.ValidationError:
                raise BadRecord(f"the snapshot's {name} has a shape that no GraphRun writer gives it") from None
        if run_changed:
            self._update_run()

    def _update_section(self, name: str, section: Raw | None) -> bool:
        """Store the entities that changed, and say whether the run entity did."""
        if name in SINGLETONS:
            body = self._split_definition(section) if name == "definition" else section
            self._update_entities(name, [] if body is None else [("", body)])
            return False
        if name not in COLLECTIONS:
            return True
        pairs = _decode_pairs(section or _NULL)
        distinct = dict(pairs or ())  # as upstream: a repeated key keeps its first position and its last value
        if pairs is None or len(distinct) < len(pairs):
            self._update_entities(name, list(distinct.items()))
            self._odd_collections.add(name)
            return True
        self._update_entities(name, pairs)
        was_odd = name in self._odd_collections
        self._odd_collections.discard(name)
        return was_odd

    def _update_run(self) -> None:
        kept, whole = {}, {}
        for name, section in self._sections.items():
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
            items = _decode_items((definition or {}).get(name, _NULL)) or []
            # Edge ids are not known to be unique, so an edge goes by its position.
            pairs = [(_decode_node(item).id if name == "nodes" else str(at), item) for at, item in enumerate(items)]
            if len(dict(pairs)) < len(pairs):
                raise BadRecord("two nodes of the definition have the same id")
            self._update_entities(kind, pairs)
            if definition and items:
                definition[name] = _EMPTY_LIST
        return section if definition is None else Raw(_encode(definition))

    def _update_entities(self, kind: str, pairs: _Pairs) -> None:
        before = self._entities.get(kind, [])
        self._entities[kind] = pairs
        may_have_lost_one = len(pairs) < len(before)
        for position in compress(count(), map(ne, pairs, chain(before, repeat(None)))):
            key, body = pairs[position]
            self._emit(kind, key, position, kept_of(kind, body), body)
            may_have_lost_one |= position < len(before) and before[position][0] != key
        if may_have_lost_one:
            for key in sorted(dict(before).keys() - dict(pairs).keys()):
                self._run.changes.append(Change(self._seq, kind, key, None, None))

    def _emit(self, kind: str, key: str, position: int, kept: Raw | bytes, whole: Raw | bytes) -> None:
        text = str(kept, "utf-8")
        check_nesting(bytes(whole))
        self._run.changes.append(tuple.__new__(Change, (self._seq, kind, key, position, text)))  # a third the cost
        if kept is not whole and (whole_text := str(whole, "utf-8")) != text:
            self._run.content.append(Content(self._seq, kind, key, whole_text))
