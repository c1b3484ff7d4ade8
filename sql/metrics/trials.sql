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
    case
        when not finished then 'unfinished'
        when success = 1 then 'passed'
        when completed = 0 then 'errored'
        when success = 0 then 'failed'
        else 'unscored'
    end as outcome,  -- `passed`, `failed`, `errored` (cut short: a failure), `unfinished` or `unscored`.
    status,
    finished,
    integrity,
    started_at,
    metrics.* exclude (run_id)
from runs
join run_metrics as metrics using (run_id)
where role = 'root';

-- One row per trial and metric or score that it has a value for.
create view trial_values as
with own as (
    unpivot (select run_id, columns(* exclude (run_id, success))::double from run_metrics)
    on columns(* exclude (run_id)) into name metric value value
),

measured as (
    select run_id, metric, value from own
    union all
    -- A score named like a metric stands in where the log recorded none.
    select scores.run_id, name, scores.value
    from scores
    anti join own on scores.run_id = own.run_id and name = metric
    where name <> 'success' and scores.value is not null
    union all
    -- A run that has not ended has not succeeded, and stays in the denominator.
    select run_id, 'success', (outcome = 'passed')::double from trials where outcome <> 'unscored'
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
