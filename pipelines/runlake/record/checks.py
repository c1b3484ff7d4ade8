"""Find every fault of a graph, each with its JSON path."""

import graphlib
from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import Any

from runlake.errors import suggestion
from runlake.record import ports, scopes, shapes
from runlake.record.refusals import Fault, InvalidGraph
from runlake.record.state import BUDGET_FIELDS, Entity
from runlake.record.topology import Topology, cycles

Items = dict[str, Entity]  # by JSON path

_LISTS = {"nodes": shapes.NODE, "edges": shapes.EDGE, "loops": shapes.LOOP, "subgraphCalls": shapes.CALL}
_MOST_NODES = 10_000


def checked(written: Any, name: str = "The graph") -> Entity:
    """A GraphDefinition v1 with its defaults filled in."""
    definition, faults = examined(written)
    if faults:
        raise InvalidGraph(faults, name)
    return definition


def examined(written: Any) -> tuple[Entity, list[Fault]]:
    """What is sound of a GraphDefinition v1, and its faults."""
    faults: list[Fault] = []
    definition = shapes.shaped(written, shapes.DEFINITION, "$", faults)
    lists = {it: shapes.shaped_items(definition.get(it, []), shape, f"$.{it}", faults) for it, shape in _LISTS.items()}
    named = [("$", definition, "a definition"), *((path, node, "a node") for path, node in lists["nodes"].items())]
    for path, item, what in named + [(path, loop, "a loop") for path, loop in lists["loops"].items()]:
        if "id" in item and not shapes.is_identifier(item["id"]):
            faults.append(Fault("invalid_id", f"{path}.id", shapes.not_an_identifier(item["id"], what)))
    check = Check(definition, lists)
    return check.definition, faults + list(check.faults())


def worst_case(graph: Topology) -> dict[str, float]:
    """What the nodes' budgets come to if every retry and every pass of a loop is used."""
    total = dict.fromkeys(BUDGET_FIELDS, 0.0)
    for node_id, node in graph.nodes.items():
        passes = graph.loops[graph.loop_of[node_id]]["maxIterations"] if node_id in graph.loop_of else 1
        budget = graph.calls.get(node_id, {}).get("budget") or node.get("budget", {})
        for field, amount in budget.items():
            total[field] += amount * passes * (node.get("retryLimit", 0) + 1)
    return {field: amount for field, amount in total.items() if amount}


