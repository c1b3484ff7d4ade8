-- A lens at summary detail shows groups in place of stored edges. Each row here is a group's node and the one edge
-- that leads to it, from the run unless `from_id` says otherwise. `place` orders them.

-- A key as part of a group's id.
create macro agentprov.safe_id(group_key) as
regexp_replace(group_key, '[^A-Za-z0-9_.:-]', '_', 'g');

-- The first of some names, and how many more there are.
create macro agentprov.first_of(listed) as
listed[1] || if(len(listed) > 1, ' +' || (len(listed) - 1), '');

-- The members of a group's `data` that name its evidence, and lead to it in a lens.
create macro agentprov.with_evidence(facts, refs, of_lens, at_focus) as
json_merge_patch(facts, json_object(
    'drilldown_detail', 'raw', 'drilldown_focus', at_focus, 'drilldown_lens', of_lens, 'evidence_refs', refs[:32],
    'omitted_evidence', greatest(len(refs) - 32, 0)
));

-- One row per file of the workspace that was read or written, with its category.
create view agentprov.touched_files as
select
    run_id,
    path,
    case
        when regexp_matches(lower(path), 'node_modules/|\.venv/|site-packages/|__pycache__/|\.cache/')
            then 'dependency_cache'
        when regexp_matches(lower(path), '^(dist|build)/|\.(pyc|egg|whl|so)$') then 'build_artifact'
        when agentprov.is_secret(path) or ends_with(lower(path), '.env') then 'secret_or_config'
        when regexp_matches(lower(path), '\.(py|go|js|ts|tsx|java|rs|md)$') then 'source'
        else 'other'
    end as category
from (select distinct run_id, workspace_path as path from agentprov.classed_events where workspace_path <> '');

-- One row per run and part of its overview.
create view agentprov.overview_groups as
with counted as (
    select run_id, kind, risk in ('high', 'critical') as is_high from agentprov.row_nodes
    union all
    select run_id, 'egress', is_sink from agentprov.classed_events where is_network
    union all
    select run_id, 'risky_event', risk = 'high' from agentprov.classed_events where risk is not null
    union all
    select run_id, 'file', false from agentprov.touched_files
    union all
    select run_id, 'run', false from agentprov.bundles
),

totals as (
    select
        run_id,
        count_if(kind = 'tool_call') as calls,
        count_if(kind = 'process') as processes,
        count_if(kind = 'runtime_process') as pids,
        count_if(kind = 'file') as files,
        count_if(kind = 'egress') as egress,
        count_if(kind = 'egress' and is_high) as risky_egress,
        count_if(kind = 'artifact') as artifacts,
        count_if(kind = 'risk_signal') as signals,
        if(signals > 0, signals, count_if(kind = 'risky_event')) as risks,
        if(
            signals > 0, count_if(kind = 'risk_signal' and is_high), count_if(kind = 'risky_event' and is_high)
        ) as high_risks
    from counted
    group by run_id
),

parts as (
    select run_id, unnest([
        {
            number: 0, part: 'tool_calls', label: 'Tool calls: ' || calls, lens: 'agent-intent', alarms: 0,
            facts: json_object('count', calls)
        },
        {
            number: 1, part: 'processes', label: concat('Process groups: ', pids, ' pids'), lens: 'process', alarms: 0,
            facts: json_object('logical_processes', processes, 'runtime_processes', pids)
        },
        {
            number: 2, part: 'files', label: 'File changes: ' || files, lens: 'file-artifact', alarms: 0,
            facts: json_object('count', files)
        },
        {
            number: 3, part: 'egress', label: concat('Egress: ', risky_egress, ' risky / ', egress, ' total'),
            lens: 'network-egress', alarms: risky_egress, facts: json_object('risky', risky_egress, 'total', egress)
        },
        {
            number: 4, part: 'risks', label: concat('Risks: ', high_risks, ' high / ', risks, ' total'),
            lens: 'security', alarms: high_risks, facts: json_object('high', high_risks, 'total', risks)
        },
        {
            number: 5, part: 'artifacts', label: 'Artifacts: ' || artifacts, lens: 'file-artifact', alarms: 0,
            facts: json_object('count', artifacts)
        }
    ], recursive := true)
    from totals
)

select
    run_id,
    [number::varchar] as place,
    'overview/' || part as id,
    'overview_group' as kind,
    part as subtype,
    label,
    if(alarms > 0, 'high', null) as risk,
    json_merge_patch(facts, json_object('drilldown_detail', 'summary', 'drilldown_lens', lens)) as data,
    'summary-overview-' || number as edge_id,
    'overview_contains' as edge_type,
    data as edge_data
from parts;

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

-- One row per tool call, or none, and type of event in it, ranked from the most frequent.
create view agentprov.bursts as
select
    run_id,
    tool_call_id,
    coalesce(nullif(tool_call_id, ''), 'unscoped') as scope_key,
    event_type,
    count(*) as events,
    min(risk) as risk,
    row_number() over (partition by run_id, tool_call_id order by count(*) desc, event_type) as rank
from agentprov.classed_events
group by run_id, tool_call_id, event_type;

-- One row per tool call's processes, and per each of their four most frequent types of event.
create view agentprov.process_groups as
with gathered as (
    select
        run_id,
        tool_call_id,
        coalesce(nullif(tool_call_id, ''), 'unscoped') as scope_key,
        count(distinct nullif(pid, 0)) as pids,
        count(risk) as risky,
        json_object(
            'drilldown_detail', 'raw', 'drilldown_focus', tool_call_id, 'drilldown_lens', 'process',
            'egress', count_if(is_network), 'event_count', count(*), 'git', count(*) filter (where program = 'git'),
            'package_managers', count(*) filter (where program = 'package_manager'), 'pid_count', pids,
            'python', count(*) filter (where program = 'python'), 'risky', risky,
            'shells', count(*) filter (where program = 'shell'), 'tool_call_id', tool_call_id,
            'workspace_writes', count_if(event_type in ('file_write', 'file_create', 'file_modify'))
        ) as data
    from agentprov.classed_events
    group by run_id, tool_call_id
)

