-- One row per run: what its attempts and its graph say. A source that logs no retries stages none, and so a load need
-- not build its graph.
create view internal.schedules as
select
    null::varchar as run_id,
    null::bigint as attempts,
    null::bigint as duplicates,
    null::bigint as accepted,
    null::bigint as retries,
    null::bigint as touched_ms,
    null::bigint as work_ms,
    null::bigint as wasted_ms,
    null::bigint as tokens,
    null::double as cost_usd,
    null::bigint as longest_ms,
    null::bigint as observed_path_ms,
    null::bigint as queued_ms,
    null::varchar as facts
where false;

-- The same, for any source that stages no `schedules`.
create view internal.schedules_of_others as
with tries as (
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

longest as (
    select run_id, max(total_ms) as longest_ms from internal.node_totals group by run_id
),

observed as (
    select run_id, sum(duration_ms)::bigint as observed_path_ms, sum(queued_ms)::bigint as queued_ms
    from critical_path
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

select *
from (select run_id from base.runs where source not in ('otlp', 'inspect'))
left join tries using (run_id)
left join longest using (run_id)
left join observed using (run_id)
left join outcomes using (run_id);

-- One row per log that lacks runs that it planned, under one of the runs that it has.
create view internal.shortfalls as
select
    null::varchar as run_id,
    null::struct(source_run_id varchar, case_id varchar, seed varchar)[] as cells,  -- The absent runs.
    null::bigint as least_runs  -- If the log does not name them, how many runs it should have.
where false;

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
    select heads.* replace (coalesce(ended_at, if(finished, times.timestamp, null)) as ended_at)
    from heads
    left join internal.event_times as times on heads.run_id = times.run_id and final_seq = times.seq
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

used as (
    select *, true as is_call, status = 'ok' and run_id not in (select run_id from internal.usage_without_calls) as is_due
    from logged.llm_calls
    union all by name
    select *, false as is_call, true as is_due from internal.usage_without_calls
),

-- A call that failed or is still running, and reports no usage, needs no price. Any other does.
by_model as (
    select
        run_id,
        provider,
        model,
        cost_usd is null and (is_due or coalesce(input_tokens, output_tokens) is not null) as needs_price,
        count(*) filter (where is_call) as calls,
        count(input_tokens + output_tokens) = count(*) as is_counted,
        sum(columns('_tokens$'))::bigint,
        sum_usd(cost_usd) as logged_usd
    from used
    group by run_id, provider, model, needs_price
),

models as (
    select
        run_id,
        sum(calls)::bigint as calls,
        sum(input_tokens)::bigint as input_tokens,
        sum(cached_input_tokens)::bigint as cached_input_tokens,
        sum(output_tokens)::bigint as output_tokens,
        sum_usd(logged_usd) as logged_cost_usd,
        list_sort(list({
            'provider': provider, 'model': model, 'input_tokens': if(is_counted, input_tokens, null),
            'cached_input_tokens': cached_input_tokens, 'cache_write_tokens': cache_write_tokens,
            'output_tokens': output_tokens
        }) filter (where needs_price)) as unpriced_usage
    from by_model
    group by run_id
),

dangers as (
    select
        run_id,
        count(*) as found,
        count(*) filter (where severity = 'high') as high,
        count(*) filter (where decision in ('deny', 'kill', 'quarantine')) as blocked
    from risks
    group by run_id
),

tools as (
    select
        run_id,
        count(*) as calls,
        count(*) filter (where status = 'error') as errors,
        count(*) filter (where status = 'error' and is_test) as failed_tests
    from logged.tool_calls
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
    md5(status || coalesce(facts, '')) as outcome_key,
    coalesce(child_runs, 0) as child_runs,
    logged_cost_usd,
    unpriced_usage,
    shortfall.cells as absent_runs,
    shortfall.least_runs,

    -- The twelve of `cc team graph eval`, as it defines them.
    if(
        source = 'graphrun', (status = 'succeeded')::integer, nullif(completed, 1)
    ) as terminal_success,  -- 1 if the status is `succeeded`. Only GraphRun has that status; elsewhere, as `success`.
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
        'attempts' in recorded, least(longest_ms / nullif(touched_ms, 0), 1), null
    ) as critical_path_utilization,  -- `critical_path_ms` over `total_work_ms`. It falls as parallelism rises.
    if(
        'attempts' in recorded, coalesce(touched_ms, 0), null
    ) as total_work_ms,  -- Time from each attempt's start to its last update, waits included: prefer `work_ms`.
    if(
        'attempts' in recorded, coalesce(longest_ms, 0), null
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
    observed_path_ms,  -- The time in the nodes of `critical_path`.
    queued_ms,  -- The gaps between those nodes.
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
    if('risks' in recorded, coalesce(dangers.found, 0), null) as risks,  -- Risk signals, and risky events without one.
    if('risks' in recorded, coalesce(dangers.high, 0), null) as high_risks,  -- Those of high severity.
    if(
        'risks' in recorded, coalesce(dangers.blocked, 0), null
    ) as blocked_risks,  -- Those that a policy decided to deny, kill or quarantine.
    input_tokens,  -- Tokens that models read, cached ones included.
    cached_input_tokens,  -- Those of them that came from a cache.
    output_tokens,  -- Tokens that models wrote.
    coalesce(input_tokens + output_tokens, tries.tokens) as tokens,  -- All tokens that the run itself used.
    if(
        unpriced_usage is null, coalesce(logged_cost_usd, tries.cost_usd), null
    ) as cost_usd  -- What the run itself cost; null if any of its calls has neither a cost nor a price.
from internal.run_kinds
join (select run_id, source from base.runs) using (run_id)
left join internal.shortfalls as shortfall using (run_id)
left join states using (run_id)
left join internal.schedules as tries using (run_id)
left join tallies using (run_id)
left join models using (run_id)
left join dangers using (run_id)
left join tools using (run_id);

-- One row per run in the whole lake. `lake/` binds it to the stored rows, and recomputes those of older SQL.
create view raw.run_metrics as
select * from internal.measured;
