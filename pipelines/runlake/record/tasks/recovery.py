"""After a crash: find the run to resume, and decide what nobody knows the outcome of."""

import json
from pathlib import Path

from runlake.errors import RunlakeError, suggestion
from runlake.notices import some
from runlake.record import effects
from runlake.record.log import read_history
from runlake.record.opening import no_such_run, open_journal
from runlake.record.recorder import Run, system_clock
from runlake.record.state import State
from runlake.record.tasks.outcome import Outcome, keys_of, outcome_of
from runlake.record.tasks.workplace import Workplace
from runlake.sources.graphrun.stores import file_name


def newest_run(state_dir: Path, definition_id: str) -> str | None:
    """The id of the run of a task file that began last."""
    runs = []
    for path in state_dir.glob("*.jsonl"):
        with path.open("rb") as file:
            try:
                first = json.loads(file.readline())
                if first["payload"]["metadata"]["definitionId"] == definition_id:
                    runs.append((first["timestamp"], first["thread_id"]))
            except (ValueError, LookupError, TypeError):
                continue  # some other thread, or one that died in its first record
    return str(max(runs)[1]) if runs else None


def standing(state_dir: Path, run_id: str) -> Outcome | None:
    """How a run stands, without touching it. None if it never began."""
    log = state_dir / file_name(run_id)
    snapshot = read_history(log).snapshot
    return outcome_of(State(snapshot), log) if snapshot else None


def undecided(state_dir: Path, run_id: str) -> Outcome:
    if outcome := standing(state_dir, run_id):
        return outcome
    raise no_such_run(state_dir, run_id)


def reconcile(state_dir: Path, run_id: str, task: str | None, decision: effects.Decision, reason: str) -> Outcome:
    effects.check_decision(decision, reason)
    journal = open_journal(state_dir, run_id, None, system_clock, resume=True, durable=True)
    run, state = Run(journal, durable=True), journal.state
    try:
        Workplace(run.path).end_leftovers(state)
        keys = keys_of(state)
        waiting = {keys[node_id]: node_id for node_id in state["nodeStates"].having("reconciliation_required")}
        if not waiting:
            raise RunlakeError(f'Run "{run_id}" is {run.status}, and has nothing to decide.')
        if task is None and len(waiting) > 1 and decision != "cancel":
            raise RunlakeError(f"Several tasks wait for a decision: {some(list(waiting))}. Name one with --task.")
        if task is not None and task not in waiting:
            hint = suggestion(task, waiting) or f" These do: {some(list(waiting))}."
            raise RunlakeError(f'Task "{task}" does not wait for a decision.{hint}')
        for node_id in waiting.values() if task is None else [waiting[task]]:
            run.reconcile(node_id, decision, reason)
        return outcome_of(state, run.path)
    finally:
        run.close()
