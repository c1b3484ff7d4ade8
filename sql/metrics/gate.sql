-- What a gate judges: every run that a batch has, was refused, or should have had.

-- One row per planned case and seed. A null case means every case met; a null seed, any seeds.
create table internal.plan (
    batch varchar,
    case_id varchar,
    seed varchar,
    least_runs bigint,
    most_runs bigint
);

-- One row per run that its own log planned, and that neither that log nor a retry of it has.
create view internal.absent_runs as
with short_logs as (
    select run_id, suite, batch, labels['task_id'] as task_id, path, absent_runs, least_runs
    from runs
    join (select * from raw.run_metrics where absent_runs is not null or least_runs is not null) using (run_id)
),

named as (
    select * from (select suite, batch, path, unnest(absent_runs, recursive := true) from short_logs)
    anti join raw.runs using (source_run_id)
    qualify row_number() over (partition by source_run_id order by suite, batch, path) = 1
),

counted as (
    select task_id, arg_min((suite, batch, path), run_id) as home, max(least_runs) as least_runs
    from short_logs
    where least_runs is not null
    group by task_id
)

select suite, batch, path, case_id, seed from named
union all
select home[1], home[2], home[3], unnest(repeat(['(unknown)'], greatest(least_runs - met, 0))), null
from counted
join (select value as task_id, count(*) as met from raw.labels where key = 'task_id' group by all) using (task_id);

-- One row per trial of a batch that is not a control, per log refused, and per planned run that is absent.
create macro internal.cells(of_suite, of_batch, of_baseline) as table
with plan as (
    select * exclude (batch) from internal.plan where batch is not distinct from of_batch
),

planned as (
    select coalesce(plan.case_id, met.case_id) as case_id, seed, least_runs, most_runs
    from plan
    left join (
        select distinct case_id from trials where suite = of_suite and batch in (of_batch, of_baseline) and not is_control
    ) as met on plan.case_id is null
    where coalesce(plan.case_id, met.case_id) is not null
),

present as (
    select case_id, seed, run_id, outcome, started_at
    from trials
    where suite = of_suite and batch = of_batch and not is_control
    union all
    -- A damaged copy of a stored run is no second run. Under a plan, a log of no known case shows as a missing run.
    select coalesce(case_id, '(unknown)'), seed, run_id, 'refused', started_at
    from internal.rejects_against(of_suite, of_batch)
    anti join raw.runs using (first_hash)
    where (case_id is not null or not exists (from plan))
        and coalesce(labels['mode'] not in ('single_agent_control', 'control'), true)
    union all
    select case_id, seed, null, 'missing', null from internal.absent_runs where suite = of_suite and batch = of_batch
),

slotted as (
    select
        present.*,
        planned.seed as planned_seed,
        exists (from plan) and (
            planned.case_id is null
            or row_number() over (partition by present.case_id, planned.seed order by started_at, run_id) > most_runs
        ) is true as is_surplus,
        planned.case_id is not null as is_planned
    from present
    left join planned on present.case_id = planned.case_id and (planned.seed is null or planned.seed = present.seed)
),

shortfalls as (
    select planned.case_id, planned.seed, least_runs - count(slotted.outcome) as short
    from planned
    left join slotted on is_planned and planned.case_id = slotted.case_id and planned.seed is not distinct from planned_seed
    group by planned.case_id, planned.seed, least_runs
)

select case_id, seed, run_id, outcome, is_surplus and outcome <> 'missing' as is_surplus
from slotted
-- What the user's plan leaves out is not missed.
where not (outcome = 'missing' and slotted.is_surplus and (case_id in (select case_id from planned) or exists (
    from plan where plan.case_id is not null
)))
union all
select case_id, seed, null, unnest(repeat(['missing'], greatest(short, 0))), false from shortfalls;

-- One row per case of a batch, counted over its cells, so that nothing drops out of a denominator.
create macro internal.cell_counts(of_suite, of_batch, of_baseline) as table
select
    case_id,
    count(*) as runs,
    count(*) filter (where outcome = 'passed') as passed,
    count(*) filter (where outcome in ('failed', 'errored')) as failed,
    list(
        {'run_id': run_id, 'seed': seed, 'outcome': outcome, 'surplus': is_surplus}
        order by try_cast(seed as double), seed, run_id, outcome
    ) as cells
from internal.cells(of_suite, of_batch, of_baseline)
group by case_id;

-- One row per trial, controls too: what a gate must know of it and of the runs below it.
create view internal.trial_health as
select
    run_id,
    suite,
    batch,
    case_id,
    is_control,
    finished,
    integrity,
    coalesce(family.missing_runs, 0) as missing_descendants,
    coalesce(family.partial_runs, 0) as partial_descendants,
    coalesce(family.deadlocked, trials.deadlocked) as deadlocked,
    coalesce(family.unknown_effects, trials.unknown_effects) as unknown_effects
from trials
left join internal.families as family using (run_id);

-- One row per child run whose parent's log is not in the lake, so that a trial is missing.
create view internal.orphans as
select run_id, suite, batch from runs anti join internal.parents using (run_id) where role = 'child';
