-- The pieces of a projection for a run of any other source, from the core views. What it lacks is an empty list.

-- One row per run in scope that is not a GraphRun.
create view cc.other_runs as
select run_id, source_run_id from base.runs where source <> 'graphrun';

-- A time as upstream writes it.
create macro cc.time_text(moment) as
strftime(moment, '%Y-%m-%dT%H:%M:%S.%gZ');

-- One row per node at the head, as a task node, with its name and the node that contains it.
create view cc.task_nodes_of_others as
with tried as (
    select run_id, node_id, list(attempt_id order by position) as attempt_ids
    from attempt_history
    where to_seq is null
    group by run_id, node_id
)

select
    run_id,
    node_id as id,
    position,
    json_object(
        'id', node_id, 'kind', kind, 'status', status, 'blockedRoot', blocked_by,
        'acceptedAttemptId', accepted_attempt_id, 'attemptIds', coalesce(attempt_ids, []),
        'iterationPath', list_filter([iteration], lambda pass: pass is not null), 'writeSet', [],
        'workspaceIsolation', null, 'compensationNodeId', null, 'compensationForNodeId', null,
        'name', name, 'parentNodeId', parent_node_id
    ) as node
from nodes
semi join cc.other_runs using (run_id)
left join tried using (run_id, node_id);

-- One row per item of each list, and per single object.
create view cc.items_of_others as
with tries as (
    select * from attempt_history where to_seq is null
),

children as (
    select *, row_number() over (order by node_id collate en_us, child_source_id) as place from child_calls
),

pieces as (
    select run_id, 'run' as section, 0::bigint as position, json_object(
        'id', source_run_id, 'graphRevision', null, 'revisionDigest', revision_digest, 'phase', phase, 'status', status
    ) as item
    from run_history
    join cc.other_runs using (run_id)
    where to_seq is null
    union all
    select run_id, 'definition', 0, '{"id":null}' from cc.other_runs
    union all
    select run_id, 'head', 0, json_object('seq', max(seq), 'hash', arg_max(hash, seq)) from base.events group by run_id
    union all
    select run_id, 'edges', position, json_object(
        'id', edge_id, 'from', from_node_id, 'to', to_node_id, 'kind', kind, 'when', condition
    )
    from edges
    union all
    select run_id, 'attempts', position, json_object(
        'id', attempt_id, 'nodeId', node_id, 'attempt', attempt, 'agentId', agent_id, 'status', status,
        'createdAt', cc.time_text(started_at), 'updatedAt', cc.time_text(updated_at),
        'usage', json_object('tokens', tokens, 'costUsd', cost_usd)
    )
    from tries
    union all
    select run_id, 'iterationAttempts', position, json_object(
        'id', attempt_id, 'nodeId', node_id, 'iterationPath', list_filter([iteration], lambda pass: pass is not null),
        'attempt', attempt, 'status', status
    )
    from tries
    union all
    select run_id, 'subgraphRuns', place, json_object(
        'nodeId', node_id, 'childRunId', child_source_id, 'status', status,
        'createdAt', cc.time_text(started_at), 'completedAt', cc.time_text(ended_at)
    )
    from children
    union all
    select run_id, 'subgraphEdges', place, json_object(
        'from', node_id, 'to', 'run:' || child_source_id, 'kind', 'subgraph_call', 'status', status
    )
    from children
    union all
    select run_id, 'timeline', seq, json_object(
        'seq', seq, 'timestamp', cc.time_text(timestamp), 'type', type, 'hash', hash, 'details', details
    )
    from events
)

select run_id, section, position, item::varchar as item from pieces semi join cc.other_runs using (run_id);
