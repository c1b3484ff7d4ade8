-- One row per version of an effect on the outside world.
create view effect_history as
select
    null::varchar as run_id,
    null::varchar as effect_id,  -- The effect's id in its run.
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::integer as position,
    null::varchar as node_id,  -- The node that caused it.
    null::varchar as attempt_id,  -- The attempt that holds it now.
    null::integer as iteration,  -- The pass of the node's loop, from 0; null outside a loop.
    null::varchar as status,  -- `started`, `committed`, `failed`, `unknown` or `compensated`.
    null::varchar as idempotency_key,  -- The key under which it may happen only once.
    null::varchar as operation_digest,  -- The digest of what was asked for.
    null::json as receipt,  -- The proof of its outcome.
    null::timestamp as created_at,  -- When it began.
    null::timestamp as updated_at  -- When it last changed.
where false;

-- One row per effect, at its run's head.
create view effects as
select * exclude (from_seq, to_seq) from effect_history where to_seq is null;
