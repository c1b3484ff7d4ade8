"""Cancel a run: first nothing more may start, then what is still going is ended."""

from runlake.record.humans import withdraw_task
from runlake.record.leases import LIVE, withdraw
from runlake.record.state import State


def request_cancel(state: State) -> None:
    state.fields["cancellationRequested"] = True
    state.fields["phase"] = "sealed"
    for attempt_id in state["attempts"].having("active"):
        state.change("attempts", attempt_id, status="cancelling")
    for task_id in state["humanTasks"].having("open", "claimed"):
        withdraw_task(state, task_id, "the run was cancelled")
    for message_id in state["messages"].having("admitted", "delivered", "read"):
        state.change("messages", message_id, status="dead_letter", reason="the run was cancelled")
    for node_id in list(state["waitReasons"]):
        del state["waitReasons"][node_id]


def cancel_attempts(state: State) -> None:
    for attempt_id in state["attempts"].having(*LIVE):
        withdraw(state, attempt_id, "cancelled", "cancelled")
