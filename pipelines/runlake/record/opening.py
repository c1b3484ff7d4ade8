"""Begin a run's log, or take it over from a writer that has gone."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from runlake.errors import RunlakeError
from runlake.record import loops
from runlake.record.journal import Clock, Journal
from runlake.record.leases import LIVE, open_effects, withdraw
from runlake.record.log import LogWriter, canonical_json, value_digest
from runlake.record.state import BUDGET_FIELDS, LONG_LEASE, Entity, State
from runlake.sources.graphrun.stores import file_name

_ORIGIN = {"originSurface": "runlake", "authorityMode": "canonical", "projectionVersion": 1}
_NO_COMPENSATION: Entity = {
    **dict.fromkeys(("completedAt", "failure", "reason", "startedAt", "terminalStatus", "triggerNodeId")),
    **{name: [] for name in ("completedEntries", "completedNodeIds", "plan")},
    "currentIndex": 0,
    "status": "idle",
}
_LINEAGE = ("occurrenceRef", "parentRunRef", "subgraphDepth", "definitionPath")


class Start(NamedTuple):
    """What a new run begins with."""

    definition: Entity
    fields: Entity  # of the snapshot, in place of a root run's defaults
    sealed: bool = True


def revision_digest(definition: Entity) -> str:
    return value_digest(definition, "cc.graph.definition/1")


def no_such_run(folder: Path, run_id: str) -> RunlakeError:
    return RunlakeError(f'There is no run "{run_id}" in {folder}. Check the id and the folder.')


def open_journal(
    folder: Path, run_id: str, start: Start | None, clock: Clock, *, resume: bool, durable: bool
) -> Journal:
    """With `resume`, a run that the store already has is taken over. Without `start`, there must be one."""
    if not start and not (folder / file_name(run_id)).exists():
        raise no_such_run(folder, run_id)
    log = LogWriter(folder, run_id, resume=resume, durable=durable)
    try:
        _check_same_run(run_id, log.history.thread, start)
        if snapshot := log.history.snapshot:
            journal = Journal(log, State(snapshot), clock)
            if not journal.state.is_final:
                _take_over(journal)
        elif start:
            journal = Journal(log, State(_first_snapshot(run_id, start)), clock)
            _begin(journal)
        else:
            raise no_such_run(folder, run_id)
        if start and start.sealed:
            seal(journal)
    except BaseException:
        log.close()
        raise
    return journal


def seal(journal: Journal) -> None:
    with journal.step() as state:
        if state.fields["phase"] != "sealed" and not state.is_final:
            revision = state.fields["graphRevision"]
            with journal.event("graph.sealed", {"graphRevision": revision}, f"graph-seal:{state.run_id}:{revision}"):
                state.fields["phase"] = "sealed"


def add_nodes(state: State) -> None:
    """Give a state to each node and loop of the definition that has none yet."""
    for node_id in state.graph.nodes:
        if node_id not in state["nodeStates"]:
            state["fenceCounters"][node_id] = 0
            state["nodeStates"][node_id] = {
                "status": "skipped" if node_id in state.graph.undoers else "pending",
                "attemptIds": [],
                "acceptedAttemptId": None,
                "blockedRoot": None,
                "iterationPath": [],
                "createdAt": state.now,
                "updatedAt": state.now,
            }
    for loop_id, loop in state.graph.loops.items():
        if loop_id not in state["loopStates"]:
            loops.begin_pass(state, loop, 0)


def _take_over(journal: Journal) -> None:
    """Become the next generation of writer. What the last one had in flight is lost or, with an effect, unknown."""
    with journal.step(expire=False) as state:
        before, generation = state.fields["authority"], state.generation + 1
        details = {
            "previousAuthoritySource": before["authoritySource"],
            "previousAuthorityGeneration": before["authorityGeneration"],
            "previousWriterId": before["writerId"],
            **_writer(generation),
        }
        with journal.event("run.authority_transferred", details, f"authority-transfer:{generation}"):
            state.fields["authority"] = _authority(state, generation)
        reason = "writer generation takeover"
        for attempt_id in state["attempts"].having(*LIVE):
            if effect_ids := open_effects(state, attempt_id):
                event = journal.event("effect.recovery_unknown", {"effectIds": effect_ids})
            else:
                event = journal.event("assignment.reclaimed", {"attemptId": attempt_id, "reason": reason})
            with event:
                withdraw(state, attempt_id, "expired", "lost", error=reason)


def _check_same_run(run_id: str, thread: Mapping[str, object], start: Start | None) -> None:
    if thread and thread.get("originSurface") != _ORIGIN["originSurface"]:
        raise RunlakeError(f'Another tool wrote run "{run_id}", so only that tool can go on with it.')
    if thread and start and thread["revisionDigest"] != revision_digest(start.definition):
        raise RunlakeError(
            f'Run "{run_id}" began with another graph than this one. Put that graph back to resume it, '
            "or start a run with another id."
        )


def _writer(generation: int) -> Entity:
    return {"authorityGeneration": generation, "writerId": f"runlake-recorder:{generation}"}


def _authority(state: State, generation: int) -> Entity:
    return {
        **_ORIGIN,
        **_writer(generation),
        "schema": "chainlesschain.graph-authority/v1",
        "logicalRunId": state.run_id,
        "authoritySource": "graph_kernel",
        "writerLeaseId": state.new_id("writer-lease", generation),
        "writerLeaseExpiresAt": state.expiry(LONG_LEASE)["expiresAt"],
    }


def _first_snapshot(run_id: str, start: Start) -> Entity:
    definition = start.definition
    return {
        "version": 1,
        "id": run_id,
        "completedAt": None,
        "phase": "open",
        "status": "running",
        "definition": definition,
        "definitionMigration": None,
        "graphRevision": definition["revision"],
        "revisionDigest": revision_digest(definition),
        "budget": definition["budget"],
        "budgetUsed": dict.fromkeys(BUDGET_FIELDS, 0),
        "budgetReserved": dict.fromkeys(BUDGET_FIELDS, 0),
        "compensation": _NO_COMPENSATION,
        "occurrenceRef": None,
        "cancellationRequested": False,
        "progressEpoch": 0,
        "parentRunRef": None,
        "subgraphDepth": 0,
        "subgraphDefinitions": {},
        "definitionPath": [definition["id"]],
    } | start.fields


def _begin(journal: Journal) -> None:
    with journal.step() as state:
        run_id, fields = state.run_id, state.fields
        revision = {"definitionId": fields["definition"]["id"], "revisionDigest": fields["revisionDigest"]}
        if not journal.log.tail.seq:
            thread = {"kind": "graph_run", **revision, **_ORIGIN, **_writer(1)}
            opening = {"title": f"GraphRun {run_id}", "parentThreadId": None, "metadata": thread}
            journal.log.append("thread.started", state.now, canonical_json(opening), f"thread:{run_id}")
        with journal.event("run.started", revision | {name: fields[name] for name in _LINEAGE}, f"run-start:{run_id}"):
            fields["createdAt"] = state.now
            fields["authority"] = _authority(state, 1)
            fields["authorityDigest"] = value_digest(fields["authority"])
            add_nodes(state)
