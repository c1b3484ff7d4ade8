-- The definition's nodes and edges, and each node's state.

-- One row per version of a node's definition.
create view graphrun.node_definitions as
select
    run_id,
    id as node_id,
    position,
    from_seq,
    to_seq,
    body,
    json_transform(body, '{
        "kind": "varchar", "dependsOn": ["varchar"], "compensationNodeId": "varchar", "join": "varchar",
        "quorum": "integer", "effectClass": "varchar", "retryLimit": "integer", "budget": "json"
    }') as node
from graphrun.versions
where kind = 'definitionNodes';

-- One row per span of events in which neither a node's definition nor its state changed.
create view graphrun.node_history as
with states as (
    select
        *,
        json_transform(body, '{
            "status": "varchar", "iterationPath": ["integer"], "blockedRoot": "varchar",
            "acceptedAttemptId": "varchar", "updatedAt": "timestamp"
        }') as state
    from graphrun.versions
    where kind = 'nodeStates'
),

spans as (
    select
        defined.run_id,
        defined.node_id,
        greatest(defined.from_seq, states.from_seq) as from_seq,
        least(defined.to_seq, states.to_seq) as to_seq,
        defined.position,
        node.kind,
        coalesce(state.status, 'unknown') as status,
        state.iterationPath[-1] as iteration,
        state.blockedRoot as blocked_by,
        state.acceptedAttemptId as accepted_attempt_id,
        coalesce(node."join", 'all') as join_mode,
        node.quorum,
        node.effectClass as effect_class,
        node.retryLimit as retry_limit,
        node.budget,
        state.updatedAt as updated_at
    from graphrun.node_definitions as defined
    left join states on defined.run_id = states.run_id and defined.node_id = states.id
)

select * from spans where to_seq is null or from_seq < to_seq;

-- One row per edge at the head, in upstream's order: dependencies, declared edges, then implied compensation.
create view graphrun.task_edges as
with defined as (
    select * from graphrun.node_definitions where to_seq is null
),

dependencies as (
    select
        run_id, position, from_seq, node_id as to_node_id,
        unnest(node.dependsOn) as from_node_id,
        generate_subscripts(node.dependsOn, 1) as place
    from defined
),

declared as (
    select
        run_id, position, from_seq, body,
        body ->> 'id' as edge_id,
        body ->> 'from' as from_node_id,
        body ->> 'to' as to_node_id,
        body ->> 'kind' as kind,
        body ->> 'when' as condition
    from graphrun.versions
    where versions.kind = 'definitionEdges' and to_seq is null
),

implied as (
    select *
    from (select run_id, position, from_seq, node_id as from_node_id, node.compensationNodeId as to_node_id from defined)
    anti join (select * from declared where kind = 'compensation') using (run_id, from_node_id, to_node_id)
    where to_node_id <> ''
),

grouped as (
    select
        *, 1 as edge_group, 'control' as kind, 'success' as condition,
        concat_ws(':', 'dependency', from_node_id, to_node_id) as edge_id
    from dependencies
    union all by name
    select *, 2 as edge_group from declared
    union all by name
    select
        *, 3 as edge_group, 'compensation' as kind, 'always' as condition,
        concat_ws(':', 'compensation', from_node_id, to_node_id) as edge_id
    from implied
)

select
    run_id, edge_id, from_node_id, to_node_id, kind, condition,
    row_number() over (partition by run_id order by edge_group, position, place) - 1 as position,
    from_seq as since_seq,
    body
from grouped;

-- The same edges, in the shape that all sources share.
create view graphrun.edges as
select * exclude (body) from graphrun.task_edges;

-- One row per loop at the head.
create view graphrun.loops as
with defined as (
    select
        run_id,
        unnest(json_transform(body -> 'loops', '[{
            "id": "varchar", "entryNodeId": "varchar", "exitNodeId": "varchar", "nodeIds": ["varchar"],
            "maxIterations": "integer"
        }]')) as loop
    from graphrun.versions
    where kind = 'definition' and to_seq is null
),

states as (
    select run_id, id, body from graphrun.versions where kind = 'loopStates' and to_seq is null
)

select
    defined.run_id,
    loop.id as loop_id,
    loop.entryNodeId as entry_node_id,
    loop.exitNodeId as exit_node_id,
    loop.nodeIds as node_ids,
    loop.maxIterations as max_iterations,
    try_cast(body ->> 'iteration' as integer) as iteration,
    body ->> 'status' as status
from defined
left join states on defined.run_id = states.run_id and loop.id = states.id;

-- One row per subgraph call that has begun, at the head.
create view graphrun.child_calls as
select
    run_id,
    id as node_id,
    body ->> 'childRunId' as child_source_id,
    body ->> 'status' as status,
    try_cast(body ->> 'createdAt' as timestamp) as started_at,
    try_cast(body ->> 'completedAt' as timestamp) as ended_at
from graphrun.versions
where kind = 'subgraphRuns' and to_seq is null;
