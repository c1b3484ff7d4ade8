"""Run a command, and meet with an accident: `python -m support.victim ACCIDENT NUMBER ARGUMENT...`

step N     SIGKILL just before the Nth change to a file or folder
time N     SIGKILL after N seconds, which may fall inside DuckDB's writing
disk N     no file can grow past N bytes
none 0     print how many steps and seconds the command takes
"""

import os
import resource
import signal
import sys
import threading
import time

import runlake.ingest.load
import runlake.lake.compacting  # noqa: F401 (so that the time is not spent on imports)
from runlake.cli import run


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def main(accident, number, *arguments):
    steps = 0

    def on_event(event, details):
        nonlocal steps
        is_sync = event == "open" and details[1] is None
        if is_sync or event in ("os.link", "os.remove", "os.mkdir") or (event == "open" and "w" in details[1]):
            steps += 1
            if accident == "step" and steps == int(number):
                die()

    sys.addaudithook(on_event)
    if accident == "time":
        timer = threading.Timer(float(number), die)
        timer.daemon = True
        timer.start()
    if accident == "disk":
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(number), int(number)))
    began = time.monotonic()
    code = run(arguments)
    print(steps, time.monotonic() - began)
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
