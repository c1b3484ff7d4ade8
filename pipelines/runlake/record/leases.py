"""How an attempt takes its node, keeps it and loses it."""

from typing import Any

from runlake.errors import RunlakeError
from runlake.record.budgets import charge
from runlake.record.log import value_digest
from runlake.record.refusals import StaleLease
from runlake.record.state import Entity, State

LIVE = ("active", "cancelling")


def attempts_in_pass(state: State, node_id: str) -> list[Entity]:
    node = state["nodeStates"][node_id]
    attempts = (state["attempts"][attempt_id] for attempt_id in node["attemptIds"])
    return [attempt for attempt in attempts if attempt["iterationPath"] == node["iterationPath"]]


def next_place(state: State, node_id: str) -> Entity:
    """The id, pass and number of a node's next attempt."""
    path = state["nodeStates"][node_id]["iterationPath"]
    place = {"nodeId": node_id, "iterationPath": path, "attempt": len(attempts_in_pass(state, node_id)) + 1}
    return place | {"id": "attempt-" + value_digest(place, "cc.graph.execution-attempt/v1")[len("sha256:") :][:40]}


def open_attempt(state: State, place: Entity, agent_id: str, lease: float) -> None:
    node_id = place["nodeId"]
    state["fenceCounters"][node_id] += 1
    attempt = {
        "agentId": agent_id,
        "role": "executor",
        "compensationForNodeId": None,
        "effectIdempotencyKey": state.graph.nodes[node_id].get("idempotencyKey"),
        "leaseId": state.new_id("lease", place["id"]),
        "fence": state["fenceCounters"][node_id],
        "authorityGeneration": state.generation,
        "writerId": state.fields["authority"]["writerId"],
        "status": "active",
        "participationStatus": "active",
        "grant": {},
        "terminalEvidence": None,
        "usage": None,
        "error": None,
    }
    state.add("attempts", place | attempt | state.expiry(lease))
    attempt_ids = [*state["nodeStates"][node_id]["attemptIds"], place["id"]]
    state.change("nodeStates", node_id, status="running", attemptIds=attempt_ids)
    _update_agent(state, agent_id)


def holder(state: State, attempt_id: str) -> Entity:
    """The attempt, if its fence is still the node's newest and its lease has not ended."""
    attempt: Entity = state["attempts"][attempt_id]
    if attempt["status"] not in LIVE:
        how = "its lease ran out" if attempt["participationStatus"] == "active" else attempt["participationStatus"]
        raise StaleLease(
            f'This attempt of "{attempt["nodeId"]}" has ended ({how.replace("_", " ")}), so its fence '
            f"{attempt['fence']} is stale and nothing is taken from it. Start another attempt, and renew a short lease."
        )
    return attempt


def lease_shown(attempt: Entity, role: str) -> Entity:
    """How an artifact, a message or a handoff names the attempt that it came from."""
    return {f"{role}AttemptId": attempt["id"], f"{role}LeaseId": attempt["leaseId"], f"{role}Fence": attempt["fence"]}


def data_policy(attempt: Entity) -> Entity:
    origin = f"agent:{attempt['agentId']}"
    return {"origin": origin, "trust": "unknown", "sensitivity": "internal", "allowedSinks": ["agent:*"]}


def open_effects(state: State, attempt_id: str) -> list[str]:
    return [key for key, effect in state["effects"].having("started").items() if effect["attemptId"] == attempt_id]


def require_no_open_effect(state: State, attempt_id: str) -> None:
    if open_effects(state, attempt_id):
        raise RunlakeError("This attempt is in the middle of an effect. End the effect first.")


def release(state: State, attempt_id: str, status: str, participation: str, **members: Any) -> None:
    """Take the node from an attempt, and charge what it used. The caller says what becomes of the node."""
    attempt = state["attempts"][attempt_id]
    if attempt["status"] in LIVE:
        if usage := state.usage[attempt_id]:
            charge(state, usage)
            members["usage"] = dict(usage)
        if scores := state.scores[attempt_id]:
            members["scores"] = dict(scores)
    state.change("attempts", attempt_id, status=status, participationStatus=participation, **members)
    for handoff_id, handoff in state["handoffs"].having("offered", "accepted").items():
        if handoff["fromAttemptId"] == attempt_id:
            state.change("handoffs", handoff_id, status="expired", expiredAt=state.now)
    _update_agent(state, attempt["agentId"])


def leave_unknown(state: State, attempt_id: str, **members: Any) -> None:
    """Nobody knows what the attempt did, so its node waits for a decision."""
    for effect_id in open_effects(state, attempt_id):
        state.change("effects", effect_id, status="unknown")
    release(state, attempt_id, "unknown", "reconciliation_required", **members)
    state.change("nodeStates", state["attempts"][attempt_id]["nodeId"], status="reconciliation_required")


def withdraw(state: State, attempt_id: str, status: str, participation: str, **members: Any) -> None:
    """End an attempt that gave no result. Its node is free again, unless an effect was in flight."""
    if open_effects(state, attempt_id):
        leave_unknown(state, attempt_id, **members)
    else:
        release(state, attempt_id, status, participation, **members)
        state.change("nodeStates", state["attempts"][attempt_id]["nodeId"], status="pending")


def _update_agent(state: State, agent_id: str) -> None:
    held = sum(attempt["agentId"] == agent_id for attempt in state["attempts"].having(*LIVE).values())
    agent = state["agents"].get(agent_id, {"id": agent_id, "capacity": 1, "resident": True, "registeredAt": state.now})
    load = {"status": "busy" if held else "idle", "capacity": max(agent["capacity"], held), "updatedAt": state.now}
    state["agents"][agent_id] = agent | load
