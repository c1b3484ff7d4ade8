-- The answer of `graph trace`, for the one run in scope. The target's type is `run`, `artifact`, `attempt`,
-- `tool_call` or `process`, and `ids` is a struct of what `scope_of` gave for it.

-- One row per record of a short table that is related to the target, by section.
create macro agentprov.traced_rows(of_type, of_id, ids) as table
with scope as (
    select unnest(ids), of_type = 'run' as is_all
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
    select 8, 'snapshots', position, to_json(it) from agentprov.snapshots as it, scope where is_all
    union all
    select 9, 'promotions', position, to_json(it) from agentprov.promotions as it, scope where is_all
    union all
    select 10, 'external_effects', position, to_json(it) from agentprov.external_effects as it, scope where is_all
    union all
    select 11, 'policy_decisions', position, to_json(it) from agentprov.decisions as it, scope
    where is_all or (of_type = 'process' and it.session_id = scope.session_id)
    union all
    select 12, 'agents', position, to_json(it) from agentprov.team as it where of_type = 'run'
    union all
    select 13, 'intent_diffs', position, to_json(it) from agentprov.intent_diffs as it
    where of_type = 'run' or it.tool_call_id = of_id
)

select section, record from records order by step, position;

-- One row per edge at the target, in the bundle's order. The packs are sorted, as sorting their edges would be slow.
create macro agentprov.traced_edges(of_type, of_id) as table
with naming as (
    select * from agentprov.edge_packs where of_type = 'run' or list_contains(names, of_id) order by position
)

select * exclude (run_id, position)
from agentprov.edges_in('naming')
where of_type = 'run' or from_id = of_id or to_id = of_id;

-- One row per evidence record of the target.
create macro agentprov.traced_evidence(of_type, of_id, ids) as table
select * exclude (run_id, position)
from agentprov.evidence
where of_type = 'run' or attempt_id = of_id or (of_type <> 'artifact' and tool_call_id = ids['tool_call_id'])
order by position;

-- One row per event of a run, or of a process and its tool call.
create macro agentprov.traced_events(of_type, of_id, ids) as table
select
    id, event_type, source, session_id, process_id, tool_call_id, snapshot_id, correlation_method,
    correlation_confidence, container_id, cgroup_id, pid, tgid, ppid, created_at, payload
from agentprov.runtime_events
where of_type = 'run' or (of_type = 'process' and (process_id = of_id or tool_call_id = ids['tool_call_id']))
order by seq;
