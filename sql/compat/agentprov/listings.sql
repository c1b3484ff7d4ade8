-- The answers of `graph refs` and `log`, for the one run in scope.

-- One row per name that points into the run.
create view agentprov.refs as
with named as (
    select 1 as step, position, unnest([
        {
            ref: 'rollouts/' || id, target: id,
            facts: json_object('status', status, 'risk', risk_status, 'created_at', created_at)
        },
        {ref: 'snapshots/base/' || id, target: base_snapshot_id, facts: json_object('rollout', id)},
        {ref: 'attempts/winner/' || id, target: winner_attempt_id, facts: json_object('rollout', id)},
        {ref: 'promotions/' || promotion_id, target: promotion_id, facts: json_object('rollout', id)}
    ], recursive := true), unnest(range(4)) as turn
    from agentprov.rollouts
    union all
    select 2, position, unnest([
        {
            ref: 'attempts/' || id, target: id,
            facts: json_object(
                'rollout', rollout_id, 'snapshot', snapshot_id, 'tool_call', tool_call_id, 'status', status,
                'winner', is_winner
            )
        },
        {ref: 'artifacts/' || id, target: artifact_result, facts: json_object('attempt', id, 'tool_call', tool_call_id)}
    ], recursive := true), unnest(range(2))
    from agentprov.fork_attempts
    union all
    select 3, position, 'tool_calls/' || id, id, json_object(
        'rollout', rollout_id, 'attempt', attempt_id, 'session', session_id, 'status', status, 'result', result_ref
    ), 0
    from agentprov.calls
    union all
    select 4, position, 'processes/' || id, id, json_object(
        'session', session_id, 'tool_call', tool_call_id, 'status', status, 'exit', exit_code
    ), 0
    from agentprov.processes
)

select json_merge_patch(json_object('ref', ref, 'target', target), facts) as entry
from named
where target <> ''
order by step, position, turn;

-- One row per thing that happened, in the order of time.
create view agentprov.log as
with entries as (
    select unnest([created_at, updated_at]) as logged_at, 'rollout' as kind, id, unnest([
        json_object('status', 'created', 'base_snapshot', base_snapshot_id, 'fanout', fanout),
        json_object(
            'status', status, 'winner', winner_attempt_id, 'promotion', promotion_id, 'risk', risk_status,
            'cost', cost_estimate
        )
    ]) as facts
    from agentprov.rollouts
    union all
    select created_at, 'attempt', id, json_object(
        'rollout', rollout_id, 'snapshot', snapshot_id, 'tool_call', tool_call_id, 'status', status, 'score', score,
        'cost', cost_estimate, 'winner', is_winner
    )
    from agentprov.fork_attempts
    union all
    select unnest([created_at, ended_at]), 'tool_call', id, unnest([
        json_object(
            'rollout', rollout_id, 'attempt', attempt_id, 'session', session_id, 'status', status, 'command', command
        ),
        json_object('exit', exit_code, 'wall_ms', wall_ms, 'result', result_ref)
    ])
    from agentprov.calls
    union all
    select unnest([started_at, ended_at]), 'process', id, unnest([
        json_object('session', session_id, 'tool_call', tool_call_id, 'command', command),
        json_object('session', session_id, 'tool_call', tool_call_id, 'status', status, 'exit', exit_code)
    ])
    from agentprov.processes
    union all
    select unnest([created_at, updated_at]), 'promotion', id, unnest([
        json_object('rollout', rollout_id, 'attempt', attempt_id, 'watermark', telemetry_watermark),
        json_object(
            'status', status, 'risk', risk_status, 'drain_processed', drain_processed,
            'drain_pending_after', drain_pending_after, 'reason', reason
        )
    ])
    from agentprov.promotions
    union all
    select created_at, 'evidence', id, json_object(
        'type', event_type, 'priority', priority, 'status', status, 'rollout', rollout_id, 'attempt', attempt_id,
        'tool_call', tool_call_id, 'snapshot', snapshot_id
    )
    from agentprov.evidence
    union all
    select created_at, 'event', id, json_object(
        'type', event_type, 'source', source, 'session', session_id, 'tool_call', tool_call_id, 'process', process_id,
        'snapshot', snapshot_id
    )
    from agentprov.runtime_events
)

select json_merge_patch(json_object('logged_at', logged_at, 'kind', kind, 'id', id), facts) as entry
from entries
where logged_at <> ''
order by try_cast(logged_at as timestamp_ns), kind, id, facts::varchar;
