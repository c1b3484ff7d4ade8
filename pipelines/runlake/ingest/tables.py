"""Place the rows of score tables: on the runs that they name, or as runs of their own.

A row with a batch and a seed is known by what it says, so a copy of a table, sorted or extended, adds only what is new.
Any other row is known by its whole table too. A file that is saved again replaces its earlier rows in the same batches.

A row's `head_hash` is that identity. Its `first_hash` covers it and the rows above it, which shows when a file grew.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from runlake.canonical import digest
from runlake.ingest.copies import Copies
from runlake.ingest.discovery import why_unreadable
from runlake.ingest.histories import RunRow, run_row, stored_runs
from runlake.ingest.labels import LabelRules, Labels, Named
from runlake.ingest.parts import write_parts
from runlake.ingest.task import Done, MetRun, Reading, Task
from runlake.lake.scopes import Scoped
from runlake.notices import counted, notice
from runlake.sources import score_table
from runlake.sources.delimited import BadTable
from runlake.sources.model import Event, Log, Refusal, Run
from runlake.sources.score_table import ScoreRow

_MOST_RUNS_IN_PART = 50_000


def _hash(*parts: object) -> str:
    return digest(msgspec.json.encode(parts, order="sorted"))


def read_tables(task: Task, rules: LabelRules, just_read: Sequence[RunRow]) -> Done:
    """`just_read` are the runs of this load's logs, which rows may name."""
    with Scoped(task.snapshot) as lake:
        placer = _Placer(task, lake, rules, just_read)
        for log in task.logs:
            try:
                with Copies().local(log) as local:
                    rows = score_table.read(Path(local.path), task.fields)
                reading = Reading(log, placer.place(log, rows) if rows else [])
            except (BadTable, OSError) as error:
                reading = Reading(log, refusal=Refusal(why_unreadable(error), getattr(error, "line", None)))
            placer.done.readings.append(reading)
    done = placer.done
    met = {run.run_id for reading in done.readings for run in reading.runs}
    done.retired = [run_id for run_id in done.retired if run_id not in met]
    done.written = [row for row, _ in placer.to_store]
    for start in range(0, len(placer.to_store), _MOST_RUNS_IN_PART):
        done.files += write_parts(task.snapshot.root, placer.to_store[start : start + _MOST_RUNS_IN_PART], None)
    return done


