-- One row per version of a node.
create view node_history as
select
    null::varchar as run_id,
    null::varchar as node_id,  -- The node's id in its run.
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::integer as position,
    null::varchar as kind,  -- Such as `task`, `join`, `human` or `subgraph`.
    null::varchar as name,  -- What to call it, if not by its id: a tool's, a model's or an agent's name.
    null::varchar as parent_node_id,  -- The node that contains it, such as a call's step or a step's turn.
    null::boolean as is_key,  -- Whether an overview of the run shows it; null where every node is shown.
    null::varchar as status,  -- Such as `pending`, `running`, `succeeded`, `failed` or `upstream_failed`.
    null::integer as iteration,  -- The pass of its loop, from 0; null outside a loop.
    null::varchar as blocked_by,  -- Itself once it has failed, or the dependency, task, loop or child that ruled it out.
    null::varchar as accepted_attempt_id,  -- The attempt whose result stands.
    null::varchar as join_mode,  -- Which dependencies it waits for: `all`, `any`, `quorum` or `race`.
    null::integer as quorum,  -- How many, for a quorum.
    null::varchar as effect_class,  -- `none`, `read`, `workspace_write` or `external`.
    null::integer as retry_limit,  -- How often it may be retried.
    null::json as budget,  -- Its caps.
    null::timestamp as started_at,  -- When it began, with all that it contains; null where only its attempts tell.
    null::timestamp as ended_at,  -- When it ended, likewise.
    null::timestamp as updated_at  -- When its state last changed.
where false;

-- One row per node, at its run's head.
create view nodes as
select * exclude (from_seq, to_seq) from node_history where to_seq is null;

-- One row per node and event that belongs to it, where the event itself does not name the node.
create view internal.node_events as
select
    null::varchar as run_id,
    null::varchar as node_id,
    null::bigint as seq
where false;
