-- One row per version of a node.
create view node_history as
select
    null::varchar as run_id,
    null::varchar as node_id,  -- The node's id in its run.
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::integer as position,
    null::varchar as kind,  -- Such as `task`, `join`, `human` or `subgraph`.
    null::varchar as status,  -- Such as `pending`, `running`, `succeeded`, `failed` or `upstream_failed`.
    null::integer as iteration,  -- The pass of its loop, from 0; null outside a loop.
    null::varchar as blocked_by,  -- Itself once it has failed, or the dependency, task, loop or child that ruled it out.
    null::varchar as accepted_attempt_id,  -- The attempt whose result stands.
    null::varchar as join_mode,  -- Which dependencies it waits for: `all`, `any`, `quorum` or `race`.
    null::integer as quorum,  -- How many, for a quorum.
    null::varchar as effect_class,  -- `none`, `read`, `workspace_write` or `external`.
    null::integer as retry_limit,  -- How often it may be retried.
    null::json as budget,  -- Its caps.
    null::timestamp as updated_at  -- When its state last changed.
where false;

-- One row per node, at its run's head.
create view nodes as
select * exclude (from_seq, to_seq) from node_history where to_seq is null;
