"""`forget`: take runs, their content or refused logs out of a lake."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from runlake.errors import RunlakeError
from runlake.ingest.rejects import Reject
from runlake.lake.scopes import Scoped
from runlake.lake.writing import Transaction
from runlake.sources import score_table


class Wanted(NamedTuple):
    """What to forget matches all of these that are given."""

    runs: Sequence[str]
    labels: Mapping[str, str]
    before: datetime | None


class Forgotten(NamedTuple):
    run_ids: list[str]
    rejects: list[Reject]


def forget(transaction: Transaction, wanted: Wanted, *, content: bool, only_rejects: bool, apply: bool) -> Forgotten:
    """Remove the chosen runs and the rejects that would have been among them; without `apply`, only list them."""
    session = transaction.session
    if content and only_rejects:
        raise RunlakeError("A refused log has no content in the lake. Give --content or --rejects, not both.")
    if not (any(wanted) or content or only_rejects):
        raise RunlakeError(
            "Say what to forget: name runs, or use --suite, --batch, --label, --older-than or --rejects."
        )
    if "suite" in wanted.labels or "batch" in wanted.labels:
        session.check_labels(wanted.labels.get("suite"), wanted.labels.get("batch"))
    rejects = [] if content else _rejects(session, wanted)
    # A name that a reject answers to means the reject, never a good run that shares its id.
    refused_ids = set() if content else set(session.column("select source_run_id from raw.rejects"))
    names = [name for name in wanted.runs if name not in refused_ids]
    takes_runs = not only_rejects and (names or not wanted.runs)
    run_ids = _runs(session, wanted._replace(runs=names), with_content=content) if takes_runs else []
    if apply:
        (transaction.drop_content if content else transaction.forget_runs)(run_ids)
        # Their logs count as unread, so that they can be loaded again. A forgotten reject's log stays skipped.
        query = "select path, member from raw.logs where run_id in (select unnest(?::varchar[]))"
        transaction.replace_rows("logs", ["path", "member"], session.execute(query, [run_ids]).fetchall())
        transaction.replace_rows("rejects", ["path", "member", "first_hash"], [reject.key for reject in rejects])
    return Forgotten(run_ids, rejects)


def _matching(view: str, run_ids: Sequence[str], wanted: Wanted) -> tuple[str, dict[str, object]]:
    """`runs` and `rejects` have the columns for this in common."""
    query = f"""
        from {view}
        where (len($ids::varchar[]) = 0 or run_id in (select unnest($ids::varchar[])))
            and internal.has_labels(labels, suite, batch, case_id, $labels)
            and coalesce(coalesce(started_at, loaded_at) < $before::timestamp, true)
    """
    return query, {"ids": list(run_ids), "labels": msgspec.json.encode(wanted.labels).decode(), "before": wanted.before}


def _runs(session: Scoped, wanted: Wanted, *, with_content: bool) -> list[str]:
    query, parameters = _matching("runs", [session.find_run(name)["run_id"] for name in wanted.runs], wanted)
    # A score table has no content, and so counts as loaded with all of it.
    holders = f"semi join (from raw.runs where content_seq > 0 and source <> '{score_table.NAME}') using (run_id)"
    return session.column(f"select run_id from ({query}) {holders if with_content else ''} order by 1", parameters)


def _rejects(session: Scoped, wanted: Wanted) -> list[Reject]:
    query, parameters = _matching("rejects", wanted.runs, wanted)
    stored = f"""
        select stored.* from raw.rejects as stored semi join ({query}) as named
            on stored.path = named.path and stored.loaded_at = named.loaded_at
            and stored.source_run_id is not distinct from named.run_id
    """
    return [Reject(**row) for row in session.rows(stored, parameters)]
