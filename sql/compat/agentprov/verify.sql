-- The checks of `graph verify`, for the one run in scope. Each view has one row per subject, with a list of its faults.

-- A fault, if a condition holds.
create macro agentprov.fault(is_broken, of_kind, words) as
case when is_broken then {severity: 'error', kind: of_kind, message: words} end;

-- The same, for what does not fail a run.
create macro agentprov.doubt(is_broken, of_kind, words) as
case when is_broken then {severity: 'warning', kind: of_kind, message: words} end;

-- One row: the ids of each short table.
create view agentprov.known_ids as
select
    is_early,
    (select list(id) from agentprov.snapshots) as snapshot_ids,
    (select list(id) from agentprov.sessions) as session_ids,
    (select list(id) from agentprov.rollouts) as rollout_ids,
    (select list(id) from agentprov.fork_attempts) as attempt_ids,
    (select list(id) from agentprov.calls) as call_ids,
    (select list(id) from agentprov.processes) as process_ids
from agentprov.bundles;

-- The fault of a reference that leads nowhere. An empty one is no reference.
create macro agentprov.missing(of_table, wanted, among) as
agentprov.fault(
    wanted <> '' and not coalesce(list_contains(among, wanted), false),
    'missing_' || of_table,
    concat(of_table, '_id ', wanted, ' does not exist')
);

-- One row per pair of ends and type of edge.
create view agentprov.links as
select distinct from_id, to_id, edge_type from agentprov.graph_edges;

-- One row per binding, and whether it stands for something outside upstream's own rows.
create view agentprov.classed_bindings as
select
    *,
    container_id <> '' or cgroup_id <> '' or root_pid <> 0 or pid <> 0 or binding_source in (
        'external_telemetry', 'telemetry_bind', 'phase1_accept', 'harness_tool_call_scope'
    ) as is_external
from agentprov.bindings;

-- One row per rollout, promotion, attempt, tool call, process, effect and binding.
create view agentprov.structure_faults as
with tries as (
    select *, status = 'quarantined' or risk_status = 'tainted' as is_tainted from agentprov.fork_attempts
)

