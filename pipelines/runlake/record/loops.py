"""Bounded loops: each pass runs the loop's nodes afresh, and then the program says whether to go round again."""

from runlake.record.state import Entity, State


def begin_pass(state: State, loop: Entity, iteration: int) -> None:
    frame_id, place = state.new_id("iteration", (loop["id"], iteration)), {"iterationPath": [iteration]}
    state["iterationFrames"][frame_id] = place | {
        "id": frame_id,
        "runId": state.run_id,
        "regionId": loop["id"],
        "parentFrameId": None,
        "status": "active",
        "startedAt": state.now,
        "completedAt": None,
    }
    state["loopStates"][loop["id"]] = place | {
        "regionId": loop["id"],
        "iteration": iteration,
        "frameId": frame_id,
        "maxIterations": loop["maxIterations"],
        "condition": loop.get("condition"),
        "conditionEvidenceDigest": None,
        "status": "active",
    }
    for node_id in loop["nodeIds"]:
        state.change("nodeStates", node_id, status="pending", acceptedAttemptId=None, blockedRoot=None, **place)


def end_pass(state: State, loop_id: str, outcome: str) -> None:
    state.change("iterationFrames", state["loopStates"][loop_id]["frameId"], status=outcome, completedAt=state.now)
    state.change("loopStates", loop_id, status="waiting_condition" if outcome == "succeeded" else outcome)


def cut_short(state: State, loop_id: str, outcome: str) -> None:
    """End a loop that wanted another pass, or was not asked: `exhausted` or `cancelled`."""
    end_pass(state, loop_id, outcome)
    status = "budget_exhausted" if outcome == "exhausted" else outcome
    state.change("nodeStates", state.graph.loops[loop_id]["exitNodeId"], status=status, blockedRoot=loop_id)


def decide(state: State, loop_id: str, evidence_digest: str, *, again: bool) -> None:
    loop, iteration = state.graph.loops[loop_id], state["loopStates"][loop_id]["iteration"]
    decision = {"digest": evidence_digest, "result": "continued" if again else "exited"}
    state["loopDecisionCache"][f"{loop_id}:{iteration}"] = decision
    state.change("loopStates", loop_id, conditionEvidenceDigest=evidence_digest)
    if not again:
        state.change("loopStates", loop_id, status="succeeded")
    elif iteration + 1 < loop["maxIterations"]:
        begin_pass(state, loop, iteration + 1)
    else:
        cut_short(state, loop_id, "exhausted")
