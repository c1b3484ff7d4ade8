"""Divide logs into tasks, and run those on every core."""

import math
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from runlake.errors import RunlakeError
from runlake.ingest.task import Done, Task, run_task
from runlake.sources.model import Log

Progress = Callable[[int, int], None]  # bytes read so far, and in all

# A task holds its rows in memory, so these bound a worker's memory, however many runs there are.
_MOST_TASK_WEIGHT = 512 * 2**20
_LOG_WEIGHT = 128 * 2**10  # what any log costs beyond its bytes
_LEAST_WEIGHT_FOR_POOL = 24 * 2**20

_bytes_read: Any = None  # in a worker, the counter that it shares with its parent


def run_everywhere(whole: Task, progress: Progress) -> Iterator[Done]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    shares = _divide(whole.logs, cores)
    if len(shares) > 1:
        tasks = [msgspec.structs.replace(whole, logs=logs, threads=1) for logs in shares]
        yield from _run_in_pool(tasks, min(cores, len(tasks)), progress)
    elif shares:
        yield run_here(whole, progress)


def run_here(task: Task, progress: Progress) -> Done:
    total, read = sum(log.size for log in task.logs), 0

    def count(size: int) -> None:
        nonlocal read
        read += size
        progress(read, total)

    return run_task(task, count)


def _divide(logs: list[Log], cores: int) -> list[list[Log]]:
    """Shares of about equal weight, as few as keep every core busy: each costs a pass of the SQL, and some files."""
    groups = defaultdict(list)
    for log in logs:
        groups[log.group].append(log)
    total = sum(log.size + _LOG_WEIGHT for log in logs)
    rounds = math.ceil(total / _MOST_TASK_WEIGHT / cores)
    count = rounds * max(1, min(cores, total // (_LEAST_WEIGHT_FOR_POOL // 2)))
    shares: list[list[Log]] = [[] for _ in range(count)]
    placed = 0
    for name in sorted(groups):  # ids often start with a date, which keeps a share within few months
        shares[placed * count // total] += groups[name]
        placed += sum(log.size + _LOG_WEIGHT for log in groups[name])
    return [share for share in shares if share]


def _run_in_pool(tasks: list[Task], workers: int, progress: Progress) -> Iterator[Done]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor, wait
    from concurrent.futures.process import BrokenProcessPool

    # Forking spares each worker its imports, and the caller a `__main__` guard. It is safe only on Linux.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    bytes_read = context.Value("q", 0)
    total = sum(log.size for task in tasks for log in task.logs)
    pool = ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(bytes_read,))
    try:
        for future in [pool.submit(run_task, task, _count_bytes) for task in tasks]:
            while wait([future], timeout=0.1).not_done:
                progress(bytes_read.value, total)
            yield future.result()
    except BrokenProcessPool:
        raise RunlakeError(
            "A worker was killed, perhaps for lack of memory. Nothing was committed; run the load again."
        ) from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _start_worker(bytes_read: Any) -> None:
    import multiprocessing
    import signal
    import threading

    global _bytes_read
    _bytes_read = bytes_read
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker at once, without a traceback

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _count_bytes(size: int) -> None:
    with _bytes_read.get_lock():
        _bytes_read.value += size
