"""`Recorder`: a program says what it does, and each step becomes a record with the run's whole state."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from runlake.errors import RunlakeError, suggestion
from runlake.record.attempt import Attempt
from runlake.record.graph import Node, definition, identifier
from runlake.record.journal import Clock, Journal
from runlake.record.state import Entity, value_digest


class Recorder:
    """Writes one run to a GraphRun store. Threads may share it.

    Leaving the `with` block cancels the run if any node has not ended. `clock` supplies every time in the log, and ids
    come from the run's id, so the same steps at the same times give the same bytes. With `durable`, each record is on
    disk before the call returns.
    """

    def __init__(
        self,
        state_dir: str | os.PathLike[str],
        run_id: str,
        nodes: Sequence[Node | str],
        *,
        definition_id: str = "recorded",
        metadata: Mapping[str, Any] | None = None,
        clock: Clock = lambda: datetime.now(UTC),
        durable: bool = True,
    ) -> None:
        self.run_id = identifier(run_id, "a run")
        graph = definition(definition_id, [Node(it) if isinstance(it, str) else it for it in nodes], metadata or {})
        self._journal = Journal(Path(state_dir), run_id, graph, clock, durable=durable)
        self._state = self._journal.state

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self.status == "running":
                self.cancel("the recorder was closed before every node had ended")
        finally:
            self._journal.log.close()

    @property
    def path(self) -> Path:
        return self._journal.log.path

    @property
    def status(self) -> str:
        return str(self._state.fields["status"])

    def ready(self) -> list[str]:
        """The nodes that can be attempted now: their dependencies succeeded, and they have tries left."""
        with self._journal.lock:
            return [] if self._state.is_final else self._state.ready_nodes()

    @contextmanager
    def attempt(self, node_id: str, agent: str = "agent") -> Iterator[Attempt]:
        """One try of a node. It succeeds unless `fail` is called or an exception leaves the block."""
        attempt = Attempt(self._journal, self._start_attempt(node_id, identifier(agent, "an agent")))
        try:
            yield attempt
        except BaseException as error:
            # Its type only: the text of an exception often holds a prompt or a secret, and errors are not withheld.
            attempt.fail(type(error).__name__)
            raise
        finally:
            self._settle(attempt)

    def receive(self, agent: str) -> list[Any]:
        """Deliver, read and process an agent's waiting messages, and return their payloads."""
        with self._journal.lock:
            messages = self._state["messages"].values()
            waiting = [it for it in messages if it["toAgentId"] == agent and it["status"] == "admitted"]
            for message in waiting:
                with self._journal.event("message.delivered", {"messageId": message["id"]}):
                    message.update(status="delivered", deliveryCount=1, updatedAt=self._journal.time)
                with self._journal.event("message.read", {"agentId": agent}):
                    message.update(status="read", readAt=self._journal.time, updatedAt=self._journal.time)
                consumer = {"messageId": message["id"], "agentId": agent, "consumerKey": f"{agent}:inbox"}
                with self._journal.event("message.processed", consumer):
                    message.update(status="processed", processedAt=self._journal.time, updatedAt=self._journal.time)
                    receipt = consumer | {"payloadDigest": message["payloadDigest"], "processedAt": self._journal.time}
                    self._state["messageConsumers"][f"{agent}\0{message['id']}\0{consumer['consumerKey']}"] = receipt
            return [message["payload"] for message in waiting]

    def cancel(self, reason: str) -> None:
        with self._journal.event("run.cancelled", {"reason": reason, "failures": []}):
            self._state.fields["cancellationRequested"] = True
            for effect in self._state["effects"].values():
                if effect["status"] == "started":
                    effect.update(status="unknown", updatedAt=self._journal.time)
            for attempt in self._state["attempts"].values():
                if attempt["status"] == "active":
                    attempt.update(status="cancelled", participationStatus="cancelled", updatedAt=self._journal.time)
            for node in self._state["nodeStates"].values():
                if node["status"] in ("pending", "running"):
                    node.update(status="cancelled", updatedAt=self._journal.time)

    def _start_attempt(self, node_id: str, agent_id: str) -> Entity:
        state = self._state
        with self._journal.lock:
            if node_id not in state.nodes:
                raise RunlakeError(f'There is no node "{node_id}".{suggestion(node_id, state.nodes)}')
            node = state["nodeStates"][node_id]
            if node_id not in self.ready():
                why = "waits for a dependency" if node["status"] == "pending" else f"is {node['status']}"
                raise RunlakeError(
                    f'Node "{node_id}" {why}, so it cannot be attempted. `ready()` lists those that can.'
                )
            place = {"nodeId": node_id, "iterationPath": [], "attempt": len(node["attemptIds"]) + 1}
            attempt_id = "attempt-" + value_digest(place, "cc.graph.execution-attempt/v1").removeprefix("sha256:")[:40]
            holder = {"nodeId": node_id, "agentId": agent_id, "role": "executor"}
            with self._journal.event("assignment.started", holder, f"assignment:{attempt_id}"):
                state["fenceCounters"][node_id] += 1
                state["attempts"][attempt_id] = attempt = {
                    **place,
                    **holder,
                    **self._journal.times(expires=True),
                    "id": attempt_id,
                    "runId": self.run_id,
                    "compensationForNodeId": None,
                    "effectIdempotencyKey": state.nodes[node_id].get("idempotencyKey"),
                    "leaseId": self._journal.new_id("lease", attempt_id),
                    "fence": state["fenceCounters"][node_id],
                    "authorityGeneration": 1,
                    "writerId": state.fields["authority"]["writerId"],
                    "status": "active",
                    "participationStatus": "active",
                    "grant": {},
                    "terminalEvidence": None,
                    "usage": None,
                }
                node.update(
                    status="running", attemptIds=[*node["attemptIds"], attempt_id], updatedAt=self._journal.time
                )
                self._update_agent(agent_id)
            return attempt

    def _update_agent(self, agent_id: str) -> None:
        held = sum(it["agentId"] == agent_id and it["status"] == "active" for it in self._state["attempts"].values())
        agent = self._state["agents"].setdefault(
            agent_id, {"id": agent_id, "capacity": 1, "resident": True, "registeredAt": self._journal.time}
        )
        agent.update(
            status="busy" if held else "idle", capacity=max(agent["capacity"], held), updatedAt=self._journal.time
        )

    def _settle(self, handle: Attempt) -> None:
        attempt, state = handle.entity, self._state
        with self._journal.lock:
            if attempt["status"] != "active":
                return  # the run was cancelled under it
            effects = {it["status"] for it in state["effects"].values() if it["attemptId"] == attempt["id"]}
            outcome = "unknown" if effects & {"started", "unknown"} else "failed" if handle.error else "succeeded"
            with self._journal.event("assignment.settled", {"attemptId": attempt["id"], "outcome": outcome}):
                node_id = attempt["nodeId"]
                node = state["nodeStates"][node_id]
                attempt.update(usage=handle.usage, error=handle.error, updatedAt=self._journal.time)
                for field, amount in handle.usage.items():
                    state.fields["budgetUsed"][field] += amount
                if outcome == "succeeded":
                    evidence = {"outputDigest": handle.output_digest, "artifactIds": handle.artifact_ids}
                    attempt.update(status="accepted", participationStatus="accepted_winner", terminalEvidence=evidence)
                    node.update(status="succeeded", acceptedAttemptId=attempt["id"], updatedAt=self._journal.time)
                elif outcome == "unknown":
                    attempt.update(status="unknown", participationStatus="reconciliation_required")
                    node.update(status="reconciliation_required", updatedAt=self._journal.time)
                else:
                    attempt.update(status="rejected", participationStatus="failed")
                    node.update(status="pending", updatedAt=self._journal.time)
                    if attempt["attempt"] > state.nodes[node_id]["retryLimit"]:
                        state.fail_node(node_id, self._journal.time)
                self._update_agent(attempt["agentId"])
