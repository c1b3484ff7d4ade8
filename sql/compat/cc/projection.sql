-- The answer of `cc team graph inspect`, but for its digest: `canonical.py` hashes it, since DuckDB spells numbers
-- and escapes otherwise.

-- One row per node at the head, as a task node.
create view cc.task_nodes as
select
    null::varchar as run_id,
    null::varchar as id,
    null::integer as position,
    null::json as node
where false;

-- One row per item of each list in a projection, and per single object that it draws on, as JSON text.
create view cc.items as
select
    null::varchar as run_id,
    null::varchar as section,
    null::bigint as position,
    null::varchar as item
where false;

-- One row per run that has a snapshot: the parts of its projection.
create view cc.parts as
with sections as (
    select run_id, section, string_agg(item, ',' order by position) as items
    from (select * from cc.items union all select run_id, 'nodes', position, node::varchar from cc.task_nodes)
    group by run_id, section
)

select run_id, part, critical_path
from (select run_id, map_from_entries(list((section, items))) as part from sections group by run_id)
left join cc.critical_paths using (run_id)
where part['run'] is not null;

-- A list of a projection, as JSON text.
create macro cc.listed(part, section) as
concat('[', part[section], ']');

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
            [to_json('chainlesschain.graph-trace-projection/v1'), part['run'] -> 'id', part['head'] -> 'seq',
             part['head'] -> 'hash']
            || list_transform(
                json_extract(coalesce(part['authority'], '{}'), [
                    'originSurface', 'authoritySource', 'authorityMode', 'authorityGeneration', 'writerId',
                    'projectionVersion'
                ]),
                lambda field: cc.or_else(field, 'null')::json
            )
            || [part['definition'] -> 'id']
            || json_extract(part['run'], ['graphRevision', 'revisionDigest', 'phase', 'status'])
            || [cc.or_else(part['compensation'], 'null')::json]
        ), -1),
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