select
    run_id,
    [scope_key] as place,
    'process_group/' || agentprov.safe_id(scope_key) as id,
    'process_group' as kind,
    'summary' as subtype,
    concat('process group: ', pids, ' pids') as label,
    if(risky > 0, 'high', null) as risk,
    data,
    'summary-process-' || agentprov.safe_id(scope_key) as edge_id,
    coalesce(nullif(tool_call_id, ''), 'process_overview') as from_id,
    'tool_call_process_group' as edge_type,
    null::json as edge_data
from gathered
union all
select
    run_id,
    [scope_key, rank::varchar],
    concat('process_group/', agentprov.safe_id(scope_key), '/event_burst/', agentprov.safe_id(event_type)),
    'event_burst',
    event_type,
    concat(event_type, ': ', events),
    risk,
    json_object(
        'count', events, 'drilldown_detail', 'raw', 'drilldown_focus', tool_call_id, 'drilldown_lens', 'process',
        'event_type', event_type, 'tool_call_id', tool_call_id
    ),
    concat('summary-burst-', agentprov.safe_id(scope_key), '-', agentprov.safe_id(event_type)),
    'process_group/' || agentprov.safe_id(scope_key),
    'process_event_burst',
    json_object('count', events, 'event_type', event_type)
from agentprov.bursts
where rank <= 4;

-- One row per category of file.
create view agentprov.file_groups as
select
    run_id,
    [
        list_position(['source', 'build_artifact', 'dependency_cache', 'secret_or_config', 'other'], category)::varchar
    ] as place,
    'file_group/' || category as id,
    'file_group' as kind,
    category as subtype,
    concat(replace(category, '_', ' '), ': ', count(*)) as label,
    if(category = 'secret_or_config', 'high', null) as risk,
    json_object(
        'category', category, 'count', count(*), 'drilldown_detail', 'raw', 'drilldown_lens', 'file-artifact'
    ) as data,
    'summary-file-' || category as edge_id,
    'run_file_group' as edge_type,
    json_object('category', category, 'count', count(*)) as edge_data
from agentprov.touched_files
group by run_id, category;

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

-- One row per tool call's events, and one, without a node, for the edge from the run to that call.
create view agentprov.intent_groups as
with gathered as (
    select run_id, tool_call_id, min(risk) as risk, list(node_id order by seq) as refs
    from agentprov.classed_events
    group by all
),

frequent as (
    select run_id, tool_call_id, scope_key, list(event_type order by rank) as top_events
    from agentprov.bursts
    where rank <= 6
    group by all
)

select
    run_id,
    [scope_key, 'group'] as place,
    'intent_group/' || agentprov.safe_id(scope_key) as id,
    'intent_group' as kind,
    'execution_scope' as subtype,
    concat('execution scope: ', len(refs), ' events') as label,
    agentprov.with_evidence(
        json_object('event_count', len(refs), 'tool_call_id', tool_call_id, 'top_events', top_events),
        refs, 'agent-intent', tool_call_id
    ) as data,
    'summary-intent-' || agentprov.safe_id(scope_key) as edge_id,
    nullif(tool_call_id, '') as from_id,
    'tool_call_intent_group' as edge_type,
    refs[:32] as edge_refs
from gathered
join frequent using (run_id, tool_call_id)
union all by name
select
    run_id,
    [tool_call_id, 'call'] as place,
    tool_call_id as id,
    'summary-intent-tool-' || agentprov.safe_id(tool_call_id) as edge_id,
    'run_tool_call' as edge_type
from gathered
where tool_call_id <> '';

-- One row per origin of trust.
create view agentprov.trust_groups as
with by_kind as (
    select run_id, trust_origin as origin, kind, list(id) as ids
    from agentprov.row_nodes
    where trust_origin is not null
    group by all
),

gathered as (
    select run_id, origin, list(kind order by len(ids) desc, kind) as kinds, list_sort(flatten(list(ids))) as refs
    from by_kind
    group by all
)

select
    run_id,
    [origin] as place,
    'trust_group/' || origin as id,
    'trust_group' as kind,
    origin as subtype,
    concat(replace(origin, '_', ' '), ': ', len(refs)) as label,
    agentprov.with_evidence(
        json_object('count', len(refs), 'origin', origin, 'top_kinds', kinds[:6]), refs, 'trust-origin', refs[1]
    ) as data,
    'summary-trust-' || origin as edge_id,
    'run_trust_group' as edge_type,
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

-- One row per group of a lens.
create macro agentprov.groups(of_lens) as table
select *, 'summary' as trust_origin
from (
    select * from agentprov.overview_groups where of_lens = 'default'
    union all by name
    select * from agentprov.risk_groups where of_lens = 'security'
    union all by name
    select * from agentprov.process_groups where of_lens = 'process'
    union all by name
    select * from agentprov.file_groups where of_lens = 'file-artifact'
    union all by name
    select * from agentprov.egress_groups where of_lens = 'network-egress'
    union all by name
    select * from agentprov.intent_groups where of_lens = 'agent-intent'
    union all by name
    select * from agentprov.trust_groups where of_lens = 'trust-origin'
    union all by name
    select * from agentprov.boundary_groups where of_lens = 'sandbox-boundary'
);
