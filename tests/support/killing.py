"""Kill `run` at each of its steps in turn. As a script, so that it forks a process that has no threads.

Arguments: the task file, the store, the teammates, and at which step to kill a first `--resume` too (0 for none).
The run that is killed at step N is `step-N`; the last one met no such step.
"""

import os
import signal
import subprocess
import sys
from itertools import count

import runlake
from runlake.record.log import LogWriter
from runlake.record.tasks import runner  # noqa: F401 (once, and not in every fork)


def die_at(step):
    """A step is: before a record, in the middle of one, when a command has started, and when it has ended."""
    steps, append, wait = count(1), LogWriter.append, subprocess.Popen.wait

    def may_die(last_act=lambda: None):
        if next(steps) == step:
            last_act()
            os.kill(os.getpid(), signal.SIGKILL)

    def dying_append(log, *record):
        def tear():
            size = log.tail.size
            append(log, *record)
            os.truncate(log.path, (size + log.tail.size) // 2)

        may_die()
        may_die(tear)
        append(log, *record)

    def dying_wait(process):
        may_die()
        code = wait(process)
        may_die()
        return code

    LogWriter.append, subprocess.Popen.wait = dying_append, dying_wait


def was_killed(step, **options):
    if not (pid := os.fork()):
        die_at(step)
        runlake.run(tasks, store, exec=True, teammates=int(teammates), **options)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL), code
    return bool(code)


if __name__ == "__main__":
    tasks, store, teammates, again_at = sys.argv[1:]
    runlake.plan(tasks)
    for step in count(1):
        if not was_killed(step, run_id=f"step-{step}"):
            break
        if int(again_at):
            was_killed(int(again_at), run_id=f"step-{step}", resume=True)
    print(step)
