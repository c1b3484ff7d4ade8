-- The answers of `graph replay`, `trajectories`, `diff` and `blame`, for the one run in scope.

-- One row per rollout, in upstream's shape.
create view agentprov.replay_rollouts as
select
    rollouts.id,
    base_snapshot_id,
    rollouts.status,
    winner_attempt_id,
    promotion_id,
    risk_status,
    case when base.id is not null then {
        id: base.id, name: name, kind: kind, physical_type: snapshot_physical_type, path: path,
        manifest_hash: manifest_hash, file_count: file_count, bytes: bytes, status: base.status, tainted: tainted
    } end as base_snapshot
from agentprov.rollouts
left join agentprov.snapshots as base on base_snapshot_id = base.id
order by rollouts.position;

-- One row per attempt, winners first, with all that replaying it would take.
create view agentprov.replay_attempts as
with started as (
    select tool_call_id, list({
        id: id, session_id: session_id, command: command, status: status, exit_code: exit_code,
        started_at: started_at, ended_at: ended_at
    } order by position) as processes
    from agentprov.processes
    group by tool_call_id
),

caused as (
    select tried.id, list({
        id: effect.id, effect_type: effect_type, target: target, mode: mode, decision: decision,
        compensation_ref: compensation_ref, status: effect.status, payload: payload
    } order by effect.position) as external_effects
    from agentprov.fork_attempts as tried
    join agentprov.external_effects as effect
        on attempt_id = tried.id or nullif(effect.tool_call_id, '') = tried.tool_call_id
    group by tried.id
)

select
    tried.rollout_id,
    tried.id,
    snapshot_id,
    tried.tool_call_id,
    workspace_path as workspace,
    strategy,
    tried.command,
    tried.status,
    risk_status,
    artifact_result,
    case when artifact_result <> '' then {
        path: artifact_result, 'exists': result.exists, sha256: coalesce(result.sha256, 'unknown'), bytes: result.bytes
    } end as artifact_digest,
    is_winner,
    budget_exceeded,
    tried.status = 'quarantined' or risk_status = 'tainted' or budget_exceeded as replay_blocked,
    list_filter([
        if(tried.status = 'quarantined', 'attempt_quarantined', null),
        if(risk_status = 'tainted', 'risk_tainted', null),
        if(budget_exceeded, 'budget_exceeded', null)
    ], lambda reason: reason is not null) as block_reasons,
    score,
    tried.cost_estimate,
    case when calls.id is not null then {
        id: calls.id, session_id: session_id, command: calls.command, status: calls.status, exit_code: calls.exit_code,
        wall_ms: calls.wall_ms, cost_estimate: calls.cost_estimate, result_ref: result_ref,
        policy_decision: policy_decision, started_at: started_at, ended_at: ended_at
    } end as tool_call,
    processes,
    external_effects
from agentprov.fork_attempts as tried
left join agentprov.calls on tried.tool_call_id = calls.id
left join agentprov.result_files as result on artifact_result = result.path
left join started on nullif(tried.tool_call_id, '') = started.tool_call_id
left join caused on tried.id = caused.id
order by is_winner desc, tried.position;

-- One row per attempt and event that belongs to its tool call or names it.
create view agentprov.replay_events as
with owned as (
    select tried.id as attempt_id, seq
    from agentprov.fork_attempts as tried
    join agentprov.runtime_events as event on nullif(tried.tool_call_id, '') = event.tool_call_id
    union
    select unnest(attempt_ids), seq from agentprov.runtime_events
)

select attempt_id, id, event_type, source, process_id, snapshot_id, correlation_method, correlation_confidence, payload
from owned
join agentprov.runtime_events using (seq)
order by seq;

-- One row per attempt: how many files it changed in each way. Null where the bundle does not tell.
create view agentprov.change_counts as
with counted as (
    select
        attempt_id as id,
        count(*) filter (where change_type = 'created') as creations,
        count(*) filter (where change_type = 'modified') as edits,
        count(*) filter (where change_type = 'deleted') as deletions,
        count(*) filter (where change_type is null) as doubts,
        count(*) filter (where base_exists) as from_base
    from agentprov.changed_files
    group by all
)

select
    id as attempt_id,
    if(has_changes, coalesce(creations, 0), null) as created,
    if(has_changes, coalesce(edits, 0), null) as modified,
    if(has_changes, coalesce(deletions, 0), null) as deleted,
    if(has_changes, file_count - coalesce(from_base, 0), null) as unchanged,
    if(has_changes, coalesce(doubts, 0), null) as unknown
from agentprov.attempt_bases
left join counted using (id);

-- One row per attempt, in the order of time: a file before and after it.
create macro agentprov.file_versions(of_file) as table
with sides as (
    select
        tried.*,
        change.attempt_id is not null as is_changed,
        has_changes and not is_changed as is_same,
        case
            when before.sha256 is not null or list_contains(omitted_paths, of_file) then true
            when has_whole_base then false
            else change.base_exists
        end as existed,
        coalesce(change.base_sha256, before.sha256, if(not existed, 'missing', 'unknown')) as old_sha256,
        change_type,
        next_exists,
        next_sha256,
        base_text,
        next_text,
        recorded_diff
    from agentprov.attempt_bases as tried
    left join agentprov.changed_files as change on tried.id = change.attempt_id and change.path = of_file
    left join agentprov.base_files as before on tried.snapshot_id = before.snapshot_id and before.path = of_file
)

select
    id as attempt_id,
    rollout_id,
    tool_call_id,
    snapshot_id,
    workspace_path,
    strategy,
    command,
    status,
    is_winner,
    artifact_result as artifact_ref,
    if(has_changes, is_changed, null) as changed,
    if(is_same, existed, next_exists) as file_exists,
    if(is_same, old_sha256, coalesce(next_sha256, 'unknown')) as file_sha256,
    if(is_same, 'unchanged_from_base', coalesce(change_type || '_by_attempt', 'unknown')) as reason,
    existed as base_exists,
    old_sha256 as base_sha256,
    base_text,
    next_text,
    recorded_diff,
    position
from sides
order by position;

-- One row, if the run has rollouts: a file in the base of the newest.
create macro agentprov.newest_base(of_file) as table
select
    base_snapshot_id,
    snapshots.path as snapshot_path,
    version.base_exists,
    coalesce(version.base_sha256, 'unknown') as base_sha256
from agentprov.rollouts
left join agentprov.snapshots on base_snapshot_id = snapshots.id
left join agentprov.file_versions(of_file) as version on base_snapshot_id = version.snapshot_id
order by rollouts.position desc, version.base_exists
limit 1;
