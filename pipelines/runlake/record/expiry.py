"""What runs out with time: leases, offers, claims and human tasks."""

from collections.abc import Callable
from functools import partial

from runlake.record.leases import LIVE, release, withdraw
from runlake.record.state import State

UNCLAIMED = dict.fromkeys(("claimActorId", "claimLeaseId", "claimExpiresAt", "claimExpiresAtMs"))


def overdue(state: State) -> list[Callable[[], None]]:
    """The changes that the time calls for, in the order to make them."""

    def past(collection: str, *statuses: str, deadline: str = "expiresAtMs") -> list[str]:
        return [key for key, entity in state[collection].having(*statuses).items() if entity[deadline] <= state.now_ms]

    return [
        *(
            partial(state.change, "handoffs", key, status="expired", expiredAt=state.now)
            for key in past("handoffs", "offered", "accepted")
        ),
        *(partial(withdraw, state, key, "expired", "active") for key in past("attempts", *LIVE)),
        *(
            partial(state.change, "humanTasks", key, status="open", **UNCLAIMED)
            for key in past("humanTasks", "claimed", deadline="claimExpiresAtMs")
        ),
        *(partial(_expire_human_task, state, key) for key in past("humanTasks", "open", "claimed")),
    ]


def _expire_human_task(state: State, task_id: str) -> None:
    task = state["humanTasks"][task_id]
    state.change("humanTasks", task_id, status="expired")
    release(state, task["attemptId"], "expired", "waiting_human")
    state.change("nodeStates", task["nodeId"], status="failed", blockedRoot=task_id)
