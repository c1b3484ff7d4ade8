"""Commands that execute tasks and record them."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from runlake.cli.common import not_empty, output
from runlake.errors import RunlakeError
from runlake.notices import counted, notice

if TYPE_CHECKING:
    from runlake.api.recording import Outcome

app = typer.Typer()


class Decision(StrEnum):
    retry = "retry"
    accept = "accept"
    cancel = "cancel"


Tasks = Annotated[Path, typer.Option(metavar="FILE", help="Tasks in the Team form, or a GraphDefinition v1.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Worktree = Annotated[bool, typer.Option("--worktree", help="Give each task a git worktree and a branch of its own.")]
STATE_DIR = typer.Option(metavar="DIR", callback=not_empty, help="The folder of the run's log.")


@app.command()
def plan(tasks: Tasks, worktree: Worktree = False, json: Json = False) -> None:
    """Check a graph of tasks, and print its parallel waves. It lists every fault, and then exits 1.

    Example: runlake plan --tasks tasks.json --json
    """
    from runlake import api

    planned = api.plan(tasks, worktree=worktree)
    if json or not planned.faults:
        _print(planned if json else _waves(planned.waves))
    planned.require_sound(str(tasks))


@app.command()
def run(
    tasks: Tasks,
    state_dir: Annotated[str | None, STATE_DIR] = None,
    run_id: Annotated[
        str | None, typer.Option(metavar="ID", callback=not_empty, help="Default: a new id; to resume, the newest.")
    ] = None,
    execute: Annotated[bool, typer.Option("--exec", help="Execute the commands. Only for a file you trust.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with a run, repeating no finished task.")] = False,
    teammates: Annotated[int, typer.Option(metavar="N", help="How many tasks may run at once.")] = 2,
    worktree: Worktree = False,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="For tasks that name none.")] = None,
    max_tasks: Annotated[int | None, typer.Option(metavar="N", help="Execute at most this many, with retries.")] = None,
    max_tokens: Annotated[int | None, typer.Option(metavar="N", help="Start nothing once this many are used.")] = None,
    max_usd: Annotated[float | None, typer.Option(metavar="USD", help="Start nothing once this is spent.")] = None,
    max_wall: Annotated[float | None, typer.Option(metavar="SECONDS", help="End every task after this long.")] = None,
    json: Json = False,
) -> None:
    """Execute a graph of tasks and record it as a run. Without --exec, only show what would run.

    With --exec, it exits 0 only if the run succeeded.

    Example: runlake run --tasks tasks.json --state-dir logs --exec --teammates 4
    """
    from runlake import api

    outcome = api.run(
        tasks,
        state_dir,
        run_id=run_id,
        exec=execute,
        resume=resume,
        teammates=teammates,
        worktree=worktree,
        timeout=timeout,
        max_tasks=max_tasks,
        max_tokens=max_tokens,
        max_usd=max_usd,
        max_wall=max_wall,
    )
    _print(outcome if json else _summary(outcome) if execute else _waves(outcome.waves))
    if not execute:
        notice("This was a dry run: nothing was executed or written. Add --exec to execute the commands.")
        return
    _say_what_next(outcome, str(state_dir))
    raise typer.Exit(0 if outcome.status == "succeeded" else 1)


@app.command()
def reconcile(
    state_dir: Annotated[str, STATE_DIR],
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="The run's id.")] = None,
    run_id: Annotated[str | None, typer.Option(metavar="ID", help="The same, as `run` takes it.")] = None,
    decision: Annotated[
        Decision | None, typer.Option(help="Execute the task again, take it as done, or cancel the run.")
    ] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What you found. It is kept in the log.")] = "",
    task: Annotated[str | None, typer.Option(metavar="KEY", help="Which task, if several wait.")] = None,
    json: Json = False,
) -> None:
    """Decide about a task that was in flight at a crash. Without --decision, show how the run stands.

    Example: runlake reconcile release-7 --state-dir logs --decision accept --reason "the package is published"
    """
    from runlake import api

    if len(names := {run, run_id} - {None}) != 1:
        raise RunlakeError("Name one run, as in: runlake reconcile RUN --state-dir DIR")
    decided: Any = decision and decision.value
    outcome = api.reconcile(str(*names), state_dir, decision=decided, reason=reason, task=task)
    _print(outcome if json else _summary(outcome))
    _say_what_next(outcome, state_dir)


def _waves(waves: list[list[str]]) -> list[str]:
    heading = f"{counted(sum(map(len, waves)), 'task')} in {counted(len(waves), 'wave')}"
    return [heading, *(f"  wave {number}: {', '.join(wave)}" for number, wave in enumerate(waves, 1))]


def _summary(outcome: "Outcome") -> list[str]:
    width = max(map(len, outcome.tasks.values()), default=0)
    rows = (
        f"  {status:{width}}  {key}  {outcome.branches.get(key, '')}".rstrip() for key, status in outcome.tasks.items()
    )
    return [f"{outcome.run_id}: {outcome.status}", *rows]


def _print(answer: object) -> None:
    """Lines of text, or anything else as JSON."""
    from runlake.render.json_text import indented
    from runlake.render.tables import harmless

    with output() as out:
        out.write(
            "".join(f"{harmless(it)}\n" for it in answer).encode() if isinstance(answer, list) else indented(answer)
        )


def _say_what_next(outcome: "Outcome", state_dir: str) -> None:
    for key in outcome.undecided:
        command = shlex.join(["runlake", "reconcile", str(outcome.run_id), "--state-dir", state_dir, "--task", key])
        notice(f'Nobody knows whether "{key}" took effect. Find out, then:')
        notice(f"  {command} --decision retry|accept|cancel --reason TEXT")
    if outcome.status == "running":
        notice("Go on with: runlake run ... --exec --resume")
    elif outcome.status == "budget_exhausted":
        notice(f"Stopped by {outcome.limit or 'its budget'}. To go on, add --resume and a higher limit.")
