-- `graph verify`: whether the edges that events imply are there.

-- One row per pair of ends and type of edge.
create view agentprov.links as
select distinct from_id, to_id, edge_type from agentprov.graph_edges;

-- A node as a message names it.
create macro agentprov.spoken(node) as
if(
    starts_with(node, 'runtime_event/'),
    'runtime event ' || node[15:],
    if(contains(node, '/'), node, concat(nullif(agentprov.kind_of(node), 'unknown') || ' ', node))
);

-- One row per edge that an event implies and the bundle lacks.
create view agentprov.edge_faults as
with ends as materialized (
    select
        seq,
        event.id,
        correlation_method <> '' as has_method,
        'runtime_event/' || event.id as node,
        nullif(calls.attempt_id, '') as attempt,
        nullif(tool_call_id, '') as call,
        nullif(process_id, '') as process,
        if(has_process_identity, null, 'runtime_process/pid/' || nullif(pid, 0)) as child,
        'runtime_process/pid/' || nullif(ppid, 0) as parent,
        'runtime_process/tgid/' || nullif(nullif(tgid, 0), pid) as threads,
        'workspace_file/' || workspace_path as file
    from agentprov.runtime_events as event
    left join agentprov.calls on calls.id = tool_call_id
),

implied as (
    select seq, id, 1 as turn, attempt as from_id, node as to_id, 'runtime_attempt_event' as edge_type
    from ends where has_method
    union all select seq, id, 2, call, node, 'runtime_tool_call_event' from ends where has_method
    union all select seq, id, 3, call, process, 'runtime_tool_call_process' from ends where has_method
    union all select seq, id, 4, process, node, 'runtime_process_event' from ends where has_method
    union all select seq, id, 5, process, child, 'runtime_process_observed' from ends where has_method
    union all select seq, id, 6, parent, child, 'runtime_process_parent' from ends where has_method
    union all select seq, id, 7, child, parent, 'runtime_process_child_of' from ends where has_method
    union all select seq, id, 8, threads, child, 'runtime_process_thread' from ends where has_method
    union all select seq, id, 9, node, file, 'runtime_event_file' from ends
    union all select seq, id, 10, process, file, 'runtime_process_file' from ends
    union all select seq, id, 11, call, file, 'runtime_tool_call_file' from ends
    union all select seq, id, 12, attempt, file, 'runtime_attempt_file' from ends
)

select if(turn < 9, 14, 15) as step, seq * 16 + turn as position, id, [
    agentprov.fault(
        true,
        concat('missing_', replace(edge_type, '_child_of', '_child'), '_edge'),
        concat_ws(' ', agentprov.spoken(from_id), 'is not linked to', agentprov.spoken(to_id))
    )
] as faults
from (select * from implied where from_id is not null and to_id is not null)
anti join agentprov.links using (from_id, to_id, edge_type);
