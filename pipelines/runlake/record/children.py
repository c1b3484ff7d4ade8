"""A parent's side of a child run: the call, the budget set aside for it, and its outcome."""

from runlake.errors import RunlakeError
from runlake.record import budgets
from runlake.record.journal import Journal
from runlake.record.opening import Start
from runlake.record.state import Entity, State


def call(journal: Journal, node_id: str) -> None:
    """Name the child in the parent's log before its own log exists."""
    with journal.step() as state:
        declared, depth = state.graph.calls[node_id], state.fields["subgraphDepth"] + 1
        if declared["definitionId"] not in state.fields["subgraphDefinitions"]:
            raise RunlakeError(f'"{node_id}" calls "{declared["definitionId"]}". Give its definition in `subgraphs`.')
        if depth > declared.get("maxDepth", depth):
            raise RunlakeError(f'"{node_id}" would start a child run {depth} deep, which is over its maxDepth.')
        asked, left = declared.get("budget", {}), budgets.remaining(state)
        child_id = state.new_id("subgraph", node_id)
        details = {
            **{name: declared[name] for name in ("nodeId", "definitionId", "revisionDigest")},
            "childRunId": child_id,
            "depth": depth,
            "budgetSlice": left | {field: min(amount, left.get(field, amount)) for field, amount in asked.items()},
            "inputBindings": [],
            "outputBindings": [],
        }
        with journal.event("subgraph.starting", details, f"subgraph-starting:{child_id}"):
            progress = {"status": "starting", "budgetUsed": None, "budgetSettled": False, "completedAt": None}
            state["subgraphRuns"][node_id] = details | progress | {"createdAt": state.now, "updatedAt": state.now}
            state.fields["budgetReserved"] = budgets.plus(state.fields["budgetReserved"], _reserved(state, node_id))
            state.change("nodeStates", node_id, status="running")


def start_of(state: State, node_id: str) -> Start:
    run, definitions = state["subgraphRuns"][node_id], state.fields["subgraphDefinitions"]
    lineage = {
        "parentRunRef": {"runId": state.run_id, "nodeId": node_id, "revisionDigest": state.fields["revisionDigest"]},
        "subgraphDepth": run["depth"],
        "definitionPath": [*state.fields["definitionPath"], run["definitionId"]],
        "subgraphDefinitions": definitions,
        "budget": run["budgetSlice"],
    }
    return Start(definitions[run["definitionId"]], lineage)


def started(journal: Journal, node_id: str) -> None:
    if (run := journal.state["subgraphRuns"][node_id])["status"] == "starting":
        with journal.event("subgraph.started", {"nodeId": node_id, "childRunId": run["childRunId"]}) as state:
            state.change("subgraphRuns", node_id, status="running")


def settle(journal: Journal, node_id: str, child: State) -> None:
    """Take a child's outcome and usage, unless it is still waiting for something or they were taken already."""
    with journal.step() as state:
        child_status, used = child.fields["status"], child.fields["budgetUsed"]
        if not child.is_final or state["subgraphRuns"][node_id]["budgetSettled"]:
            return
        status = child_status if child_status in ("succeeded", "cancelled") else "failed"
        details = {"nodeId": node_id, "childRunId": child.run_id, "childStatus": child_status}
        with journal.event("subgraph.settled", details, f"subgraph-settle:{child.run_id}"):
            outcome = {"status": status, "childStatus": child_status, "completedAt": state.now}
            state.change("subgraphRuns", node_id, budgetSettled=True, budgetUsed=used, **outcome)
            state.fields["budgetReserved"] = budgets.plus(state.fields["budgetReserved"], _reserved(state, node_id), -1)
            budgets.charge(state, used)
            state.change(
                "nodeStates", node_id, status=status, blockedRoot=None if status == "succeeded" else child.run_id
            )


def _reserved(state: State, node_id: str) -> Entity:
    """Only what the call asked for is set aside. For the rest, children share what the parent has left."""
    granted = state["subgraphRuns"][node_id]["budgetSlice"]
    return {field: granted[field] for field in state.graph.calls[node_id].get("budget", {})}
