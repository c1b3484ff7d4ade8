-- The answer of `cc team graph inspect`, but for its digest: `canonical.py` hashes it, since DuckDB spells numbers
-- and escapes otherwise.

-- One row per entity at the head.
create view cc.entities as
select run_id, kind, id, position, from_seq, body from graphrun.versions where to_seq is null;

-- One row per run: the path of `internal.node_totals`, with upstream's way of settling ties.
create view cc.critical_paths as
with recursive totals as materialized (
    select * from internal.node_totals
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

select
    run_id,
    to_json({
        'nodeIds': any_value(node_ids),
        'durationMs': max(total_ms),
        'nodeDurations': map_from_entries(list((node_id, duration_ms) order by position))
    }) as critical_path
from totals
join paths using (run_id)
group by run_id;

-- One row per node at the head, as a task node.
create view cc.task_nodes as
with undoing as (
    select * from graphrun.task_edges where kind = 'compensation'
),

handlers as (
    select run_id, from_node_id as id, arg_max(to_node_id, position) as handler from undoing group by all
),

undone as (
    select run_id, to_node_id as id, arg_max(from_node_id, position) as undoes from undoing group by all
),

states as (
    select run_id, id, body as state from cc.entities where kind = 'nodeStates'
)

select
    run_id,
    id,
    position,
    cc.object(
        ['id', 'kind', 'status', 'blockedRoot', 'acceptedAttemptId', 'attemptIds', 'iterationPath', 'writeSet',
         'workspaceIsolation', 'compensationNodeId', 'compensationForNodeId'],
        [body -> 'id', body -> 'kind', cc.or_else(state -> 'status', '"unknown"'),
         cc.or_else(state -> 'blockedRoot', 'null'), cc.or_else(state -> 'acceptedAttemptId', 'null'),
         cc.or_else(state -> 'attemptIds', '[]'), cc.or_else(state -> 'iterationPath', '[]'),
         cc.or_else(body -> 'writeSet', '[]'), cc.or_else(body -> 'workspaceIsolation', 'null'),
         coalesce(to_json(handler), 'null'), coalesce(to_json(undoes), 'null')]
    ) as node
from cc.entities
left join states using (run_id, id)
left join handlers using (run_id, id)
left join undone using (run_id, id)
where kind = 'definitionNodes';

-- One row per item of each list in a projection. A list is ordered by `name`, `subname` and `position`.
create view cc.items as
with assignments as (
    select run_id, agent_id as id, list(attempt_id order by position) as attempt_ids
    from attempt_history
    where to_seq is null
    group by run_id, agent_id
),

artifact_links as (
    select
        run_id,
        position,
        body,
        unnest(list_prepend(null, json_extract(body, '$.consumerNodeIds[*]'))) as consumer,
        unnest(range(coalesce(json_array_length(body, '$.consumerNodeIds'), 0)::bigint + 1)) as place
    from cc.entities
    where kind = 'artifacts'
),

-- Three forms: `kept` has no content; `redacted` is upstream's default, which still shows decisions and nonces.
sensitive as (
    select run_id, kind, position, body as kept, coalesce(whole, body) as whole
    from cc.entities
    left join graphrun.content using (run_id, from_seq, kind, id)
    where kind in ('messages', 'humanTasks')
)

select
    run_id,
    kind as section,
    position::bigint as position,
    case
        when kind in ('loopStates', 'iterationFrames') then body ->> 'regionId'
        when kind = 'subgraphRuns' then body ->> 'nodeId'
    end as name,
    case when kind = 'iterationFrames' then array_to_string(body ->> '$.iterationPath[*]', '.') end as subname,
    body as item
from cc.entities
where kind in ('artifacts', 'effects', 'attempts', 'handoffs', 'loopStates', 'iterationFrames', 'subgraphRuns')
union all
select run_id, 'agents', position, null, null, cc.object(
    ['id', 'status', 'resident', 'capacity', 'assignments'],
    list_append(json_extract(body, ['id', 'status', 'resident', 'capacity']), to_json(coalesce(attempt_ids, [])))
)::varchar
from cc.entities
left join assignments using (run_id, id)
where kind = 'agents'
union all
select run_id, 'nodes', position, null, null, node::varchar from cc.task_nodes
union all
select run_id, 'edges', position, null, null, coalesce(
    body, json_object('id', edge_id, 'from', from_node_id, 'to', to_node_id, 'kind', kind, 'when', condition)::varchar
)
from graphrun.task_edges
union all
select run_id, 'artifactEdges', row_number() over (order by position, place), null, null, cc.object(
    ['from', 'to', 'kind', 'digest'],
    case
        when place = 0 then [body -> 'producerNodeId', body -> 'id', to_json('produced'), body -> 'digest']
        else [body -> 'id', consumer, to_json('consumed'), body -> 'digest']
    end
)::varchar
from artifact_links
union all
select run_id, kind || '.whole', position, null, null, whole from sensitive
union all
select run_id, 'messages', position, null, null, cc.redacted(kept, 'payload', 'payloadRef', 'payloadDigest')::varchar
from sensitive
where kind = 'messages'
union all
select run_id, unnest(['humanTasks.kept', 'humanTasks.redacted']), position, null, null, unnest(list_transform(
    [kept, whole], lambda task: cc.redacted(task, 'operation', 'operationRef', 'operationDigest')::varchar
))
from sensitive
where kind = 'humanTasks'
union all
select run_id, 'messageEdges', position, null, null, cc.object(
    ['from', 'to', 'kind', 'messageId', 'causationId', 'correlationId', 'status'],
    [body -> 'fromAttemptId', to_json('agent:' || (body ->> 'toAgentId')), to_json('model_visible_message')]
        || json_extract(body, ['id', 'causationId', 'correlationId', 'status'])
)::varchar
from cc.entities
where kind = 'messages' and (body ->> 'status') in ('read', 'processed')
union all
select run_id, 'iterationAttempts', position, null, null, cc.object(
    ['id', 'nodeId', 'iterationPath', 'attempt', 'status'],
    [field[1], field[2], cc.or_else(field[3], '[]'), cc.or_else(field[4], '1'), field[5]]
)::varchar
from (
    select *, json_extract(body, ['id', 'nodeId', 'iterationPath', 'attempt', 'status']) as field
    from cc.entities
    where kind = 'attempts'
)
union all
select run_id, 'subgraphEdges', position, body ->> 'nodeId', null, cc.object(
    ['from', 'to', 'kind', 'revisionDigest', 'status'],
    [body -> 'nodeId', to_json('run:' || (body ->> 'childRunId')), to_json('subgraph_call'),
     body -> 'revisionDigest', body -> 'status']
)::varchar
from cc.entities
where kind = 'subgraphRuns'
union all
select run_id, 'timeline', seq, null, null, json_object(
    'seq', seq,
    'timestamp', timestamp,
    'type', cc.or_else(envelope -> '$.payload.type', to_json(type[7:])),
    'hash', hash,
    'details', cc.or_else(details, 'null')
)::varchar
from base.events
where source = 'graphrun' and type like 'graph.%';

-- One row per run that has a snapshot: the parts of its projection.
create view cc.parts as
with sections as (
    select
        run_id,
        section,
        '[' || string_agg(item, ',' order by name collate en_us, subname collate en_us, position) || ']' as items
    from cc.items
    group by run_id, section
    union all
    select run_id, kind, body from cc.entities where kind in ('run', 'authority', 'definition', 'compensation')
),

heads as (
    select run_id, max(seq) as through_seq, arg_max(hash, seq) as head_hash
    from base.events
    where type like 'graph.%'
    group by run_id
)

select run_id, part, through_seq, head_hash, critical_path
from (select run_id, map_from_entries(list((section, items))) as part from sections group by run_id)
join heads using (run_id)
left join cc.critical_paths using (run_id)
where part['run'] is not null;

-- A list of a projection, as JSON text.
create macro cc.listed(part, section) as
coalesce(part[section], '[]');

-- One row per run: its projection in the form `kept`, `redacted` or `whole`. The long lists are JSON text already,
-- so they are joined as text, which spares parsing them again at each level.
create macro cc.projections(form) as table
select
    run_id,
    part['humanTasks.kept'] is not null as has_human_tasks,
    concat(
        left(cc.object(
            ['schema', 'runId', 'throughSeq', 'eventHeadHash', 'originSurface', 'authoritySource', 'authorityMode',
             'authorityGeneration', 'writerId', 'projectionVersion', 'definitionId', 'graphRevision',
             'revisionDigest', 'phase', 'status', 'compensation'],
            [to_json('chainlesschain.graph-trace-projection/v1'), part['run'] -> 'id', to_json(through_seq),
             to_json(head_hash)]
            || list_transform(
                json_extract(coalesce(part['authority'], '{}'), [
                    'originSurface', 'authoritySource', 'authorityMode', 'authorityGeneration', 'writerId',
                    'projectionVersion'
                ]),
                lambda field: cc.or_else(field, 'null')
            )
            || [part['definition'] -> 'id']
            || json_extract(part['run'], ['graphRevision', 'revisionDigest', 'phase', 'status'])
            || [cc.or_else(part['compensation'], 'null')]
        )::varchar, -1),
        ',"agentTree":', cc.listed(part, 'agents'),
        ',"taskGraph":{"nodes":', cc.listed(part, 'nodes'), ',"edges":', cc.listed(part, 'edges'),
        '},"artifactGraph":{"artifacts":', cc.listed(part, 'artifacts'), ',"edges":', cc.listed(part, 'artifactEdges'),
        '},"effects":', cc.listed(part, 'effects'),
        ',"messageGraph":{"messages":', cc.listed(part, if(form = 'whole', 'messages.whole', 'messages')),
        ',"edges":', cc.listed(part, 'messageEdges'),
        '},"attempts":', cc.listed(part, 'attempts'),
        ',"handoffs":', cc.listed(part, 'handoffs'),
        ',"humanTasks":', cc.listed(part, 'humanTasks.' || form),
        ',"iterationGraph":{"loops":', cc.listed(part, 'loopStates'), ',"frames":', cc.listed(part, 'iterationFrames'),
        ',"attempts":', cc.listed(part, 'iterationAttempts'),
        '},"subgraphGraph":{"runs":', cc.listed(part, 'subgraphRuns'), ',"edges":', cc.listed(part, 'subgraphEdges'),
        '},"criticalPath":', coalesce(critical_path::varchar, '{"nodeIds":[],"durationMs":0,"nodeDurations":{}}'),
        ',"timeline":', cc.listed(part, 'timeline'),
        '}'
    ) as projection
from cc.parts;