select 1 as step, rollout.position, rollout.id, [
    agentprov.missing('snapshot', coalesce(nullif(base_snapshot_id, ''), '(none)'), snapshot_ids),
    agentprov.fault(
        winner.id is null and (winner_attempt_id <> '' or rollout.status = 'completed'),
        'missing_winner_attempt', 'the winner is not an attempt of this rollout'
    ),
    agentprov.fault(
        promotion.rollout_id <> rollout.id, 'missing_promotion',
        concat('promotion_id ', promotion_id, ' does not belong to rollout')
    ),
    agentprov.fault(
        promotion.attempt_id <> winner_attempt_id, 'promotion_winner_mismatch',
        concat('promotion_id ', promotion_id, ' does not promote winner_attempt_id ', winner_attempt_id)
    ),
    -- No bundle has a table of promotions, so only a run that was materialized can show one.
    if(
        promotion_id <> '' and promotion.id is null,
        if(
            rollout.id in (select source_id from agentprov.objects where has_bytes and object_type = 'rollout'),
            agentprov.fault(true, 'missing_promotion', concat('promotion_id ', promotion_id, ' has no object')),
            agentprov.doubt(true, 'promotion_not_exported', concat('promotion_id ', promotion_id, ' has no object'))
        ),
        null
    ),
    agentprov.fault(
        rollout.risk_status = 'clean' and is_tainted, 'tainted_winner', 'a clean rollout has a tainted winner'
    )
] as faults
from agentprov.known_ids cross join agentprov.rollouts as rollout
left join tries as winner on winner.id = winner_attempt_id and winner.rollout_id = rollout.id
left join agentprov.promotions as promotion on promotion.id = promotion_id
union all
select 2, position, id, [
    agentprov.fault(telemetry_watermark = '', 'promotion_missing_watermark', 'it has no telemetry watermark'),
    agentprov.fault(
        drain_started_at = '' or drain_completed_at = '', 'promotion_missing_drain_window', 'it has no drain window'
    ),
    agentprov.fault(drain_pending_after <> 0, 'promotion_pending_evidence', 'evidence was pending after the drain'),
    agentprov.fault(
        least(drain_queued_before, drain_processed, drain_pending_after) < 0,
        'promotion_invalid_drain_counts', 'a count of its drain is negative'
    ),
    agentprov.fault(
        exists (
            from agentprov.evidence
            where evidence.attempt_id = promotion.attempt_id and evidence.status = 'queued'
                and evidence.created_at <= telemetry_watermark
        ),
        'promotion_undrained_evidence', 'evidence from before its watermark is still queued'
    )
]
from agentprov.promotions as promotion
where status in ('promoted', 'risk_finalized')
union all
select 3, tries.position, tries.id, [
    agentprov.missing('snapshot', coalesce(nullif(snapshot_id, ''), '(none)'), snapshot_ids),
    agentprov.fault(
        tool_call_id <> '' and calls.attempt_id is distinct from tries.id,
        'missing_tool_call', concat('tool_call_id ', tool_call_id, ' does not belong to attempt')
    ),
    agentprov.fault(is_winner and is_tainted, 'tainted_winner', 'the winner is quarantined or tainted'),
    agentprov.doubt(
        artifact_result <> '' and not coalesce(result.exists, false),
        'missing_artifact_file', 'no object shows that its result file existed'
    )
]
from agentprov.known_ids cross join tries
left join agentprov.calls on calls.id = tool_call_id
left join agentprov.result_files as result on result.path = artifact_result
union all
select 4, position, id, [
    agentprov.missing('rollout', rollout_id, rollout_ids),
    agentprov.missing('attempt', attempt_id, attempt_ids),
    agentprov.missing('session', session_id, session_ids),
    agentprov.doubt(
        result_ref <> ''
        and result_ref not in (select result.path from agentprov.result_files as result where result.exists),
        'missing_result_ref', 'no object shows that its result file existed'
    )
]
from agentprov.known_ids cross join agentprov.calls
union all
select 5, process.position, process.id, [
    if(is_early, null, agentprov.missing('tool_call', tool_call_id, call_ids)),
    agentprov.fault(
        process.status in ('running', 'burst_pending')
        and calls.status in ('passed', 'failed', 'rejected', 'budget_exceeded', 'killed'),
        'stale_process_status', concat('it is ', process.status, ' although its tool call is ', calls.status)
    )
]
from agentprov.known_ids cross join agentprov.processes as process
left join agentprov.calls on calls.id = tool_call_id
union all
select 7, position, id, [
    agentprov.missing('attempt', attempt_id, attempt_ids),
    agentprov.missing('session', session_id, session_ids),
    agentprov.missing('tool_call', tool_call_id, call_ids),
    agentprov.missing('process', process_id, process_ids),
    agentprov.fault(
        mode not in ('dry-run', 'mock', 'allowlist', 'compensation'), 'invalid_external_effect_mode',
        'its mode is ' || mode
    ),
    agentprov.fault(
        decision not in ('allow', 'deny', 'audit'), 'invalid_external_effect_decision', 'its decision is ' || decision
    )
]
from agentprov.known_ids cross join agentprov.external_effects
union all
select 11, binding.position, binding.id, [
    agentprov.fault(confidence <= 0 or confidence > 1, 'invalid_binding_confidence', 'its confidence is ' || confidence)
] || if(is_external, [], [
    agentprov.missing('session', binding.session_id, session_ids),
    agentprov.missing('attempt', binding.attempt_id, attempt_ids),
    agentprov.missing('tool_call', binding.tool_call_id, call_ids),
    agentprov.missing('process', process_id, process_ids),
    agentprov.fault(
        nullif(process.tool_call_id, '') <> nullif(binding.tool_call_id, ''),
        'binding_process_tool_call_mismatch', 'its process belongs to another tool call'
    ),
    agentprov.fault(
        nullif(calls.attempt_id, '') <> nullif(binding.attempt_id, ''),
        'binding_attempt_tool_call_mismatch', 'its tool call belongs to another attempt'
    )
])
from agentprov.known_ids cross join agentprov.classed_bindings as binding
left join agentprov.processes as process on process.id = process_id
left join agentprov.calls on calls.id = binding.tool_call_id
union all
select 18, 0, source_run_id, [
    agentprov.fault(
        exists (from agentprov.rollouts where not coalesce(list_contains(snapshot_ids, base_snapshot_id), false))
        or exists (from tries where tool_call_id <> '' and not coalesce(list_contains(call_ids, tool_call_id), false)),
        'replay_manifest_failed', 'a base snapshot or a tool call is absent'
    )
]
from agentprov.known_ids cross join base.runs
union all
select 19, position, id, [
    agentprov.fault(
        winner_attempt_id <> '' and winner_attempt_id not in (select id from tries where is_winner),
        'replay_missing_winner', 'no attempt is marked as its winner'
    )
]
from agentprov.rollouts
union all
select 20, position, id, [agentprov.fault(true, 'replay_blocked_winner', 'the winner cannot be replayed')]
from tries
where is_winner and (is_tainted or budget_exceeded);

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

