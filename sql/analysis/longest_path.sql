-- The critical path as `cc team graph` defines it, on which `critical_path_ms` rests. It counts only a node's longest
-- try and ignores join modes and queueing. `critical_path` is what really held the run up.

-- One row per node: its longest attempt in each pass, added up.
create view internal.node_durations as
with passes as (
    select run_id, node_id, max(elapsed_ms(started_at, updated_at)) as longest_ms
    from attempt_history
    where to_seq is null and stage is null
    group by run_id, node_id, iteration
)

select run_id, node_id, position, coalesce(sum(longest_ms), 0)::bigint as duration_ms
from internal.linked_nodes
left join passes using (run_id, node_id)
group by run_id, node_id, position;

-- One row per node: the longest chain of durations that ends with it. Of a run in stages, only the last node is here.
create view internal.node_totals as
with recursive durations as materialized (
    select *, count(*) over (partition by run_id) as node_count from internal.node_durations
),

links as materialized (
    select edges.run_id, from_node_id, to_node_id, child.duration_ms
    from declared.edges
    join durations as child on edges.run_id = child.run_id and to_node_id = child.node_id
    semi join durations as parent on edges.run_id = parent.run_id and from_node_id = parent.node_id
),

parent_counts as (
    select run_id, to_node_id as node_id, count(*) as parents from links group by all
),

-- A node passes its total on once, when it has heard from all its parents. One on a cycle never has.
totals (run_id, node_id, total_ms, awaited) using key (run_id, node_id) as (
    select run_id, node_id, duration_ms, coalesce(parents, 0)
    from durations
    left join parent_counts using (run_id, node_id)
    union all
    select run_id, node_id, greatest(known.total_ms, heard.total_ms), awaited - parents
    from (
        select links.run_id, to_node_id as node_id, max(total_ms + duration_ms) as total_ms, count(*) as parents
        from totals
        join links on totals.run_id = links.run_id and node_id = from_node_id
        where awaited = 0
        group by links.run_id, to_node_id
    ) as heard
    join recurring.totals as known using (run_id, node_id)
)

select run_id, node_id, position, duration_ms, total_ms, node_count
from durations
join totals using (run_id, node_id)
union all
select run_id, arg_max(node_id, stage), 0, arg_max(longest_ms, stage), sum(longest_ms)::bigint, 1
from internal.stages
group by run_id;
