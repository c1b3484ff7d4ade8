-- The groups of the `substrate` lens: who reported events, from which container and cgroup, for which tool call.

-- One row per group and group before it in that chain. A link that an event lacks is skipped.
create view agentprov.substrate_groups as
with chains as (
    select
        run_id,
        list_filter([
            {depth: 1, kind: 'producer', name: coalesce(nullif(source, ''), 'unknown')},
            {depth: 2, kind: 'workload', name: container_id},
            {depth: 3, kind: 'cgroup', name: cgroup_id},
            {depth: 4, kind: 'scope', name: coalesce(nullif(tool_call_id, ''), 'unscoped')}
        ], lambda it: it.name <> '') as chain,
        count(*) as events,
        min(risk) as risk
    from agentprov.classed_events
    group by all
),

members as (
    select *, concat(kind, '_group/', agentprov.safe_id(name)) as id
    from (select *, unnest(chain, recursive := true), generate_subscripts(chain, 1) as turn from chains)
),

links as (
    select run_id, depth, kind, id, from_id, min(name) as name, sum(events) as events, min(risk) as risk
    from (select *, lag(id) over (partition by run_id, chain order by turn) as from_id from members)
    group by all
)

select
    run_id,
    [depth::varchar, id, from_id] as place,
    id,
    -- Several edges may lead to a group, and the first carries its node.
    if(row_number() over (whole order by from_id) = 1, kind || '_group', null) as kind,
    links.kind as subtype,
    concat(min(name) over whole, ': ', sum(events) over whole) as label,
    min(risk) over whole as risk,
    json_object('count', sum(events) over whole, links.kind, min(name) over whole) as data,
    concat('summary-substrate-', from_id || '-', id) as edge_id,
    from_id,
    concat('substrate_', links.kind) as edge_type,
    json_object('count', events) as edge_data
from links
window whole as (partition by run_id, id);