-- One row per edge that an event implies and the bundle lacks.
create view agentprov.edge_faults as
with ends as materialized (
    select
        seq,
        event.id,
        correlation_method <> '' as has_method,
        'runtime_event/' || event.id as node,
        nullif(calls.attempt_id, '') as attempt,
        nullif(tool_call_id, '') as call,
        nullif(process_id, '') as process,
        if(has_process_identity, null, 'runtime_process/pid/' || nullif(pid, 0)) as child,
        'runtime_process/pid/' || nullif(ppid, 0) as parent,
        'runtime_process/tgid/' || nullif(nullif(tgid, 0), pid) as threads,
        'workspace_file/' || workspace_path as file
    from agentprov.runtime_events as event
    left join agentprov.calls on calls.id = tool_call_id
),

implied as (
    select seq, id, 1 as turn, attempt as from_id, node as to_id, 'runtime_attempt_event' as edge_type
    from ends where has_method
    union all select seq, id, 2, call, node, 'runtime_tool_call_event' from ends where has_method
    union all select seq, id, 3, call, process, 'runtime_tool_call_process' from ends where has_method
    union all select seq, id, 4, process, node, 'runtime_process_event' from ends where has_method
    union all select seq, id, 5, process, child, 'runtime_process_observed' from ends where has_method
    union all select seq, id, 6, parent, child, 'runtime_process_parent' from ends where has_method
    union all select seq, id, 7, child, parent, 'runtime_process_child_of' from ends where has_method
    union all select seq, id, 8, threads, child, 'runtime_process_thread' from ends where has_method
    union all select seq, id, 9, node, file, 'runtime_event_file' from ends
    union all select seq, id, 10, process, file, 'runtime_process_file' from ends
    union all select seq, id, 11, call, file, 'runtime_tool_call_file' from ends
    union all select seq, id, 12, attempt, file, 'runtime_attempt_file' from ends
)

select if(turn < 9, 14, 15) as step, seq * 16 + turn as position, id, [
    agentprov.fault(
        true,
        concat('missing_', replace(edge_type, '_child_of', '_child'), '_edge'),
        concat_ws(' ', agentprov.spoken(from_id), 'is not linked to', agentprov.spoken(to_id))
    )
] as faults
from (select * from implied where from_id is not null and to_id is not null)
anti join agentprov.links using (from_id, to_id, edge_type);

-- A node as a message names it.
create macro agentprov.spoken(node) as
if(
    starts_with(node, 'runtime_event/'),
    'runtime event ' || node[15:],
    if(contains(node, '/'), node, concat(nullif(agentprov.kind_of(node), 'unknown') || ' ', node))
);

-- One row per decision, risk signal and response.
create view agentprov.policy_faults as
with chain as materialized (
    select concat_ws(' ', from_id, edge_type, to_id) as link
    from agentprov.links
    where contains(edge_type, 'policy') or contains(edge_type, 'risk')
),

event_ids as materialized (
    select id from agentprov.runtime_events
),

actions as (
    select ['audit', 'deny', 'kill', 'quarantine', 'taint', 'export', 'notify'] as valid
)

