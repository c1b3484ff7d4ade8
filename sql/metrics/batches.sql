-- From runs to cases to batches. Every case weighs the same, however many runs it has.
-- One row per case of a batch, or per batch.

-- The mean of the cases' rates. With equal seeds one division gives it, and lands exactly on a threshold such as 0.8.
create macro internal.mean_rate(hits, tries) as
if(min(tries) = max(tries), sum(hits) / sum(tries), ordered_mean(hits / tries));

-- One row per case of a batch, over its trials that are not controls.
create view case_metrics as
select
    suite,
    batch,
    case_id,
    count(*) as runs,  -- How many trials there are.
    count(*) filter (where outcome = 'passed') as successes,  -- How many succeeded.
    count(*) filter (where outcome = 'errored') as errored,  -- How many were cut short. They are failures.
    count(*) filter (where outcome = 'unfinished') as unfinished,  -- How many have not ended. They have not succeeded.
    count(*) filter (where outcome = 'unscored') as unscored,  -- How many ended with nothing to judge them by.
    case when unscored = 0 then successes / runs end as success_rate,  -- The share that succeeded; null if any is unscored.
    ordered_mean(wall_ms) as mean_wall_ms,  -- The mean of `wall_ms`.
    ordered_mean(retries) as mean_retries,  -- The mean of `retries`.
    ordered_mean(tokens) as mean_tokens,  -- The mean of `tokens`.
    ordered_mean(cost_usd) as mean_cost_usd  -- The mean of `cost_usd`.
from trials
where not is_control
group by suite, batch, case_id;

-- One row per batch. `batch_summaries` has the means and percentiles of every other metric.
create view batch_metrics as
with over_cases as (
    select
        suite,
        batch,
        count(*) as cases,
        sum(runs)::bigint as runs,
        sum(successes)::bigint as successes,
        sum(errored)::bigint as errored,
        sum(unfinished)::bigint as unfinished,
        sum(unscored)::bigint as unscored,
        internal.mean_rate(case_metrics.successes, case_metrics.runs) as mean_rate,
        ordered_sd(success_rate) / sqrt(count(*)) as se,
        ordered_mean(columns('^mean_.*')) as '\0'
    from case_metrics
    group by suite, batch
),

over_runs as (
    select
        suite,
        batch,
        min(started_at) as started_at,
        count(*) filter (where is_control) as control_runs,
        quantile_cont(columns('^(wall_ms|tokens|cost_usd)$'), 0.95) filter (where not is_control) as 'p95_\1'
    from trials
    group by suite, batch
)

select
    suite,
    batch,
    started_at,  -- When its first run began.
    coalesce(runs, 0) as runs,
    coalesce(cases, 0) as cases,  -- How many cases they cover.
    control_runs,  -- How many control runs there are besides.
    successes,
    errored,
    unfinished,
    unscored,
    case when unscored = 0 then mean_rate end as success_rate,  -- The mean of the cases' success rates; null if any trial is unscored.
    case when unscored = 0 then se end as success_se,  -- Its standard error over cases; null with one case.
    mean_wall_ms,
    p95_wall_ms,  -- The 95th percentile of `wall_ms`.
    mean_retries,
    mean_tokens,
    p95_tokens,  -- The 95th percentile of `tokens`.
    mean_cost_usd,
    p95_cost_usd  -- The 95th percentile of `cost_usd`.
from over_runs
left join over_cases using (suite, batch);

-- One row per batch, also if all its logs were refused, with its place in time.
create view internal.batch_order as
with members as (
    select suite, batch, started_at, loaded_at, load_order, false as refused
    from internal.memberships
    join raw.run_metrics using (run_id)
    where role = 'root'
    union all
    select suite, batch, started_at, loaded_at, 0, true from rejects where batch is not null
)

select
    suite,
    batch,
    min(coalesce(started_at, loaded_at)) as began_at,
    max(loaded_at) as last_loaded_at,
    count(*) filter (where not refused) as trial_runs,
    count(*) filter (where refused) as refused,
    row_number() over (order by began_at, min((loaded_at, load_order)), suite, batch) as place
from members
group by suite, batch;

-- One row per batch, oldest first, also if all its logs were refused.
create view batches as
select
    suite,
    batch,
    began_at as started_at,  -- When its first run began or, where logs have no times, when it was first loaded.
    coalesce(runs, 0) as runs,
    coalesce(cases, 0) as cases,
    coalesce(control_runs, 0) as control_runs,
    coalesce(unfinished, 0) as unfinished,
    refused,  -- How many of its logs were refused.
    success_rate
from internal.batch_order
left join batch_metrics using (suite, batch)
order by place;

-- One row per batch and number of tries, in the unbiased forms of Yao et al. (arXiv:2406.12045) and Chen et al.
-- (arXiv:2107.03374). Both rates are null if a case has fewer than `k` trials, or an unscored one.
create view pass_k as
with tries as (
    select *, unnest(range(1, most_runs + 1)) as k
    from (select *, max(runs) over (partition by suite, batch) as most_runs from case_metrics)
),

-- C(c, k) / C(r, k), as the chance that each of k draws without replacement is a success.
chances as (
    select
        suite,
        batch,
        k,
        k <= runs and unscored = 0 as is_defined,
        product(greatest(successes - k + 1, 0) / greatest(runs - k + 1, 1)) over draws as all_pass,
        product(greatest(runs - successes - k + 1, 0) / greatest(runs - k + 1, 1)) over draws as all_fail
    from tries
    window draws as (partition by suite, batch, case_id order by k)
)

select
    suite,
    batch,
    k,  -- The number of tries.
    case when bool_and(is_defined) then ordered_mean(all_pass) end as pass_all,  -- pass^k: the chance that all succeed.
    case when bool_and(is_defined) then ordered_mean(1 - all_fail) end as pass_any  -- pass@k: that at least one does.
from chances
group by suite, batch, k
order by suite, batch, k;
