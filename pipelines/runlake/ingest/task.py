"""One worker's share of a load: read some logs, and write their runs aside for the commit."""

import gc
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

import msgspec

from runlake.ingest.copies import Copies
from runlake.ingest.discovery import why_unreadable
from runlake.ingest.histories import Histories, Novelty, RunRow, run_row
from runlake.ingest.parts import write_parts
from runlake.lake.commits import File, Snapshot
from runlake.lake.scopes import Scoped
from runlake.sources import source
from runlake.sources.model import Log, NotARun, Refusal, Run


class Task(msgspec.Struct):
    snapshot: Snapshot
    logs: list[Log]
    fields: dict[str, str]
    with_content: bool
    loaded_at: datetime
    threads: int | None = None

    @property
    def options(self) -> str:
        """What a log's reading depends on besides the log."""
        return msgspec.json.encode(self.fields, order="sorted").decode()


class MetRun(msgspec.Struct):
    """A run that a log turned out to hold."""

    run_id: str
    source_run_id: str
    first_hash: str
    novelty: Novelty
    integrity: str
    labels: dict[str, str]
    scores: dict[str, float | None] = {}


class Reading(msgspec.Struct):
    """What came of one log."""

    log: Log
    runs: list[MetRun] = []
    refusal: Refusal | None = None


class Done(msgspec.Struct):
    readings: list[Reading] = []
    files: list[File] = []
    written: list[RunRow] = []  # the runs in those files
    retired: list[str] = []  # stored runs that are to go
    stored_before: list[RunRow] = []  # the namesakes that they were placed among

    def add(self, other: "Done") -> None:
        for name in self.__struct_fields__:
            getattr(self, name).extend(getattr(other, name))


def read_log(log: Log, fields: Mapping[str, str]) -> list[Run] | Refusal:
    """A log's runs: all of them, or none if any part of it is refused."""
    runs = []
    try:
        for item in source(log.source).read(log, fields):
            if isinstance(item, Refusal):
                return item
            if not isinstance(item, NotARun):
                runs.append(item)
    except OSError as error:
        return Refusal(why_unreadable(error))
    return runs


def run_task(task: Task, on_read: Callable[[int], None]) -> Done:
    done = Done()
    found: list[tuple[RunRow, Run, Reading]] = []
    with_stored_content = {file.source for file in task.snapshot.of("content")}  # a reload never drops that
    with no_garbage_collection(), Copies() as copies:
        for log in task.logs:
            with copies.local(log) as local:
                result = read_log(local, task.fields)
            reading = Reading(log, refusal=result if isinstance(result, Refusal) else None)
            done.readings.append(reading)
            for run in [] if isinstance(result, Refusal) else result:
                if not (task.with_content or log.source in with_stored_content or source(log.source).needs_content):
                    run.content = []  # at once, since it is most of the bytes
                found.append((run_row(log, run, task.loaded_at, with_content=task.with_content), run, reading))
            on_read(log.size)
        with Scoped(task.snapshot, threads=task.threads) as lake:
            histories = Histories(lake, {row.source_run_id for row, _, _ in found})
            # Of two histories with one id, the earlier keeps it. Of two copies, the longer goes first.
            for row, run, reading in sorted(found, key=lambda it: (it[0].started_at or datetime.max, -it[0].head_seq)):
                run_id, novelty = histories.place(row, run)
                reading.runs.append(
                    MetRun(run_id, row.source_run_id, row.first_hash, novelty, row.integrity, run.labels, run.scores)
                )
        done.stored_before, done.written = histories.stored, [row for row, _ in histories.to_store.values()]
        if histories.to_store:
            done.files = list(write_parts(task.snapshot.root, list(histories.to_store.values()), task.threads))
    return done


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """Rows are many and hold no cycles, so looking for some only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
