-- One row per run: all that its own log says about it. A load stores these rows as `raw.run_metrics`.
create view internal.measured as
with heads as (
    select
        *,
        -- The event at which it last became final. A run ended by a person's decision records no end time.
        coalesce(max(to_seq) filter (where not finished) over (partition by run_id), from_seq) as final_seq
    from run_history
    qualify to_seq is null
),

states as (
    select heads.* replace (case when finished then coalesce(ended_at, times.timestamp) end as ended_at)
    from heads
    left join internal.event_times as times on heads.run_id = times.run_id and final_seq = times.seq
),

tries as (
    select
        run_id,
        count(*) as attempts,
        count(*) - count(distinct node_id) as duplicates,
        count(*) filter (where outcome = 'succeeded') as accepted,
        count(*) filter (where is_retry) as retries,
        sum(elapsed_ms(started_at, updated_at))::bigint as touched_ms,
        sum(work_ms)::bigint as work_ms,
        sum(work_ms) filter (where outcome in ('failed', 'expired', 'cancelled'))::bigint as wasted_ms,
        sum(tokens)::bigint as tokens,
        sum_usd(cost_usd) as cost_usd
    from attempts
    group by run_id
),

-- One row per entity that is counted by its status.
tallied as (
    select run_id, 'message' as kind, status, null as wait_ms from messages
    union all
    select run_id, 'handoff', status, null from handoffs
    union all
    select run_id, 'effect', status, null from effects
    union all
    select run_id, 'human_task', status, wait_ms from human_tasks
    union all
    select run_id, 'child', status, null from child_calls
),

tallies as (
    select
        run_id,
        avg((status in ('read', 'processed'))::integer) filter (where kind = 'message') as visible_share,
        avg((status in ('committed', 'rejected', 'revoked', 'expired'))::integer)
            filter (where kind = 'handoff') as settled_share,
        avg((status = 'committed')::integer) filter (where kind = 'handoff') as committed_share,
        count(*) filter (where kind = 'effect' and status = 'unknown') as unknown_effects,
        count(*) filter (where kind = 'child' and status <> 'starting') as child_runs,
        sum(wait_ms)::bigint as wait_ms
    from tallied
    group by run_id
),

longest as (
    select run_id, max(total_ms) as total_ms from internal.node_totals group by run_id
),

observed as (
    select run_id, sum(duration_ms)::bigint as duration_ms, sum(queued_ms)::bigint as queued_ms
    from critical_path
    group by run_id
),

models as (
    select
        run_id,
        count(*) as calls,
        sum(input_tokens)::bigint as input_tokens,
        sum(cached_input_tokens)::bigint as cached_input_tokens,
        sum(output_tokens)::bigint as output_tokens,
        sum_usd(cost_usd) as cost_usd
    from llm_calls
    group by run_id
),

tools as (
    select
        run_id,
        count(*) as calls,
        count(*) filter (where status = 'error') as errors,
        count(*) filter (where status = 'error' and is_test) as failed_tests
    from tool_calls
    group by run_id
),

-- Two runs are schedule-equivalent when their status and all of these agree.
outcomes as (
    select run_id, string_agg(fact, chr(10) order by fact) as facts
    from (
        select run_id, concat_ws(' ', 'node', node_id, status) as fact from nodes
        union all
        select run_id, concat_ws(' ', 'artifact', artifact_id, digest) from artifacts
    )
    group by run_id
)

