"""`label`: correct the labels of stored runs."""

from collections.abc import Sequence
from typing import NamedTuple

from runlake.errors import RunlakeError
from runlake.ingest.labels import LabelRules, Named, store_labels, stored_labels
from runlake.lake.writing import Transaction


class Selectors(NamedTuple):
    runs: Sequence[str] = ()
    suite: str | None = None
    batch: str | None = None


def relabel(
    transaction: Transaction, selectors: Selectors, rules: LabelRules, unset: Sequence[str], *, every: bool
) -> int:
    """Apply the rules to the chosen runs, and count those that changed."""
    if not (rules.fixed or rules.names_runs or unset):
        raise RunlakeError("Say what to change, with KEY=VALUE, --unset, --labels or --label-from.")
    chosen = transaction.session.select(*selectors)
    if chosen is None and (rules.fixed or unset) and not every:
        raise RunlakeError("Say which runs to label: name them, or use --suite, --batch or --all.")
    query = "select run_id, source_run_id, path from base.runs order by started_at, loaded_at, run_id"
    runs = [Named(**row) for row in transaction.session.rows(query)]
    before = stored_labels(transaction, [run.run_id for run in runs])
    listed = rules.listed(runs)
    rules.report_unmatched(runs)
    after = {}
    for run in runs:
        kept = {key: value for key, value in before[run.run_id].items() if key not in unset}
        after[run.run_id] = kept | rules.for_new_run(run) | listed.get(run.run_id, {})
    return store_labels(transaction, before, after)
