-- The groups of the `security`, `network-egress` and `sandbox-boundary` lenses.

-- One row per rule that decided something, and per type of risky event that no rule decided on.
create view agentprov.risk_groups as
with members as (
    select
        run_id, coalesce(nullif(rule_id, ''), 'policy') as rule, decision, '' as event_type,
        agentprov.risk_of(decision) as risk, 'policy_decision/' || id as node_id, position
    from agentprov.decisions
    union all
    select run_id, event_type, '', event_type, risk, node_id, seq
    from agentprov.classed_events
    anti join (select run_id, event_id as id from agentprov.decisions) using (run_id, id)
    where risk is not null
),

gathered as (
    select
        run_id,
        rule,
        first(decision order by risk, position) as decision,
        max(event_type) as event_type,
        min(risk) as risk,  -- `high` sorts before `medium`
        list(node_id order by position) as refs
    from members
    group by run_id, rule
)

select
    run_id,
    [rule] as place,
    'risk_group/' || agentprov.safe_id(rule) as id,
    'risk_group' as kind,
    rule as subtype,
    concat(rule, ': ', len(refs), ' -> ' || nullif(decision, '')) as label,
    risk,
    agentprov.with_evidence(
        json_object('count', len(refs), 'decision', decision, 'event_type', event_type, 'rule_id', rule),
        refs, 'security', refs[1]
    ) as data,
    'summary-risk-' || agentprov.safe_id(rule) as edge_id,
    'run_risk_group' as edge_type,
    refs[:32] as edge_refs
from gathered;

-- One row per kind of network traffic.
create view agentprov.egress_groups as
with gathered as (
    select
        run_id,
        case
            when is_sink then 'risky_egress'
            when event_type = 'dns_query' then 'dns'
            when reach = 'loopback' then 'loopback'
            when event_type in ('tls_write', 'tls_read') then 'tls'
            else 'network'
        end as traffic,
        count_if(is_sink) as risky,
        list_sort(list_distinct(list(nullif(destination, '')))) as places,
        list(node_id order by seq) as refs
    from agentprov.classed_events
    where is_network
    group by all
)

select
    run_id,
    [traffic] as place,
    'egress_group/' || traffic as id,
    'egress_group' as kind,
    traffic as subtype,
    concat(replace(traffic, '_', ' '), ': ', len(refs), ' -> ' || agentprov.first_of(places)) as label,
    if(risky > 0, 'high', null) as risk,
    agentprov.with_evidence(
        json_object('count', len(refs), 'destinations', places[:12], 'group', traffic, 'risky', risky),
        refs, 'network-egress', refs[1]
    ) as data,
    'summary-egress-' || traffic as edge_id,
    'run_egress_group' as edge_type,
    refs[:32] as edge_refs
from gathered;

-- One row per type of event at the sandbox's boundary, one for the snapshots and one for the attempts.
create view agentprov.boundary_groups as
with members as (
    select run_id, event_type as category, node_id, seq, risk is not null as is_risky
    from agentprov.classed_events
    where is_boundary and not (event_type = 'private_cidr' and risk is null)
    union all
    select run_id, kind, id, 0, false
    from agentprov.row_nodes
    where kind in ('snapshot', 'attempt')
),

gathered as (
    select run_id, category, count_if(is_risky) as risky, list(node_id order by seq, node_id) as refs
    from members
    group by all
)

select
    run_id,
    [category] as place,
    'boundary_group/' || category as id,
    'boundary_group' as kind,
    category as subtype,
    concat(category, ': ', len(refs)) as label,
    if(risky > 0, 'high', null) as risk,
    agentprov.with_evidence(
        json_object('category', category, 'count', len(refs), 'risky', risky), refs, 'sandbox-boundary', refs[1]
    ) as data,
    'summary-boundary-' || category as edge_id,
    'run_boundary_group' as edge_type,
    refs[:32] as edge_refs
from gathered;
