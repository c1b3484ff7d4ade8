-- The answers of `graph refs`, `log` and `trace`, for the one run in scope.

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

select ref, target, facts from named where target <> '' order by step, position, turn;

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

select * from entries where logged_at <> '' order by try_cast(logged_at as timestamp_ns), kind, id, facts::varchar;

-- One row per record that is related to a target, by section. The target's type is `run`, `artifact`, `attempt`,
-- `tool_call` or `process`.
create macro agentprov.trace(of_type, of_id) as table
with scope as materialized (
    select *, of_type = 'run' as is_all from agentprov.scope_of(of_type, of_id)
),

records as (
    select 1 as step, 'sessions' as section, position, to_json(it) as record
    from agentprov.sessions as it, scope
    where is_all or (of_type = 'process' and it.id = scope.session_id)
    union all
    select 2, 'rollouts', position, to_json(it) from agentprov.rollouts as it, scope
    where is_all or it.id = scope.rollout_id
    union all
    select 3, 'attempts', position, to_json(it) from agentprov.fork_attempts as it, scope
    where is_all or it.id = scope.attempt_id
    union all
    select 4, 'artifacts', position, json_object(
        'id', artifact_result, 'attempt_id', id, 'tool_call_id', it.tool_call_id, 'strategy', strategy,
        'is_winner', is_winner
    )
    from agentprov.fork_attempts as it, scope
    where artifact_result <> '' and (is_all or it.id = scope.attempt_id)
    union all
    select 5, 'tool_calls', position, to_json(it) from agentprov.calls as it, scope
    where is_all or it.id = scope.tool_call_id or (of_type = 'attempt' and it.attempt_id = of_id)
    union all
    select 6, 'execution_context_bindings', position, to_json(it) from agentprov.bindings as it, scope
    where is_all or of_id in (it.tool_call_id, it.process_id)
    union all
    select 7, 'processes', position, to_json(it) from agentprov.processes as it, scope
    where is_all or of_id in (it.id, it.tool_call_id)
    union all
    select 8, 'snapshots', position, to_json(it) from agentprov.snapshots as it where of_type = 'run'
    union all
    select 9, 'promotions', position, to_json(it) from agentprov.promotions as it where of_type = 'run'
    union all
    select 10, 'graph_edges', position, to_json(it)
    from (select * exclude (run_id) from agentprov.graph_edges) as it
    where of_type = 'run' or from_id = of_id or to_id = of_id
    union all
    select 11, 'evidence_events', position, to_json(it) from agentprov.evidence as it, scope
    where is_all or of_id = it.attempt_id or (of_type <> 'artifact' and it.tool_call_id = scope.tool_call_id)
    union all
    select 12, 'external_effects', position, to_json(it) from agentprov.external_effects as it where of_type = 'run'
    union all
    select 13, 'events', seq, to_json(it)
    from (
        select
            seq, id, event_type, source, session_id, process_id, tool_call_id, snapshot_id, correlation_method,
            correlation_confidence, container_id, cgroup_id, pid, tgid, ppid, created_at, payload
        from agentprov.runtime_events
    ) as it, scope
    where is_all or (of_type = 'process' and (it.process_id = of_id or it.tool_call_id = scope.tool_call_id))
    union all
    select 14, 'policy_decisions', position, to_json(it) from agentprov.decisions as it, scope
    where is_all or (of_type = 'process' and it.session_id = scope.session_id)
)

select section, record from records order by step, position;