class Check:
    """The faults between a definition's items, each of which is sound by itself."""

    def __init__(self, header: Entity, lists: Mapping[str, Items], noun: str = "node") -> None:
        self._nodes, self._edges, self._loops, self._calls = (lists.get(name, {}) for name in _LISTS)
        self.definition: Entity = header | {name: list(lists.get(name, {}).values()) for name in _LISTS}
        self._graph, self._noun = Topology(self.definition), noun
        self._path_of = {node["id"]: path for path, node in self._nodes.items()}

    def faults(self) -> Iterator[Fault]:
        if len(self._nodes) > _MOST_NODES:
            yield Fault("too_large", f"$.{self._noun}s", f"A graph has at most {_MOST_NODES:,} {self._noun}s.")
            return
        yield from _repeats(self._nodes, "id", f"{self._noun}s", "key" if self._noun == "task" else "id")
        yield from _repeats(self._edges, "id", "edges")
        yield from _repeats(self._loops, "id", "loops")
        yield from _repeats(self._calls, "nodeId", "subgraph calls")
        yield from self._unknown_ids()
        circles = cycles({**self._graph.parents})
        for circle in circles:
            message = f"A cycle: these {self._noun}s depend on each other in a circle: {' -> '.join(circle)}."
            yield Fault("cycle", self._link_path(circle[0], circle[1]), message)
        yield from self._node_faults()
        yield from self._port_faults()
        yield from self._loop_faults(may_find_cycles=not circles)
        yield from self._budget_faults()
        yield from self._write_conflicts({node_id for circle in circles for node_id in circle})

    def _unknown_ids(self) -> Iterator[Fault]:
        for items, members in (
            (self._nodes, ("dependsOn", "compensationNodeId")),
            (self._edges, ("from", "to")),
            (self._loops, ("nodeIds",)),
            (self._calls, ("nodeId",)),
        ):
            for (path, item), member in product(items.items(), members):
                value = item.get(member, [])
                places = {f"[{at}]": it for at, it in enumerate(value)} if isinstance(value, list) else {"": value}
                for place, node_id in places.items():
                    if node_id not in self._graph.nodes:
                        message = f'Unknown {self._noun} "{node_id}".{suggestion(node_id, self._graph.nodes)}'
                        yield Fault("unknown_id", f"{path}.{member}{place}", message)

    def _link_path(self, parent: str, node_id: str) -> str:
        if parent in (parents := self._graph.nodes[node_id]["dependsOn"]):
            return f"{self._path_of[node_id]}.dependsOn[{parents.index(parent)}]"
        return next(path for path, edge in self._edges.items() if (edge["from"], edge["to"]) == (parent, node_id))

    def _node_faults(self) -> Iterator[Fault]:
        allowed = self.definition.get("allowedCapabilities", [])
        for path, node in self._nodes.items():
            for at, capability in enumerate(node.get("capabilities", [])):
                if capability not in allowed:
                    message = (
                        f'The capability "{capability}" is not allowed. Drop it, or add it to allowedCapabilities.'
                    )
                    yield Fault("capability_not_allowed", f"{path}.capabilities[{at}]", message)
            parents = len(self._graph.parents[node["id"]])
            if node.get("join") == "quorum" and not 1 <= node.get("quorum", 0) <= parents:
                yield Fault("invalid_quorum", f"{path}.quorum", f"It must be from 1 to its {parents} dependencies.")
            if (node["kind"] == "subgraph") != (node["id"] in self._graph.calls):
                yield Fault("invalid_call", f"{path}.kind", "A subgraph node, and no other, needs a subgraph call.")

    def _port_faults(self) -> Iterator[Fault]:
        faults: list[Fault] = []
        schemas: dict[tuple[str, str], dict[str, Any]] = {}
        for (path, node), side in product(self._nodes.items(), ("inputs", "outputs")):
            declared = shapes.shaped_items(node[side], shapes.PORT, f"{path}.{side}", faults)
            faults += _repeats(declared, "name", "ports")
            schemas[node["id"], side] = {port["name"]: port.get("schema") for port in declared.values()}
        yield from faults
        for path, edge in self._edges.items():
            if edge["kind"] != "data" or not {edge["from"], edge["to"]} <= self._graph.nodes.keys():
                continue
            ends = []
            for end, side in ("from", "outputs"), ("to", "inputs"):
                name, known = edge.get(f"{end}Port", ""), schemas[edge[end], side]
                ends.append(known.get(name))
                if name not in known:
                    message = f'Unknown port "{name}": "{edge[end]}" has no such {side[:-1]}.{suggestion(name, known)}'
                    yield Fault("unknown_port", f"{path}.{end}Port", message)
            if why := ports.misfit(ends[0], ends[1]):
                link = f"{edge['from']}.{edge['fromPort']} does not fit that of {edge['to']}.{edge['toPort']}"
                yield Fault("port_type_mismatch", path, f"The type of port {link}: {why}.")

    def _loop_faults(self, *, may_find_cycles: bool) -> Iterator[Fault]:
        graph = self._graph
        for path, loop in self._loops.items():
            for end in "entryNodeId", "exitNodeId":
                if loop[end] not in loop["nodeIds"]:
                    yield Fault("invalid_loop", f"{path}.{end}", f'"{loop[end]}" is not among the loop\'s nodeIds.')
            for at, node_id in enumerate(loop["nodeIds"]):
                if graph.loop_of[node_id] != loop["id"]:
                    message = f'"{node_id}" is in loop "{graph.loop_of[node_id]}" too. Loops cannot overlap or nest.'
                    yield Fault("invalid_loop", f"{path}.nodeIds[{at}]", message)
        # From outside, a loop is one step, so nothing may both follow it and precede it.
        step = {
            node_id: f"loop {graph.loop_of[node_id]}" if node_id in graph.loop_of else node_id
            for node_id in graph.nodes
        }
        steps: dict[str, set[str]] = {}
        for node_id, parents in graph.parents.items() if may_find_cycles and graph.loops else ():
            steps.setdefault(step[node_id], set()).update({step[parent] for parent in parents} - {step[node_id]})
        for circle in cycles({**steps}):
            yield Fault(
                "cycle", "$.loops", f"A cycle: a path leaves a loop and enters it again: {' -> '.join(circle)}."
            )

    def _budget_faults(self) -> Iterator[Fault]:
        caps = self.definition.get("budget", {})
        for field, amount in worst_case(self._graph).items():
            if amount > caps.get(field, amount) * (1 + 1e-9):
                message = (
                    f"The worst-case budget, with every retry and loop pass, is {amount:.15g} {field}: "
                    f"over the cap of {caps[field]:.15g}."
                )
                yield Fault("budget_exceeded", f"$.budget.{field}", message)

    def _write_conflicts(self, in_cycles: set[str]) -> Iterator[Fault]:
        graph = self._graph
        writers = [
            it for it in graph.nodes.values() if it.get("writeSet") and it["id"] not in graph.undoers | in_cycles
        ]
        ended_before = self._ended_before({it["id"] for it in writers}, in_cycles) if len(writers) > 1 else {}
        for one, other in combinations(writers, 2):
            is_ordered = one["id"] in ended_before[other["id"]] or other["id"] in ended_before[one["id"]]
            if is_ordered or one.get("workspaceIsolation") == other.get("workspaceIsolation") == "worktree":
                continue
            for mine, (at, theirs) in product(one["writeSet"], enumerate(other["writeSet"])):
                if scopes.overlap(mine, theirs):
                    message = (
                        f'"{one["id"]}" and "{other["id"]}" can run together, and their write scopes "{mine}" and '
                        f'"{theirs}" overlap. Order them, narrow a scope, or give each a worktree.'
                    )
                    yield Fault("write_scope_overlap", f"{self._path_of[other['id']]}.writeSet[{at}]", message)
                    break

    def _ended_before(self, among: set[str], in_cycles: set[str]) -> dict[str, set[str]]:
        """For each node, which of some nodes are sure to have ended when it starts."""
        parents = {node_id: it.keys() - in_cycles for node_id, it in self._graph.parents.items()}
        ended: dict[str, set[str]] = {}
        for node_id in graphlib.TopologicalSorter(parents).static_order():
            through = [ended[parent] | ({parent} & among) for parent in parents[node_id]]
            # A node that needs only some of its parents may start while the others still run.
            needs_all = self._graph.parents_needed(node_id) >= len(through)
            ended[node_id] = set().union(*through) if needs_all else set.intersection(*through)
        return ended


def _repeats(items: Items, member: str, what: str, written_as: str | None = None) -> Iterator[Fault]:
    first: dict[str, str] = {}
    for path, item in items.items():
        if first.setdefault(item[member], path) != path:
            message = (
                f'Two {what} are named "{item[member]}": this is a duplicate of {first[item[member]]}. Rename one.'
            )
            yield Fault("duplicate_id", f"{path}.{written_as or member}", message)
