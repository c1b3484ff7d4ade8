-- The answer of `graph explain`, for the one run in scope.

-- One row: the ids that a target stands among, null where unknown. Each row fills the gaps that those before it left.
create macro agentprov.scope_of(of_type, of_id) as table
with target as (
    select
        if(of_type = 'risk', of_id, null) as decision_id,
        if(of_type = 'artifact', of_id, null) as artifact,
        decision.id is not null as has_decision,
        nullif(if(of_type = 'event', of_id, decision.event_id), '') as event_id,
        decision.session_id
    from (select 1)
    left join agentprov.decisions as decision on of_type = 'risk' and decision.id = of_id
),

own as (
    select
        target.* exclude (session_id),
        has_decision or coalesce(if(of_type = 'event', event.id, null), process.id, maker.id) is not null as has_row,
        coalesce(nullif(target.session_id, ''), nullif(event.session_id, ''), nullif(process.session_id, ''))
            as session_id,
        if(of_type = 'process', of_id, nullif(event.process_id, '')) as process_id,
        nullif(
            if(of_type = 'tool_call', of_id, coalesce(event.tool_call_id, process.tool_call_id, maker.tool_call_id)), ''
        ) as tool_call_id,
        maker.id as attempt_id,
        nullif(event.snapshot_id, '') as snapshot_id
    from target
    left join agentprov.runtime_events as event on of_type in ('event', 'risk') and event.id = event_id
    left join agentprov.processes as process on of_type = 'process' and process.id = of_id
    left join agentprov.fork_attempts as maker
        on (of_type = 'artifact' and artifact_result = of_id) or (of_type = 'attempt' and maker.id = of_id)
)

select
    has_row or (of_type = 'tool_call' and calls.id is not null) as has_row,
    coalesce(own.attempt_id, nullif(calls.attempt_id, ''), if(of_type = 'attempt', of_id, null)) as attempt_id,
    coalesce(nullif(calls.rollout_id, ''), tried.rollout_id) as rollout_id,
    own.tool_call_id,
    coalesce(own.process_id, process.id) as process_id,
    event_id,
    decision_id,
    coalesce(own.snapshot_id, nullif(tried.snapshot_id, '')) as snapshot_id,
    coalesce(artifact, nullif(tried.artifact_result, '')) as artifact,
    coalesce(own.session_id, nullif(calls.session_id, ''), nullif(process.session_id, '')) as session_id
from own
left join agentprov.calls on calls.id = own.tool_call_id
left join agentprov.fork_attempts as tried on tried.id = coalesce(own.attempt_id, calls.attempt_id)
left join agentprov.processes as process on process.tool_call_id = own.tool_call_id
order by process.position
limit 1;

-- One row: the same for a file, from the first attempt that changed it, else the last, and from its first event.
create macro agentprov.file_scope(of_file) as table
with tried as (
    select * from agentprov.file_versions(of_file) order by if(changed, position, null), position desc limit 1
),

event as (
    select * from agentprov.runtime_events where event_type in ('file_open', 'file_write') and path = of_file
    order by seq
    limit 1
)

select
    true as has_row,
    attempt_id,
    null::varchar as rollout_id,
    coalesce(nullif(tried.tool_call_id, ''), nullif(event.tool_call_id, '')) as tool_call_id,
    nullif(process_id, '') as process_id,
    event.id as event_id,
    null::varchar as decision_id,
    coalesce(nullif(tried.snapshot_id, ''), nullif(event.snapshot_id, '')) as snapshot_id,
    null::varchar as artifact,
    nullif(session_id, '') as session_id
from (select 1)
left join tried on true
left join event on true;

-- One row per evidence record that matches every known id of a scope, which is a struct of what `scope_of` gave.
create macro agentprov.scope_evidence(ids, has_run) as table
select
    id, rollout_id, attempt_id, session_id, tool_call_id, ids['process_id'] as process_id, snapshot_id, event_type,
    priority, status, payload, created_at, processed_at
from agentprov.evidence
where (has_run or coalesce(ids['attempt_id'], ids['tool_call_id']) is not null)
    and coalesce(attempt_id = ids['attempt_id'], true) and coalesce(session_id = ids['session_id'], true)
    and coalesce(tool_call_id = ids['tool_call_id'], true) and coalesce(snapshot_id = ids['snapshot_id'], true)
order by position;

-- One row per decision that matches every known id of a scope.
create macro agentprov.scope_decisions(ids, has_run) as table
select id, event_id, session_id, rule_id, decision, reason, created_at
from agentprov.decisions
where has_run
    and coalesce(event_id = ids['event_id'], true) and coalesce(id = ids['decision_id'], true)
    and coalesce(session_id = ids['session_id'], true)
order by position;

