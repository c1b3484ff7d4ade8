-- Any metric or score, from runs to cases to batches. Every case weighs the same, however many runs it has.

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
        list_sort(list(value)) as sorted,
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
