-- The groups of the `process` and `agent-intent` lenses, which both go by tool call.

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
