"""How a run of tasks stands, in the task file's own words."""

from pathlib import Path

import msgspec

from runlake.record.budgets import overspent
from runlake.record.scores import run_scores
from runlake.record.state import State
from runlake.record.tasks.execution import branch_of, commit_of
from runlake.record.tasks.file import task_of


class Outcome(msgspec.Struct, omit_defaults=True):
    run_id: str | None
    status: str  # the run's, or `dry_run`
    tasks: dict[str, str]  # the status of each, by its key
    waves: list[list[str]] = []  # of a dry run
    usage: dict[str, float] = {}  # what was never reported is left out
    scores: dict[str, float] = {}
    limit: str | None = None  # the one that stopped the run
    branches: dict[str, str] = {}  # of the tasks that succeeded in a worktree
    log: str | None = None

    @property
    def undecided(self) -> list[str]:
        return [key for key, status in self.tasks.items() if status == "reconciliation_required"]


def keys_of(state: State) -> dict[str, str]:
    return {node_id: task_of(state.fields["definition"], node).key for node_id, node in state.graph.nodes.items()}


def outcome_of(state: State, log: Path) -> Outcome:
    keys = keys_of(state)
    reported = {field for attempt in state["attempts"].values() for field in attempt["usage"] or ()}
    return Outcome(
        state.run_id,
        state.fields["status"],
        {key: state["nodeStates"][node_id]["status"] for node_id, key in keys.items()},
        usage={
            field: amount if amount % 1 else int(amount)
            for field, amount in state.fields["budgetUsed"].items()
            if field in reported
        },
        scores=run_scores(state),
        limit=state.fields.get("limitReached") or next((f"the cap on {field}" for field in overspent(state)), None),
        branches={key: branch_of(state, node_id) for node_id, key in keys.items() if commit_of(state, node_id)},
        log=str(log),
    )
