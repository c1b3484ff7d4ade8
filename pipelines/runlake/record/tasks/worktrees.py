"""A git worktree and a branch for each task, so that tasks never see each other's half-done edits."""

import shutil
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path

from runlake.errors import RunlakeError

# Git does not guard its list of worktrees against changes made at the same moment.
_LIST_LOCK = threading.Lock()
_SETTINGS = ("user.name=runlake", "user.email=runlake@localhost", "commit.gpgsign=false", "core.hooksPath=/dev/null")


def _git(folder: Path, *arguments: str | Path) -> str:
    settings = [part for setting in _SETTINGS for part in ("-c", setting)]
    done = subprocess.run(
        ["git", *settings, *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        errors="replace",
        start_new_session=True,
    )
    if done.returncode:
        raise RunlakeError(f"git {arguments[0]}: {(done.stderr or done.stdout).strip()}")
    return done.stdout.strip()


def head_commit(folder: Path) -> str:
    try:
        return _git(folder, "rev-parse", "--verify", "HEAD")
    except RunlakeError:
        raise RunlakeError(f"Worktrees need a git repository with a commit, and {folder} is in none.") from None


class Worktree:
    def __init__(self, origin: Path, path: Path, branch: str) -> None:
        self._origin, self.path, self.branch = origin, path, branch

    @property
    def cwd(self) -> Path:
        """The worktree's counterpart of the folder that the run began in."""
        return self.path / _git(self._origin, "rev-parse", "--show-prefix")

    def create(self, base: str, merged: Sequence[str]) -> None:
        """Start afresh from a commit, with the work of the tasks before merged in."""
        self.remove()
        with _LIST_LOCK:
            _git(self._origin, "worktree", "add", "-B", self.branch, self.path, base)
        for commit in merged:
            _git(self.path, "merge", "--ff", "--no-edit", commit)
        self.cwd.mkdir(parents=True, exist_ok=True)

    def commit(self, message: str) -> str:
        """Commit whatever the task left uncommitted."""
        if not (self.path / ".git").exists():  # or git would find the repository around it, and commit there
            raise RunlakeError(f"The worktree {self.path} has gone.")
        _git(self.path, "add", "--all")
        if _git(self.path, "diff", "--cached", "--name-only"):
            _git(self.path, "commit", "--message", message)
        return head_commit(self.path)

    def remove(self) -> None:
        with _LIST_LOCK:
            shutil.rmtree(self.path, ignore_errors=True)
            if f"worktree {self.path}\0" in _git(self._origin, "worktree", "list", "--porcelain", "-z"):
                _git(self._origin, "worktree", "remove", "--force", "--force", self.path)
