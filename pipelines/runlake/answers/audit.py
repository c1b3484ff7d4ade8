"""The kernel's contract, held against the history of runs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from runlake.gates.verdict import worst
from runlake.lake.scopes import Scoped
from runlake.lake.session import Row
from runlake.notices import counted, notice, some


def audit(session: Scoped, refused: list[str]) -> dict[str, Any]:
    """Every run in scope. Finding nothing is a pass only if all of each history could be read."""
    session.create(["violations", "internal.audit_coverage"], tabulate=True)  # together, to share what both read
    runs = session.rows("from internal.audit_coverage order by run_id")
    audited = sum(run["is_audited"] for run in runs)
    found = session.rows("from violations")
    gaps = list(_gaps(runs, refused))
    for gap in gaps:
        notice(gap)
    without_kernel = sum(run["has_state"] and not run["is_audited"] for run in runs)
    if without_kernel:
        notice(f"No kernel wrote {counted(without_kernel, 'run')}, so its contract does not apply there.")
    return {
        "schema": "runlake.audit/v1",
        "verdict": worst(["fail"] * bool(found) + ["inconclusive"] * bool(gaps)),
        "runs": len(runs),
        "runs_audited": audited,
        "runs_not_applicable": without_kernel,
        "gaps": gaps,
        "counts": dict(sorted(Counter(finding["rule"] for finding in found).items())),
        "violations": found,
    }


def _gaps(runs: list[Row], refused: list[str]) -> Iterator[str]:
    if not any(run["has_state"] for run in runs):
        yield "There are no runs to audit. Check the selectors, or load some with: runlake ingest"
    if empty := [run["run_id"] for run in runs if not (run["has_state"] or run["is_fork"])]:
        yield f"No snapshot yet in {counted(len(empty), 'run')}: {some(empty)}. Audit again once there is one."
    if torn := [run["run_id"] for run in runs if run["integrity"] != "ok"]:
        yield f"A torn last line in {counted(len(torn), 'run')}: {some(torn)}. Read the log again once it is whole."
    if refused:
        yield f"Not audited, because refused: {some(refused)}. Restore each from a good copy and read it again."
