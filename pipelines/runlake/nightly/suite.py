"""Execute the suite: one run for each case, seed and mode that the batch does not have yet."""

import shutil
import threading
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

from runlake.errors import RunlakeError
from runlake.gates.settings import Plan
from runlake.nightly.config import Execution
from runlake.notices import counted, notice
from runlake.record.state import FINAL_RUN
from runlake.record.tasks import recovery
from runlake.record.tasks.file import TaskFile, name_for, read_tasks
from runlake.record.tasks.options import Options
from runlake.record.tasks.outcome import Outcome
from runlake.record.tasks.processes import stop_requests
from runlake.record.tasks.runner import Runner


class Trial(NamedTuple):
    suite: str
    batch: str
    case_id: str
    seed: str
    mode: str | None
    folder: Path  # of the log that records its execution

    @property
    def name(self) -> str:
        return " ".join(filter(None, [self.case_id, f"seed {self.seed}", self.mode]))

    @property
    def run_id(self) -> str:
        return "/".join(name_for(part, 38) for part in (self.batch, self.case_id, self.seed, self.mode) if part)

    @property
    def out(self) -> Path:
        """Where a command may write logs of its own."""
        return self.folder / "out"

    @property
    def labels(self) -> dict[str, str]:
        return {name: value for name, value in self._asdict().items() if isinstance(value, str)}


def planned_trials(execution: Execution, plan: Plan, suite: str, batch: str) -> list[Trial]:
    """In the order to run them. The modes of one case and seed are neighbours and take turns to go first, so that
    whatever drifts during the night reaches every arm alike.
    """
    if not plan.cases:
        raise RunlakeError('[run] needs cases to run. Add them, as in: [plan] cases = ["add-endpoint"]')
    plan.rows()  # which refuses an impossible plan
    seeds = plan.seeds if isinstance(plan.seeds, list) else range(1, (plan.seeds or 1) + 1)
    cases = list(dict.fromkeys(map(str, plan.cases)))
    modes: list[str | None] = [*dict.fromkeys(plan.modes)] or [None]
    trials = []
    for (row, seed), (column, case) in product(enumerate(dict.fromkeys(map(str, seeds))), enumerate(cases)):
        first = (row + column) % len(modes)
        for mode in modes[first:] + modes[:first]:
            if not all(it.strip() and "\0" not in it for it in (case, seed, "-" if mode is None else mode)):
                raise RunlakeError("A case, seed or mode in [plan] is empty or not text. Give it a name.")
            folder = Path(execution.state_dir, *map(name_for, (suite, batch, case, seed, mode or "default")))
            trials.append(Trial(suite, batch, case, seed, mode, folder.resolve()))
    return trials


@contextmanager
def only_firing(execution: Execution, suite: str, batch: str) -> Iterator[None]:
    """A second firing of a batch waits for the first, and then finds nothing left to run."""
    import fcntl

    folder = Path(execution.state_dir, name_for(suite), name_for(batch))
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            notice(f'Another process is running batch "{batch}". Waiting for it.')
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def run_suite(execution: Execution, trials: list[Trial], in_lake: Collection[Trial], cwd: Path) -> dict[Trial, Outcome]:
    """How each trial went, but for those that only the lake still knows."""
    tasks = _tasks(execution)
    tasks.require_sound(to_execute=True)
    outcomes = {trial: it for trial in trials if (it := recovery.standing(trial.folder, trial.run_id))}
    due = [it for it in trials if (outcomes[it].status not in FINAL_RUN if it in outcomes else it not in in_lake)]
    notice(f'Batch "{trials[0].batch}": {counted(len(due), "run")} to do, {len(trials) - len(due):,} done before.')
    finished = count(len(trials) - len(due) + 1)

    def run(trial: Trial) -> None:
        if stop.is_set():
            return
        said: list[str] = []
        try:
            outcomes[trial] = outcome = _run_trial(execution, tasks, trial, cwd, stop, said)
        except BaseException:
            stop.set()  # the cause is not the trial's, so the rest would fail too
            raise
        if not stop.is_set():
            lines = [f"[{next(finished)}/{len(trials)}] {trial.name}: {outcome.status}"]
            lines += [] if outcome.status == "succeeded" else said
            if outcome.undecided:
                lines.append(f"Decide with: runlake reconcile {trial.run_id} --state-dir {trial.folder}")
            notice("\n  ".join(lines))

    with stop_requests() as stop, ThreadPoolExecutor(execution.parallel) as pool:
        for future in [pool.submit(run, trial) for trial in due]:
            future.result()
    if stop.is_set():
        raise RunlakeError(f'Interrupted. To go on, run nightly again with --batch "{trials[0].batch}".')
    return outcomes


def _tasks(execution: Execution) -> TaskFile:
    if execution.tasks:
        return read_tasks(Path(execution.tasks), isolated=execution.worktree)
    # A failure is a result, never to be tried again. Only a trial that nightly itself lost may be.
    task = {"key": "command", "command": execution.command, "retrySafe": execution.retry_safe, "retryLimit": 0}
    return TaskFile([task], "nightly")


def _run_trial(
    execution: Execution, tasks: TaskFile, trial: Trial, cwd: Path, stop: threading.Event, said: list[str]
) -> Outcome:
    given = {"SUITE": trial.suite, "BATCH": trial.batch, "CASE": trial.case_id, "SEED": trial.seed}
    given |= {"MODE": trial.mode or ""} | ({"OUT": str(trial.out)} if execution.command else {})
    environment = {f"RUNLAKE_{name}": value for name, value in given.items()}
    options = Options(**{name: getattr(execution, name) for name in Options.__struct_fields__})
    runner = Runner(
        tasks, trial.folder, trial.run_id, options, resume=True, cwd=cwd, environment=environment, report=said.append
    )
    if execution.command:
        if execution.retry_safe:
            shutil.rmtree(trial.out, ignore_errors=True)  # what an interrupted try left
        trial.out.mkdir(exist_ok=True)
    outcome = runner.execute(stop, cancel_on_stop=False)
    if execution.command and outcome.undecided:
        reason = "nightly was interrupted, and the command is not retry_safe"
        return recovery.reconcile(trial.folder, trial.run_id, None, "cancel", reason)
    return outcome
