"""`graph verify`: whether a run's evidence holds together. No verdict is stored, so each call checks again."""

import duckdb

from runlake.answers.graph.evidence import Answer, open_evidence
from runlake.answers.graph.shapes import picked, schema
from runlake.errors import RunlakeError
from runlake.lake.commits import Snapshot
from runlake.lake.scopes import Scoped
from runlake.lake.session import Row

_ISSUE = "severity kind id message"
_SHARED_VIEWS = (
    "runtime_events", "links", "sessions", "snapshots", "rollouts", "fork_attempts", "calls", "processes", "bindings",
    "decisions", "risk_signals", "responses", "objects", "known_ids", "copy_checks",
)  # fmt: skip


def verify(snapshot: Snapshot, run: str, *, include_content: bool) -> Answer:
    try:
        if why := _why_unknown(snapshot, run):
            unknown = [{"severity": "error", "kind": "unknown_run", "id": run, "message": why}]
            return _answer(run, "failed", unknown) | {"runlake": {"run_id": None, "signature": None, "issues": []}}
        with open_evidence(snapshot, run, include_content=include_content) as evidence:
            evidence.keep(*_SHARED_VIEWS)
            issues = evidence.rows("from agentprov.issues")
            status = "failed" if any(it["severity"] == "error" for it in issues) else "ok"
            own = [picked(it, _ISSUE) for it in issues if it["is_own"]]
            answer = _answer(evidence.run_id, status, [picked(it, _ISSUE) for it in issues if not it["is_own"]])
            (copies,) = evidence.rows("from agentprov.copy_counts")
            return evidence.stamped(answer, **copies, **_counts(own), issues=own)
    except (RunlakeError, OSError, duckdb.IOException) as error:
        return _answer(run, "unavailable", []) | {"error": str(error), "runlake": {"signature": None, "issues": []}}


def _why_unknown(snapshot: Snapshot, run: str) -> str | None:
    with Scoped(snapshot) as session:
        named = "select source from raw.runs where ? in (source_run_id, source_run_id || '~' || history)"
        if "agentprov" in session.column(named, [run.strip()]):
            return None
        refused = session.column("select reason from raw.rejects where source_run_id = ?", [run.strip()])
    return f"its bundle was refused: {refused[0]}" if refused else "the lake has no bundle of this run; ingest it first"


def _counts(issues: list[Row]) -> Row:
    errors = sum(it["severity"] == "error" for it in issues)
    return {"issue_count": len(issues), "error_count": errors, "warning_count": len(issues) - errors}


def _answer(run_id: str, status: str, issues: list[Row]) -> Answer:
    head = {"schema_version": schema("verify"), "run_id": run_id, "status": status}
    return head | _counts(issues) | {"issues": issues or None}
