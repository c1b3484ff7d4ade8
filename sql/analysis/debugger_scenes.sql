-- The debugger's two pictures of a run: `all` its nodes, and the `key` ones where its source marks some.
-- One row per run and node, or link between nodes.

create schema if not exists debugger;

-- One row per key node: the nearest key node that contains it, and its batch. Three or more edits there are one batch.
create view debugger.key_nodes as
with chosen as (
    select * from debugger.node_figures where is_key
),

placed as (
    select run_id, node_id, arg_min(container_id, (members, container_id)) as key_parent_id
    from debugger.containers
    join (select run_id, node_id as container_id, members from chosen) using (run_id, container_id)
    where node_id <> container_id
    group by run_id, node_id
),

marked as (
    select
        *,
        members = 0 and (kind = 'code' or (run_id, node_id) in (select (run_id, node_id) from file_changes)) as is_edit
    from chosen
    left join placed using (run_id, node_id)
)

select
    run_id, node_id, key_parent_id, started_at, position,
    case
        when is_edit and count(*) filter (where is_edit) over (partition by run_id, key_parent_id) >= 3
            then concat('code-batch-', key_parent_id)
    end as batch_id
from marked;

-- One row per batch of edits.
create view debugger.edit_batches as
with files as (
    select run_id, batch_id, count(distinct path) as files
    from debugger.key_nodes
    join file_changes using (run_id, node_id)
    group by run_id, batch_id
),

sums as (
    select
        run_id,
        batch_id,
        any_value(key_parent_id) as key_parent_id,
        list(node_id order by figures.position) as member_ids,
        min(figures.started_at) as started_at,
        max(ended_at) as ended_at,
        sum(duration_ms)::bigint as duration_ms,
        bool_or(is_critical) as is_critical,
        min(slack_ms) as slack_ms
    from debugger.key_nodes
    join debugger.node_figures as figures using (run_id, node_id)
    where batch_id is not null
    group by run_id, batch_id
)

select * from sums left join files using (run_id, batch_id);

-- One row per line to draw in a scene. Containment is drawn only where nothing else leads to a node. Between key
-- nodes, whose edges mostly pass through hidden ones, `then` says only which began next.
create view debugger.links as
with flows as (
    select run_id, from_node_id, to_node_id, kind, condition, since_seq, position
    from edges
    where kind <> 'contains' and from_node_id <> to_node_id
),

holds as (
    select run_id, parent_node_id as from_node_id, node_id as to_node_id, 'contains' as kind, position
    from nodes
    where parent_node_id <> node_id
),

repeats as (
    select run_id, exit_node_id as from_node_id, entry_node_id as to_node_id, 'loop' as kind
    from loops
    where exit_node_id <> entry_node_id
),

shown as (
    select run_id, coalesce(batch_id, node_id) as node_id, key_parent_id, min(started_at) as began, min(position) as place
    from debugger.key_nodes
    group by all
),

sequenced as (
    select *, lag(node_id) over (partition by run_id, key_parent_id order by began, place) as previous_id from shown
),

drawn as (
    select 'all' as scene, * from flows
    union all by name
    select 'all' as scene, * from holds anti join flows using (run_id, to_node_id)
    union all by name
    select 'all' as scene, * from repeats
    union all by name
    select
        'all' as scene, run_id, node_id as from_node_id, owner_node_id as to_node_id, 'waits_for' as kind,
        from_seq as since_seq
    from wait_history
    where to_seq is null and owner_node_id <> node_id
    union all by name
    select
        'key' as scene, run_id, coalesce(previous_id, key_parent_id) as from_node_id, node_id as to_node_id,
        if(previous_id is null, 'contains', 'then') as kind, place as position
    from sequenced
    where from_node_id is not null
)

select drawn.*, coalesce(later.position = earlier.position + 1, false) as is_critical
from drawn
left join critical_path as earlier on drawn.run_id = earlier.run_id and from_node_id = earlier.node_id
left join critical_path as later on drawn.run_id = later.run_id and to_node_id = later.node_id;
