"""Run a task's command, and end it with everything that it started."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from runlake.record.attempt import Failure

RESULT_VARIABLE = "RUNLAKE_RESULT"
_GRACE_SECONDS = 2


class Process:
    """One execution of a command. Any thread may end it, even before it has begun."""

    def __init__(self, result: Path) -> None:
        self._result, self._lock = result, threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self.ended_as: Failure | None = None

    def run(
        self, command: str | list[str], cwd: Path, environment: Mapping[str, str], output: Path, timeout: float | None
    ) -> int | None:
        """Its exit code, or None if it was ended."""
        with self._lock, output.open("wb") as file:
            if self.ended_as:
                return None
            self._child = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=cwd,
                env={**environment, RESULT_VARIABLE: str(self._result)},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        timer = threading.Timer(timeout or 0, self.end, ["timed_out"])
        if timeout:
            timer.start()
        code = self._child.wait()
        timer.cancel()
        with self._lock:  # whoever is ending the tree finishes first
            return None if self.ended_as else code

    def end(self, outcome: Failure) -> None:
        with self._lock:
            if self.ended_as or (self._child and self._child.returncode is not None):
                return
            self.ended_as = outcome
            if self._child:
                end_trees([self._result], self._child)


def end_trees(results: Sequence[Path], leader: subprocess.Popen[bytes] | None = None) -> int:
    """Ask the processes of some attempts to stop, kill those that do not, and count them.

    A process belongs to an attempt if it inherited the name of its result file, or descends from one that did.
    """
    marks = {os.fsencode(f"{RESULT_VARIABLE}={result}") for result in results}
    known = {leader.pid} if leader else set()
    for number in signal.SIGTERM, signal.SIGKILL:
        deadline, told = time.monotonic() + _GRACE_SECONDS, set[int]()
        alive = _members(marks, known)
        if leader:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(leader.pid, number)
            told = {pid for pid, group in alive.items() if group == leader.pid}
        while (alive or (leader and leader.returncode is None)) and time.monotonic() < deadline:
            for pid in alive.keys() - told:
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, number)
            told |= alive.keys()
            time.sleep(0.01)
            alive = _members(marks, known)
    return len(known)


def _members(marks: set[bytes], known: set[int]) -> dict[int, int]:
    """The process group of each living member, from /proc. `known` grows, since a parent's death hides its children."""
    links = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):  # it has gone, or is another user's
            state, parent, group, session = (folder / "stat").read_bytes().rpartition(b")")[2].split()[:4]
            if state != b"Z" and (pid := int(folder.name)) != os.getpid():
                links[pid] = int(parent), int(group), int(session)
                if marks.intersection((folder / "environ").read_bytes().split(b"\0")):
                    known.add(pid)
    while found := {pid for pid, related in links.items() if pid not in known and known.intersection(related)}:
        known |= found
    return {pid: links[pid][1] for pid in known & links.keys()}


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """An event that Ctrl-C, SIGTERM or a closed terminal sets, so that no signal lands in the middle of a record."""
    stop = threading.Event()
    numbers = [signal.SIGINT, signal.SIGTERM]
    numbers += [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []  # as under nohup
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers if is_main}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
