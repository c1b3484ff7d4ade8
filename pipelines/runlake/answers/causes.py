"""Why a node, and its run, had not succeeded at a seq."""

from typing import Any

from runlake.answers.subject import Subject
from runlake.errors import suggestion
from runlake.lake.scopes import Cut, Scoped
from runlake.lake.session import Row
from runlake.notices import notice


def explain(subject: Subject, cut: Cut, node_id: str) -> dict[str, Any]:
    """The session must be narrowed to the cut. Child runs are brought in only if a cause leads to one."""
    session = subject.session
    causes = _causes(session, cut.run_id, node_id)
    if any(cause["kind"] == "child_run" for cause in causes.values()):
        session.narrow(_family(subject, cut))
        causes = _causes(session, cut.run_id, node_id)
    for child in {cause["root_cause_id"] for cause in causes.values() if cause["root_kind"] == "child_run"}:
        notice(f'The chain stops at child run "{child}": its log is missing, was refused or shows no cause then.')
    if node_id not in causes and node_id not in (known := _node_ids(session, cut.run_id)):
        notice(f'The run has no node "{node_id}" at that point.{suggestion(node_id, known)}')
    return {"root_cause": causes.get(node_id), "run_root_cause": causes.get(None)}


def _causes(session: Scoped, run_id: str, node_id: str) -> dict[str | None, Row]:
    rows = session.rows("from root_causes where run_id = ? and coalesce(node_id = ?, true)", [run_id, node_id])
    return {row["node_id"]: row for row in rows}


def _node_ids(session: Scoped, run_id: str) -> list[str]:
    return session.column("select node_id from nodes where run_id = ?", [run_id])


def _family(subject: Subject, cut: Cut) -> list[Cut]:
    """The run and those below it, each as it stood when the run reached the cut."""
    session, run = subject
    below = session.column("select descendant_id from internal.descendants where run_id = ?", [run.run_id])
    whole = [cut, *map(Cut, below)]
    if cut.seq >= run.head_seq:
        return whole
    session.narrow(whole)
    then = session.rows("from internal.contemporaries(?, ?)", [cut.run_id, cut.seq])
    return [cut, *(Cut(row["run_id"], row["seq"]) for row in then)]
