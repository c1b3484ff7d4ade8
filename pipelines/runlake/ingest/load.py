"""A load from start to end: find the logs that changed, read them, and commit all that came of it at once."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

import msgspec

from runlake.errors import RunlakeError
from runlake.ingest.commit import Commit, Overtaken
from runlake.ingest.discovery import ReadLog, discover
from runlake.ingest.labels import LabelRules
from runlake.ingest.pool import Progress, run_everywhere, run_here
from runlake.ingest.summary import Loaded, hints_about
from runlake.ingest.tables import read_tables
from runlake.ingest.task import Done, Reading, Task
from runlake.lake.commits import read_snapshot
from runlake.lake.scopes import Scoped
from runlake.lake.writing import discard, transact
from runlake.notices import some
from runlake.sources import score_table
from runlake.sources.agentprov.files import NAME as BUNDLES
from runlake.sources.agentprov.files import Checks
from runlake.sources.model import Refusal


class NothingToLoad(RunlakeError):
    """The paths hold no log at all."""


def load(
    root: Path,
    paths: Sequence[Path],
    rules: LabelRules,
    fields: Mapping[str, str],
    *,
    with_content: bool,
    pub_key: Path | None = None,
    progress: Progress,
) -> Loaded:
    if twice := sorted(rules.fixed.keys() & fields.keys()):
        raise RunlakeError(f'Both --label and --map set "{twice[0]}". Keep one of them.')
    if missing := [path for path in paths if not path.exists()]:
        raise NothingToLoad(f"There is no file or folder {missing[0]}. Check the path.")
    key = _raw_key(pub_key) if pub_key else None
    loaded_at = datetime.now(UTC).replace(tzinfo=None)
    while True:
        task = Task(read_snapshot(root), [], dict(fields), with_content, loaded_at)
        ignored = [root, *filter(None, [rules.file, pub_key])]
        found = discover(paths, _reusable_readings(task), ignored, fields, cache(partial(_checks, task, key)))
        done = _read(msgspec.structs.replace(task, logs=found.changed), rules, progress)
        done.readings += [Reading(log, refusal=Refusal(reason)) for log, reason in found.unreadable]
        no_tables = [it for it in done.readings if it.log.source == score_table.NAME and not (it.runs or it.refusal)]
        found.unknown_files += [reading.log.path for reading in no_tables]
        done.readings = [reading for reading in done.readings if reading not in no_tables]
        if not (done.readings or found.unchanged):
            skipped = f"Not in a known format: {some(found.unknown_files)}. " if found.unknown_files else ""
            why = "\n".join(hints_about(found.unknown_files, fields)) or f"{skipped}Check the path."
            raise NothingToLoad(f"No logs or scores in {some([str(path) for path in paths])}.\n{why}")
        try:
            snapshot, loaded = transact(root, "ingest", Commit(task, found, done, rules).apply)
        except Overtaken:
            discard(root, done.files)
        else:
            loaded.commit = snapshot.commit
            return loaded


def _raw_key(path: Path) -> bytes:
    from runlake.dsse import read_public_key

    return read_public_key(path).public_bytes_raw()


def _checks(task: Task, key: bytes | None) -> Checks:
    """A stored bundle that is written again keeps its signature and its content, whatever this load was given."""
    if not any(file.source == BUNDLES for file in task.snapshot.of("runs")):
        return Checks(key, with_content=task.with_content)
    has_content = any(file.source == BUNDLES for file in task.snapshot.of("content"))
    with Scoped(task.snapshot) as session:
        query = "select first_hash from raw.runs where internal.signature_of(source, first_hash, head_hash) = 'signed'"
        signed = session.column(query) if task.with_content else []
    return Checks(key, frozenset(signed), with_content=task.with_content or has_content)


def _reusable_readings(task: Task) -> dict[tuple[str, str], ReadLog]:
    """What was read before serves again, unless this load asks for content or for other fields."""
    if not task.snapshot.of("logs"):
        return {}
    query = """
        select * exclude (run_id), coalesce(list(run_id) filter (where run_id is not null), [])
        from raw.logs
        where $1 in (options, '{}') and (with_content or not $2) and (outcome <> 'refused' or options = $1)
        group by all
    """
    with Scoped(task.snapshot) as session:
        rows = session.execute(query, [task.options, task.with_content]).fetchall()
    return {(log.path, log.member): log for log in map(ReadLog._make, rows)}


def _read(task: Task, rules: LabelRules, progress: Progress) -> Done:
    """Logs first, on every core; then score tables, whose rows may name the logs' runs."""
    logs = msgspec.structs.replace(task, logs=[log for log in task.logs if log.source != score_table.NAME])
    tables = msgspec.structs.replace(task, logs=[log for log in task.logs if log.source == score_table.NAME])
    whole = Done()
    try:
        for done in run_everywhere(logs, progress):
            whole.add(done)
        if len({run.run_id for run in whole.written}) < len(whole.written):
            # Two workers met one id, in logs that did not show it up front. One worker alone sees both.
            discard(task.snapshot.root, whole.files)
            whole = run_here(logs, progress)
        if tables.logs:
            whole.add(read_tables(tables, rules, whole.written))
    except BaseException:
        discard(task.snapshot.root, whole.files)
        raise
    return whole
