"""Execute a task file: start what is ready, within the limits, until the run ends or must stop."""

import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import count
from pathlib import Path

from runlake.errors import RunlakeError
from runlake.notices import notice
from runlake.record.attempt import Failure
from runlake.record.budgets import remaining
from runlake.record.opening import Start, open_journal
from runlake.record.recorder import Run, system_clock
from runlake.record.shapes import identifier
from runlake.record.tasks.execution import NO_TEAMMATE, Execution, Setting, unsettled_effect
from runlake.record.tasks.file import TaskFile, task_of
from runlake.record.tasks.options import Options
from runlake.record.tasks.outcome import Outcome, outcome_of
from runlake.record.tasks.processes import end_trees
from runlake.record.tasks.workplace import Workplace
from runlake.record.tasks.worktrees import head_commit

_POLL_SECONDS = 0.05


class Runner:
    """Opening one takes the run over, and ends whatever an earlier runner left running."""

    def __init__(
        self,
        tasks: TaskFile,
        state_dir: Path,
        run_id: str,
        options: Options,
        *,
        resume: bool,
        cwd: Path,
        environment: Mapping[str, str] | None = None,
        report: Callable[[str], None] = notice,
    ) -> None:
        tasks.require_sound(to_execute=True)
        definition, own = tasks.definition, options.limits | {"worktree": options.worktree}
        if options.worktree or any(node.get("workspaceIsolation") == "worktree" for node in definition["nodes"]):
            own["baseCommit"] = head_commit(cwd)
        start = Start(definition, {"budget": definition["budget"] | options.caps, "runner": own})
        journal = open_journal(state_dir, identifier(run_id, "a run"), start, system_clock, resume=resume, durable=True)
        self._journal, self._state, self._options = journal, journal.state, options
        self._run, self._workplace = Run(journal, durable=True), Workplace(journal.log.path)
        self._setting = Setting(self._run, journal, self._workplace, cwd, {**os.environ, **(environment or {})}, report)
        self._running: dict[Future[None], Execution] = {}
        try:
            if "runner" not in self._state.fields or (
                options.worktree and not self._state.fields["runner"]["worktree"]
            ):
                raise RunlakeError(f'Run "{run_id}" did not begin with these flags. Resume it as it began.')
            self._workplace.create()
            self._workplace.end_leftovers(self._state)
            self._renew_limits()
        except BaseException:
            self._run.close()
            raise

    def execute(self, stop: threading.Event, *, cancel_on_stop: bool = True) -> Outcome:
        """Without `cancel_on_stop`, a stop leaves the run as a crash would, to be resumed."""
        deadline = time.monotonic() + self._state.fields["runner"].get("maxWall", math.inf)
        try:
            with ThreadPoolExecutor(self._options.teammates) as pool:
                try:
                    while not stop.is_set() and time.monotonic() < deadline and self._start_what_can(pool):
                        self._collect(_POLL_SECONDS)
                    if stop.is_set() and cancel_on_stop:
                        self._cancel()
                    elif not stop.is_set() and time.monotonic() >= deadline:
                        self._reach_limit("--max-wall")
                        self._end_processes("timed_out")
                finally:
                    for execution in self._running.values():
                        execution.is_abandoned = True
                    self._end_processes("cancelled")
            return outcome_of(self._state, self._run.path)
        finally:
            self._run.close()

    def _start_what_can(self, pool: ThreadPoolExecutor) -> bool:
        """Returns whether anything is running."""
        with self._journal.step() as state:
            busy, begun = {execution.agent for execution in self._running.values()}, []
            room = self._options.teammates - len(self._running)
            for node_id in self._run.ready()[:room] if room and self._run.status == "running" else ():
                node = state.graph.nodes[node_id]
                if not task_of(state.fields["definition"], node).command or unsettled_effect(state, node):
                    agent = NO_TEAMMATE
                elif limit := self._spent_limit():
                    self._reach_limit(limit)
                    break
                else:
                    busy.add(agent := next(name for n in count(1) if (name := f"teammate-{n}") not in busy))
                begun.append(Execution(self._setting, node, agent))
        # Only now are their identities on disk.
        self._running |= {pool.submit(execution.carry_out): execution for execution in begun}
        return bool(self._running)

    def _collect(self, seconds: float | None) -> None:
        for future in wait(self._running, seconds, FIRST_COMPLETED).done:
            del self._running[future]
            future.result()

    def _end_processes(self, outcome: Failure) -> None:
        with ThreadPoolExecutor(max(len(self._running), 1)) as enders:
            list(enders.map(lambda execution: execution.process.end(outcome), self._running.values()))
        while self._running:
            self._collect(None)

    def _cancel(self) -> None:
        with self._journal.step() as state:
            if state.is_final:
                return
            self._run.cancel("interrupted", wait=True)
        self._end_processes("cancelled")
        end_trees([self._workplace.result(attempt_id) for attempt_id in self._state["attempts"]])

    def _spent_limit(self) -> str | None:
        most_tasks, attempts = self._state.fields["runner"].get("maxTasks"), self._state["attempts"]
        if most_tasks and sum(attempt["agentId"] != NO_TEAMMATE for attempt in attempts.values()) >= most_tasks:
            return "--max-tasks"
        left = remaining(self._state)
        flags = {"tokens": "--max-tokens", "costUsd": "--max-usd"}
        used = self._state.fields["budgetUsed"]
        return next((flag for field, flag in flags.items() if used[field] and left.get(field, 1) < 1e-9), None)

    def _reach_limit(self, limit: str) -> None:
        with self._journal.step() as state:
            if not state.is_final:
                with self._journal.event("run.limit_reached", {"limit": limit}):
                    state.fields["limitReached"] = limit

    def _renew_limits(self) -> None:
        """Limits given to a resumed run replace the old ones, and what those ruled out may run after all."""
        fields, options = self._state.fields, self._options
        is_resumed = self._journal.log.history.snapshot is not None
        may_go_on = not self._state.is_final or fields["status"] == "budget_exhausted"
        if is_resumed and may_go_on and (options.caps or options.limits):
            with self._journal.event("run.limits_changed", options.caps | options.limits, reopens=True) as state:
                fields["budget"], fields["runner"] = fields["budget"] | options.caps, fields["runner"] | options.limits
                fields["limitReached"] = None
                for node_id in state["nodeStates"].having("budget_exhausted"):
                    state.change("nodeStates", node_id, status="pending")