select 8 as step, position, id, [
    agentprov.fault(
        event_id <> '' and event_id not in (from event_ids),
        'missing_policy_event', concat('event_id ', event_id, ' does not exist')
    ),
    agentprov.fault(
        event_id <> ''
        and concat('runtime_event/', event_id, ' runtime_event_policy_decision policy_decision/', id)
            not in (from chain),
        'missing_policy_decision_edge', 'its event is not linked to it'
    ),
    agentprov.fault(
        session_id <> '' and not is_early and not coalesce(list_contains(session_ids, session_id), false)
        and session_id not in (
            select session_id from agentprov.classed_bindings group by all having arg_max(is_external, position)
        ),
        'missing_policy_session', concat('session_id ', session_id, ' does not exist')
    ),
    agentprov.fault(
        session_id <> '' and concat('policy_decision/', id, ' policy_decision_session ', session_id)
            not in (from chain),
        'missing_policy_session_edge', 'it is not linked to its session'
    )
] || if(decision = 'allow', [], [
    agentprov.fault(
        id not in (select policy_decision_id from agentprov.risk_signals),
        'missing_policy_risk_signal', 'it raised no risk signal'
    ),
    agentprov.fault(
        id not in (select policy_decision_id from agentprov.responses), 'missing_policy_response_action',
        'it has no response'
    ),
    agentprov.fault(
        not is_early and id in (
            select policy_decision_id from agentprov.risk_signals
            where id not in (
                select source_id from agentprov.signals where dimension = 'security' and source_table = 'risk_signals'
            )
        ),
        'missing_policy_unified_signal', 'its risk is not among the security signals'
    )
]) as faults
from agentprov.known_ids cross join agentprov.decisions
union all
select 9, position, id, [
    agentprov.fault(
        policy_decision_id not in (select id from agentprov.decisions),
        'missing_risk_policy_decision', concat('policy_decision_id ', policy_decision_id, ' does not exist')
    ),
    agentprov.fault(
        event_id not in (from event_ids), 'missing_risk_event', concat('event_id ', event_id, ' does not exist')
    ),
    agentprov.fault(
        concat('policy_decision/', policy_decision_id, ' policy_decision_risk_signal risk_signal/', id)
            not in (from chain),
        'missing_risk_signal_edge', 'its decision is not linked to it'
    ),
    agentprov.fault(
        id not in (select risk_signal_id from agentprov.responses), 'missing_risk_response_action', 'it has no response'
    ),
    agentprov.fault(
        not list_contains(valid, recommended_action), 'invalid_risk_recommended_action',
        'it recommends ' || recommended_action
    )
]
from actions cross join agentprov.risk_signals
union all
select 10, response.position, response.id, [
    agentprov.fault(
        signal.id is null, 'missing_response_risk_signal', concat('risk_signal_id ', risk_signal_id, ' does not exist')
    ),
    agentprov.fault(
        response.policy_decision_id not in (select id from agentprov.decisions),
        'missing_response_policy_decision',
        concat('policy_decision_id ', response.policy_decision_id, ' does not exist')
    ),
    agentprov.fault(
        signal.policy_decision_id <> response.policy_decision_id,
        'response_risk_policy_mismatch', 'its risk comes from another decision'
    ),
    agentprov.fault(
        concat('risk_signal/', risk_signal_id, ' risk_signal_response_action response_action/', response.id)
            not in (from chain),
        'missing_response_action_edge', 'its risk is not linked to it'
    ),
    agentprov.fault(
        not list_contains(valid, action_type), 'invalid_response_action_type', 'its action is ' || action_type
    ),
    agentprov.fault(target_type = '' or target_id = '', 'missing_response_target', 'it has no target'),
    agentprov.fault(
        status not in ('recorded', 'pending', 'running', 'succeeded', 'failed', 'skipped'),
        'invalid_response_status', 'its status is ' || status
    )
]
from actions cross join agentprov.responses as response
left join agentprov.risk_signals as signal on signal.id = risk_signal_id;

-- One row per object, and per event that a telemetry batch lists and the bundle lacks.
create view agentprov.object_faults as
with rebuilt as (
    select source_id, digest from agentprov.row_digests where object_type = 'record_manifest'
),

lost_parents as (
    select distinct position
    from (select position, unnest(string_split(parent_hashes, ',')) as hash from agentprov.objects)
    anti join agentprov.objects using (hash)
    where hash <> ''
)

select 21 as step, position, source_id as id, [
    case
        when has_bytes then agentprov.fault(
            not is_json, 'invalid_provenance_object_json', hash || ' is not a JSON object'
        )
        when is_early or hash in (select ref from agentprov.omitted_content)
            then agentprov.doubt(true, 'object_not_exported', concat('the export left out the bytes of ', hash))
        else agentprov.fault(true, 'missing_provenance_object', concat('the bundle lacks the bytes of ', hash))
    end,
    agentprov.fault(
        hash in (select hash from agentprov.blobs where hash <> 'sha256:' || sha256(bytes)),
        'object_hash_mismatch', concat('the stored bytes of ', hash, ' have another hash')
    ),
    -- Recording more into a run outdates its manifest, so only the newest is held to the rows.
    if(
        object_type = 'record_manifest' and is_json and created_at = max(created_at) over (partition by object_type),
        coalesce(
            agentprov.fault(
                rebuilt.digest is null, 'record_manifest_rebuild_failed', 'the rows of its recording are absent'
            ),
            agentprov.fault(rebuilt.digest <> object.digest, 'record_manifest_mismatch', 'it differs from the rows')
        ),
        null
    ),
    agentprov.fault(
        position in (from lost_parents), 'missing_parent_object', concat('a parent of ', hash, ' is absent')
    )
] as faults
from agentprov.known_ids cross join agentprov.objects as object
left join rebuilt using (source_id);