select
    run_id,
    role,
    default_case,
    status,
    coalesce(finished, false) as finished,
    ended_at,
    occurrence_id,
    revision_digest,
    md5(status || coalesce(outcomes.facts, '')) as outcome_key,
    coalesce(child_runs, 0) as child_runs,

    -- The twelve of `cc team graph eval`, as it defines them.
    (status = 'succeeded')::integer as terminal_success,  -- 1 if the status is `succeeded`.
    if('attempts' in recorded, coalesce(accepted, 0), null) as accepted_attempts,  -- Attempts whose result stands.
    if(
        'attempts' in recorded, coalesce(duplicates, 0), null
    ) as duplicate_attempts,  -- Attempts beyond one per node. It counts loop passes and handoffs: prefer `retries`.
    duplicate_attempts / coalesce(attempts, 1) as duplicate_work_ratio,  -- Those, as a share of all attempts.
    if(
        'messages' in recorded, coalesce(visible_share, 1), null
    ) as message_visibility_rate,  -- The share of messages now read or processed; 1 if there are none.
    if(
        'handoffs' in recorded, coalesce(settled_share, 1), null
    ) as handoff_completion_rate,  -- The share of handoffs that ended, in any way; 1 if there are none.
    if(
        'handoffs' in recorded, coalesce(committed_share, 1), null
    ) as custody_commit_rate,  -- The share of handoffs that were committed; 1 if there are none.
    if(
        'attempts' in recorded, least(longest.total_ms / nullif(touched_ms, 0), 1), null
    ) as critical_path_utilization,  -- `critical_path_ms` over `total_work_ms`. It falls as parallelism rises.
    if(
        'attempts' in recorded, coalesce(touched_ms, 0), null
    ) as total_work_ms,  -- Time from each attempt's start to its last update, waits included: prefer `work_ms`.
    if(
        'attempts' in recorded, coalesce(longest.total_ms, 0), null
    ) as critical_path_ms,  -- The longest chain of each node's longest try: prefer `observed_path_ms`.
    if('waits' in recorded, (status = 'deadlocked')::integer, null) as deadlocked,  -- 1 if the status is `deadlocked`.
    if(
        'effects' in recorded, (status = 'reconciliation_required')::integer, null
    ) as reconciliation_required,  -- 1 if that is the status: prefer `unknown_effects`.

    completed,
    success,
    elapsed_ms(started_at, ended_at) as wall_ms,  -- Time from start to end; null until it ends.
    if(
        'attempts' in recorded, coalesce(tries.work_ms, 0), null
    ) as work_ms,  -- Time that attempts spent working, running ones included.
    if(
        'attempts' in recorded, coalesce(wasted_ms, 0), null
    ) as wasted_work_ms,  -- The part of it in attempts that failed, lost their lease or were cancelled.
    observed.duration_ms as observed_path_ms,  -- The time in the nodes of `critical_path`.
    observed.queued_ms,  -- The gaps between those nodes.
    if(
        'attempts' in recorded, coalesce(tries.retries, 0), null
    ) as retries,  -- Attempts that repeat one that went wrong.
    if(
        'attempts' in recorded, coalesce(tries.retries / attempts, 0), null
    ) as retry_ratio,  -- Those, as a share of all attempts.
    if(
        'human_tasks' in recorded, coalesce(wait_ms, 0), null
    ) as human_wait_ms,  -- Time that questions waited for a person, added up.
    if(
        'effects' in recorded, coalesce(tallies.unknown_effects, 0), null
    ) as unknown_effects,  -- Effects whose outcome is still unknown, whatever the run's status.
    if('llm_calls' in recorded, coalesce(models.calls, 0), null) as llm_calls,  -- Calls of a model.
    if('tool_calls' in recorded, coalesce(tools.calls, 0), null) as tool_calls,  -- Calls of a tool.
    if('tool_calls' in recorded, coalesce(tools.errors, 0), null) as tool_errors,  -- Those that failed.
    if('tests' in recorded, coalesce(failed_tests, 0), null) as tests_failed,  -- Calls that ran tests and failed.
    input_tokens,  -- Tokens that models read, cached ones included.
    cached_input_tokens,  -- Those of them that came from a cache.
    output_tokens,  -- Tokens that models wrote.
    coalesce(input_tokens + output_tokens, tries.tokens) as tokens,  -- All tokens that the run itself used.
    coalesce(models.cost_usd, tries.cost_usd) as cost_usd  -- What the run itself cost.
from internal.run_kinds
left join states using (run_id)
left join tries using (run_id)
left join tallies using (run_id)
left join longest using (run_id)
left join observed using (run_id)
left join models using (run_id)
left join tools using (run_id)
left join outcomes using (run_id);

-- One row per run in the whole lake. `lake/` binds it to the stored rows, and recomputes those of older SQL.
create view raw.run_metrics as
select * from internal.measured;
