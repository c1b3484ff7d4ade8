"""One attempt of one task: from its identity on disk, through its process, to its record."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from runlake.errors import RunlakeError
from runlake.record.attempt import Failure
from runlake.record.effects import newest_effect
from runlake.record.journal import Journal
from runlake.record.recorder import Run
from runlake.record.refusals import BudgetExceeded
from runlake.record.state import Entity, State
from runlake.record.tasks.file import name_for, task_of
from runlake.record.tasks.processes import Process
from runlake.record.tasks.results import read_result
from runlake.record.tasks.workplace import Workplace
from runlake.record.tasks.worktrees import Worktree

NO_TEAMMATE = "runner"  # the agent of an attempt that executes nothing
_TAIL_BYTES, _TAIL_LINES = 4000, 10


class Setting(NamedTuple):
    """What all of a run's executions share."""

    run: Run
    journal: Journal
    workplace: Workplace
    cwd: Path
    environment: Mapping[str, str]
    report: Callable[[str], None]


def _effect_key(node: Entity) -> str:
    return f"task:{node['id']}"


def unsettled_effect(state: State, node: Entity) -> Entity | None:
    """The effect of a command that is known to have ended, although no attempt says so: it must not run again."""
    if not (attempt_ids := state["nodeStates"][node["id"]]["attemptIds"]):
        return None
    effect = newest_effect(state, _effect_key(node), [])
    if not effect or (effect["status"] == "failed" and "auditDecisionId" in effect):
        return None
    since = attempt_ids[attempt_ids.index(effect["attemptId"]) :]
    return effect if all(state["attempts"][attempt_id]["status"] == "expired" for attempt_id in since) else None


