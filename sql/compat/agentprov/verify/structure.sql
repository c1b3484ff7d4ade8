-- `graph verify`: whether the short tables' references lead to rows, and their states agree.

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
