"""Run the CLI as a process of its own, to signal it."""

import subprocess
import sys
import time
from contextlib import contextmanager


@contextmanager
def started(*arguments):
    command = [sys.executable, "-m", "runlake", *map(str, arguments)]
    with subprocess.Popen(command) as it:
        try:
            yield it
        finally:
            it.kill()


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def alive(pid):
    """A zombie that nobody has reaped yet is not."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
