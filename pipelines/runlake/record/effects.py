"""Things done to the outside world: identity first, then the receipt, and a decision where nobody knows."""

from typing import Any, Literal, get_args

from runlake.errors import RunlakeError, suggestion
from runlake.record.blocks import Block
from runlake.record.cancelling import request_cancel
from runlake.record.journal import Journal
from runlake.record.leases import holder, leave_unknown, release
from runlake.record.log import value_digest
from runlake.record.refusals import StaleLease
from runlake.record.state import Entity, State

Decision = Literal["retry", "accept", "cancel"]
_AS_UPSTREAM = {"retry": "failed", "accept": "committed", "cancel": "cancelled"}


def _key_in_pass(key: str, iteration_path: list[int]) -> str:
    """Each pass of a loop may do the same thing once."""
    return value_digest([key, iteration_path]) if iteration_path else key


def newest_effect(state: State, key: str, iteration_path: list[int]) -> Entity | None:
    wanted = _key_in_pass(key, iteration_path)
    return next((it for it in reversed(list(state["effects"].values())) if it["idempotencyKey"] == wanted), None)


class Effect(Block):
    """Committed when its block ends, unless `fail` is called. After an exception it is unknown."""

    def __init__(self, journal: Journal, attempt_id: str, key: str, operation: Any) -> None:
        self._journal, self._receipt_digest, self._has_failed = journal, value_digest(None), False
        with journal.step() as state:
            attempt = holder(state, attempt_id)
            if attempt["status"] == "cancelling":
                raise RunlakeError("The run is being cancelled, so no effect may begin.")
            if (earlier := newest_effect(state, key, attempt["iterationPath"])) and earlier["status"] != "failed":
                raise RunlakeError(
                    f'The effect "{key}" may have happened already. It must not be repeated: ask `has_done` first.'
                )
            self.id = state.new_id("effect", len(state["effects"]))
            effect = {
                **{name: attempt[name] for name in ("nodeId", "iterationPath", "leaseId", "fence")},
                "id": self.id,
                "attemptId": attempt_id,
                "idempotencyKey": _key_in_pass(key, attempt["iterationPath"]),
                "baseIdempotencyKey": key,
                "operationDigest": value_digest(operation),
                "status": "started",
                "receipt": None,
                "compensationEffectId": None,
            }
            details = {"effectId": self.id, "attemptId": attempt_id}
            with journal.event("effect.started", details, f"effect-start:{self.id}"):
                state.add("effects", effect)

    def receipt(self, proof: Any) -> None:
        """Record the digest of the outside world's answer."""
        self._receipt_digest = value_digest(proof)

    def fail(self) -> None:
        """It certainly did not happen, so it may be tried again."""
        self._has_failed = True

    def end(self, error: BaseException | None = None) -> None:
        outcome = "failed" if self._has_failed else "unknown" if error else "committed"
        with self._journal.step() as state:
            effect = state["effects"][self.id]
            if effect["status"] != "started":
                if error:
                    return
                raise StaleLease(
                    f'The effect "{effect["baseIdempotencyKey"]}" is already {effect["status"]}: '
                    "its attempt ended before it did. Record an unknown outcome with `reconcile`."
                )
            details = {"effectId": self.id, "outcome": outcome}
            with self._journal.event("effect.settled", details, f"effect-settle:{self.id}:{outcome}"):
                if outcome == "unknown":
                    leave_unknown(state, effect["attemptId"], error=type(error).__name__)
                else:
                    _settle(state, self.id, outcome, self._receipt_digest)


def _settle(state: State, effect_id: str, status: str, receipt_digest: str, **members: Any) -> None:
    receipt = {"receiptDigest": receipt_digest, "recordedAt": state.now} if status == "committed" else None
    state.change("effects", effect_id, status=status, receipt=receipt, **members)


def check_decision(decision: str, reason: str) -> None:
    if decision not in get_args(Decision):
        raise RunlakeError(f'"{decision}" is no decision. Choose retry, accept or cancel.')
    if not reason.strip():
        raise RunlakeError("A decision needs a reason: say what you found.")


def reconcile(journal: Journal, node_id: str, decision: Decision, reason: str, key: str | None) -> None:
    check_decision(decision, reason)
    with journal.step() as state:
        waiting = state["nodeStates"].having("reconciliation_required")
        if node_id not in waiting:
            raise RunlakeError(f'"{node_id}" is not waiting for a decision.{suggestion(node_id, waiting)}')
        attempt_id = waiting[node_id]["attemptIds"][-1]
        unknown = {it["id"]: it for it in state["effects"].having("unknown").values() if it["nodeId"] == node_id}
        chosen: list[str | None] = [it["id"] for it in unknown.values() if key in (None, it["baseIdempotencyKey"])]
        if key and not chosen:
            raise RunlakeError(f'"{node_id}" has no unknown effect "{key}". Leave the key out to decide them all.')
        for effect_id in chosen or [None]:
            decided = {"auditDecisionId": state.new_id("audit", journal.log.tail.seq)}
            subject = {"effectId": effect_id} if effect_id else {"attemptId": attempt_id}
            details = subject | decided | {"decision": _AS_UPSTREAM[decision], "reason": reason}
            with journal.event("effect.reconciled" if effect_id else "assignment.reconciled", details):
                if effect_id:
                    status = "committed" if decision == "accept" else "failed"
                    _settle(state, effect_id, status, value_digest(reason), **decided)
                    del unknown[effect_id]
                if not unknown:
                    release(state, attempt_id, "expired", "reconciled")
                    state.change("nodeStates", node_id, status="pending")
                if decision == "cancel":
                    request_cancel(state)
