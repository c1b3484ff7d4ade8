-- `graph verify`: whether events and their batches are well formed.

-- One row per event with a fault in its references, its payload or its sample.
create view agentprov.event_faults as
with scopes as (
    select distinct session_id, tool_call_id, process_id, snapshot_id from agentprov.runtime_events
),

covered as (
    select scopes.*, coalesce(arg_max(is_external, binding.position), false) as is_covered
    from scopes
    left join agentprov.classed_bindings as binding
        on scopes.session_id in ('', binding.session_id) and scopes.tool_call_id in ('', binding.tool_call_id)
        and scopes.process_id in ('', binding.process_id)
    group by all
),

broken_scopes as (
    select covered.*, list_filter(if(is_covered or is_early, [], [
        agentprov.missing('session', covered.session_id, session_ids),
        agentprov.missing('tool_call', covered.tool_call_id, call_ids),
        agentprov.missing('process', process_id, process_ids),
        agentprov.fault(
            nullif(process.tool_call_id, '') <> nullif(covered.tool_call_id, ''),
            'event_process_tool_call_mismatch', 'its process belongs to another tool call'
        )
    ]) || [agentprov.missing('snapshot', snapshot_id, snapshot_ids)], lambda it: it is not null) as faults
    from agentprov.known_ids cross join covered
    left join agentprov.processes as process on process.id = process_id
)

select 6 as step, seq as position, id, faults
from agentprov.runtime_events
join broken_scopes using (session_id, tool_call_id, process_id, snapshot_id)
where len(faults) > 0
union all
select 6, seq, id, [agentprov.fault(true, 'invalid_correlation_confidence', 'it has a method but no confidence')]
from agentprov.runtime_events
where correlation_method <> '' and correlation_confidence <= 0
union all
select 12, 0, source_run_id, [agentprov.fault(true, 'missing_execution_context_binding', 'the run has no binding')]
from agentprov.known_ids cross join base.runs
where not is_early and not exists (from agentprov.bindings)
    and exists (from agentprov.runtime_events where correlation_method not in ('', 'unresolved'))
union all
select 13, seq, id, [agentprov.fault(true, 'invalid_telemetry_payload_schema', schema_error)]
from agentprov.runtime_events
where schema_error is not null
union all
select 16, batch.position, id, [
    agentprov.fault(format = '', 'telemetry_batch_missing_format', 'it has no format'),
    agentprov.fault(file_sha256 = '', 'telemetry_batch_missing_file_hash', 'it has no hash of its file'),
    agentprov.fault(len(event_ids) <> ingested, 'telemetry_batch_ingested_count_mismatch', 'it lists another count'),
    agentprov.fault(
        sha256(array_to_string(event_ids, chr(0)) || chr(0)) <> event_ids_sha256 and len(event_ids) > 0,
        'telemetry_batch_event_hash_mismatch', 'its events do not match its hash'
    )
]
from agentprov.telemetry_batches as batch
left join agentprov.batch_events using (id)
union all
select 17, seq, id, [
    agentprov.fault(sample is null, 'invalid_process_observation_payload', 'its payload is not a JSON object'),
    agentprov.fault((sample ->> 'pid')::bigint <= 0, 'invalid_process_observation_pid', 'it has no pid'),
    agentprov.fault(tool_call_id = '', 'missing_process_observation_tool_call', 'it has no tool call'),
    agentprov.fault(process_id = '', 'missing_process_observation_process', 'it has no process'),
    agentprov.fault(
        (sample ->> 'outlived_root')::boolean and orphan.pid is null,
        'missing_orphan_lifecycle_evidence', 'it outlived its root, and no evidence says what was decided'
    ),
    agentprov.fault(
        (sample ->> 'outlived_root')::boolean and not is_audited,
        'missing_orphan_lifecycle_policy_decision', 'it outlived its root, and no decision audits that'
    )
]
from (
    select * from agentprov.runtime_events where source = 'record_process_sample' and event_type = 'process_observed'
)
left join (
    select pid, bool_or(decision_id in (
        select id from agentprov.decisions where decision = 'audit' and rule_id = 'zero_sdk_orphan_observe_only'
    )) as is_audited
    from agentprov.orphan_decisions
    group by pid
) as orphan on orphan.pid = (sample ->> 'pid')::bigint;
