"""The calls that execute tasks and record them. None needs a lake."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from runlake.api.base import PathLike
from runlake.errors import RunlakeError
from runlake.notices import notice

if TYPE_CHECKING:
    from runlake.record.effects import Decision
    from runlake.record.tasks.file import Plan
    from runlake.record.tasks.outcome import Outcome as Outcome


class Recording:
    @staticmethod
    def plan(tasks: PathLike, *, worktree: bool = False) -> "Plan":
        """Check a task file. The result has its `waves`, or all of its `faults`."""
        from runlake.record.tasks.file import read_tasks

        return read_tasks(Path(tasks), isolated=worktree).plan()

    @staticmethod
    def run(
        tasks: PathLike,
        state_dir: PathLike | None = None,
        *,
        run_id: str | None = None,
        exec: bool = False,
        resume: bool = False,
        teammates: int = 2,
        worktree: bool = False,
        timeout: float | None = None,
        max_tasks: int | None = None,
        max_tokens: int | None = None,
        max_usd: float | None = None,
        max_wall: float | None = None,
    ) -> "Outcome":
        """With `exec`, execute a task file and record it. A run that did not succeed is a value, not an exception."""
        import secrets

        from runlake.record.tasks import recovery
        from runlake.record.tasks.file import name_for, read_tasks
        from runlake.record.tasks.options import Options
        from runlake.record.tasks.outcome import Outcome
        from runlake.record.tasks.processes import stop_requests
        from runlake.record.tasks.runner import Runner
        from runlake.sources.graphrun.stores import file_name

        options = Options(
            teammates=teammates,
            worktree=worktree,
            timeout=timeout,
            max_tasks=max_tasks,
            max_tokens=max_tokens,
            max_usd=max_usd,
            max_wall=max_wall,
        )
        file = read_tasks(Path(tasks), isolated=worktree)
        file.require_sound(to_execute=exec)
        if not exec:
            waves = file.plan().waves
            return Outcome(run_id, "dry_run", {key: "pending" for wave in waves for key in wave}, waves)
        if state_dir is None:
            raise RunlakeError("Say where to write the run's log, with --state-dir.")
        store = Path(state_dir).expanduser()
        run_id = run_id or (recovery.newest_run(store, file.definition["id"]) if resume else None)
        if resume and not (run_id and (store / file_name(run_id)).exists()):
            notice(f"{store} has no such run to resume, so it starts from the beginning.")
        run_id = run_id or f"{name_for(Path(tasks).stem)}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        with stop_requests() as stop:
            runner = Runner(file, store, run_id, options, resume=resume, cwd=Path.cwd())
            notice(f"Run {run_id}")
            return runner.execute(stop)

    @staticmethod
    def reconcile(
        run: str, state_dir: PathLike, *, decision: "Decision | None" = None, reason: str = "", task: str | None = None
    ) -> "Outcome":
        """Record a decision about a task whose outcome is unknown. Without one, only say how the run stands."""
        from runlake.record.tasks import recovery

        store = Path(state_dir).expanduser()
        if decision:
            return recovery.reconcile(store, run, task, decision, reason)
        if reason or task:
            raise RunlakeError("Say what is decided, with --decision retry, accept or cancel.")
        return recovery.undecided(store, run)
