-- The groups of the `default` lens.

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
