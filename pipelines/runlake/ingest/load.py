"""A load from start to end: find the logs that changed, read them, and commit all that came of it at once."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

import msgspec

from runlake.errors import RunlakeError
from runlake.ingest.bundle_checks import bundle_checks, raw_key
from runlake.ingest.commit import Commit
from runlake.ingest.discovery import NothingToLoad, ReadLog, discover, stored_path
from runlake.ingest.labels import LabelRules
from runlake.ingest.pool import Progress, run_tasks, workers_for
from runlake.ingest.summary import Loaded, hints_about
from runlake.ingest.tables import read_tables
from runlake.ingest.task import Done, Reading, Task
from runlake.lake.scopes import Scoped
from runlake.lake.storage import Root
from runlake.lake.writing import Aside, transact, until_committed
from runlake.notices import some
from runlake.sources import score_table
from runlake.sources.model import Refusal


def load(
    root: Root,
    paths: Sequence[Root],
    rules: LabelRules,
    fields: Mapping[str, str],
    *,
    with_content: bool,
    pub_key: Path | None = None,
    scheduler: str | None = None,
    progress: Progress,
) -> Loaded:
    if twice := sorted(rules.fixed.keys() & fields.keys()):
        raise RunlakeError(f'Both --label and --map set "{twice[0]}". Keep one of them.')
    key = raw_key(pub_key) if pub_key else None
    loaded_at = datetime.now(UTC).replace(tzinfo=None)
    ignored = [path for path in (root, rules.file, pub_key) if path]

    def attempt(aside: Aside) -> Loaded:
        task = Task(aside.snapshot, [], dict(fields), with_content, loaded_at)
        found = discover(
            paths, _reusable_readings(task, paths), ignored, fields, cache(partial(bundle_checks, task, key))
        )
        done = _read(msgspec.structs.replace(task, logs=found.changed), rules, aside, scheduler, progress)
        done.readings += [Reading(log, refusal=Refusal(reason)) for log, reason in found.unreadable]
        no_tables = [it for it in done.readings if it.log.source == score_table.NAME and not (it.runs or it.refusal)]
        found.unknown_files += [reading.log.path for reading in no_tables]
        done.readings = [reading for reading in done.readings if reading not in no_tables]
        if not (done.readings or found.unchanged):
            skipped = f"Not in a known format: {some(found.unknown_files)}. " if found.unknown_files else ""
            why = "\n".join(hints_about(found.unknown_files, fields)) or f"{skipped}Check the path."
            raise NothingToLoad(f"No logs or scores in {some([str(path) for path in paths])}.\n{why}")
        snapshot, loaded = transact(root, "ingest", Commit(task, found, done, rules).apply, aside)
        loaded.commit = snapshot.commit
        return loaded

    return until_committed(root, attempt)


def _reusable_readings(task: Task, paths: Sequence[Root]) -> dict[tuple[str, str], ReadLog]:
    """What was read before serves again, unless this load asks for content or for other fields."""
    if not task.snapshot.of("logs"):
        return {}
    query = """
        select * exclude (run_id), coalesce(list(run_id) filter (where run_id is not null), [])
        from raw.logs
        where starts_with(path, $3) and $1 in (options, '{}')
            and (with_content or not $2) and (outcome <> 'refused' or options = $1)
        group by all
    """
    above_all = os.path.commonprefix([stored_path(path) for path in paths])  # noqa: RUF071 (it only narrows)
    with Scoped(task.snapshot) as session:
        rows = session.execute(query, [task.options, task.with_content, above_all]).fetchall()
    return {(log.path, log.member): log for log in map(ReadLog._make, rows)}


def _read(task: Task, rules: LabelRules, aside: Aside, scheduler: str | None, progress: Progress) -> Done:
    """Logs first, on every core; then score tables, whose rows may name the logs' runs."""
    logs = msgspec.structs.replace(task, logs=[log for log in task.logs if log.source != score_table.NAME])
    tables = msgspec.structs.replace(task, logs=[log for log in task.logs if log.source == score_table.NAME])

    def gathered(results: Iterable[Done], whole: Done) -> Done:
        for done in results:
            aside.files += done.files
            whole.add(done)
        return whole

    with workers_for(logs, scheduler, progress) as workers:
        whole = gathered(run_tasks(logs, workers), Done())
        if len({run.run_id for run in whole.written}) < len(whole.written):
            # Two workers met one id, in logs that did not show it up front. One worker alone sees both.
            whole = gathered(run_tasks(logs, workers, undivided=True), Done())
    return gathered([read_tables(tables, rules, whole.written)] if tables.logs else [], whole)