-- One row per row that objects can copy, or object whose row is gone: whether the two agree.
create view agentprov.copy_checks as
select
    object_type,
    source_id,
    bool_or(object.digest = own.digest) as is_same,
    -- A response to a risk, and the processing of evidence, change a row's state after its object was written.
    bool_or(
        object.fixed_digest = own.fixed_digest
        and (status in ('processed', 'killed', 'quarantined', 'tainted') or risk_status = 'tainted')
    ) as has_moved_on,
    count(own.digest) > 0 as has_row
from agentprov.objects as object
left join agentprov.row_digests as own using (object_type, source_id)
where object.fixed_digest is not null
group by all;

-- One row: how many rows of the kinds that objects copy have an object, and how many have none.
create view agentprov.copy_counts as
select
    (select count(*) from agentprov.copy_checks where has_row) as rows_compared,
    (select count(*) from agentprov.runtime_events) + (
        select count(*) from agentprov.bundle_rows
        where kind in (
            'snapshots', 'rollouts', 'fork_attempts', 'tool_calls', 'processes', 'policy_decisions', 'risk_signals',
            'response_actions', 'cost_samples'
        )
    ) + (select evidence_count from agentprov.bundles)
    - (select count(*) from agentprov.copy_checks where has_row) as rows_without_object;

-- One row per subject of the checks that upstream lacks.
create view agentprov.own_faults as
with names as (
    select 'runtime_event/' || id as node from agentprov.runtime_events
    union all
    select id from agentprov.row_nodes
    union all
    select unnest(session_ids || rollout_ids) from agentprov.known_ids
    union all
    select hash from agentprov.objects
    union all
    select unnest([session_id, attempt_id, tool_call_id, process_id]) from agentprov.bindings
    union all
    select unnest([session_id, tool_call_id, process_id])
    from (select distinct session_id, tool_call_id, process_id from agentprov.runtime_events)
    union all
    select session_id from agentprov.decisions
),

ends as (
    select distinct unnest([from_id, to_id]) as node
    from agentprov.links
    where regexp_matches(edge_type, '^(rollout|snapshot|attempt|tool_call|runtime|policy|risk)_')
)

select 31 as step, 0 as position, source_id as id, [
    case
        when not has_row then agentprov.fault(
            true, 'object_without_row', concat('the ', object_type, ' has an object but no row')
        )
        when has_moved_on then agentprov.doubt(
            true, 'row_newer_than_object', concat('the state of the ', object_type, ' changed later')
        )
        else agentprov.fault(true, 'row_object_mismatch', concat('the ', object_type, ' differs from its object'))
    end
] as faults
from agentprov.copy_checks
where is_same is not true
union all
select 32, position, source_id, [agentprov.fault(
    true, 'object_row_mismatch', concat(hash, ' is of another type or source')
)]
from agentprov.objects
where is_mislabelled
union all
select 33, 0, node, [agentprov.fault(
    true, 'dangling_edge', 'an edge ends at this node, which the bundle does not have'
)]
from agentprov.known_ids cross join (select * from ends anti join names using (node))
where regexp_matches(node, '^(runtime_event/|policy_decision/|risk_signal/|response_action/|sha256:)')
    or not (is_early or contains(node, '/'))
union all
select 34, 0, id, [agentprov.fault(
    true, 'telemetry_batch_missing_event', concat('event ', event_id, ' does not exist')
)]
from (select id, unnest(event_ids) as event_id from agentprov.batch_events)
where event_id not in (select id from agentprov.runtime_events)
union all
select 35, 0, id, [agentprov.fault(true, 'duplicate_event', 'several events have this id')]
from agentprov.runtime_events
group by id
having count(*) > 1
union all
select 36, position, id, [agentprov.fault(
    true, 'snapshot_manifest_mismatch', 'its files do not match its manifest_hash'
)]
from agentprov.snapshots
join (
    select
        snapshot_id as id,
        count(*) as files,
        sha256(string_agg(path || chr(0) || sha256, '' order by string_split(path, '/'))) as files_hash
    from agentprov.base_files
    group by snapshot_id
) using (id)
where files = file_count and files_hash <> manifest_hash and len(manifest_hash) = 64;

-- One row per fault, in the order of upstream's checks; runlake's own come last.
create view agentprov.issues as
with subjects as (
    select * from agentprov.structure_faults
    union all select * from agentprov.event_faults
    union all select * from agentprov.policy_faults
    union all select * from agentprov.edge_faults
    union all select * from agentprov.object_faults
    union all select * from agentprov.own_faults
)

select step > 30 as is_own, fault.severity, fault.kind, id, fault.message
from (select *, unnest(faults) as fault, generate_subscripts(faults, 1) as turn from subjects)
where fault is not null
order by step, position, id, turn, fault.message;
