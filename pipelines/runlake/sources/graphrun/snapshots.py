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
from runlake.sources.model import Change, Content, Run

COLLECTIONS = frozenset({
    "agents", "artifacts", "attempts", "effects", "fenceCounters", "handoffs", "humanTasks", "iterationFrames",
    "loopDecisionCache", "loopStates", "messageConsumers", "messages", "nodeStates", "producerLeases",
    "progressDigests", "requestCache", "subgraphRuns", "timers", "waitReasons",
})  # fmt: skip
SINGLETONS = frozenset({"authority", "compensation", "definition"})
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
        self._kept: dict[str, Raw] = {}  # the run entity
        self._withheld: dict[str, Raw] = {}  # what its content adds or replaces
        self._run_entity: tuple[dict[str, Raw], dict[str, Raw]] = ({}, {})  # both, as last stored

    def add(self, seq: int, sections: dict[str, Raw]) -> None:
        self._seq = seq
        previous, self._sections = self._sections, sections
        changed = list(compress(sections, map(ne, sections.values(), map(previous.get, sections))))
        if sections.keys() != previous.keys():
            changed += sorted(previous.keys() - sections.keys())
        for name in changed:
            try:
                self._update_section(name, sections.get(name))
            except msgspec.ValidationError:
                raise BadRecord(f"the snapshot's {name} has a shape that no GraphRun writer gives it") from None
        if (self._kept, self._withheld) != self._run_entity:
            self._run_entity = self._kept.copy(), self._withheld.copy()
            self._emit("run", "", 0, _encode(self._kept), _encode(self._kept | self._withheld))

    def _update_section(self, name: str, section: Raw | None) -> None:
        kept = withheld = None
        if name in COLLECTIONS:
            pairs = _decode_pairs(section or _NULL)
            distinct = dict(pairs or ())  # as upstream: a repeated key keeps its first position and its last value
            has_repeats = pairs is not None and len(distinct) < len(pairs)
            self._update_entities(name, list(distinct.items()) if has_repeats else pairs or [])
            kept, withheld = section if pairs is None else _EMPTY_LIST, section if has_repeats else None
        elif name in SINGLETONS:
            body = self._split_definition(section) if name == "definition" else section
            self._update_entities(name, [] if body is None else [("", body)])
        elif name in RUN_FIELDS or section in _HOLDS_NOTHING:
            kept = section
        else:
            withheld = section
        for members, value in (self._kept, kept), (self._withheld, withheld):
            if value is None:
                members.pop(name, None)
            else:
                members[name] = value.copy()  # or it would keep its whole line in memory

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
        self._run.changes.append(Change(self._seq, kind, key, position, text))
        if kept is not whole and (whole_text := str(whole, "utf-8")) != text:
            self._run.content.append(Content(self._seq, kind, key, whole_text))
