"""A load from start to end: find the logs that changed, read them, and commit all that came of it at once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from runlake.errors import RunlakeError
from runlake.ingest.discovery import Found, ReadLog, discover
from runlake.ingest.histories import stored_runs
from runlake.ingest.labels import LabelRules, Labels, Named, store_labels, stored_labels
from runlake.ingest.pool import Progress, run_everywhere, run_here
from runlake.ingest.rejects import Reject, Rejects
from runlake.ingest.task import Done, Reading, Task
from runlake.lake.commits import Snapshot, read_snapshot
from runlake.lake.scopes import Scoped
from runlake.lake.writing import Transaction, discard, transact
from runlake.notices import counted, notice, some
from runlake.sources.model import Refusal


class Loaded(msgspec.Struct):
    """What a load did."""

    commit: int = 0
    new_runs: int = 0
    updated_runs: int = 0  # they grew, or gained content
    unchanged_runs: int = 0
    other_logs: int = 0  # sound logs that are not runs
    skipped_files: list[str] = []  # in no known format
    torn_runs: list[str] = []
    refused: list[Reject] = []  # by this load
    refused_before: list[Reject] = []  # and met again, unchanged


class _Overtaken(Exception):
    """Another writer stored some of the same runs first."""


def load(
    root: Path,
    paths: Sequence[Path],
    rules: LabelRules,
    fields: Mapping[str, str],
    *,
    with_content: bool = False,
    progress: Progress = lambda read, total: None,
) -> Loaded:
    if twice := sorted(rules.fixed.keys() & fields.keys()):
        raise RunlakeError(f'Both --label and --map set "{twice[0]}". Keep one of them.')
    loaded_at = datetime.now(UTC).replace(tzinfo=None)
    while True:
        task = Task(read_snapshot(root), [], dict(fields), with_content, loaded_at)
        found = discover(paths, _reusable_readings(task), ignored=[root, *filter(None, [rules.file])])
        if not (found.changed or found.unchanged or found.unreadable):
            skipped = f" Not in a known format: {some(found.unknown_files)}." if found.unknown_files else ""
            raise RunlakeError(f"No logs in {some([str(path) for path in paths])}.{skipped} Check the path.")
        task.logs = found.changed
        done = _read(task, progress)
        done.readings += [Reading(log, refusal=Refusal(reason)) for log, reason in found.unreadable]
        try:
            snapshot, loaded = transact(root, "ingest", _Commit(task, found, done, rules).apply)
        except _Overtaken:
            discard(root, done.files)
        else:
            loaded.commit = snapshot.commit
            return loaded


def _options(task: Task) -> str:
    return msgspec.json.encode(task.fields, order="sorted").decode()


def _reusable_readings(task: Task) -> dict[tuple[str, str], ReadLog]:
    if not task.snapshot.of("logs"):
        return {}
    with Scoped(task.snapshot) as session:
        query = """
            select * exclude (run_id), coalesce(list(run_id) filter (where run_id is not null), [])
            from raw.logs
            where ? in (options, '{}') and (with_content or not ?)
            group by all
        """
        rows = session.execute(query, [_options(task), task.with_content]).fetchall()
    return {(log.path, log.member): log for log in map(ReadLog._make, rows)}


def _read(task: Task, progress: Progress) -> Done:
    whole = Done()
    try:
        for done in run_everywhere(task, progress):
            whole.readings += done.readings
            whole.files += done.files
            whole.written += done.written
            whole.stored_before += done.stored_before
    except BaseException:
        discard(task.snapshot.root, whole.files)
        raise
    if len(set(whole.written)) == len(whole.written):
        return whole
    # Two workers met one id, in logs that did not show it up front. One worker alone sees both.
    discard(task.snapshot.root, whole.files)
    return run_here(task, progress)


class _Commit:
    """Everything that a load changes besides its new parts."""

    def __init__(self, task: Task, found: Found, done: Done, rules: LabelRules) -> None:
        self._task, self._found, self._done, self._rules = task, found, done, rules
        self._met = [(run, reading.log.path) for reading in done.readings for run in reading.runs]

    def apply(self, transaction: Transaction) -> Loaded:
        self._check_not_overtaken(transaction.session, transaction.snapshot)
        written = set(self._done.written)
        transaction.drop_runs([run.run_id for run in self._done.stored_before if run.run_id in written])
        transaction.store_current_metrics()
        transaction.files += self._done.files

        stored = self._stored_runs_of_interest(transaction)
        rejects = self._settle_rejects(transaction, stored)
        self._remember_logs(transaction)
        return self._summary(rejects)

    def _check_not_overtaken(self, session: Scoped, snapshot: Snapshot) -> None:
        if snapshot.commit != self._task.snapshot.commit:
            now = stored_runs(session, {run.source_run_id for run, _ in self._met})
            if {run.run_id: run for run in now} != {run.run_id: run for run in self._done.stored_before}:
                raise _Overtaken

    def _stored_runs_of_interest(self, transaction: Transaction) -> dict[Named, str]:
        """Stored runs, oldest first, with their first hashes; none if no label rule or reject could concern them."""
        refusals = any(reading.refusal for reading in self._done.readings) or transaction.snapshot.of("rejects")
        if not transaction.snapshot.of("runs") or not (refusals or self._rules.names_runs):
            return {}
        query = "select run_id, source_run_id, path, first_hash from raw.runs order by started_at, loaded_at, run_id"
        return {Named(*row[:3]): row[3] for row in transaction.session.execute(query).fetchall()}

    def _settle_rejects(self, transaction: Transaction, stored: dict[Named, str]) -> Rejects:
        rejects = Rejects(transaction)
        rejects.meet_again(self._found.unchanged)
        stored_ids = {first_hash: run.run_id for run, first_hash in stored.items()}
        for reading in self._done.readings:
            if refusal := reading.refusal:
                if run_id := stored_ids.get(refusal.first_hash or ""):
                    labels = stored_labels(transaction, [run_id])[run_id]
                else:
                    name = refusal.source_run_id or ""
                    labels = refusal.labels | self._rules.for_new_run(Named(name, name, reading.log.path))
                    labels |= self._rules.by_name.get(name, {})
                rejects.refuse(reading, labels, self._task.loaded_at)
        unchanged_ids = {run_id for log in self._found.unchanged for run_id in log.run_ids}
        unchanged = [run for run in stored if run.run_id in unchanged_ids]
        histories = {stored[run]: run.run_id for run in unchanged} | {run.first_hash: run.run_id for run, _ in self._met}
        inherited = rejects.clear(self._done.readings, histories)
        rejects.store()
        self._label(transaction, unchanged, list(stored), inherited)
        return rejects

    def _label(
        self, transaction: Transaction, unchanged: list[Named], stored: list[Named], inherited: dict[str, Labels]
    ) -> None:
        """A new run gets every rule. A known one keeps its labels: rules fill gaps, and only the label file overrides."""
        rules = self._rules
        met = [(Named(run.run_id, run.source_run_id, path), run) for run, path in self._met]
        new = {named: run for named, run in met if run.novelty == "new"}
        known = [(named, run.labels) for named, run in met if run.novelty != "new"] + [(run, {}) for run in unchanged]
        listed = rules.listed(new, [named for named, _ in known], stored)
        before = stored_labels(transaction, {named.run_id for named, _ in known} | listed.keys())
        after = {
            named.run_id: run.labels | rules.for_new_run(named) | inherited.get(named.run_id, {})
            for named, run in new.items()
        }
        for named, own in known:
            after[named.run_id] = own | rules.matched(named) | after.get(named.run_id, before[named.run_id])
        for run_id, labels in listed.items():
            after[run_id] = after.get(run_id, before[run_id]) | labels
        store_labels(transaction, before, after)

        rules.report_unmatched(list(new))
        for label, field in self._task.fields.items():
            if new and label != "success" and not any(label in run.labels for run in new.values()):
                notice(f'--map {label}={field} sets nothing: no new run has the field "{field}".')
        if rules.fixed and not new:
            notice("--label applies to new runs, and there are none. Change stored labels with: runlake label")

    def _remember_logs(self, transaction: Transaction) -> None:
        # What could not be opened is not remembered: it may open next time without having changed.
        read = [reading for reading in self._done.readings if not reading.refusal or reading.refusal.line]
        rows = []
        for log, runs, refusal in map(msgspec.structs.astuple, read):
            outcome = "refused" if refusal else "read" if runs else "other"
            how = log.path, log.member, log.fingerprint, _options(self._task), self._task.with_content, outcome
            rows += [(*how, run.run_id) for run in runs] or [(*how, None)]
        transaction.replace_rows("logs", ["path", "member"], [(it.log.path, it.log.member) for it in read], rows)

    def _summary(self, rejects: Rejects) -> Loaded:
        novelty = {run_id: "known" for log in self._found.unchanged for run_id in log.run_ids}
        for rank in "known", "updated", "new":
            novelty |= {run.run_id: rank for run, _ in self._met if run.novelty == rank}
        runs = Counter(novelty.values())
        others = sum(not (reading.runs or reading.refusal) for reading in self._done.readings)
        return Loaded(
            new_runs=runs["new"],
            updated_runs=runs["updated"],
            unchanged_runs=runs["known"],
            other_logs=others + sum(log.outcome == "other" for log in self._found.unchanged),
            skipped_files=self._found.unknown_files,
            torn_runs=sorted({run.run_id for run, _ in self._met if run.integrity != "ok" and run.novelty != "known"}),
            refused=rejects.new,
            refused_before=rejects.repeated,
        )


def report_load(loaded: Loaded) -> None:
    """Say what needs the user's attention."""
    if loaded.skipped_files:
        notice(f"Skipped {counted(len(loaded.skipped_files), 'file')} in no known format: {some(loaded.skipped_files)}.")
    if loaded.torn_runs:
        notice(
            f"Torn last line, so loaded up to the last whole record: {some(loaded.torn_runs)}. "
            "Ingest again when the writer has finished."
        )
    for reject in loaded.refused:
        notice(f"Refused {reject}.")
    for reject in loaded.refused_before:
        notice(f"Still refused: {reject}.")
    if loaded.refused or loaded.refused_before:
        notice(
            "A refused log keeps its batch's gate from passing. Restore it and ingest again, "
            "or give it up with: runlake forget --rejects"
        )
