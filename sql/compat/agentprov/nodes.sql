-- A bundle has no table of nodes. Some are known from rows, and the rest only as the ends of edges.

-- A command, cut to upstream's 48 bytes.
create macro agentprov.short_label(words) as
if(
    strlen(words) > 48,
    left(words, len(list_filter(range(1, 46), lambda size: strlen(left(words, size)) <= 45))) || '...',
    words
);

-- The last segment of a path.
create macro agentprov.last_segment(file_path) as
string_split(file_path, '/')[-1];

-- The risk that a policy's decision stands for.
create macro agentprov.risk_of(verdict) as
case
    when verdict in ('deny', 'kill', 'quarantine', 'taint_snapshot') then 'high'
    when verdict = 'audit' then 'medium'
end;

-- One row per node that is known from a row, other than an event's.
create view agentprov.row_nodes as
with named as (
    select run_id, 'pid' as family, pid as number, command, event_type, seq as turn from agentprov.classed_events
    union all
    select run_id, 'tgid', tgid, command, '', -seq from agentprov.classed_events
),

runtime as (
    select
        run_id,
        family,
        number,
        arg_min(command, turn + case event_type when 'execve' then 0 when 'process_observed' then 1e10 else 2e10 end)
            as command
    from named
    where number <> 0 and command <> ''
    group by all
),

found as (
    select
        run_id, id, 'tool_call' as kind, status as subtype, agentprov.short_label(command) as label,
        'agent_asserted' as trust_origin, null as risk,
        json_object(
            'attempt_id', attempt_id, 'command', command, 'policy_decision', policy_decision,
            'result_ref', result_ref, 'status', status
        ) as data
    from agentprov.calls
    union all
    select
        run_id, id, 'process', status, agentprov.short_label(command), 'runtime_observed', null,
        json_object('command', command, 'exit_code', exit_code, 'status', status, 'tool_call_id', tool_call_id)
    from agentprov.processes
    union all
    select
        run_id, concat('runtime_process/', family, '/', number), 'runtime_process',
        concat(family, ' ', number, if(family = 'tgid', ' (thread group)', '')), command, 'runtime_observed', null,
        json_object('command', command, family, number)
    from runtime
    union all
    select
        run_id, 'policy_decision/' || id, 'policy_decision', decision, 'policy: ' || decision, null,
        agentprov.risk_of(decision),
        json_object(
            'decision', decision, 'event_id', event_id, 'policy_decision_id', id, 'reason', reason, 'rule_id', rule_id
        )
    from agentprov.decisions
    union all
    select
        run_id, 'risk_signal/' || id, 'risk_signal', severity, signal_type, null, nullif(severity, ''),
        json_object(
            'event_id', event_id, 'reason', reason, 'recommended_action', recommended_action, 'risk_signal_id', id,
            'severity', severity, 'signal_type', signal_type
        )
    from agentprov.risk_signals
    union all
    select
        run_id, 'response_action/' || id, 'response_action', status, 'response: ' || action_type, null, null,
        json_object(
            'action_type', action_type, 'response_action_id', id, 'status', status, 'target_id', target_id,
            'target_type', target_type
        )
    from agentprov.responses
    union all
    select
        run_id, id, 'attempt', status, id, null, nullif(risk_status, ''),
        json_object(
            'artifact_result', artifact_result, 'risk_status', risk_status, 'snapshot_id', snapshot_id,
            'strategy', strategy
        )
    from agentprov.fork_attempts
    union all
    select
        run_id, id, 'snapshot', kind, coalesce(nullif(name, ''), id), null, if(tainted, 'tainted', null),
        json_object('status', status, 'tainted', tainted)
    from agentprov.snapshots
    union all
    select
        run_id, artifact_result, 'artifact', null, agentprov.last_segment(artifact_result), 'agent_generated', null,
        json_object('attempt_id', id, 'result_ref', artifact_result)
    from agentprov.fork_attempts
    where artifact_result <> ''
    union all
    select
        run_id,
        hash,
        case
            when object_type = 'llm_message'
                then if(starts_with(source_id, 'llm_response/'), 'llm_completion', 'llm_prompt')
            when starts_with(source_id, 'agent_message/') then 'message'
            else 'artifact'
        end as object_kind,
        object_type,
        if(object_kind = 'artifact', agentprov.last_segment(source_id), source_id),
        'content_addressed',
        null,
        json_object('hash', hash, 'size_bytes', size_bytes, 'source_id', source_id)
    from agentprov.objects
    where object_type in ('artifact', 'llm_message')
    union all
    select
        run_id, 'agent/' || id, 'agent', agent_type, coalesce(nullif(name, ''), id), 'agent_asserted', null,
        json_object(
            'agent_id', id, 'agent_type', agent_type, 'ended_at', ended_at, 'name', name,
            'parent_agent_id', parent_agent_id, 'started_at', started_at
        )
    from agentprov.team
    union all
    select
        run_id, id, 'intent_diff', status, concat(nullif(operation, '') || ': ', replace(status, '_', ' ')), null,
        case status
            when 'refused_but_runtime_happened' then 'critical'
            when 'declared_vs_effect_mismatch' then 'high'
            when 'intent_coverage_gap' then 'info'
        end,
        json_object(
            'agent_id', agent_id, 'contract_kind', contract_kind, 'finding', finding, 'operation', operation,
            'reason', mismatch_reason, 'status', status, 'target', target, 'tool_call_id', tool_call_id
        )
    from agentprov.intent_diffs
)

