"""One agent passes its node to another: offered, accepted, and then committed under a new fence."""

from collections.abc import Sequence
from typing import Any

from runlake.errors import RunlakeError
from runlake.record.budgets import is_stopped
from runlake.record.journal import Journal
from runlake.record.leases import holder, lease_shown, next_place, open_attempt, open_effects, release
from runlake.record.log import copied, value_digest
from runlake.record.refusals import BudgetExceeded
from runlake.record.shapes import identifier
from runlake.record.state import Entity, State

_OPEN = ("offered", "accepted")


def offer(
    journal: Journal, attempt_id: str, to_agent: str, artifacts: Sequence[str], preconditions: Any, within: float
) -> str:
    with journal.step() as state:
        attempt, handoff_id = holder(state, attempt_id), state.new_id("handoff", len(state["handoffs"]))
        if unknown := [name for name in artifacts if name not in state["artifacts"]]:
            raise RunlakeError(f'There is no artifact "{unknown[0]}" to hand over. Record it first.')
        if any(it["fromAttemptId"] == attempt_id for it in state["handoffs"].having(*_OPEN).values()):
            raise RunlakeError("This attempt has an offer out already. Revoke that one first.")
        request = lease_shown(attempt, "from") | {
            "toAgentId": identifier(to_agent, "an agent"),
            "artifactIds": list(artifacts),
            "preconditions": copied(preconditions or {}),
        }
        handoff = {
            **request,
            **{name: state.fields[name] for name in ("revisionDigest", "authorityDigest")},
            **state.expiry(within),
            "id": handoff_id,
            "nodeId": attempt["nodeId"],
            "requestDigest": value_digest(request),
            "status": "offered",
        }
        details = {"handoffId": handoff_id, "fromAttemptId": attempt_id, "toAgentId": to_agent}
        with journal.event("handoff.offered", details, f"handoff:{handoff_id}"):
            state.add("handoffs", handoff)
    return handoff_id


def answer(journal: Journal, handoff_id: str, status: str, **reason: str) -> None:
    """Accept, reject or revoke an offer."""
    with journal.step() as state:
        handoff = _in_status(state, handoff_id, status, _OPEN if status == "revoked" else ("offered",))
        who = {"agentId": handoff["toAgentId"]} if status == "accepted" else {}
        with journal.event(f"handoff.{status}", {"handoffId": handoff_id, **who, **reason}):
            state.change("handoffs", handoff_id, status=status, **{f"{status}At": state.now}, **reason)


def commit(journal: Journal, handoff_id: str, lease: float) -> str:
    """End the sender's attempt and open the recipient's, with the effects in flight. Returns the new one's id."""
    with journal.event("handoff.committed", {"handoffId": handoff_id}) as state:
        handoff = _in_status(state, handoff_id, "committed", ("accepted",))
        sender, place = holder(state, handoff["fromAttemptId"]), next_place(state, handoff["nodeId"])
        if sender["status"] == "cancelling":
            raise RunlakeError("The run is being cancelled, so no attempt may begin.")
        state.change("handoffs", handoff_id, status="committed", committedAt=state.now, committedAttemptId=place["id"])
        release(state, sender["id"], "expired", "handed_off")
        if is_stopped(state):
            raise BudgetExceeded("The run's budget is spent, so no attempt may begin.")
        open_attempt(state, place, handoff["toAgentId"], lease)
        taker = state["attempts"][place["id"]]
        custody = {"handoffId": handoff_id, "transferredAt": state.now}
        custody |= lease_shown(sender, "from") | lease_shown(taker, "to")
        for effect_id in open_effects(state, sender["id"]):
            history = [*state["effects"][effect_id].get("custodyHistory", []), custody]
            held = {"attemptId": taker["id"], "leaseId": taker["leaseId"], "fence": taker["fence"]}
            state.change("effects", effect_id, custodyHistory=history, **held)
    return str(place["id"])


def _in_status(state: State, handoff_id: str, wanted: str, allowed: Sequence[str]) -> Entity:
    handoff: Entity = state["handoffs"][handoff_id]
    if handoff["status"] not in allowed:
        raise RunlakeError(
            f"This handoff is {handoff['status']}. Only one that is {' or '.join(allowed)} can be {wanted}."
        )
    return handoff
