"""Describe a graph in Python, and turn it into a GraphDefinition v1."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, astuple, dataclass, field
from typing import Any, Literal

from runlake.record.opening import revision_digest
from runlake.record.state import BUDGET_FIELDS, Entity

When = Literal["success", "failure", "timeout", "cancel", "always"]


@dataclass(frozen=True, kw_only=True)
class Budget:
    """Caps on usage. None is no cap."""

    turns: int | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    wall_ms: int | None = None
    spawn_count: int | None = None

    def as_json(self) -> Entity:
        return {name: cap for name, cap in zip(BUDGET_FIELDS, astuple(self), strict=True) if cap is not None}


@dataclass(frozen=True)
class Node:
    id: str
    depends_on: Sequence[str] = ()  # nodes that must succeed first
    retry_limit: int = 0
    effect_class: Literal["none", "read", "workspace_write", "external"] = "read"
    _: KW_ONLY
    when: Mapping[str, When] = field(default_factory=dict)  # nodes that must end in some other way first
    join: Literal["all", "any", "race"] | int = "all"  # how many of those are needed
    human: bool = False
    write_set: Sequence[str] = ()
    budget: Budget | None = None  # what one attempt is planned to use; for a child run, its caps
    child: "Sequence[Part] | None" = None  # the graph of the child run that this node is


@dataclass(frozen=True)
class Loop:
    id: str
    nodes: Sequence[str]  # from its entry to its exit
    max_iterations: int
    condition: str | None = None  # for people to read


Part = Node | Loop | str


def empty_definition(definition_id: str, budget: Budget | None, metadata: Mapping[str, Any] | None = None) -> Entity:
    return {
        "schemaVersion": 1,
        "id": definition_id,
        "revision": 1,
        **{name: [] for name in ("nodes", "edges", "loops", "subgraphCalls", "allowedCapabilities")},
        "budget": budget.as_json() if budget else {},
        "metadata": dict(metadata or {}),
    }


def extended(definition: Entity, parts: Sequence[Part], subgraphs: dict[str, Entity]) -> Entity:
    """The definition with these parts added, unchecked. The definitions of their child runs go into `subgraphs`."""
    nodes, edges, loops, calls = (list(definition[name]) for name in ("nodes", "edges", "loops", "subgraphCalls"))
    for part in (Node(it) if isinstance(it, str) else it for it in parts):
        if isinstance(part, Loop):
            loops.append(_loop(part))
            continue
        nodes.append(_node(part))
        edges += (
            {"id": f"control:{len(edges)}", "from": parent, "to": part.id, "kind": "control", "when": when}
            for parent, when in part.when.items()
        )
        if part.child is not None:
            child = extended(empty_definition(f"{definition['id']}/{part.id}", part.budget), part.child, subgraphs)
            subgraphs[child["id"]] = child
            pinned = {"definitionId": child["id"], "revisionDigest": revision_digest(child)}
            calls.append(pinned | {"nodeId": part.id, "maxDepth": 16, "budget": child["budget"]})
    return definition | {"nodes": nodes, "edges": edges, "loops": loops, "subgraphCalls": calls}


def _node(node: Node) -> Entity:
    optional = {
        "idempotencyKey": {"external": f"ext:{node.id}", "workspace_write": f"write:{node.id}"}.get(node.effect_class),
        "join": "quorum" if isinstance(node.join, int) else None if node.join == "all" else node.join,
        "quorum": node.join if isinstance(node.join, int) else None,
        "writeSet": _listed(node.write_set) or None,
        "budget": node.budget.as_json() if node.budget and node.child is None else None,
    }
    return {
        "id": node.id,
        "kind": "subgraph" if node.child is not None else "human" if node.human else "task",
        "dependsOn": _listed(node.depends_on),
        "inputs": [],
        "outputs": [],
        "effectClass": node.effect_class,
        "retryLimit": node.retry_limit,
    } | {name: value for name, value in optional.items() if value is not None}


def _loop(loop: Loop) -> Entity:
    members = _listed(loop.nodes)
    ends = {"entryNodeId": members[0], "exitNodeId": members[-1]} if members else {}
    condition = {"condition": loop.condition} if loop.condition else {}
    return {"id": loop.id, "nodeIds": members, "maxIterations": loop.max_iterations, **ends, **condition}


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
