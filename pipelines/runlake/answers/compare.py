"""Two runs aligned by node, and the first point where their outcomes part."""

from typing import Any

from runlake.answers.inspect import Seq, cut_at
from runlake.answers.subject import Subject
from runlake.errors import RunlakeError
from runlake.lake.scopes import Cut, Scoped
from runlake.notices import notice


def compare(first: Subject, other: Subject, first_seq: Seq | None, other_seq: Seq | None) -> dict[str, Any]:
    """Either run may come from a lake or straight from its log, so both are copied into one session."""
    with Scoped(sources={first.run.source, other.run.source}) as session:
        session.project = first.session.project
        _copy(first, cut_at(first, first_seq, "a"), session)
        _copy(other, cut_at(other, other_seq, "b"), session)
        session.create(["compare_runs", "run_history"], tabulate=True)  # together, to share what both read
        heads = {row["run_id"]: row for row in session.rows(_HEADS)}
        for side, subject in ("a", first), ("b", other):
            if side not in heads:
                raise RunlakeError(
                    f'Run "{subject.run.run_id}" has no state at that point, so there is nothing to compare. '
                    f"Its last seq is {subject.run.head_seq}."
                )
        rows = session.rows("from compare_runs('a', 'b')")
    nodes = [row for row in rows if row["node_id"] is not None]
    if not any(row["node_id_a"] and row["node_id_b"] for row in nodes):
        notice("These runs have no node in common, so there is little to compare. Are they runs of one case?")
    parting = next((row for row in rows if row["is_first"]), None)
    return {
        "schema": "runlake.comparison/v1",
        "runlake": {
            "a": heads["a"] | {"run_id": first.run.run_id},
            "b": heads["b"] | {"run_id": other.run.run_id},
            "equivalent": parting is None,
            "first_divergence": parting,
            "nodes": nodes,
        },
    }


_HEADS = """
select run_id, status, through_seq
from (select run_id, max(seq) as through_seq from base.events group by run_id)
join (select run_id, status from run_history where to_seq is null) using (run_id)
"""


def _copy(subject: Subject, cut: Cut, target: Scoped) -> None:
    subject.session.narrow([cut])
    for table in "runs", "events", "changes":
        target.insert(f"raw.{table}", subject.session.execute(f"from base.{table}").fetchall())
