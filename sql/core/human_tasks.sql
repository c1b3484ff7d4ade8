-- One row per version of a question put to a person.
create view human_task_history as
select
    null::varchar as run_id,
    null::varchar as human_task_id,  -- The task's id in its run.
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::integer as position,
    null::varchar as node_id,  -- The node that waits for the answer.
    null::varchar as attempt_id,  -- The attempt that asked.
    null::varchar as status,  -- `open`, `claimed`, `decided`, `expired` or `cancelled`.
    null::integer as quorum,  -- How many people must agree.
    null::varchar as decision,  -- The kind of decision, such as `acceptOnce` or `decline`.
    null::varchar as operation_digest,  -- The digest that stands for what is to be approved.
    null::json as operation,  -- Content: null unless it was stored and is asked for.
    null::timestamp as created_at,  -- When it was asked.
    null::timestamp as updated_at,  -- When it last changed.
    null::timestamp as expires_at  -- When it lapses.
where false;

-- One row per question put to a person, at its run's head.
create view human_tasks as
select
    * exclude (from_seq, to_seq, last_event_at),
    elapsed_ms(
        created_at, least(case when status in ('open', 'claimed') then last_event_at else updated_at end, expires_at)
    ) as wait_ms  -- How long it has waited for an answer.
from human_task_history
join internal.run_clocks using (run_id)
where to_seq is null;
