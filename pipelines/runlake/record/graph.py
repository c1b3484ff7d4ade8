"""The graph that a run is to execute."""

import graphlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from runlake.errors import RunlakeError, suggestion

_IDENTIFIER = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/-]{0,159}")


@dataclass(frozen=True)
class Node:
    id: str
    depends_on: Sequence[str] = ()
    retry_limit: int = 0
    effect_class: Literal["none", "read", "external"] = "read"


def identifier(name: str, what: str) -> str:
    if not _IDENTIFIER.fullmatch(name):
        raise RunlakeError(
            f'"{name}" cannot name {what}. Use 1 to 160 letters, digits and . _ : / -, starting with a letter or digit.'
        )
    return name


def definition(definition_id: str, nodes: Sequence[Node], metadata: Mapping[str, Any]) -> dict[str, Any]:
    """A GraphDefinition v1, once the nodes are known to form one."""
    _check(nodes)
    return {
        "schemaVersion": 1,
        "id": identifier(definition_id, "a definition"),
        "revision": 1,
        "nodes": [_node(node) for node in nodes],
        "edges": [],
        "loops": [],
        "subgraphCalls": [],
        "budget": {},
        "allowedCapabilities": [],
        "metadata": dict(metadata),
    }


def _node(node: Node) -> dict[str, Any]:
    return {
        "id": node.id,
        "kind": "task",
        "dependsOn": list(node.depends_on),
        "inputs": [],
        "outputs": [],
        "effectClass": node.effect_class,
        "retryLimit": node.retry_limit,
    } | ({"idempotencyKey": f"ext:{node.id}"} if node.effect_class == "external" else {})


def _check(nodes: Sequence[Node]) -> None:
    if not nodes:
        raise RunlakeError("A run needs at least one node.")
    ids = Counter(identifier(node.id, "a node") for node in nodes)
    for node in nodes:
        if ids[node.id] > 1:
            raise RunlakeError(f'Two nodes are named "{node.id}". Rename one.')
        for parent in node.depends_on:
            if parent not in ids:
                raise RunlakeError(
                    f'Node "{node.id}" depends on "{parent}", which is no node.{suggestion(parent, ids)}'
                )
    try:
        graphlib.TopologicalSorter({node.id: node.depends_on for node in nodes}).prepare()
    except graphlib.CycleError as error:
        raise RunlakeError(f"The nodes depend on each other in a circle: {' -> '.join(error.args[1])}.") from None
