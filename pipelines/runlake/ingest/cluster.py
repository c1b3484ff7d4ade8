"""Run a load's jobs on a Dask cluster, in place of the local pool."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from runlake import assets
from runlake.canonical import digest
from runlake.errors import RunlakeError, needs_extra
from runlake.ingest.pool import Item, Job, Progress, Result, Workers
from runlake.lake.storage import Root, is_address, storage, unique_name
from runlake.notices import LOGGER, notice

with needs_extra("dask", "--scheduler"):
    import distributed
    from distributed.comm.core import CommClosedError

_PATIENCE_SECONDS = 30  # for a cluster that has no worker
_AGAIN = "Nothing was committed; run the load again."


class _Expected(NamedTuple):
    """What a worker must share with the machine that commits."""

    build: str
    root: Root
    probe: str  # a file in the lake
    log: str  # one of the logs


@contextmanager
def cluster_workers(address: str, root: Root, log_path: str, total_bytes: int, progress: Progress) -> Iterator[Workers]:
    try:
        client: Any = distributed.Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        raise RunlakeError(
            f'No Dask scheduler answers at "{address}". Start one with `dask scheduler`, and give its address, '
            "as in tcp://HOST:8786."
        ) from None
    expected = _Expected(_build(), root, f"spill/{unique_name()}.spill", log_path)
    with client:
        storage(root).create(expected.probe, b"")
        try:
            yield _ClusterWorkers(client, expected, total_bytes, progress)
        finally:
            storage(root).delete([expected.probe])


class _ClusterWorkers(Workers):
    def __init__(self, client: Any, expected: _Expected, total_bytes: int, progress: Progress) -> None:
        self._client, self._expected = client, expected
        super().__init__(total_bytes, progress)
        self.cores = self._await_threads()

    def divide(
        self, groups: Sequence[list[Item]], weight: Callable[[Item], int], least: int, most: int
    ) -> list[list[Item]]:
        return super().divide(groups, weight, 1, most)  # the workers are running already

    @contextmanager
    def spill_root(self) -> Iterator[Root]:
        yield self._expected.root  # the one place that all workers are known to reach

    def map(self, work: Callable[[Job, Callable[[int], None]], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        # If a worker dies, Dask runs its job again elsewhere. The files that it left are never committed.
        futures = [self._client.submit(_on_worker, _Call(work, job, self._expected), pure=False) for job in jobs]
        for future in futures:
            result, size, notices = self._result(future)
            self._count(size)
            for message in notices:
                notice(message)
            yield result

    def _result(self, future: Any) -> Any:
        try:
            while True:
                try:
                    return future.result(timeout=2)
                except TimeoutError:
                    if future.status == "error":
                        raise
                    self._await_threads()
        except distributed.KilledWorker:
            raise RunlakeError(f"A job killed several workers, perhaps for lack of memory. {_AGAIN}") from None
        except (CancelledError, CommClosedError):
            raise RunlakeError(f"The Dask scheduler went away, or cancelled the load. {_AGAIN}") from None
        except (ImportError, RuntimeError) as error:
            raise RunlakeError(
                f"The cluster cannot run this load: {str(error).partition(chr(10))[0]} "
                "Install this runlake on the scheduler and on every worker."
            ) from None

    def _await_threads(self) -> int:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (threads := sum(self._client.nthreads().values())):
            if time.monotonic() > deadline:
                raise RunlakeError(f"The Dask cluster has no worker. Start some with `dask worker`. {_AGAIN}")
            time.sleep(0.2)
        return int(threads)


class _Call:
    """Not a tuple, or Dask would search the job for tasks and keys."""

    def __init__(self, work: Callable[[Any, Callable[[int], None]], Any], job: Any, expected: _Expected) -> None:
        self.work, self.job, self.expected = work, job, expected


class _Notices(logging.Handler):
    """Those of one thread, to be shown where the user is."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages.append(record.getMessage())


def _on_worker(call: _Call) -> tuple[Any, int, list[str]]:
    _check_worker(call.expected)
    sizes: list[int] = []
    LOGGER.addHandler(notices := _Notices())
    try:
        return call.work(call.job, sizes.append), sum(sizes), notices.messages
    finally:
        LOGGER.removeHandler(notices)


def _check_worker(expected: _Expected) -> None:
    if _build() != expected.build:
        raise RunlakeError("A worker has another version of runlake. Install this one on all, and restart them.")
    share = "Use a shared mount with the same path everywhere, or S3."
    if expected.probe not in storage(expected.root).entries("spill"):
        raise RunlakeError(f"A worker does not see the lake at {expected.root}. {share}")
    if not (is_address(expected.log) or Path(expected.log).exists()):
        raise RunlakeError(f"A worker does not see the log {expected.log}. {share}")


@cache
def _build() -> str:
    """A digest of runlake's code and SQL: rows from another would be stored as if this one had made them."""
    files = [*sorted(Path(assets.__file__).parent.rglob("*.py")), *sorted(assets.asset_folder("sql").rglob("*.sql"))]
    return digest(b"\0".join(path.read_bytes() for path in files))
