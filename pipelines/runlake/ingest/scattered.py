"""Load logs whose runs may be spread over files and loads, or repeated in them.

First, workers read pieces of logs and spill the fragments of runs to disk, in slots by run id. Then each worker takes
some slots and joins their fragments. So one large file keeps every core busy, and no worker holds all the runs.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from runlake.ingest.batch_names import name_batches
from runlake.ingest.copies import Copies
from runlake.ingest.discovery import why_unreadable
from runlake.ingest.joining import Fragment, Joined, join_and_write, reader_of
from runlake.ingest.task import Done, Reading, Task, no_garbage_collection
from runlake.lake.storage import Root, is_address, storage, unique_name
from runlake.notices import counted, notice
from runlake.sources.model import NotARun, Piece, Refusal, Run

if TYPE_CHECKING:
    from runlake.ingest.pool import Workers

_SLOTS = 256
_LOG_WEIGHT = 1 / 500  # what any log weighs, as a share of a piece
_MOST_SHARE_BYTES = 32 * 2**20  # spilled; in memory a share takes about ten times that
_LEAST_SHARE_BYTES = 2 * 2**20

_Spilled = list[tuple[int, Run]]  # each fragment with its log's place in the load


class _Extent(NamedTuple):
    """Where one job put one slot's fragments."""

    file: str
    offset: int
    size: int


class _ReadJob(NamedTuple):
    pieces: list[tuple[int, Piece]]
    fields: dict[str, str]
    with_content: bool
    spill_root: Root
    file: str


class _Read(NamedTuple):
    slots: dict[int, _Extent]
    refusals: dict[int, Refusal]
    other_records: Counter[int]


class _JoinJob(NamedTuple):
    task: Task
    spill_root: Root
    extents: list[_Extent]
    refused: set[int]


def load_scattered(task: Task, workers: "Workers") -> Iterator[Done]:
    readings = [Reading(log) for log in task.logs]
    slots: defaultdict[int, list[_Extent]] = defaultdict(list)
    other_records: Counter[int] = Counter()
    with workers.spill_root() as spill_root, ExitStack() as tidy:
        jobs = list(_read_jobs(task, spill_root))
        tidy.callback(storage(spill_root).delete, [job.file for job in jobs])
        for read in workers.map(_read, jobs):
            other_records += read.other_records
            for slot, extent in read.slots.items():
                slots[slot].append(extent)
            for place, refusal in read.refusals.items():
                readings[place].refusal = readings[place].refusal or refusal
        refused = {place for place, reading in enumerate(readings) if reading.refusal}
        in_order = [slots[slot] for slot in sorted(slots)]
        shares = workers.divide(in_order, lambda extent: extent.size, _LEAST_SHARE_BYTES, _MOST_SHARE_BYTES)
        share_task = msgspec.structs.replace(task, threads=1) if len(shares) > 1 else task
        for done, met in workers.map(_join, [_JoinJob(share_task, spill_root, share, refused) for share in shares]):
            for place, run in met:
                readings[place].runs.append(run)
            yield done
    _report(task, readings, other_records)
    name_batches(task, readings)
    yield Done(readings)


def _report(task: Task, readings: list[Reading], other_records: Counter[int]) -> None:
    for place, count in other_records.items():
        if readings[place].runs:
            notice(f"{task.logs[place].path}: skipped {counted(count, 'record')} without spans, such as metrics.")
    field = task.fields.get("success", "completed")
    successes = {run.scores.get("success") for reading in readings for run in reading.runs}
    if field != "completed" and successes == {None}:
        notice(f'--map success={field} sets nothing: no run has a score from 0 to 1 in "{field}".')


def _read_jobs(task: Task, spill_root: Root) -> Iterator[_ReadJob]:
    """Large logs in pieces, and small ones together."""
    jobs: list[list[tuple[int, Piece]]] = [[]]
    weight = 0.0
    for place, log in enumerate(task.logs):
        reader = reader_of(log.source)
        size = log.size / reader.PIECE_BYTES
        count = int(size) if size >= 2 and not is_address(log.path) and reader.is_divisible(log) else 1
        for number in range(count):
            if weight >= 1:
                jobs.append([])
                weight = 0
            jobs[-1].append((place, Piece(log, number, count)))
            weight += size / count + _LOG_WEIGHT
    for pieces in jobs:
        yield _ReadJob(pieces, task.fields, task.with_content, spill_root, f"spill/{unique_name()}.spill")


def _read(job: _ReadJob, on_read: Callable[[int], None]) -> _Read:
    read = _Read({}, {}, Counter())
    slots: defaultdict[int, _Spilled] = defaultdict(list)
    with no_garbage_collection():
        for place, piece in job.pieces:
            try:
                for item in _items(piece, job):
                    if isinstance(item, Refusal):
                        read.refusals.setdefault(place, item)
                    elif isinstance(item, NotARun):
                        read.other_records[place] += 1
                    else:
                        slots[zlib.crc32(item.source_run_id.encode()) % _SLOTS].append((place, item))
            except OSError as error:
                read.refusals.setdefault(place, Refusal(why_unreadable(error)))
            on_read(piece.log.size // piece.of)
        with storage(job.spill_root).writing(job.file, durable=False) as path, path.open("wb") as file:
            for slot in sorted(slots):  # so that a share's slots lie together
                read.slots[slot] = _Extent(job.file, file.tell(), file.write(msgspec.msgpack.encode(slots.pop(slot))))
    return read


def _items(piece: Piece, job: _ReadJob) -> Iterator[Run | Refusal | NotARun]:
    with Copies().local(piece.log) as log:
        yield from reader_of(log.source).read_piece(piece._replace(log=log), job.fields, with_content=job.with_content)


def _join(job: _JoinJob, on_read: Callable[[int], None]) -> Joined:
    with no_garbage_collection():
        read_paths = {log.path for place, log in enumerate(job.task.logs) if place not in job.refused}
        return join_and_write(job.task, _unspilled(job), read_paths)


def _unspilled(job: _JoinJob) -> Iterator[Fragment]:
    decode = msgspec.msgpack.Decoder(_Spilled).decode
    for name, of_file in groupby(sorted(job.extents), key=lambda extent: extent.file):
        extents = list(of_file)
        start = extents[0].offset
        data = memoryview(storage(job.spill_root).read_range(name, start, sum(extent.size for extent in extents)))
        for extent in extents:
            fragments = decode(data[extent.offset - start :][: extent.size])
            yield from (Fragment(*it) for it in fragments if it[0] not in job.refused)
