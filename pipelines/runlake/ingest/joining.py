"""Join each run's fragments, with each other and with the stored run, and write the runs that this changes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from runlake.ingest.histories import Histories, Novelty, RunRow, run_row
from runlake.ingest.parts import write_parts
from runlake.ingest.stored import read_back
from runlake.ingest.task import Done, MetRun, Task
from runlake.lake.scopes import Scoped
from runlake.sources import source
from runlake.sources.model import FragmentReader, Run

Joined = tuple[Done, list[tuple[int, MetRun]]]  # and each run once for every log that holds some of it


class Fragment(NamedTuple):
    place: int  # its log's, in the task
    run: Run


def reader_of(source_name: str) -> FragmentReader:
    reader = source(source_name).fragment_reader
    assert reader
    return reader()


def join_and_write(task: Task, fragments: Iterable[Fragment], read_paths: set[str]) -> Joined:
    by_run: defaultdict[tuple[str, str], list[Fragment]] = defaultdict(list)
    for fragment in fragments:
        by_run[task.logs[fragment.place].source, fragment.run.source_run_id].append(fragment)
    met: list[tuple[int, MetRun]] = []
    with Scoped(task.snapshot, content=True, threads=task.threads) as lake:
        histories = Histories(lake, {run_id for _, run_id in by_run})
        stored = {(row.source, row.source_run_id): row for row in histories.stored}
        readers = {name: reader_of(name) for name in {name for name, _ in by_run}}
        runs = {key: readers[key[0]].join([it.run for it in found]) for key, found in by_run.items()}
        may_change = [
            row for key, row in stored.items() if key in runs and (task.with_content or not _is_same(row, runs[key]))
        ]
        before = read_back(lake, may_change)
        successes = _stored_successes(lake, histories.stored) if "success" in task.fields else {}
        while by_run:
            key, found = by_run.popitem()
            run, known = runs.pop(key), stored.get(key)
            earlier = before.pop(known.run_id, None) if known else None
            if known and earlier:
                if known.path in read_paths and run.integrity == "ok":
                    earlier.integrity = "ok"
                run = readers[key[0]].join([earlier, *(it.run for it in found)])
            if not run.events:
                continue  # only named, in a record that was cut short
            row = _row(task, run, found, known)
            novelty: Novelty = "known"
            if known is None:
                _, novelty = histories.place(row, run)
            elif earlier and (not _is_same(known, run) or len(run.content) > len(earlier.content)):
                histories.replace(known, row, run)
                novelty = "updated"
            elif "success" in task.fields.keys() & run.scores and run.scores["success"] != successes.get(known.run_id):
                novelty = "updated"  # only in its score, which the commit stores
            run_id = known.run_id if known else row.run_id
            met_run = MetRun(run_id, row.source_run_id, row.first_hash, novelty, row.integrity, run.labels, run.scores)
            met += [(place, met_run) for place in {it.place for it in found}]
    done = Done(stored_before=histories.stored, written=[row for row, _ in histories.to_store.values()])
    if histories.to_store:
        done.files = list(write_parts(task.snapshot.root, list(histories.to_store.values()), task.threads))
    return done, met


def _is_same(known: RunRow, run: Run) -> bool:
    head_hash = run.events[-1].hash if run.events else None
    return (head_hash, run.integrity) == (known.head_hash, known.integrity)


def _row(task: Task, run: Run, found: list[Fragment], known: RunRow | None) -> RunRow:
    # A torn run's path is that of the torn log, since only that file can show that it is whole after all.
    place, own = max(found, key=lambda it: (it.run.integrity == run.integrity, it.run is run, -it.place))
    row = run_row(task.logs[place], run, task.loaded_at, with_content=False)
    row.content_seq = max((content.seq for content in run.content), default=0)
    if known and own.integrity == "ok" != run.integrity:
        row.path, row.fingerprint = known.path, known.fingerprint
    return row


def _stored_successes(lake: Scoped, rows: list[RunRow]) -> dict[str, float | None]:
    query = "select run_id, value from raw.scores where name = 'success' and run_id in (select unnest(?::varchar[]))"
    return dict(lake.execute(query, [[row.run_id for row in rows]]).fetchall())