class Execution:
    def __init__(self, setting: Setting, node: Entity, agent: str) -> None:
        self._setting, self.agent, self.is_abandoned = setting, agent, False
        with setting.journal.step() as state:
            self._task, self._options = task_of(state.fields["definition"], node), state.fields["runner"]
            self._node_id, self._earlier = node["id"], unsettled_effect(state, node)
            self._attempt = setting.run.attempt(node["id"], agent)
            is_unsafe = agent != NO_TEAMMATE and not self._task.retry_safe
            self._effect = self._attempt.effect(_effect_key(node), self._task.command) if is_unsafe else None
            self._tree = self._worktree(state) if self._task.command and _is_isolated(state, node) else None
            self._merged = _commits_before(state, node["id"]) if self._tree else []
        self._files_of = self._earlier["attemptId"] if self._earlier else self._attempt.id
        self.process = Process(setting.workplace.result(self._files_of))
        self._failure: tuple[str, Failure] | None = None
        self._explanation = ""  # for the terminal alone, since it may quote the task

    def carry_out(self) -> None:
        began = time.monotonic()
        if self._earlier and self._earlier["status"] == "failed":
            self._fail("the command failed before the crash")
        elif self.agent != NO_TEAMMATE:
            self._execute()
        if self.is_abandoned and self.process.ended_as:
            return
        has_run_through = not self._failure
        wall_ms = round(1000 * (time.monotonic() - began))
        self._take_result(wall_ms)
        with self._setting.journal.step():
            if self._effect:
                if not has_run_through:
                    self._effect.fail()
                self._effect.end()
            if self._failure:
                self._attempt.fail(*self._failure)
            self._attempt.end()
        if self._tree and not self._failure:
            self._tree.remove()
        self._report(wall_ms)

    def _execute(self) -> None:
        setting, task = self._setting, self._task
        assert task.command
        own = {
            "RUNLAKE_RUN_ID": setting.run.run_id,
            "RUNLAKE_TASK": task.key,
            "RUNLAKE_ATTEMPT": str(self._attempt.number),
        }
        timeout, output = task.timeout or self._options.get("timeout"), setting.workplace.output(self._files_of)
        try:
            setting.workplace.result(self._files_of).unlink(missing_ok=True)  # of a deleted run with the same id
            if self._tree:
                self._tree.create(self._options["baseCommit"], self._merged)
            code = self.process.run(task.command, self._cwd, {**setting.environment, **own}, output, timeout)
        except (OSError, ValueError, RunlakeError) as error:
            self._fail("the command could not start", explanation=str(error))
            return
        if code is None:
            outcome = self.process.ended_as or "cancelled"
            self._fail("over its time limit" if outcome == "timed_out" else "the run was cancelled", outcome)
        elif code:
            self._fail(f"exit code {code}" if code > 0 else f"killed by signal {-code}")

    def _take_result(self, wall_ms: int) -> None:
        attempt = self._attempt
        try:
            result = read_result(self._setting.workplace.result(self._files_of))
            usage = result.usage
            cost = usage.costUsd if usage.cost_usd is None else usage.cost_usd
            with suppress(BudgetExceeded):  # the work is done and stands; the run stops
                attempt.use(tokens=usage.tokens, turns=usage.turns, cost_usd=cost, wall_ms=wall_ms)
            attempt.score(**result.scores)
            for name, path in {} if self._failure else result.files.items():
                attempt.artifact(self._artifact_id(name), self._cwd / path)
            attempt.output(result.output)
        except (OSError, ValueError, RunlakeError) as error:
            # A command that was cut off may have left half a file, and somebody has vouched for its work.
            if "auditDecisionId" not in (self._earlier or {}):
                self._fail("its result file is not valid", explanation=str(error))
        if self._tree and not self._failure:
            try:
                attempt.committed(self._tree.commit(f"Task {self._node_id} of {self._setting.run.run_id}"))
            except RunlakeError as error:
                self._fail("its worktree could not be committed", explanation=str(error))

    def _artifact_id(self, name: str) -> str:
        wanted = f"{name_for(self._node_id, 60)}/{name_for(name, 90)}"
        return f"{wanted}.{self._attempt.number}" if wanted in self._setting.journal.state["artifacts"] else wanted

    def _fail(self, error: str, outcome: Failure = "failed", explanation: str = "") -> None:
        if not self._failure:
            self._failure, self._explanation = (error, outcome), explanation

    @property
    def _cwd(self) -> Path:
        return self._tree.cwd if self._tree else self._setting.cwd

    def _worktree(self, state: State) -> Worktree:
        name = name_for(self._node_id)
        return Worktree(self._setting.cwd, self._setting.workplace.path / name, branch_of(state, self._node_id))

    def _report(self, wall_ms: int) -> None:
        which = f"{self._task.key}{f' (attempt {self._attempt.number})' if self._attempt.number > 1 else ''}"
        if not self._failure:
            self._setting.report(f"{which}: succeeded in {wall_ms / 1000:.1f} s")
            return
        lines = self._explanation.splitlines()
        if (output := self._setting.workplace.output(self._files_of)).exists() and (size := output.stat().st_size):
            with output.open("rb") as file:
                file.seek(max(size - _TAIL_BYTES, 0))
                lines += [*file.read().decode(errors="replace").splitlines()[-_TAIL_LINES:], f"(all of it: {output})"]
        lines += [f"(its worktree: {self._tree.path})"] if self._tree else []
        self._setting.report(
            "\n    ".join([f"{which}: {self._failure[1].replace('_', ' ')} ({self._failure[0]})", *lines])
        )


def _is_isolated(state: State, node: Entity) -> bool:
    return bool(state.fields["runner"].get("worktree") or node.get("workspaceIsolation") == "worktree")


def branch_of(state: State, node_id: str) -> str:
    """With a mark of when the run began, so that a later run of the same id resets no branch of this one."""
    mark = state.new_id("branch", state.fields["createdAt"])[-6:]
    return f"runlake/{name_for(state.run_id)}-{mark}/{name_for(node_id)}"


def commit_of(state: State, node_id: str) -> str | None:
    accepted = state["nodeStates"][node_id]["acceptedAttemptId"]
    return state["attempts"][accepted]["terminalEvidence"].get("commit") if accepted else None


def _commits_before(state: State, node_id: str) -> list[str]:
    """The commits of the nearest tasks before a node that made one."""
    nodes = list(state.graph.parents[node_id])
    for parent in nodes:
        if not commit_of(state, parent):
            nodes += [it for it in state.graph.parents[parent] if it not in nodes]
    return [commit for parent in nodes if (commit := commit_of(state, parent))]
