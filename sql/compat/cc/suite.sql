-- The report of upstream's `runGraphEvalSuite`.

-- One row per trial that is not a control, beside the control of its case and seed.
create view cc.suite_results as
with arms as (
    select
        suite, batch, case_id, seed, fault, is_control, run_id, outcome_key, projection_digest, upstream.metrics
    from trials
    join raw.run_metrics as facts using (run_id)
    join base.runs as stored using (run_id)
    join cc.metrics as upstream using (run_id)
),

-- Two controls for one case and seed make the pairing a guess, so there is none.
controls as (
    select * from arms where is_control qualify count(*) over (partition by suite, batch, case_id, seed) = 1
)

select
    candidate.suite,
    candidate.batch,
    candidate.run_id,
    control.run_id as control_run_id,
    candidate.case_id,
    candidate.seed,
    candidate.fault,
    control.projection_digest as control_digest,
    candidate.projection_digest as candidate_digest,
    candidate.outcome_key = control.outcome_key as equivalent,
    candidate.metrics,
    control.metrics as control_metrics,
    row_number() over (
        order by candidate.case_id collate en_us, try_cast(candidate.seed as double), candidate.seed, candidate.run_id
    ) as place
from arms as candidate
left join controls as control
    on candidate.suite = control.suite and candidate.batch = control.batch and candidate.case_id = control.case_id
    and candidate.seed is not distinct from control.seed
where not candidate.is_control;

-- Doubles added one at a time, in order, as JavaScript does: another order or method can change the last bit. One
-- null makes the sum null.
create macro cc.sum_in_order(addend, place_in_sum) as
list_reduce(list(addend::double order by place_in_sum), lambda total, next: total + next);

-- One row per batch: upstream's ten suite metrics.
create view cc.suite_metrics as
select
    suite,
    batch,
    {
        'caseRuns': count(*),
        'successRate': cc.sum_in_order(metrics.terminalSuccess, place) / count(*),
        'scheduleEquivalenceRate': cc.sum_in_order(equivalent, place) / count(*),
        'deadlockRate': cc.sum_in_order(metrics.deadlocked, place) / count(*),
        'reconciliationRate': cc.sum_in_order(metrics.reconciliationRequired, place) / count(*),
        'meanDuplicateWorkRatio': cc.sum_in_order(metrics.duplicateWorkRatio, place) / count(*),
        'meanMessageVisibilityRate': cc.sum_in_order(metrics.messageVisibilityRate, place) / count(*),
        'meanHandoffCompletionRate': cc.sum_in_order(metrics.handoffCompletionRate, place) / count(*),
        'totalWorkMs': cc.sum_in_order(metrics.totalWorkMs, place),
        'totalCriticalPathMs': cc.sum_in_order(metrics.criticalPathMs, place)
    } as metrics
from cc.suite_results
group by suite, batch;
