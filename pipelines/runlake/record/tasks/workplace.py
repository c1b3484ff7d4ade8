"""Where a run's tasks leave their output, results and worktrees."""

from pathlib import Path

from runlake.notices import counted, notice
from runlake.record.state import State
from runlake.record.tasks.processes import end_trees

FOLDER = ".runlake"  # `ingest` does not look inside


class Workplace:
    def __init__(self, log: Path) -> None:
        self.path = log.resolve().parent / FOLDER / log.stem[:16]

    def create(self) -> None:
        self.path.parent.mkdir(exist_ok=True)
        (self.path.parent / ".gitignore").write_text("*\n", encoding="utf-8")
        self.path.mkdir(mode=0o700, exist_ok=True)  # as private as the log

    def result(self, attempt_id: str) -> Path:
        return self.path / f"{attempt_id}.json"

    def output(self, attempt_id: str) -> Path:
        return self.path / f"{attempt_id}.log"

    def end_leftovers(self, state: State) -> None:
        """A task outlives a runner that was killed. It must not go on beside its retry, or after a decision."""
        lost = [self.result(attempt_id) for attempt_id in state["attempts"].having("expired", "unknown")]
        if lost and (count := end_trees(lost)):
            notice(f"Ended {counted(count, 'leftover process')} of run {state.run_id}.")
