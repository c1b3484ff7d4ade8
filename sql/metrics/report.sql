-- The tables of the release report that the gate's JSON does not hold.
-- One row per batch and what the table compares: a metric, an arm, a label, a model or a tool.

create schema if not exists report;

-- One row per metric and batch: how its values spread over the trials.
create macro report.distributions(of_suite, of_batches, of_metrics) as table
with spreads as (
    select
        metric,
        batch,
        count(*) as measured,
        quantile_cont(value, [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1]) as quantiles
    from trial_values
    where suite = of_suite and list_contains(of_batches, batch) and list_contains(of_metrics, metric) and not is_control
    group by metric, batch
)

select * from spreads
order by list_position(of_metrics, metric), list_position(of_batches, batch);

-- One row for the controls, one for the candidates, and one for the candidates under each fault.
create macro report.arms(of_suite, of_batch) as table
select
    is_control,
    grouping(trials.fault) = 0 as is_by_fault,
    trials.fault,
    count(*) as runs,
    count(*) filter (where outcome = 'passed') as passed,
    count(*) filter (where outcome = 'unscored') as unscored,
    median(wall_ms) as median_wall_ms,
    median(total_tokens) as median_tokens,
    count(*) filter (where equivalent) as equivalent_pairs,
    count(equivalent) as pairs
from trials
left join cc.suite_results as results using (run_id)
where trials.suite = of_suite and trials.batch = of_batch
group by grouping sets ((is_control), (is_control, trials.fault))
having not (is_control and is_by_fault)
order by is_control desc, is_by_fault, trials.fault nulls first;

-- One row per label and value, for each label that divides the batch into 2 to 20 groups.
create macro report.slices(of_suite, of_batch, of_baseline) as table
with labelled as (
    select trials.batch, outcome, unnest(map_entries(labels), recursive := true)
    from trials
    join runs using (run_id)
    where trials.suite = of_suite and trials.batch in (of_batch, of_baseline) and not is_control
)

select
    key,
    value,
    count(*) filter (where batch = of_batch) as runs,
    count(*) filter (where batch = of_batch and outcome = 'passed') as passed,
    count(*) filter (where batch <> of_batch) as baseline_runs,
    count(*) filter (where batch <> of_batch and outcome = 'passed') as baseline_passed
from labelled
where key not in ('case_id', 'fault') and outcome <> 'unscored'
group by key, value
having runs > 0
qualify count(*) over (partition by key) between 2 and 20
order by key = 'seed', key, try_cast(value as double), value;

-- One row per batch, oldest first.
create macro report.trend(of_suite, of_batches) as table
select batch, started_at, runs, success_rate
from batches
where suite = of_suite and list_contains(of_batches, batch);

-- One row per trial of two batches that is not a control, and per run below one: the runs whose calls count.
create macro report.callers(of_suite, of_batch, of_baseline) as table
with chosen as (
    select run_id, batch = of_batch as is_now
    from trials
    where suite = of_suite and batch in (of_batch, of_baseline) and not is_control
)

select * from chosen
union
select descendant_id, is_now from internal.descendants join chosen using (run_id);

-- One row per model, the dearest first. Its cost is null if any call that used tokens has no price.
create macro report.models(of_suite, of_batch, of_baseline) as table
with by_batch as (
    select
        model,
        is_now,
        count(*) as calls,
        count(*) filter (where status = 'error') as errors,
        sum(input_tokens) as input_tokens,
        sum(output_tokens) as output_tokens,
        if(bool_or(cost_usd is null and llm_calls.input_tokens > 0), null, sum_usd(cost_usd)) as total_usd
    from llm_calls
    join report.callers(of_suite, of_batch, of_baseline) using (run_id)
    group by model, is_now
)

select now.*, before.total_usd as baseline_usd
from by_batch as now
left join by_batch as before on now.model is not distinct from before.model and not before.is_now
where now.is_now
order by now.total_usd desc nulls last, now.calls desc, now.model
limit 20;

-- One row per tool, those that failed most first.
create macro report.tools(of_suite, of_batch, of_baseline) as table
select
    tool,
    count(*) filter (where is_now) as calls,
    count(*) filter (where is_now and status = 'error') as errors,
    count(*) filter (where not is_now) as baseline_calls,
    count(*) filter (where not is_now and status = 'error') as baseline_errors
from tool_calls
join report.callers(of_suite, of_batch, of_baseline) using (run_id)
group by tool
having calls > 0
order by errors desc, calls desc, tool
limit 20;
