-- Attempts of one rollout are rivals and not retries, so each is a node of its own. None waits for another.
-- One row per attempt, or per tool call.

-- The status of an attempt or a tool call, in the words that all sources share.
create macro agentprov.outcome_of(own_status) as
case
    when own_status in ('passed', 'succeeded', 'completed') then 'succeeded'
    when own_status in ('running', 'pending', 'created', 'burst_pending') then 'running'
    when own_status in ('pruned', 'skipped', 'cancelled') then 'cancelled'
    else 'failed'
end;

-- One row per version of an attempt: running from the first event after its start, and ended from the first
-- after its end.
create view agentprov.attempt_history as
with timed as (
    select
        tried.run_id,
        tried.id as attempt_id,
        tried.position,
        tried.status,
        agentprov.outcome_of(tried.status) as outcome,
        coalesce(try_cast(calls.started_at as timestamp), try_cast(tried.created_at as timestamp)) as began,
        coalesce(try_cast(calls.ended_at as timestamp), try(began + to_milliseconds(tried.wall_ms))) as ended
    from agentprov.fork_attempts as tried
    left join agentprov.calls on tried.run_id = calls.run_id and tried.tool_call_id = calls.id
    qualify row_number() over (partition by tried.run_id, tried.id order by tried.position desc) = 1
),

clock as (
    select run_id, try_cast(timestamp as timestamp) as moment, min(seq) as seq
    from base.events
    where source = 'agentprov'
    group by all
),

placed as (
    select
        timed.*,
        coalesce(opening.seq, export_seq) as start_seq,
        case
            when outcome <> 'running' and coalesce(closing.seq, export_seq) is not null
                then greatest(coalesce(closing.seq, export_seq), start_seq)
        end as end_seq
    from timed
    join agentprov.bundles using (run_id)
    asof left join clock as opening on timed.run_id = opening.run_id and began <= opening.moment
    asof left join clock as closing on timed.run_id = closing.run_id and ended <= closing.moment
),

versions as (
    select * replace ('running' as status, 'running' as outcome), start_seq as from_seq, end_seq as to_seq, began as at
    from placed
    where end_seq is distinct from start_seq
    union all
    select *, end_seq, null, ended from placed where end_seq is not null
)

select
    run_id,
    attempt_id,
    from_seq,
    to_seq,
    position,
    attempt_id as node_id,
    1 as attempt,
    status,
    outcome,
    began as started_at,
    versions.at as updated_at,
    versions.at as changed_at
from versions;

-- One row per version of an attempt's node.
create view agentprov.node_history as
select
    run_id,
    node_id,
    from_seq,
    to_seq,
    position,
    'attempt' as kind,
    nullif(strategy, '') as name,
    outcome as status,
    case when outcome = 'failed' then node_id end as blocked_by,
    case when outcome = 'succeeded' then attempt_id end as accepted_attempt_id,
    updated_at
from agentprov.attempt_history
join (select run_id, position, strategy from agentprov.fork_attempts) using (run_id, position);

-- One row per tool call. Each runs one command.
create view agentprov.tool_calls as
select
    run_id,
    id as call_id,
    nullif(attempt_id, '') as node_id,
    'exec' as tool,
    case agentprov.outcome_of(status) when 'succeeded' then 'ok' when 'running' then 'running' else 'error' end
        as status,
    case when ended_at <> '' then exit_code end as exit_code,
    try_cast(started_at as timestamp) as started_at,
    try_cast(ended_at as timestamp) as ended_at
from agentprov.calls;
