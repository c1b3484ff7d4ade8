"""`Recorder`: a program says what it does, and each step becomes a record with the run's whole state."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from runlake.errors import RunlakeError, suggestion
from runlake.record import cancelling, children, effects, leases, loops, messages, opening, rules
from runlake.record.attempt import Attempt
from runlake.record.blocks import Block
from runlake.record.checks import checked
from runlake.record.graph import Budget, Part, empty_definition, extended
from runlake.record.humans import HumanTask
from runlake.record.journal import Clock, Journal
from runlake.record.log import copied, value_digest
from runlake.record.refusals import RevisionConflict
from runlake.record.shapes import identifier
from runlake.record.state import LONG_LEASE, Entity, State


def system_clock() -> datetime:
    return datetime.now(UTC)


class Run(Block):
    """The steps of an open run. Threads and asyncio tasks may share it."""

    def __init__(self, journal: Journal, *, durable: bool, on_close: Callable[[State], None] | None = None) -> None:
        self._journal, self._state, self._durable, self._on_close = journal, journal.state, durable, on_close
        self.run_id, self.path = journal.state.run_id, journal.log.path
        self._children: dict[str, Run] = {}
        self._messages_in_hand: set[str] = set()

    @property
    def status(self) -> str:
        with self._journal.step() as state:
            return str(state.fields["status"])

    @property
    def revision(self) -> int:
        return int(self._state.fields["graphRevision"])

    def nodes(self) -> dict[str, str]:
        """The status of each node."""
        with self._journal.step() as state:
            return {node_id: node["status"] for node_id, node in state["nodeStates"].items()}

    def ready(self) -> list[str]:
        """The nodes that can start now."""
        with self._journal.step() as state:
            pending = {} if state.is_final else state["nodeStates"].having("pending")
            return [node_id for node_id in state.graph.nodes if node_id in pending and rules.is_ready(state, node_id)]

    def attempt(self, node_id: str, agent: str = "agent", *, lease: float = LONG_LEASE) -> Attempt:
        """A block that is one try of a node. It holds the node for `lease` seconds, unless it renews that."""
        with self._journal.step() as state:
            self._require_ready(node_id)
            if node_id in state.graph.calls:
                raise RunlakeError(f'Node "{node_id}" is a child run. Start it with `child`.')
            place = leases.next_place(state, node_id)
            details = {"nodeId": node_id, "agentId": identifier(agent, "an agent"), "role": "executor"}
            with self._journal.event("assignment.started", details, f"assignment:{place['id']}"):
                leases.open_attempt(state, place, agent, lease)
        return Attempt(self._journal, place["id"], lease)

    def child(self, node_id: str) -> "Run":
        """A block that is a node's child run, in a log of its own. A child that was left waiting is resumed."""
        with self._journal.step() as state:
            if node_id not in state["subgraphRuns"].having("starting", "running"):
                self._require_ready(node_id)
                if node_id not in state.graph.calls or node_id in state.graph.loop_of:
                    raise RunlakeError(f'Node "{node_id}" is no child run: that needs `child=`, outside any loop.')
                children.call(self._journal, node_id)
                self._journal.log.sync()
            child_id, start = state["subgraphRuns"][node_id]["childRunId"], children.start_of(state, node_id)
            journal = opening.open_journal(
                self.path.parent, child_id, start, self._journal.clock, resume=True, durable=self._durable
            )
            child = Run(journal, durable=self._durable, on_close=partial(self._child_closed, node_id))
            self._children[node_id] = child
            children.started(self._journal, node_id)
        return child

    def inbox(self, agent: str) -> messages.Inbox:
        """A block that handles an agent's waiting messages."""
        return messages.Inbox(self._journal, agent, self._messages_in_hand)

    def receive(self, agent: str) -> list[Any]:
        """Deliver, read and process an agent's waiting messages at once, and return their payloads."""
        with self._journal.step(), self.inbox(agent) as inbox:
            return list(inbox)

    def dead_letter(self, message_id: str, reason: str) -> None:
        """Give a message up."""
        messages.dead_letter(self._journal, message_id, reason)

    def human_tasks(self) -> list[HumanTask]:
        """Those that still wait for an answer."""
        with self._journal.step() as state:
            return [HumanTask(self._journal, task_id) for task_id in state["humanTasks"].having("open", "claimed")]

    def repeat(self, loop_id: str, again: bool, *, evidence: Any = None) -> bool:
        """After a pass of a loop, say whether another is wanted. Returns whether one has begun."""
        with self._journal.step() as state:
            if loop_id not in state["loopStates"]:
                raise RunlakeError(f'There is no loop "{loop_id}".{suggestion(loop_id, state["loopStates"])}')
            loop = state["loopStates"][loop_id]
            if loop["status"] == "active":
                raise RunlakeError(f'This pass of loop "{loop_id}" is not over. `ready()` lists what can still run.')
            if loop["status"] != "waiting_condition":
                return False
            proof = value_digest(evidence)
            details = {
                "regionId": loop_id,
                "iteration": loop["iteration"],
                "continueLoop": bool(again),
                "conditionEvidenceDigest": proof,
                "requestId": f"{loop_id}:{loop['iteration']}",
            }
            with self._journal.event("loop.continued" if again else "loop.exited", details):
                loops.decide(state, loop_id, proof, again=again)
            return bool(state["loopStates"][loop_id]["status"] == "active")

    def wait(self, node_id: str, resource: str | None, *, held_by: str | None = None, kind: str = "resource") -> None:
        """Say what a node waits for, and which node holds it; None ends the wait. A cycle of waits is a deadlock."""
        reason = None if resource is None else {"kind": kind, "resourceId": resource, "ownerNodeId": held_by}
        with self._journal.event("wait.updated", {"nodeId": node_id, "reason": reason}) as state:
            for name in node_id, held_by or node_id:
                self._require_node(name)
            if reason:
                state["waitReasons"][node_id] = reason | {"since": state.now}
            else:
                del state["waitReasons"][node_id]

    def append(self, nodes: Sequence[Part], *, expected_revision: int) -> int:
        """Add nodes and loops to a run that is not sealed, if nobody else has since. Returns the new revision."""
        with self._journal.step() as state:
            if state.fields["phase"] == "sealed":
                raise RunlakeError("The graph is sealed. Open the recorder with sealed=False to add nodes later.")
            if expected_revision != self.revision:
                raise RevisionConflict(
                    f"The graph is at revision {self.revision}, not {expected_revision}. Look at it again, then retry."
                )
            subgraphs, revision = dict(state.fields["subgraphDefinitions"]), self.revision + 1
            definition = _checked(
                extended(state.fields["definition"] | {"revision": revision}, nodes, subgraphs), subgraphs
            )
            for loop in definition["loops"][len(state.graph.loops) :]:
                if old := state.graph.nodes.keys() & loop["nodeIds"]:
                    raise RunlakeError(f'Loop "{loop["id"]}" takes in "{min(old)}". A new loop needs new nodes.')
            digest = opening.revision_digest(definition)
            with self._journal.event("graph.revised", {"requestId": f"revision-{revision}", "requestDigest": digest}):
                state.fields["definition"], state.fields["subgraphDefinitions"] = definition, subgraphs
                state.fields["graphRevision"], state.fields["revisionDigest"] = revision, digest
                opening.add_nodes(state)
            return revision

    def seal(self) -> None:
        """No more nodes will be added. Only then can the run end."""
        opening.seal(self._journal)

    def reconcile(self, node_id: str, decision: effects.Decision, reason: str, *, effect: str | None = None) -> None:
        """Decide a node's unknown effects, or the one with this key: it did not happen (`retry`), it did (`accept`),
        or the run is to stop (`cancel`). After the first two, attempt the node again.
        """
        with self._journal.step():
            effects.reconcile(self._journal, node_id, decision, reason, effect)
            if decision == "cancel":
                self._cancel_children(reason)

    def cancel(self, reason: str, *, wait: bool = False) -> None:
        """End the run and its children. With `wait`, running attempts may end by themselves first."""
        with self._journal.step() as state:
            is_busy = state["attempts"].count(*leases.LIVE) or state["subgraphRuns"].count("starting", "running")
            if is_busy and not state.fields["cancellationRequested"]:
                with self._journal.event("run.cancel_requested", {"reason": reason}):
                    cancelling.request_cancel(state)
            self._cancel_children(reason)
            if is_busy and (wait or state.is_final):
                return
            is_unclear = state["effects"].count("started", "unknown")
            ending = "run.cancel_reconciliation" if is_unclear else "run.cancelled"
            with self._journal.event(ending, {"reason": reason, "failures": []}):
                cancelling.request_cancel(state)
                cancelling.cancel_attempts(state)

    def close(self) -> None:
        """Let go of the log and leave the run as it is, for a later `resume=True`."""
        with self._journal.lock:
            for child in list(self._children.values()):
                child.close()
            was_open = not self._journal.log.is_closed
            self._journal.log.sync()
            self._journal.log.close()
        if was_open and self._on_close:
            self._on_close(self._state)

    def end(self, error: BaseException | None = None) -> None:
        """Seal the run, and cancel what was left undone. A run that waits for something outside stays as it is."""
        try:
            with self._journal.step() as state:
                if state.is_final or self._journal.log.is_closed:
                    return
                if error and self.status != "reconciliation_required":
                    self.cancel(f"{type(error).__name__} left the recorder's block")
                    return
                self.seal()
                if self.status == "running" or state["attempts"].count(*leases.LIVE):
                    self.cancel("the recorder was closed before every node had ended")
        finally:
            self.close()

    def _cancel_children(self, reason: str) -> None:
        for node_id in self._state["subgraphRuns"].having("starting", "running"):
            child = self._children.get(node_id) or self.child(node_id)
            with child._journal.step() as state:
                if not (state.is_final or child._journal.log.is_closed):
                    child.cancel(reason)
            children.settle(self._journal, node_id, state)
            child.close()

    def _child_closed(self, node_id: str, child: State) -> None:
        with self._journal.lock:
            self._children.pop(node_id, None)
            if not self._journal.log.is_closed:
                children.settle(self._journal, node_id, child)

    def _require_node(self, node_id: str) -> None:
        if node_id not in self._state.graph.nodes:
            raise RunlakeError(f'There is no node "{node_id}".{suggestion(node_id, self._state.graph.nodes)}')

    def _require_ready(self, node_id: str) -> None:
        self._require_node(node_id)
        if not rules.is_ready(self._state, node_id):
            status = self._state["nodeStates"][node_id]["status"]
            awaited = "a resource" if node_id in self._state["waitReasons"] else "a dependency"
            why = f"waits for {awaited}" if status == "pending" else f"is {status}"
            raise RunlakeError(f'Node "{node_id}" {why}, so it cannot start. `ready()` lists those that can.')


