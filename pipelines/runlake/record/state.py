"""A run's snapshot, and the kernel's rules for what follows from a change to it."""

from collections import defaultdict
from typing import Any

from runlake.canonical import digest
from runlake.record.log import canonical_json
from runlake.sources.graphrun.snapshots import COLLECTIONS

Entity = dict[str, Any]

BUDGET_FIELDS = ("turns", "tokens", "costUsd", "wallMs", "spawnCount")
_FINAL_RUN = {"succeeded", "failed", "partial", "cancelled"}
_FINAL_NODE = {"succeeded", "failed", "upstream_failed", "cancelled"}


def value_digest(value: Any, domain: str | None = None) -> str:
    return digest(canonical_json(value), domain)


class State:
    def __init__(self, run_id: str, definition: Entity, authority: Entity, now: str) -> None:
        self.nodes: dict[str, Entity] = {node["id"]: node for node in definition["nodes"]}
        self.collections: dict[str, dict[str, Any]] = {name: {} for name in COLLECTIONS}
        self.fields: Entity = {
            "version": 1,
            "id": run_id,
            "createdAt": now,
            "completedAt": None,
            "phase": "open",
            "status": "running",
            "definition": definition,
            "graphRevision": definition["revision"],
            "revisionDigest": value_digest(definition, "cc.graph.definition/1"),
            "budget": definition["budget"],
            "budgetUsed": dict.fromkeys(BUDGET_FIELDS, 0),
            "budgetReserved": dict.fromkeys(BUDGET_FIELDS, 0),
            "occurrenceRef": None,
            "authority": authority,
            "authorityDigest": value_digest(authority),
            "cancellationRequested": False,
            "progressEpoch": 0,
            "parentRunRef": None,
            "subgraphDepth": 0,
            "definitionPath": [definition["id"]],
        }
        self._dependants = defaultdict(list)
        for node_id, node in self.nodes.items():
            self["fenceCounters"][node_id] = 0
            self["nodeStates"][node_id] = {
                "status": "pending",
                "attemptIds": [],
                "acceptedAttemptId": None,
                "blockedRoot": None,
                "iterationPath": [],
                "createdAt": now,
                "updatedAt": now,
            }
            for parent in node["dependsOn"]:
                self._dependants[parent].append(node_id)

    def __getitem__(self, collection: str) -> dict[str, Any]:
        return self.collections[collection]

    @property
    def is_final(self) -> bool:
        return self.fields["status"] in _FINAL_RUN

    def snapshot(self) -> Entity:
        return self.fields | {name: list(entities.items()) for name, entities in self.collections.items()}

    def ready_nodes(self) -> list[str]:
        states = self["nodeStates"]
        return [
            node_id
            for node_id, node in self.nodes.items()
            if states[node_id]["status"] == "pending"
            and all(states[parent]["status"] == "succeeded" for parent in node["dependsOn"])
        ]

    def fail_node(self, node_id: str, now: str) -> None:
        """Fail a node for good, and with it all that wait for it."""
        self["nodeStates"][node_id].update(status="failed", blockedRoot=node_id, updatedAt=now)
        ruled_out = [node_id]
        for parent in ruled_out:
            for child in self._dependants[parent]:
                if self["nodeStates"][child]["status"] == "pending":
                    self["nodeStates"][child].update(status="upstream_failed", blockedRoot=parent, updatedAt=now)
                    ruled_out.append(child)

    def derive_status(self, now: str) -> None:
        statuses = {node["status"] for node in self["nodeStates"].values()}
        if any(effect["status"] == "unknown" for effect in self["effects"].values()):
            status = "reconciliation_required"
        elif self.fields["cancellationRequested"]:
            status = "cancelled"
        elif self.fields["phase"] != "sealed" or not statuses <= _FINAL_NODE:
            status = "running"
        elif any(message["status"] not in ("processed", "dead_letter") for message in self["messages"].values()):
            status = "waiting_external"
        else:
            status = "succeeded" if statuses == {"succeeded"} else "partial" if "succeeded" in statuses else "failed"
        self.fields |= {"status": status, "completedAt": now if status in _FINAL_RUN else None}
