"""Check one stored run against its commit and its log."""

from pathlib import Path
from typing import Any

from runlake.errors import RunlakeError
from runlake.ingest.histories import reaches
from runlake.ingest.task import read_log
from runlake.lake.commits import Snapshot
from runlake.lake.scopes import Scoped
from runlake.lake.storage import is_address
from runlake.sources import logs_in
from runlake.sources.model import Refusal


def verify_run(snapshot: Snapshot, run_id: str) -> dict[str, Any]:
    """Check the files that hold a run against their commit, and its log, if that is still there, against the run."""

    def answer(log: str, reason: str | None = None) -> dict[str, Any]:
        return {"run_id": run_id, "ok": reason is None, "log": log, "reason": reason, **head}

    head: dict[str, Any] = {}
    try:
        with Scoped(snapshot) as session:
            (run,) = session.rows("select * from raw.runs where run_id = ?", [run_id])
            head = {name: run[name] for name in ("integrity", "head_seq", "head_hash")}
            session.paths([file for file in snapshot.files if file.part == run["part"]])
        if is_address(run["path"]):
            return answer("unchecked")
        logs = [log for log in logs_in(Path(run["path"])) if log.member == run["member"]]
    except OSError:
        return answer("gone")  # a lake outlives its logs
    except RunlakeError as error:
        return answer("unchecked", str(error))
    for log in logs:
        read = read_log(log, {})
        if isinstance(read, Refusal):
            return answer("damaged", f"line {read.line}: {read.reason}" if read.line else read.reason)
        for found in read:
            if reaches(found, run["head_seq"], run["head_hash"]):
                return answer("matches" if found.events[-1].seq == run["head_seq"] else "grown")
        if log.fingerprint == run["fingerprint"]:
            return answer("matches")  # the run was put together from several logs
    return answer("differs", "the log no longer holds the history that was loaded") if logs else answer("unchecked")
