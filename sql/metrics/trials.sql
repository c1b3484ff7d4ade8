-- From runs to cases to batches. Every case weighs the same, however many runs it has.

-- One row per root run, with its labels and metrics. Those with `is_control` are counted apart from the rest.
create view trials as
select
    run_id,
    suite,
    batch,
    case_id,
    seed,
    mode,
    fault,
    coalesce(mode in ('single_agent_control', 'control'), false) as is_control,  -- Whether it is a control run.
    status,
    finished,
    integrity,
    started_at,
    metrics.* exclude (run_id)
from runs
join run_metrics as metrics using (run_id)
where role = 'root';

-- One row per trial and metric or score. A score named like a metric stands in where the log recorded none.
create view trial_values as
with measured as (
    select run_id, metric, value
    from (
        -- A run that has not ended has not succeeded, and stays in the denominator.
        select run_id, columns(* exclude (run_id, finished, success))::double, if(finished, success, 0)::double as success
        from (select metrics.*, finished from run_metrics as metrics join raw.run_metrics using (run_id))
    )
    unpivot include nulls (value for metric in (columns(* exclude (run_id))))
    union all
    select run_id, name, value from scores where name <> 'success'
)

select
    run_id,
    suite,
    batch,
    case_id,
    is_control,
    metric,  -- A column of `run_metrics`, or the name of a score.
    value  -- Its value in this run.
from measured
join trials using (run_id);

-- One row per case of a batch and metric, over its trials that are not controls.
create view case_summaries as
select
    suite,
    batch,
    case_id,
    metric,
    count(value) as measured,  -- How many trials have a value.
    ordered_mean(value) as mean,  -- The mean of those values.
    ordered_sd(value) as sd  -- Their sample standard deviation.
from trial_values
where not is_control
group by suite, batch, case_id, metric;

-- One row per batch and metric, over its trials that are not controls.
create view batch_summaries as
with over_cases as (
    select
        suite,
        batch,
        metric,
        ordered_mean(mean) as mean,
        ordered_sd(mean) / sqrt(count(mean)) as se,
        median(mean) as median,
        sqrt(ordered_mean(sd * sd)) as within_case_sd
    from case_summaries
    group by suite, batch, metric
),

over_runs as (
    select
        suite,
        batch,
        metric,
        count(value) as measured,
        list_sort(list(value) filter (where value is not null)) as sorted,
        quantile_cont(value, 0.95) as p95
    from trial_values
    where not is_control
    group by suite, batch, metric
)

select
    suite,
    batch,
    metric,
    measured,  -- How many trials have a value.
    mean,  -- The mean of the cases' means.
    se,  -- Its standard error over cases (Miller, arXiv:2411.00640); null with one case.
    median,  -- The median of the cases' means.
    list_avg(sorted[measured // 4 + 1:measured - measured // 4]) as iqm,  -- The mean of the middle half of all trials.
    p95,  -- The 95th percentile of all trials, interpolated.
    sorted[1] as min,  -- The least value.
    sorted[-1] as max,  -- The greatest value.
    within_case_sd  -- The spread from seed to seed, pooled over cases.
from over_cases
join over_runs using (suite, batch, metric);

-- One row per case of a batch, over its trials that are not controls.
create view case_metrics as
select
    suite,
    batch,
    case_id,
    count(*) as runs,  -- How many trials there are.
    count(*) filter (where success = 1) as successes,  -- How many succeeded.
    count(*) filter (where completed = 0) as errored,  -- How many were cut short. They are failures.
    count(*) filter (where not finished) as unfinished,  -- How many have not ended. They have not succeeded.
    count(*) filter (where finished and success is null) as unscored,  -- How many ended with nothing to judge them by.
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
        ordered_mean(success_rate) as mean_rate,
        ordered_sd(success_rate) / sqrt(count(*)) as se,
        min(runs) = max(runs) as is_balanced,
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
    -- With equal seeds one division gives the same mean, and lands exactly on a threshold such as 0.8.
    case
        when unscored = 0 then if(is_balanced, successes / runs, mean_rate)
    end as success_rate,  -- The mean of the cases' success rates; null if any trial is unscored.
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

-- One row per batch, also if all its logs were refused.
create view batches as
with members as (
    select suite, batch, started_at, loaded_at, false as refused from runs where role = 'root'
    union all
    select suite, batch, started_at, loaded_at, true from rejects where batch is not null
),

spans as (
    select
        suite,
        batch,
        min(coalesce(started_at, loaded_at)) as began_at,
        count(*) filter (where refused) as refused
    from members
    group by suite, batch
)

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
from spans
left join batch_metrics using (suite, batch)
order by began_at, suite, batch;
