-- What the built-in expectations of `validate` look at. They are in `pipelines/runlake/quality/suite.json`.
-- One row per run, or per batch for its volume.

create schema if not exists quality;

-- One row per run.
create view quality.run_facts as
select
    run_id,
    status,
    count(*) over (partition by run_id) as copies,
    epoch_ms(ended_at) - epoch_ms(started_at) as span_ms,
    least(wall_ms, work_ms, human_wait_ms, tokens, cost_usd, retries) as least_amount,
    success,
    retry_ratio
from runs
join run_metrics using (run_id);

-- One row per trial.
create view quality.trial_labels as
select
    run_id,
    (seed is null and count(seed) over same_batch > 0)::integer as lacks_seed,
    (commit_sha is null and count(commit_sha) over same_batch > 0)::integer as lacks_commit,
    (labels['case_id'] is null and count(labels['case_id']) over same_batch > 0)::integer as lacks_case,
    if(seed is null, 1, count(*) over (partition by suite, batch, case_id, seed, mode, fault)) as runs_in_cell
from runs
where role = 'root'
window same_batch as (partition by suite, batch);

-- One row per run that has events: whether they are numbered once each and in the order of their times.
create view quality.event_order as
select run_id, count(*) - count(distinct seq) as repeated, count(*) filter (where steps_back) as clock_steps_back
from (
    select run_id, seq, timestamp < lag(timestamp) over (partition by run_id order by seq) as steps_back
    from internal.event_times
)
group by run_id;

-- One row per batch: its number of trials, as a share of the median of the seven batches before it.
create view quality.volume as
select
    suite,
    batch,
    trial_runs / nullif(median(trial_runs) over (
        partition by suite order by place rows between 7 preceding and 1 preceding
    ), 0) as share_of_usual
from internal.batch_order;
