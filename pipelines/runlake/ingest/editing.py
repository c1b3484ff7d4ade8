"""Correct what a lake says about its runs: `label` and `forget`."""

from collections.abc import Sequence
from typing import NamedTuple

from runlake.errors import RunlakeError
from runlake.ingest.labels import LabelRules, Named, store_labels, stored_labels
from runlake.ingest.rejects import Reject
from runlake.lake.writing import Transaction


class Selectors(NamedTuple):
    runs: Sequence[str] = ()
    suite: str | None = None
    batch: str | None = None


class Forgotten(NamedTuple):
    run_ids: list[str]
    rejects: list[Reject]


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


def forget(transaction: Transaction, selectors: Selectors, *, only_rejects: bool, apply: bool) -> Forgotten:
    """Remove the chosen runs and the rejects that would have been among them; without `apply`, only list them."""
    session = transaction.session
    if selectors == Selectors() and not only_rejects:
        raise RunlakeError("Say what to forget: name runs, or use --suite, --batch or --rejects.")
    refused_ids = set(session.column("select source_run_id from raw.rejects")) - {None}
    rejects = session.rows(
        """
        select stored.* from raw.rejects as stored semi join rejects as named
            on stored.path = named.path and stored.loaded_at = named.loaded_at
            and stored.source_run_id is not distinct from named.run_id
            and suite = coalesce($suite, suite) and ($batch is null or batch = $batch)
            and (len($runs) = 0 or list_contains($runs::varchar[], named.run_id))
        """,
        {"runs": list(selectors.runs), "suite": selectors.suite, "batch": selectors.batch},
    )
    # A name that a reject answers to means the reject, never a good run that shares its id.
    names = [name for name in selectors.runs if name not in refused_ids]
    takes_runs = not only_rejects and (names or not selectors.runs)
    run_ids = (session.select(names, selectors.suite, selectors.batch) or []) if takes_runs else []
    forgotten = Forgotten(run_ids, [Reject(**row) for row in rejects])
    if apply:
        transaction.forget_runs(run_ids)
        # Their logs count as unread, so that they can be loaded again. A forgotten reject's log stays skipped.
        logs = session.execute(
            "select path, member from raw.logs where run_id in (select unnest(?::varchar[]))", [run_ids]
        )
        transaction.replace_rows("logs", ["path", "member"], logs.fetchall())
        transaction.replace_rows("rejects", ["path", "member", "first_hash"], [row.key for row in forgotten.rejects])
    return forgotten