-- One row per response that matches any id of a scope.
create macro agentprov.scope_responses(ids) as table
select * exclude (run_id, position)
from agentprov.responses
where policy_decision_id = ids['decision_id'] or session_id = ids['session_id'] or process_id = ids['process_id']
    or snapshot_id = ids['snapshot_id']
    or policy_decision_id in (select id from agentprov.decisions where event_id = ids['event_id'])
    or risk_signal_id in (select id from agentprov.risk_signals where event_id = ids['event_id'])
order by position;

-- One row per sample of a process in a scope.
create macro agentprov.scope_samples(ids) as table
with orphans as (
    select pid, list(evidence_id order by position) as evidence_ids, list(decision_id order by position) as decision_ids
    from agentprov.orphan_decisions
    group by pid
)

select
    (sample ->> 'pid')::bigint as pid,
    (sample ->> 'ppid')::bigint as ppid,
    command,
    sample ->> 'first_seen' as first_seen,
    sample ->> 'last_seen' as last_seen,
    (sample ->> 'outlived_root')::boolean as outlived_root,
    sample ->> 'boundary' as boundary,
    coalesce(nullif(sample ->> 'orphan_policy', ''), 'observe_only') as orphan_policy,
    id as source_event_id,
    process_id,
    tool_call_id,
    evidence_ids,
    decision_ids as policy_decision_ids
from (select * from agentprov.runtime_events where sample is not null)
left join orphans on orphans.pid = (sample ->> 'pid')::bigint
where tool_call_id = ids['tool_call_id'] or session_id = ids['session_id'] or process_id = ids['process_id']
    or coalesce(ids['tool_call_id'], ids['session_id'], ids['process_id']) is null
order by seq;

-- One row per event that explains a target.
create macro agentprov.scope_events(of_type, of_id, ids) as table
select
    id,
    session_id,
    tool_call_id,
    process_id,
    snapshot_id,
    'runtime_telemetry' as lane,
    case (tool_call_id <> '')::integer + (process_id <> '')::integer
        when 2 then 'full' when 1 then 'partial' else 'gap'
    end as correlation_status,
    raw_event_id,
    correlation_method,
    correlation_confidence,
    container_id,
    cgroup_id,
    pid,
    tgid,
    ppid,
    source,
    event_type,
    payload,
    created_at,
    case when is_telemetry then json_merge_patch('{}', json_object(
        'receiver', if(source = 'agentprov_ebpf', 'agentprov_sensor', regexp_replace(source, '_jsonl$', '')),
        'source_format', source_format,
        'raw_event_id', nullif(raw_event_id, ''),
        'normalized_event_type', event_type,
        'schema_status', if(schema_error is null, 'valid', 'invalid'),
        'schema_error', schema_error,
        'identity_keys', nullif(list_filter([
            if(cgroup_id <> '', 'cgroup_id', null), if(container_id <> '', 'container_id', null),
            if(pid <> 0, 'pid', null), if(ppid <> 0, 'ppid', null), if(process_id <> '', 'process_id', null),
            if(tgid <> 0, 'tgid', null)
        ], lambda name: name is not null), []),
        'correlation_method', nullif(correlation_method, ''),
        'correlation_confidence', nullif(correlation_confidence, 0),
        'correlation_class', case
            when source in ('record', 'record_process_sample', 'record_file_diff')
                or correlation_method = 'zero_sdk_process_tree' then 'self_observed'
            when correlation_method = 'provided_context' then 'context_asserted'
            when correlation_method in ('', 'unresolved') or correlation_confidence = 0 then 'uncorrelated'
            else 'kernel_correlated'
        end,
        'correlation_status', case
            when correlation_method = 'unresolved' or correlation_confidence = 0 then 'unresolved'
            when correlation_method in ('', 'provided_context') then 'provided'
            else 'resolved'
        end
    )) end as telemetry
from (
    select
        *,
        case
            when source in ('tetragon_jsonl', 'falco_jsonl', 'loongcollector_jsonl', 'agentprov_ebpf') then 'jsonl'
            when source in (
                'filtered_telemetry', 'wrapper_runtime', 'native_runtime', 'record_file_diff', 'record_process_sample'
            ) then 'normalized'
            else 'unknown'
        end as source_format,
        correlation_method <> '' or source_format <> 'unknown' as is_telemetry
    from agentprov.runtime_events
)
where case
    when of_type in ('event', 'risk') then id = ids['event_id']
    when of_type = 'file' then event_type in ('file_open', 'file_write') and path = of_id
    else session_id = ids['session_id'] or tool_call_id = ids['tool_call_id'] or process_id = ids['process_id']
        or snapshot_id = ids['snapshot_id']
end
order by seq;

-- One row per telemetry batch that holds any of these events.
create macro agentprov.batches_holding(wanted) as table
select id, format, path, file_sha256, read, ingested, skipped, failed, event_ids, event_ids_sha256, created_at
from agentprov.telemetry_batches as batch
join agentprov.batch_events using (id)
where list_has_any(event_ids, wanted)
order by batch.position;
