"""Store an inventory of skills with the batch that ran under it."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from runlake.lake.storage import Root
from runlake.lake.writing import Transaction, transact
from runlake.notices import counted, notice
from runlake.sources.skills import Skill


def store_inventory(root: Root, skills: Sequence[Skill], loaded_at: datetime, labels: Mapping[str, str]) -> int:
    """Commit the inventory, and return the commit's number."""
    active = [skill for skill in skills if not skill.shadowed]
    snapshot, batches = transact(root, "skills", lambda transaction: _store(transaction, active, loaded_at, labels))
    for batch in batches:
        notice(f'Stored {counted(len(active), "skill")} with batch "{batch}".')
    if not batches:
        notice("No run is new, so the skills were not stored. To replace a batch's, add: --label batch=NAME")
    return snapshot.commit


def _store(transaction: Transaction, skills: list[Skill], loaded_at: datetime, labels: Mapping[str, str]) -> list[str]:
    """Today's folders say nothing of earlier nights, so in each suite only one batch gets them.

    It is the newest that this load added to. If it added nothing, it is the one that the labels name, else the newest
    of the lake if that has no inventory yet.
    """
    query = """
        with ranked as (
            select
                suite,
                batch,
                place = max(place) over (partition by suite) as is_newest,
                place = max(place) filter (where last_loaded_at = $loaded_at) over (partition by suite) as is_added_to
            from internal.batch_order
            where suite = coalesce($suite, suite)
        )

        select suite, batch
        from ranked
        where case
            when exists (from ranked where is_added_to) then is_added_to
            when $batch is not null then batch = $batch
            else is_newest and (suite, batch) not in (select (suite, batch) from raw.skills)
        end
    """
    parameters = {"loaded_at": loaded_at, "suite": labels.get("suite"), "batch": labels.get("batch")}
    batches = transaction.session.execute(query, parameters).fetchall()
    facts = [
        (
            it.name,
            it.folder,
            it.version,
            it.state,
            it.digest,
            it.description_sha256,
            " ".join(it.capabilities),
            it.signer,
        )
        for it in skills
    ]
    transaction.replace_rows(
        "skills", ["suite", "batch"], batches, [(*batch, *row) for batch in batches for row in facts]
    )
    return [batch for _, batch in batches]
