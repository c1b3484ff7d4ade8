"""Read one run straight from its log, for commands that write nothing."""

from datetime import UTC, datetime
from pathlib import Path

from runlake.errors import RunlakeError, suggestion
from runlake.ingest.histories import RunRow, reaches, run_row
from runlake.ingest.task import read_log
from runlake.notices import notice
from runlake.sources import logs_in
from runlake.sources.graphrun import stores
from runlake.sources.model import Log, Refusal, Run

ReadRun = tuple[RunRow, Run]


def from_store(store: stores.Store, run_id: str) -> ReadRun:
    """A run of a GraphRun store, with its content."""
    run_id = run_id.strip()
    for log in store.logs_of(run_id):
        for row, run in _read(log):
            if run.source_run_id == run_id:
                return row, run
        raise RunlakeError(f'"{run_id}" is a thread of {store.folder}, but not a graph run.')
    nearest = suggestion(run_id, (log.group for log in store.logs()))
    raise RunlakeError(f'No run "{run_id}" in {store.folder}.{nearest} Check the id, --state-dir and --store.')


def store_of(run: RunRow) -> stores.Store:
    """The store that a run was read from, where its child runs are too."""
    return stores.Store(Path(run.path).parent, "sqlite" if run.member else "jsonl")


def if_grown(stored: RunRow) -> ReadRun | None:
    """The run as its log now has it, if that log has gained records since it was loaded."""
    try:
        logs = logs_in(Path(stored.path))
    except (OSError, RunlakeError):
        return None  # a lake outlives its logs
    for log in logs:
        grew = log.member or log.size > stored.log_bytes or stored.integrity != "ok"
        if log.member == stored.member and log.fingerprint != stored.fingerprint and grew:
            for row, run in _read(log, continuing=stored):
                is_more = (row.head_seq, row.integrity) != (stored.head_seq, stored.integrity)
                if is_more and reaches(run, stored.head_seq, stored.head_hash):
                    notice(f"{stored.path} has grown since it was loaded, so this answer comes from the log.")
                    row.run_id = stored.run_id
                    return row, run
    return None


def _read(log: Log, continuing: RunRow | None = None) -> list[ReadRun]:
    runs = read_log(log, {})
    if isinstance(runs, Refusal):
        if continuing and runs.first_hash != continuing.first_hash:
            return []  # the file now holds something else
        line = f", line {runs.line}" if runs.line else ""
        raise RunlakeError(f"{log.path}{line}: {runs.reason}. Restore the log from a good copy.")
    now = datetime.now(UTC).replace(tzinfo=None)
    return [(run_row(log, run, now, with_content=True), run) for run in runs]
