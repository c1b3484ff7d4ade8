"""Questions that a person must answer before a node goes on."""

from typing import Any, Literal, get_args

from runlake.errors import RunlakeError
from runlake.record.expiry import UNCLAIMED
from runlake.record.journal import Journal
from runlake.record.leases import holder, release, require_no_open_effect
from runlake.record.log import copied, value_digest
from runlake.record.shapes import identifier
from runlake.record.state import Entity, State

Answer = Literal["acceptOnce", "acceptForTurn", "acceptForSession", "decline", "cancel"]


class HumanTask:
    def __init__(self, journal: Journal, task_id: str) -> None:
        self._journal, self.id = journal, task_id

    @property
    def node(self) -> str:
        return str(self._entity["nodeId"])

    @property
    def status(self) -> str:
        return str(self._entity["status"])

    @property
    def operation(self) -> Any:
        return copied(self._entity["operation"])

    def claim(self, actor: str, *, lease: float = 300) -> None:
        """Keep others from deciding, for this many seconds."""
        with self._journal.event("human_task.claimed", {"humanTaskId": self.id, "actorId": actor}) as state:
            self._require_open(identifier(actor, "a person"))
            until = state.expiry(lease)
            claim = {
                "claimActorId": actor,
                "claimLeaseId": state.new_id("claim", self._journal.log.tail.seq),
                "claimExpiresAt": until["expiresAt"],
                "claimExpiresAtMs": until["expiresAtMs"],
            }
            state.change("humanTasks", self.id, status="claimed", **claim)

    def decide(self, actor: str, answer: Answer = "acceptOnce", *, reason: str | None = None) -> None:
        """Once its quorum has accepted, the node can be attempted again. One refusal ends it."""
        if answer not in get_args(Answer):
            raise RunlakeError(f'"{answer}" is no answer. Choose from {", ".join(get_args(Answer))}.')
        decision = {"kind": answer} | ({"reason": reason} if reason else {})
        ending = {"decline": "failed", "cancel": "cancelled"}.get(answer)
        details = {"humanTaskId": self.id, "actorId": actor}
        with self._journal.step() as state:
            if self._entity["claimActorId"] != actor:
                self.claim(actor)
            # As in the kernel, a refusal leaves the node's dependants pending: the run is blocked, not failed.
            spread = not ending or self.node in state.graph.loop_of
            with self._journal.event("human_task.decided", details, spread=spread):
                task = self._require_open(actor)
                decisions = [*task["decisions"], {"actorId": actor, "decision": decision, "decidedAt": state.now}]
                if not ending and len(decisions) < task["quorum"]:
                    state.change("humanTasks", self.id, status="open", decisions=decisions, **UNCLAIMED)
                    return
                state.change("humanTasks", self.id, status="decided", decisions=decisions, decision=decision)
                release(state, task["attemptId"], "expired", "human_decided")
                state.change("nodeStates", self.node, status=ending or "pending", blockedRoot=ending and self.id)

    def cancel(self, reason: str) -> None:
        """Withdraw the question, and with it the node."""
        with self._journal.event("human_task.cancelled", {"humanTaskId": self.id, "reason": reason}) as state:
            self._require_open()
            withdraw_task(state, self.id, reason)

    @property
    def _entity(self) -> Entity:
        task: Entity = self._journal.state["humanTasks"][self.id]
        return task

    def _require_open(self, actor: str | None = None) -> Entity:
        task = self._entity
        if task["status"] not in ("open", "claimed"):
            raise RunlakeError(f'The human task of "{self.node}" is already {task["status"]}.')
        if actor and task["claimActorId"] not in (None, actor):
            raise RunlakeError(f"{task['claimActorId']} has claimed this task until {task['claimExpiresAt']}.")
        if any(earlier["actorId"] == actor for earlier in task["decisions"]):
            raise RunlakeError(f"{actor} has already answered. The quorum needs somebody else.")
        return task


def ask(journal: Journal, attempt_id: str, operation: Any, quorum: int, within: float) -> HumanTask:
    if quorum < 1:
        raise RunlakeError(f"A quorum is at least 1 person, not {quorum}.")
    with journal.step() as state:
        attempt, task_id = holder(state, attempt_id), state.new_id("human-task", len(state["humanTasks"]))
        require_no_open_effect(state, attempt_id)
        if attempt["status"] == "cancelling":
            raise RunlakeError("The run is being cancelled, so nobody is to be asked.")
        task = {
            **{name: state.fields[name] for name in ("revisionDigest", "authorityDigest")},
            **UNCLAIMED,
            **state.expiry(within),
            "id": task_id,
            "nodeId": attempt["nodeId"],
            "attemptId": attempt_id,
            "operation": copied(operation),
            "operationDigest": value_digest(operation, "cc.graph.human-operation/v1"),
            "nonce": state.new_id("nonce", task_id),
            "quorum": quorum,
            "separationOfDuties": quorum > 1,
            "decisions": [],
            "decision": None,
            "status": "open",
        }
        details = {"humanTaskId": task_id, "attemptId": attempt_id}
        with journal.event("human_task.created", details, f"human-task:{task_id}"):
            state.add("humanTasks", task)
            release(state, attempt_id, "waiting_human", "waiting_human")
            state.change("nodeStates", attempt["nodeId"], status="waiting_human")
    return HumanTask(journal, task_id)


def withdraw_task(state: State, task_id: str, reason: str) -> None:
    task = state["humanTasks"][task_id]
    state.change("humanTasks", task_id, status="cancelled", reason=reason)
    release(state, task["attemptId"], "cancelled", "human_cancelled")
    state.change("nodeStates", task["nodeId"], status="cancelled", blockedRoot=task_id)
