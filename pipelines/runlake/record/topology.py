"""What a GraphDefinition says about the order of its nodes."""

import graphlib
from collections.abc import Iterable
from typing import Any


class Topology:
    """Links to ids that are no nodes are left out, so a faulty graph has one too."""

    def __init__(self, definition: dict[str, Any]) -> None:
        self.nodes: dict[str, dict[str, Any]] = {node["id"]: node for node in definition["nodes"]}
        self.loops: dict[str, dict[str, Any]] = {loop["id"]: loop for loop in definition["loops"]}
        self.loop_of = {member: loop["id"] for loop in definition["loops"] for member in loop["nodeIds"]}
        self.calls = {call["nodeId"]: call for call in definition["subgraphCalls"]}
        # Nodes that undo others take no part in the forward run.
        self.undoers = {node["compensationNodeId"] for node in definition["nodes"] if node.get("compensationNodeId")}
        # For each node, how each of its parents must have ended.
        self.parents: dict[str, dict[str, str]] = {
            node_id: {parent: "success" for parent in node["dependsOn"] if parent in self.nodes}
            for node_id, node in self.nodes.items()
        }
        for edge in definition["edges"]:
            if edge["kind"] == "compensation":
                self.undoers.add(edge["to"])
            elif edge["from"] in self.nodes and edge["to"] in self.nodes:
                self.parents[edge["to"]][edge["from"]] = edge["when"]

    def parents_needed(self, node_id: str) -> int:
        node, parents = self.nodes[node_id], len(self.parents[node_id])
        return min({"any": 1, "race": 1, "quorum": node.get("quorum", 1)}.get(node.get("join", ""), parents), parents)

    def waves(self) -> list[list[str]]:
        """Groups of nodes that need only earlier groups, each in the definition's order."""
        depth: dict[str, int] = {}
        for node_id in graphlib.TopologicalSorter(self.parents).static_order():
            depth[node_id] = max((depth[parent] + 1 for parent in self.parents[node_id]), default=0)
        waves: dict[int, list[str]] = {}
        for node_id in self.nodes:
            if node_id not in self.undoers:
                waves.setdefault(depth[node_id], []).append(node_id)
        return [waves[level] for level in sorted(waves)]


def cycles(parents: dict[str, Iterable[str]]) -> list[list[str]]:
    """Cycles that share no node, each from a node round to itself."""
    found: list[list[str]] = []
    remaining = dict(parents)
    while True:
        try:
            graphlib.TopologicalSorter(remaining).prepare()
            return found
        except graphlib.CycleError as error:
            found.append(error.args[1])
            for node_id in error.args[1]:
                remaining.pop(node_id, None)