select * from found qualify row_number() over (partition by run_id, id order by kind, data::varchar) = 1;

-- The kind of a node that is known only by its id.
create macro agentprov.kind_of(node) as
case
    when starts_with(node, 'workspace_file/') then 'file'
    when regexp_matches(node, '^(runtime_(event|process)|policy_decision|risk_signal|response_action|agent|llm_call)/')
        then split_part(node, '/', 1)
    when starts_with(node, 'sha256:') then 'artifact'
    when starts_with(node, 'tool-') then 'tool_call'
    when regexp_matches(node, '^(record-)?attempt-') then 'attempt'
    when regexp_matches(node, '^(rollout|session)-') then split_part(node, '-', 1)
    when regexp_matches(node, '^proc(ess)?-') then 'process'
    else 'unknown'
end;

-- One row per node of `wanted`, a table of `run_id` and `id`, as a lens shows it. `lens_groups` is a table of groups.
create macro agentprov.described_nodes(wanted, lens_groups) as table
with asked as materialized (
    select distinct run_id, id from query_table(wanted)
),

known as materialized (
    select * from agentprov.row_nodes semi join asked using (run_id, id)
    union all by name
    select
        run_id, node_id as id, 'runtime_event' as kind, event_type as subtype, event_type as label, risk,
        json_object(
            'created_at', created_at, 'destination', destination, 'event_id', id, 'path', path, 'pid', pid,
            'ppid', ppid, 'process_id', process_id, 'source', source, 'tool_call_id', tool_call_id
        ) as data
    from agentprov.classed_events as event
    where exists (from asked where asked.run_id = event.run_id and asked.id = node_id)
    union all by name
    select run_id, id, kind, subtype, label, trust_origin, risk, data
    from query_table(lens_groups)
    where kind is not null
    union all by name
    select run_id, id, kind, subtype, label, trust_origin, risk, data from agentprov.flow_groups
    union all by name
    select
        run_id, 'run/' || source_run_id as id, 'run' as kind, source_run_id as label,
        json_object('run_id', source_run_id) as data
    from base.runs
    union all by name
    select
        run_id, 'process_overview' as id, 'overview_group' as kind, 'processes' as subtype,
        'Process overview' as label, 'summary' as trust_origin
    from base.runs
)

select
    run_id,
    id,
    coalesce(known.kind, agentprov.kind_of(id)) as kind,
    subtype,
    coalesce(
        known.label,
        case agentprov.kind_of(id)
            when 'file' then id[16:]
            when 'unknown' then id
            else agentprov.last_segment(id)
        end
    ) as label,
    case
        when known.kind is not null then trust_origin
        when agentprov.kind_of(id) = 'file' then 'workspace_state'
        when agentprov.kind_of(id) = 'runtime_process' then 'runtime_observed'
    end as trust_origin,
    risk,
    data,
    known.kind is not null as is_known
from asked
left join known using (run_id, id)
qualify row_number() over (partition by run_id, id order by data::varchar) = 1;
