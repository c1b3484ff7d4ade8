-- One row per run: the path of `internal.node_totals`, with upstream's way of settling ties.
create view cc.critical_paths as
with recursive totals as materialized (
    select * from internal.node_totals anti join internal.stages using (run_id)
),

predecessors as materialized (
    select edges.run_id, to_node_id as node_id, arg_max(from_node_id, (total_ms, -edges.position)) as predecessor
    from edges
    join totals on edges.run_id = totals.run_id and from_node_id = totals.node_id
    where total_ms > 0
    group by edges.run_id, to_node_id
),

walk (run_id, node_id, steps_left) as (
    select run_id, first(node_id order by total_ms desc, node_id collate en_us), any_value(node_count)
    from totals
    group by run_id
    union all
    select run_id, predecessor, steps_left - 1 from walk join predecessors using (run_id, node_id) where steps_left > 1
),

paths as (
    select run_id, list(node_id order by steps_left) as node_ids from walk group by run_id
)

select run_id, to_json({'nodeIds': node_ids, 'durationMs': longest_ms, 'nodeDurations': durations}) as critical_path
from (
    select
        run_id,
        max(total_ms) as longest_ms,
        map_from_entries(list((node_id, duration_ms) order by position)) as durations
    from totals
    group by run_id
)
join paths using (run_id)
union all
-- A run that works in stages has every stage on its path.
select
    run_id,
    to_json({
        'nodeIds': list(node_id order by stage),
        'durationMs': sum(duration_ms)::bigint,
        'nodeDurations': map_from_entries(list((node_id, duration_ms) order by stage))
    })
from (select run_id, node_id, min(stage) as stage, sum(longest_ms)::bigint as duration_ms from internal.stages group by all)
group by run_id;