class _Placer:
    def __init__(self, task: Task, lake: Scoped, rules: LabelRules, just_read: Sequence[RunRow]) -> None:
        self._task, self._lake, self._rules, self._just_read = task, lake, rules, just_read
        self.done = Done()
        self.to_store: list[tuple[RunRow, Run]] = []
        self._placed: dict[str, RunRow] = {}  # by identity
        self._taken: set[str] = set()

    def place(self, log: Log, rows: list[ScoreRow]) -> list[MetRun]:
        targets = self._targets(log, rows)
        attached = [self._attach(row, targets[row.run_id]) for row in rows if row.run_id and row.run_id in targets]
        own = [row for row in rows if row.run_id not in targets]
        return attached + (self._as_runs(log, own) if own else [])

    def _targets(self, log: Log, rows: list[ScoreRow]) -> dict[str | None, RunRow]:
        """The run of a log that each `run_id` means: in this load, else in the table's folder, else the newest."""
        names = {row.run_id for row in rows if row.run_id}
        stored = stored_runs(self._lake, names | {name.rpartition("~")[0] for name in names}) if names else []
        folder = Path(log.path).parent
        targets: dict[str | None, RunRow] = {}
        for tier in stored, self._just_read:
            logged = (run for run in tier if run.source != score_table.NAME)
            for run in sorted(logged, key=lambda it: (folder in Path(it.path).parents, it.started_at or it.loaded_at)):
                targets |= dict.fromkeys({run.source_run_id, f"{run.source_run_id}~{run.history}"} & names, run)
        first_rows: dict[str | None, ScoreRow] = {}
        for row in rows:
            if row.run_id in targets and first_rows.setdefault(row.run_id, row)[1:] != row[1:]:
                raise BadTable("an earlier row gives this run other scores; delete one of the two", row.line)
            if row.run_id not in targets and "case_id" not in row.labels:
                # Without a line, the file is read again next time, when the run may have arrived.
                raise BadTable(
                    f"the run of line {row.line} is not in the lake; ingest its log, or add a case_id column"
                )
        return targets

    @staticmethod
    def _attach(row: ScoreRow, run: RunRow) -> MetRun:
        return MetRun(run.run_id, run.source_run_id, run.first_hash, "scored", run.integrity, row.labels, row.scores)

    def _as_runs(self, log: Log, rows: list[ScoreRow]) -> list[MetRun]:
        earlier = self._stored("path = ?", log.path)
        chain = [""]
        for row in rows:
            chain.append(_hash(chain[-1], row[1:]))
        # A file that only gained rows keeps the earlier ones as they are, whatever labels this load gives.
        last_hash = max(earlier, key=lambda run: (run.loaded_at, run.load_order)).first_hash if earlier else None
        grown_from = chain.index(last_hash) if last_hash in chain[1:-1] else 0
        by_place = {run.first_hash: run for run in earlier} if grown_from else {}

        labels = [row.labels | self._rules.for_new_run(Named("", row.run_id or "", log.path)) for row in rows]
        identities = _identities(rows, labels)
        known = self._placed | {
            run.head_hash: run for run in self._stored("head_hash in (select unnest(?))", identities)
        }
        self._taken |= {run.run_id for run in stored_runs(self._lake, {row.run_id for row in rows if row.run_id})}
        met = []
        for index, (row, identity) in enumerate(zip(rows, identities, strict=True)):
            place = chain[index + 1]
            if run := known.get(identity) or (by_place.get(place) if index < grown_from else None):
                met.append(MetRun(run.run_id, run.source_run_id, run.first_hash, "known", "ok", row.labels))
            else:
                run = self._new_run(log, row, identity, place)
                met.append(MetRun(run.run_id, run.source_run_id, place, "new", "ok", row.labels, row.scores))
        if earlier and not grown_from:
            self._retire(log, earlier, labels, {run.run_id for run in met})
        return met

    def _new_run(self, log: Log, row: ScoreRow, identity: str, place: str) -> RunRow:
        made_up = ".".join(filter(None, [row.labels.get("case_id", "")[:80], row.labels.get("seed"), identity[-12:]]))
        event = Event(1, "errored" if row.errored else "scored", row.started_at, identity, None, "{}")
        run = Run(row.run_id or made_up, [event], started_at=row.started_at)
        stored = run_row(log, run, self._task.loaded_at, with_content=True)
        stored.first_hash, stored.load_order = place, len(self.to_store)
        if stored.run_id in self._taken:
            stored.run_id += f"~{stored.history}"
        self._taken.add(stored.run_id)
        self._placed[identity] = stored
        self.to_store.append((stored, run))
        return stored

    def _retire(self, log: Log, earlier: list[RunRow], labels: list[Labels], still_there: set[str]) -> None:
        """Drop the rows that this file no longer has: in its batches or, if only `--map` changed, in any."""
        gone = [run for run in earlier if run.run_id not in still_there]
        distinct = {
            msgspec.json.encode({key: it.get(key) for key in ("suite", "batch", "commit_sha")}) for it in labels
        }
        in_its_batches = self._lake.column(
            """
            select run_id from runs semi join (
                select json_transform(unnest(?), '"map(varchar, varchar)"') as labels
            ) as given
                on suite = internal.suite_of(given.labels) and batch = internal.batch_of(given.labels, ?::timestamp)
            where path = ?
            """,
            [[text.decode() for text in distinct], self._task.loaded_at, log.path],
        )
        replaced = set(in_its_batches)
        retired = [run.run_id for run in gone if run.run_id in replaced or run.fingerprint == log.fingerprint]
        if retired:
            notice(f"{log.path} has changed, so it replaces {counted(len(retired), 'run')} that it gave before.")
        self.done.retired += retired

    def _stored(self, condition: str, value: object) -> list[RunRow]:
        if not self._task.snapshot.of("runs"):
            return []
        query = f"from raw.runs where source = '{score_table.NAME}' and {condition}"
        return [RunRow(*row) for row in self._lake.execute(query, [value]).fetchall()]


def _identities(rows: list[ScoreRow], labels: list[Labels]) -> list[str]:
    said = [_hash(row.run_id, row.started_at, row.scores, given) for row, given in zip(rows, labels, strict=True)]
    whole_table = _hash(sorted(said))
    repeats: Counter[str] = Counter()
    identities = []
    for row, given, statement in zip(rows, labels, said, strict=True):
        has_batch = "batch" in given or "commit_sha" in given or row.started_at
        stands_alone = has_batch and ("seed" in given or row.run_id)
        repeats[statement] += 1
        identities.append(_hash(statement, repeats[statement], None if stands_alone else whole_table))
    return identities
