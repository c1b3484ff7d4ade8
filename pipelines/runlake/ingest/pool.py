"""Divide logs into tasks, and run those on every core."""

import math
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from runlake.errors import RunlakeError
from runlake.ingest.task import Done, Task, no_garbage_collection, run_task
from runlake.lake import library
from runlake.lake.storage import Root
from runlake.sources import source
from runlake.sources.model import Log

Progress = Callable[[int, int], None]  # bytes read so far, and in all
Item = TypeVar("Item")
Job = TypeVar("Job")
Result = TypeVar("Result")

# A task holds its rows in memory, so these bound a worker's memory, however many runs there are.
_MOST_TASK_WEIGHT = 512 * 2**20
_LOG_WEIGHT = 128 * 2**10  # what any log costs beyond its bytes
_LEAST_TASK_WEIGHT = 12 * 2**20

_bytes_read: Any = None  # in a worker, the counter that it shares with its parent


@contextmanager
def workers_for(task: Task, scheduler: str | None, progress: Progress) -> Iterator["Workers"]:
    """This machine's cores, or a Dask cluster's."""
    total = sum(log.size for log in task.logs)
    if scheduler and task.logs:
        from runlake.ingest.cluster import cluster_workers

        with cluster_workers(scheduler, task.snapshot.root, task.logs[0].path, total, progress) as workers:
            yield workers
    else:
        yield Workers(total, progress)


def run_tasks(whole: Task, workers: "Workers", *, undivided: bool = False) -> Iterator[Done]:
    scattered = [log for log in whole.logs if source(log.source).fragment_reader]
    if logs := [log for log in whole.logs if not source(log.source).fragment_reader]:
        shares = [logs] if undivided else _divide(logs, workers)
        threads = 1 if len(shares) > 1 else whole.threads
        yield from workers.map(run_task, [msgspec.structs.replace(whole, logs=it, threads=threads) for it in shares])
    if scattered:
        from runlake.ingest.scattered import load_scattered

        yield from load_scattered(msgspec.structs.replace(whole, logs=scattered), workers)


def _divide(logs: list[Log], workers: "Workers") -> list[list[Log]]:
    """Shares of about equal weight, as few as keep every core busy: each costs a pass of the SQL, and some files."""
    groups = defaultdict(list)
    for log in logs:
        groups[log.group].append(log)
    # Ids often start with a date, so their order keeps a share within few months.
    in_order = [groups[name] for name in sorted(groups)]
    return workers.divide(in_order, _weight, _LEAST_TASK_WEIGHT, _MOST_TASK_WEIGHT)


def _weight(log: Log) -> int:
    return log.size * source(log.source).byte_weight + _LOG_WEIGHT


class Workers:
    """Runs jobs, in other processes if there are several, and reports the bytes that they say they have read."""

    def __init__(self, total_bytes: int, progress: Progress) -> None:
        self.cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._read, self._total, self._progress = 0, total_bytes, progress

    def divide(
        self, groups: Sequence[list[Item]], weight: Callable[[Item], int], least: int, most: int
    ) -> list[list[Item]]:
        """Whole groups, in their order, in shares of about equal weight.

        There are whole rounds of shares up to the weight `most`. One below `least` is not worth starting a process.
        """
        weights = [sum(map(weight, group)) for group in groups]
        total = sum(weights)
        count = math.ceil(total / most / self.cores) * max(1, min(self.cores, total // least))
        shares: list[list[Item]] = [[] for _ in range(count)]
        placed = 0
        for group, its_weight in zip(groups, weights, strict=True):
            shares[placed * count // total] += group
            placed += its_weight
        return [share for share in shares if share]

    @contextmanager
    def spill_root(self) -> Iterator[Root]:
        """Where one job can leave files for another."""
        with tempfile.TemporaryDirectory(prefix="runlake-") as folder:
            yield Path(folder)

    def map(self, work: Callable[[Job, Callable[[int], None]], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        if min(self.cores, len(jobs)) > 1:
            return self._in_pool(work, jobs)
        return (work(job, self._count) for job in jobs)

    def _count(self, size: int) -> None:
        self._read += size
        self._progress(self._read, self._total)

    def _in_pool(self, work: Callable[[Job, Callable[[int], None]], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor, wait
        from concurrent.futures.process import BrokenProcessPool

        import arro3.core  # noqa: F401 (each worker needs this and the SQL, and so does the commit)

        library.definitions()
        # Forking spares each worker its imports, and the caller a `__main__` guard. It is safe only on Linux.
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        bytes_read = context.Value("q", self._read)
        workers = min(self.cores, len(jobs))
        pool = ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(bytes_read,))
        try:
            # A worker that collected its parent's garbage could crash on a DuckDB whose threads it does not have.
            with no_garbage_collection():
                futures = [pool.submit(work, job, _count_bytes) for job in jobs]
            for future in futures:
                while wait([future], timeout=0.1).not_done:
                    self._progress(bytes_read.value, self._total)
                yield future.result()
            self._read = bytes_read.value
            pool.shutdown()  # a later pool must not fork while this one's threads run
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