class Recorder(Run):
    """Writes one run to a GraphRun store. `nodes` lists `Node`s, names and `Loop`s, or is a GraphDefinition v1.

    With `resume`, a run that the store already has is taken over, and `nodes` may be left out. `clock` supplies every
    time in the log, and ids come from the run's id, so the same steps at the same times give the same bytes. With
    `durable`, each record is synced to disk before the call returns.
    """

    def __init__(
        self,
        state_dir: str | os.PathLike[str],
        run_id: str,
        nodes: Sequence[Part] | Mapping[str, Any] | None = None,
        *,
        definition_id: str = "recorded",
        budget: Budget | None = None,
        metadata: Mapping[str, Any] | None = None,
        subgraphs: Sequence[Mapping[str, Any]] = (),
        sealed: bool = True,
        resume: bool = False,
        clock: Clock = system_clock,
        durable: bool = True,
    ) -> None:
        identifier(run_id, "a run")
        called = {it["id"]: copied(it) for it in subgraphs}
        start = None
        if nodes is not None or not resume:
            base = empty_definition(definition_id, budget, metadata)
            written = dict(nodes) if isinstance(nodes, Mapping) else extended(base, nodes or (), called)
            start = opening.Start(_checked(written, called), {"subgraphDefinitions": called}, sealed)
            if sealed and not start.definition["nodes"]:
                raise RunlakeError("A run needs at least one node, or sealed=False to add them later.")
        journal = opening.open_journal(Path(state_dir), run_id, start, clock, resume=resume, durable=durable)
        super().__init__(journal, durable=durable)


def _checked(definition: Entity, subgraphs: dict[str, Entity]) -> Entity:
    subgraphs |= {name: checked(child, f'The graph "{name}"') for name, child in subgraphs.items()}
    return checked(copied(definition))
