create schema if not exists declared;

-- One row per edge that a log declares, and that so decides when a node may start.
create view declared.edges as
select
    null::varchar as run_id,
    null::varchar as edge_id,  -- The edge's id. A dependency's is `dependency:<from>:<to>`.
    null::varchar as from_node_id,  -- The earlier node.
    null::varchar as to_node_id,  -- The node that waits for it, or that undoes it.
    null::varchar as kind,  -- Such as `control`, `data` or `compensation`.
    null::varchar as condition,  -- When it is followed: `success`, `failure`, `always`, `timeout` or `cancel`.
    null::bigint as position,
    null::bigint as since_seq  -- The event that added it.
where false;

-- One row per edge that is only drawn from the order of a run's stages. No metric needs these, so a load skips them.
create view internal.implied_edges as
select null::varchar as run_id
where false;

-- One row per edge between two nodes, at the run's head.
create view edges as
select * from declared.edges
union all by name
select * from internal.implied_edges;

-- One row per node that does the run's work: all but those that undo another.
create view internal.forward_nodes as
select nodes.*
from nodes
anti join (select * from declared.edges where kind = 'compensation') as undoing
    on nodes.run_id = undoing.run_id and nodes.node_id = undoing.to_node_id;

-- One row per loop, at the run's head.
create view loops as
select
    null::varchar as run_id,
    null::varchar as loop_id,  -- The loop's id in its run.
    null::varchar as entry_node_id,  -- The node that starts each pass.
    null::varchar as exit_node_id,  -- The node that ends it.
    null::varchar[] as node_ids,  -- All nodes in the loop.
    null::integer as max_iterations,  -- The most passes allowed.
    null::integer as iteration,  -- The current pass, from 0.
    null::varchar as status  -- Such as `active`, `succeeded` or `exhausted`.
where false;

-- One row per call of a child run, at the parent's head.
create view child_calls as
select
    null::varchar as run_id,
    null::varchar as node_id,  -- The calling node.
    null::varchar as child_source_id,  -- The id that the child's log gives it.
    null::varchar as status,  -- The call's status, as the parent saw it.
    null::timestamp as started_at,  -- When the call began.
    null::timestamp as ended_at  -- When it returned.
where false;
