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
    select edges.run_id, from_node_id, to_node_id, child.duration_ms, child.node_count
    from declared.edges
    join durations as child on edges.run_id = child.run_id and to_node_id = child.node_id
    semi join durations as parent on edges.run_id = parent.run_id and from_node_id = parent.node_id
),

-- A node passes its total on whenever that rises. No path is longer than the graph, which stops a cycle.
totals (run_id, node_id, total_ms, hops) using key (run_id, node_id) as (
    select run_id, node_id, duration_ms, 1
    from durations
    anti join links on durations.run_id = links.run_id and node_id = to_node_id
    union all
    select links.run_id, to_node_id, max(totals.total_ms + links.duration_ms), max(totals.hops) + 1
    from totals
    join links on totals.run_id = links.run_id and totals.node_id = from_node_id and totals.hops < node_count
    left join recurring.totals as known on links.run_id = known.run_id and to_node_id = known.node_id
    group by links.run_id, to_node_id
    having max(totals.total_ms + links.duration_ms) > coalesce(max(known.total_ms), -1)
)

select run_id, node_id, position, duration_ms, coalesce(total_ms, duration_ms) as total_ms, node_count
from durations
left join totals using (run_id, node_id)
union all
select run_id, arg_max(node_id, stage), 0, arg_max(longest_ms, stage), sum(longest_ms)::bigint, 1
from internal.stages
group by run_id;
