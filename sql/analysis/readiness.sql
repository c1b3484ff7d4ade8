-- When a node may start. Root causes ask it of the head, and the audit of every attempt's first moment.

-- One row per node and node that it depends on, or undoes. Of several edges, the last gives the condition.
create view internal.dependencies as
select
    run_id,
    to_node_id as node_id,
    from_node_id as dependency_id,
    coalesce(kind = 'compensation', false) as undoes,
    coalesce(arg_max(condition, position), 'success') as condition,
    min(since_seq) as since_seq
from edges
group by run_id, to_node_id, from_node_id, undoes;

-- Whether a node with this status has failed.
create macro internal.has_failed(node_status) as
node_status in ('failed', 'upstream_failed', 'blocked', 'timed_out', 'budget_exhausted');

-- Whether it has ended, in any way.
create macro internal.has_ended(node_status) as
internal.has_failed(node_status) or node_status in ('succeeded', 'skipped', 'cancelled');

-- Whether it lets an edge with this condition be followed.
create macro internal.satisfies(node_status, edge_condition) as
case edge_condition
    when 'always' then internal.has_ended(node_status)
    when 'failure' then internal.has_failed(node_status)
    when 'timeout' then node_status = 'timed_out'
    when 'cancel' then node_status = 'cancelled'
    else node_status = 'succeeded'
end;

-- How many of its dependencies must be satisfied before a node starts.
create macro internal.dependencies_needed(mode_of_join, size_of_quorum, dependency_count) as
case
    when mode_of_join in ('any', 'race') then 1
    when mode_of_join = 'quorum' then least(nullif(size_of_quorum, 0), dependency_count)
    else dependency_count
end;
