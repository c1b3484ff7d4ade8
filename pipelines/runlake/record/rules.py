"""The kernel's rules for what follows from a change: which nodes can start, which never will, and the run's status."""

from runlake.record import loops
from runlake.record.budgets import is_stopped
from runlake.record.leases import LIVE, withdraw
from runlake.record.state import FINAL_RUN, State
from runlake.record.topology import cycles

_FAILED = frozenset({"failed", "upstream_failed", "timed_out", "budget_exhausted"})
_ENDED = _FAILED | {"succeeded", "skipped", "cancelled"}
_SATISFIED_BY = {
    "success": {"succeeded"},
    "failure": _FAILED,
    "timeout": {"timed_out"},
    "cancel": {"cancelled"},
    "always": _ENDED,
}
_OPEN_LOOP = ("active", "waiting_condition")


def _outcomes(state: State, node_id: str) -> tuple[int, list[str]]:
    """How many parents let a node start, and those that never will."""
    graph, nodes = state.graph, state["nodeStates"]
    met, against = 0, []
    for parent, when in graph.parents[node_id].items():
        status, loop_id = nodes[parent]["status"], graph.loop_of.get(parent)
        if status not in _ENDED:
            continue
        if loop_id not in (None, graph.loop_of.get(node_id)) and state["loopStates"][loop_id]["status"] in _OPEN_LOOP:
            continue  # seen from outside its loop, a node has ended only when the loop has
        if status in _SATISFIED_BY[when]:
            met += 1
        else:
            against.append(parent)
    return met, against


def is_ready(state: State, node_id: str) -> bool:
    return (
        state["nodeStates"][node_id]["status"] == "pending"
        and node_id not in state["waitReasons"]
        and _outcomes(state, node_id)[0] >= state.graph.parents_needed(node_id)
    )


def _any_ready(state: State) -> bool:
    return any(is_ready(state, node_id) for node_id in state["nodeStates"].having("pending"))


def spread_outcomes(state: State) -> None:
    """End the nodes that can no longer start and the passes that are over, until nothing more follows."""
    while _rule_out_nodes(state) | _end_passes(state):
        pass
    for node_id in [it for it in state["waitReasons"] if state["nodeStates"][it]["status"] in _ENDED]:
        del state["waitReasons"][node_id]


def _rule_out_nodes(state: State) -> bool:
    nodes, graph = state["nodeStates"], state.graph
    is_cancelled, is_spent = state.fields["cancellationRequested"], is_stopped(state)
    if not (is_cancelled or is_spent or state.fields["definition"]["edges"] or nodes.count(*_ENDED - {"succeeded"})):
        return False
    pending = nodes.having("pending")
    for node_id in pending:
        against = _outcomes(state, node_id)[1]
        if is_cancelled or is_spent:
            state.change("nodeStates", node_id, status="cancelled" if is_cancelled else "budget_exhausted")
        elif len(graph.parents[node_id]) - len(against) < graph.parents_needed(node_id):
            root = min(against, key=lambda parent: nodes[parent]["status"] not in _FAILED)
            cause = nodes[root]["status"]
            status = "upstream_failed" if cause in _FAILED else "cancelled" if cause == "cancelled" else "skipped"
            needed_success = graph.parents[node_id][root] == "success"
            state.change("nodeStates", node_id, status=status if needed_success else "skipped", blockedRoot=root)
    return nodes.count("pending") < len(pending)


def _end_passes(state: State) -> bool:
    has_ended_any = False
    for loop_id, loop in state["loopStates"].having(*_OPEN_LOOP).items():
        statuses = {state["nodeStates"][node_id]["status"] for node_id in state.graph.loops[loop_id]["nodeIds"]}
        if loop["status"] == "active" and statuses <= _ENDED:
            outcome = "failed" if statuses & _FAILED else "cancelled" if "cancelled" in statuses else "succeeded"
            loops.end_pass(state, loop_id, outcome)
        elif loop["status"] == "waiting_condition" and state.fields["cancellationRequested"]:
            loops.cut_short(state, loop_id, "cancelled")
        else:
            continue
        has_ended_any = True
    return has_ended_any


def update_status(state: State) -> None:
    status = _status(state)
    if status == "deadlocked":
        for attempt_id in state["attempts"].having(*LIVE):
            withdraw(state, attempt_id, "cancelled", "cancelled")
        status = _status(state)
    if status != state.fields["status"]:
        state.fields["status"] = status
        state.fields["completedAt"] = state.now if status in FINAL_RUN else None


def _status(state: State) -> str:
    nodes, waits = state["nodeStates"], state["waitReasons"]
    if nodes.count("reconciliation_required"):
        return "reconciliation_required"
    if state["humanTasks"].count("open", "claimed"):
        return "waiting_human"
    live = state["attempts"].having(*LIVE).values()
    if any(attempt["nodeId"] not in waits for attempt in live) or _any_ready(state):
        return "running"
    if state["subgraphRuns"].count("starting", "running") or state["loopStates"].count("waiting_condition"):
        return "waiting_external"
    if cycles({node_id: [wait["ownerNodeId"]] for node_id, wait in waits.items() if wait["ownerNodeId"]}):
        return "deadlocked"
    if live or state.fields["phase"] != "sealed":
        return "running"
    if waits:
        return "waiting_input" if any(wait["kind"] == "input" for wait in waits.values()) else "waiting_external"
    return "blocked" if nodes.count("pending") else _ending(state)


def _ending(state: State) -> str:
    """The status of a sealed run whose nodes have all ended."""
    nodes = state["nodeStates"]
    if state.fields["cancellationRequested"]:
        return "cancelled"
    if nodes.count("budget_exhausted") or is_stopped(state):
        return "budget_exhausted"
    if state["messages"].count("admitted", "delivered", "read"):
        return "waiting_external"
    if nodes.count("succeeded"):
        return "partial" if nodes.count("cancelled", *_FAILED) else "succeeded"
    return "failed" if nodes.count(*_FAILED) else "cancelled"
