-- One row per node of the plugin's default picture: the task, its turns, and directly under each what stands out.
create view dsh.key_nodes as
with kept as (
    select
        task_nodes.* replace (if(type in ('task', 'phase'), parent_id, coalesce(turn_node_id, 'task')) as parent_id),
        type = 'code' and count(*) filter (where type = 'code') over (partition by task_nodes.run_id, turn_node_id) >= 3
            as is_batched
    from dsh.task_nodes as task_nodes
    left join internal.turn_members as members on task_nodes.run_id = members.run_id and id = node_id
    where is_key
),

captions as (
    select
        run_id,
        node_id as id,
        concat_ws(
            ' · ', steps || ' steps', tool_calls || ' tools',
            if(tokens >= 1000, printf('%.1fK', tokens / 1000), nullif(tokens, 0)::varchar) || ' tok',
            '↻' || nullif(retries, 0), '✗' || nullif(tool_errors, 0)
        ) as key_summary
    from turn_summaries
),

shown as (
    select run_id, id, position, type, name, status, parent_id, start_time, end_time, duration_ms, event_ids, attempts
    from kept
    where not is_batched
    union all by name
    select
        run_id,
        'code-batch-' || parent_id as id,
        min(position) as position,
        'code' as type,
        count(*) || ' edits' as name,
        case
            when bool_or(status = 'FAILED') then 'FAILED'
            when bool_or(status in ('RUNNING', 'RETRYING')) then 'RUNNING'
            else 'SUCCESS'
        end as status,
        parent_id,
        min(start_time) as start_time,
        max(end_time) as end_time,
        sum(duration_ms)::bigint as duration_ms,
        list_sort(flatten(list(event_ids))) as event_ids,
        list(id order by position) as batch,
        list_sort(list(distinct file) filter (where file is not null)) as file_list
    from kept
    where is_batched
    group by run_id, parent_id
)

select
    run_id, id, position, type, name, status, parent_id, start_time, end_time, duration_ms, event_ids, attempts,
    key_summary,  -- A turn's steps, tool calls, tokens, retries and failed calls.
    batch,  -- The edits that it stands for, where a turn has three or more.
    file_list  -- Their files.
from shown
left join captions using (run_id, id);

-- One row per edge of that picture.
create view dsh.key_edges as
with shown as materialized (
    select * from dsh.key_nodes
),

links as (
    select run_id, parent_id as source, id as target, 'contains' as type, position from shown
    union all
    select
        run_id, coalesce(lag(id) over (partition by run_id, parent_id order by position), parent_id), id, 'depends_on',
        position
    from shown
    union all
    select run_id, id, id, 'retries', position from shown where attempts > 1
)

select
    run_id,
    'ke' || row_number() over (partition by run_id order by position, type) as id,  -- `ke1`, `ke2` and so on.
    source,  -- The earlier or owning node.
    target,  -- The other one.
    type  -- `contains`, `depends_on` or `retries`.
from links
where source is not null;
