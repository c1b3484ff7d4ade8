"""What an attempt can record while it holds its node, and how it ends."""

import hashlib
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from runlake.canonical import digest
from runlake.errors import RunlakeError, suggestion
from runlake.record import budgets, handoffs, humans, leases, messages, scores
from runlake.record.blocks import Block
from runlake.record.cancelling import request_cancel
from runlake.record.effects import Effect, newest_effect
from runlake.record.journal import Journal
from runlake.record.log import value_digest
from runlake.record.refusals import BudgetExceeded
from runlake.record.shapes import identifier
from runlake.record.state import LONG_LEASE, Entity, State

Failure = Literal["failed", "timed_out", "cancelled", "unknown"]

_FAILURES: dict[str, Failure] = {
    "TimeoutError": "timed_out",
    "CancelledError": "cancelled",
    "KeyboardInterrupt": "cancelled",
}
_LONGEST_ERROR = 2000  # every later record repeats it


class Attempt(Block):
    """One try of a node. It succeeds when its block ends, unless `fail` was called or an exception left the block."""

    def __init__(self, journal: Journal, attempt_id: str, lease: float) -> None:
        self._journal, self.id, self._lease = journal, attempt_id, lease
        self._failure: tuple[Failure, str] | None = None
        self._evidence: Entity = {"outputDigest": value_digest(None), "artifactIds": []}

    @property
    def number(self) -> int:
        """From 1, for each node and pass of a loop."""
        return int(self._entity["attempt"])

    @property
    def fence(self) -> int:
        """It rises with each lease on the node, so an outside system can refuse a holder that was replaced."""
        return int(self._entity["fence"])

    def use(
        self,
        *,
        tokens: int | None = None,
        cost_usd: float | None = None,
        turns: int | None = None,
        wall_ms: int | None = None,
        spawn_count: int | None = None,
    ) -> None:
        """Add to the attempt's usage; what is never given stays unrecorded. Past a cap, raises `BudgetExceeded`."""
        given = {"tokens": tokens, "costUsd": cost_usd, "turns": turns, "wallMs": wall_ms, "spawnCount": spawn_count}
        amounts = {field: amount for field, amount in given.items() if amount is not None}
        for field, amount in amounts.items():
            if not (math.isfinite(amount) and 0 <= amount <= 1e15):
                raise RunlakeError(f"Usage must be a number from 0 up, but {field} is {amount}.")
        with self._journal.step() as state:
            leases.holder(state, self.id)
            usage = state.usage[self.id]
            usage |= {field: usage.get(field, 0) + float(amount) for field, amount in amounts.items()}
            if resources := budgets.overspent(state, with_live=True):
                cap = state.fields["budget"][resources[0]]
                raise BudgetExceeded(f"The run has passed its cap of {cap:g} {resources[0]}, so it must stop.")

    def score(self, /, **values: float) -> None:
        """Judge the work. `success=0` makes a trial fail although its run succeeded."""
        with self._journal.step() as state:
            leases.holder(state, self.id)
            state.scores[self.id] |= scores.checked(values)

    def output(self, value: Any) -> None:
        """Record the digest of the attempt's result as its evidence. The result itself is not stored."""
        self._evidence["outputDigest"] = value_digest(value)

    def committed(self, commit: str) -> None:
        """Record the git commit that holds the attempt's work, as further evidence."""
        self._evidence["commit"] = commit

    def fail(self, error: str, outcome: Failure = "failed") -> None:
        """End as a failure when the block ends. The text is kept in the lake and shown by `inspect`."""
        if outcome not in ("failed", "timed_out", "cancelled", "unknown"):
            raise RunlakeError(f'"{outcome}" is no outcome. Choose failed, timed_out, cancelled or unknown.')
        self._failure = outcome, str(error)[:_LONGEST_ERROR] or outcome

    def renew(self, lease: float | None = None) -> None:
        """Hold the node for this many seconds from now; by default, as long as at first."""
        with self._journal.step() as state:
            leases.holder(state, self.id)
            with self._journal.event("assignment.renewed", {"attemptId": self.id}):
                state.change("attempts", self.id, **state.expiry(self._lease if lease is None else lease))

    def artifact(self, artifact_id: str, data: bytes | os.PathLike[str], *, consumers: Sequence[str] = ()) -> None:
        """Record the digest of something that the attempt made: of these bytes, or of this file."""
        artifact: Entity = {
            "id": identifier(artifact_id, "an artifact"),
            "digest": _file_digest(Path(data)) if isinstance(data, os.PathLike) else digest(data),
            "schema": None,
            "commit": None,
            "validationEvidence": [],
            "consumerNodeIds": list(consumers),
        }
        with self._journal.step() as state:
            attempt = leases.holder(state, self.id)
            if artifact_id in state["artifacts"]:
                raise RunlakeError(
                    f'The run already has an artifact "{artifact_id}", and they never change. Rename it.'
                )
            for node_id in consumers if state.fields["phase"] == "sealed" else ():
                if node_id not in state.graph.nodes:
                    raise RunlakeError(f'There is no node "{node_id}".{suggestion(node_id, state.graph.nodes)}')
            artifact |= leases.lease_shown(attempt, "producer")
            artifact |= {"producerNodeId": attempt["nodeId"], "dataPolicy": leases.data_policy(attempt)}
            details = {"artifactId": artifact_id, "attemptId": self.id}
            with self._journal.event("artifact.recorded", details, f"artifact:{artifact_id}"):
                state["artifacts"][artifact_id] = artifact | {"createdAt": state.now}
            self._evidence["artifactIds"] = [*self._evidence["artifactIds"], artifact_id]

    def send(self, to_agent: str, payload: Any, *, reply_to: str | None = None) -> str:
        """Send a message, and return its id. The run cannot succeed until it is processed or given up."""
        return messages.send(self._journal, self.id, to_agent, payload, reply_to)

    def effect(self, idempotency_key: str, operation: Any = None) -> Effect:
        """A block that does something to the outside world. Its identity is on disk before the block runs."""
        return Effect(self._journal, self.id, idempotency_key, operation)

    def has_done(self, idempotency_key: str) -> bool:
        """Whether that effect was committed, by an earlier attempt or by a decision."""
        with self._journal.lock:
            effect = newest_effect(self._journal.state, idempotency_key, self._entity["iterationPath"])
        return effect is not None and effect["status"] == "committed"

    def ask(self, operation: Any, *, quorum: int = 1, within: float = LONG_LEASE) -> humans.HumanTask:
        """Ask people to approve something. This ends the attempt; once they accept, attempt the node again."""
        return humans.ask(self._journal, self.id, operation, quorum, within)

    def offer(
        self, to_agent: str, *, artifacts: Sequence[str] = (), preconditions: Any = None, within: float = LONG_LEASE
    ) -> "Handoff":
        """Offer the node to another agent. This attempt holds it until the offer is committed."""
        handoff_id = handoffs.offer(self._journal, self.id, to_agent, artifacts, preconditions, within)
        return Handoff(self._journal, handoff_id, self._lease)

    def hand_off(self, to_agent: str, *, artifacts: Sequence[str] = ()) -> "Attempt":
        """Offer, accept and commit at once. Returns the other agent's attempt."""
        with self._journal.step():
            handoff = self.offer(to_agent, artifacts=artifacts)
            handoff.accept()
            return handoff.commit()

    def end(self, error: BaseException | None = None) -> None:
        if error and not self._failure:
            # Its type only: the text of an exception often holds a prompt or a secret, and errors are not withheld.
            self.fail(type(error).__name__, _FAILURES.get(type(error).__name__, "failed"))
        with self._journal.step() as state:
            attempt = self._entity
            has_lapsed = (attempt["status"], attempt["participationStatus"]) == ("expired", "active")
            if attempt["status"] not in leases.LIVE and (error or not has_lapsed):
                return  # it was handed off, cancelled, put to a person or left unknown
            leases.holder(state, self.id)
            outcome, text = self._failure or ("succeeded", None)
            ending: str = "unknown" if leases.open_effects(state, self.id) else outcome
            details = {"attemptId": self.id, "outcome": ending}
            with self._journal.event("assignment.settled", details, f"attempt-settle:{self.id}:{ending}"):
                if isinstance(error, KeyboardInterrupt):
                    request_cancel(state)
                self._settle(state, ending, usage={}, error=text)

    @property
    def _entity(self) -> Entity:
        attempt: Entity = self._journal.state["attempts"][self.id]
        return attempt

    def _settle(self, state: State, outcome: str, **members: Any) -> None:
        node_id = self._entity["nodeId"]
        if outcome == "unknown":
            leases.leave_unknown(state, self.id, **members)
        elif outcome == "succeeded":
            leases.release(state, self.id, "accepted", "accepted_winner", terminalEvidence=self._evidence, **members)
            state.change("nodeStates", node_id, status="succeeded", acceptedAttemptId=self.id)
        else:
            status, participation = ("cancelled", "cancelled") if outcome == "cancelled" else ("rejected", "failed")
            leases.withdraw(state, self.id, status, participation, **members)
            # A lost lease, a handoff or a question to a person uses up no try.
            tries = sum(it["status"] in ("rejected", "cancelled") for it in leases.attempts_in_pass(state, node_id))
            if tries > state.graph.nodes[node_id].get("retryLimit", 0):
                state.change("nodeStates", node_id, status=outcome, blockedRoot=node_id)


class Handoff:
    """An offer of a node to another agent."""

    def __init__(self, journal: Journal, handoff_id: str, lease: float) -> None:
        self._journal, self.id, self._lease = journal, handoff_id, lease

    def accept(self) -> None:
        handoffs.answer(self._journal, self.id, "accepted")

    def reject(self, reason: str) -> None:
        handoffs.answer(self._journal, self.id, "rejected", reason=reason)

    def revoke(self) -> None:
        handoffs.answer(self._journal, self.id, "revoked")

    def commit(self) -> Attempt:
        """Pass the node on, with any effect in flight. The sender's fence is stale from here."""
        return Attempt(self._journal, handoffs.commit(self._journal, self.id, self._lease), self._lease)


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
