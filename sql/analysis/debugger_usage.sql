-- What a run and its nodes used, against the caps that its log gives.
-- One row per run, or per run and spending, moment or tool.

create schema if not exists debugger;

-- A budget's cap on one measure; null if it sets none.
create macro debugger.cap_of(caps, of_measure) as
try_cast(caps ->> case of_measure
    when 'cost_usd' then 'costUsd' when 'wall_ms' then 'wallMs' when 'spawn_count' then 'spawnCount' else of_measure
end as double);

-- One row per node, measure and event that added to it. Model calls count where there are any, else attempts.
create view debugger.spending as
with tries as (
    select
        run_id, node_id, from_seq as seq,
        tokens - coalesce(lag(tokens ignore nulls) over versions, 0) as tokens,
        cost_usd - coalesce(lag(cost_usd ignore nulls) over versions, 0) as cost_usd,
        turns - coalesce(lag(turns ignore nulls) over versions, 0) as turns
    from attempt_history
    anti join llm_calls using (run_id)
    window versions as (partition by run_id, attempt_id order by from_seq)
),

wide as (
    select * from tries
    union all by name
    select run_id, node_id, last_seq as seq, tokens, cost_usd from debugger.calls where kind = 'model_call'
    union all by name
    select run_id, attempts.node_id, from_seq as seq, work_ms as wall_ms
    from attempts
    join attempt_history using (run_id, attempt_id)
    where to_seq is null
),

long as (
    select
        run_id, node_id, seq,
        unnest(['tokens', 'cost_usd', 'turns', 'wall_ms']) as measure,
        unnest([tokens, cost_usd, turns, wall_ms]::double[]) as amount
    from wide
)

select run_id, node_id, measure, seq, sum_usd(amount) as amount from long where amount is not null group by all;

-- One row per node, measure and span of events: the heatmap. A null `node_id` is the run itself.
create view debugger.usage_history as
with measures as (
    select unnest(['tokens', 'cost_usd', 'turns', 'wall_ms', 'spawn_count']) as measure
),

caps as (
    select run_id, node_id, measure, debugger.cap_of(budget, measure) as cap
    from (select run_id, node_id, budget from nodes union all select run_id, null, budget from run_history where to_seq is null)
    cross join measures
    where cap is not null
),

-- A run that keeps its own account is taken at its word; for any other, its nodes are added up.
accounts as (
    select
        run_id, null::varchar as node_id, from_seq,
        unnest(['tokens', 'cost_usd', 'turns', 'wall_ms', 'spawn_count']) as measure,
        unnest([tokens, cost_usd, turns, wall_ms, spawn_count]::double[]) as used
    from budget_history
),

additions as (
    select run_id, node_id, measure, seq, amount from debugger.spending where node_id is not null
    union all
    select run_id, null, measure, seq, sum_usd(amount)
    from debugger.spending
    anti join budget_history using (run_id)
    where measure <> 'wall_ms'
    group by all
),

totals as (
    select
        run_id, node_id, seq as from_seq, measure,
        sum(amount) over (partition by run_id, node_id, measure order by seq) as used
    from additions
    union all
    -- An account that never moves from zero says that nothing was reported, not that nothing was used.
    select * from accounts
    qualify max(used) over (partition by run_id, measure) > 0
        and used is distinct from lag(used) over (partition by run_id, measure order by from_seq)
    union all
    select run_id, node_id, 0, measure, null from caps
)

select
    totals.*,
    lead(from_seq) over (partition by totals.run_id, totals.node_id, totals.measure order by from_seq) as to_seq,
    cap,
    used / nullif(cap, 0) as share,  -- The part of the cap that is used.
    case
        when used >= cap and used > 0 then 'exhausted'
        when share >= 0.8 then 'high'
        when share >= 0.5 then 'medium'
        when share >= 0 then 'low'
    end as band,
    used / nullif(
        max(used) over (partition by totals.run_id, totals.node_id is null, totals.measure), 0
    ) as of_largest  -- Its size beside the largest of any node, which shades a cell that has no cap.
from totals
left join caps
    on totals.run_id = caps.run_id and totals.node_id is not distinct from caps.node_id and totals.measure = caps.measure;

-- One row per run and tool that it called.
create view debugger.tool_use as
select run_id, tool, count(*) as calls, count(*) filter (where status = 'error') as errors, min(started_at) as first_at
from tool_calls
group by run_id, tool;

-- One row per run: its heading in the debugger and its line in the server's list.
create view debugger.headings as
select
    run_id, source, status, role, finished, started_at, ended_at, suite, batch, case_id, seed, labels, parent_run_id,
    integrity, events, head_hash, success, wall_ms, retries, llm_calls, tool_calls, tool_errors, tests_failed,
    input_tokens, cached_input_tokens, output_tokens, tokens, cost_usd, total_tokens, total_cost_usd, observed_path_ms,
    queued_ms, runs.signature
from runs
left join run_metrics using (run_id);
