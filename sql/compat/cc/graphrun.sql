-- The pieces of a GraphRun run's projection. Upstream prints whole entities, so they come from the stored JSON.

-- One row per entity at the head.
create view cc.entities as
select run_id, kind, id, position, from_seq, body from graphrun.versions where to_seq is null;

-- One row per node at the head, as a task node.
create view cc.task_nodes_of_graphrun as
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
    select
        run_id,
        id,
        json_extract(body, ['status', 'blockedRoot', 'acceptedAttemptId', 'attemptIds', 'iterationPath']) as state
    from cc.entities
    where kind = 'nodeStates'
),

defined as (
    select run_id, id, position, json_extract(body, ['id', 'kind', 'writeSet', 'workspaceIsolation']) as field
    from cc.entities
    where kind = 'definitionNodes'
)

select
    run_id,
    id,
    position,
    cc.object(
        ['id', 'kind', 'status', 'blockedRoot', 'acceptedAttemptId', 'attemptIds', 'iterationPath', 'writeSet',
         'workspaceIsolation', 'compensationNodeId', 'compensationForNodeId'],
        [field[1]::varchar, field[2]::varchar, cc.or_else(state[1], '"unknown"'), cc.or_else(state[2], 'null'),
         cc.or_else(state[3], 'null'), cc.or_else(state[4], '[]'), cc.or_else(state[5], '[]'),
         cc.or_else(field[3], '[]'), cc.or_else(field[4], 'null'),
         coalesce(to_json(handler)::varchar, 'null'), coalesce(to_json(undoes)::varchar, 'null')]
    )::json as node
from defined
left join states using (run_id, id)
left join handlers using (run_id, id)
left join undone using (run_id, id);

-- One row per item of each list in a projection.
create view cc.items_of_graphrun as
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

-- Upstream sorts these three by name, and frames then by their paths as text: 0, 1, 10, 2.
collated as (
    select
        run_id,
        kind,
        body,
        row_number() over (order by
            (body ->> if(kind = 'subgraphRuns', 'nodeId', 'regionId')) collate en_us,
            if(kind = 'iterationFrames', array_to_string(body ->> '$.iterationPath[*]', '.'), '') collate en_us,
            position
        ) as position
    from cc.entities
    where kind in ('loopStates', 'iterationFrames', 'subgraphRuns')
),

-- Three forms: `kept` has no content; `redacted` is upstream's default, which still shows decisions and nonces.
sensitive as (
    select run_id, kind, position, body as kept, coalesce(whole, body) as whole
    from cc.entities
    left join graphrun.content using (run_id, from_seq, kind, id)
    where kind in ('messages', 'humanTasks')
)

select run_id, kind as section, position::bigint as position, body as item
from cc.entities
where kind in ('run', 'authority', 'definition', 'compensation', 'artifacts', 'effects', 'attempts', 'handoffs')
union all
select run_id, kind, position, body from collated
union all
select run_id, 'agents', position, cc.object(
    ['id', 'status', 'resident', 'capacity', 'assignments'],
    list_append(json_extract(body, ['id', 'status', 'resident', 'capacity']), to_json(coalesce(attempt_ids, [])))
)
from cc.entities
left join assignments using (run_id, id)
where kind = 'agents'
union all
select run_id, 'edges', position, coalesce(
    body, json_object('id', edge_id, 'from', from_node_id, 'to', to_node_id, 'kind', kind, 'when', condition)::varchar
)
from graphrun.task_edges
union all
select run_id, 'artifactEdges', row_number() over (order by position, place), cc.object(
    ['from', 'to', 'kind', 'digest'],
    case
        when place = 0 then [body -> 'producerNodeId', body -> 'id', to_json('produced'), body -> 'digest']
        else [body -> 'id', consumer, to_json('consumed'), body -> 'digest']
    end
)
from artifact_links
union all
select run_id, kind || '.whole', position, whole from sensitive
union all
select run_id, 'messages', position, cc.redacted(kept, 'payload', 'payloadRef', 'payloadDigest')::varchar
from sensitive
where kind = 'messages'
union all
select run_id, unnest(['humanTasks.kept', 'humanTasks.redacted']), position, unnest(list_transform(
    [kept, whole], lambda task: cc.redacted(task, 'operation', 'operationRef', 'operationDigest')::varchar
))
from sensitive
where kind = 'humanTasks'
union all
select run_id, 'messageEdges', position, cc.object(
    ['from', 'to', 'kind', 'messageId', 'causationId', 'correlationId', 'status'],
    [body -> 'fromAttemptId', to_json('agent:' || (body ->> 'toAgentId')), to_json('model_visible_message')]
        || json_extract(body, ['id', 'causationId', 'correlationId', 'status'])
)
from cc.entities
where kind = 'messages' and (body ->> 'status') in ('read', 'processed')
union all
select run_id, 'iterationAttempts', position, cc.object(
    ['id', 'nodeId', 'iterationPath', 'attempt', 'status'],
    [field[1]::varchar, field[2]::varchar, cc.or_else(field[3], '[]'), cc.or_else(field[4], '1'), field[5]::varchar]
)
from (
    select *, json_extract(body, ['id', 'nodeId', 'iterationPath', 'attempt', 'status']) as field
    from cc.entities
    where kind = 'attempts'
)
union all
select run_id, 'subgraphEdges', position, cc.object(
    ['from', 'to', 'kind', 'revisionDigest', 'status'],
    [body -> 'nodeId', to_json('run:' || (body ->> 'childRunId')), to_json('subgraph_call'),
     body -> 'revisionDigest', body -> 'status']
)
from collated
where kind = 'subgraphRuns'
union all
select run_id, 'timeline', seq, concat(
    '{"seq":', seq,
    ',"timestamp":', coalesce(to_json(timestamp)::varchar, 'null'),
    ',"type":', cc.or_else(envelope -> '$.payload.type', to_json(type[7:])),
    ',"hash":"', hash,
    '","details":', cc.or_else(details, 'null'),
    '}'
)
from base.events
where source = 'graphrun' and type like 'graph.%'
union all
select run_id, 'head', 0, json_object('seq', max(seq), 'hash', arg_max(hash, seq))::varchar
from base.events
where source = 'graphrun' and type like 'graph.%'
group by run_id;
