-- One row per run, per refused log and per score, with the labels that put each in its suite and batch.

-- The suite that a set of labels puts a run in.
create macro internal.suite_of(labels) as
coalesce(labels['suite'], 'default');

-- The batch that a set of labels and a start time put a run in.
create macro internal.batch_of(labels, started_at) as
coalesce(labels['batch'], labels['commit_sha'], strftime(started_at, '%Y-%m-%d'));

-- One row per run: its suite and batch. Choosing runs in a large lake needs no more, and this is far cheaper than `runs`.
create view internal.memberships as
with given as (
    select
        run_id,
        {
            'suite': max(value) filter (where key = 'suite'),
            'batch': max(value) filter (where key = 'batch'),
            'commit_sha': max(value) filter (where key = 'commit_sha')
        } as labels
    from raw.labels
    semi join base.runs using (run_id)
    where key in ('suite', 'batch', 'commit_sha')
    group by run_id
)

select
    run_id,
    internal.suite_of(labels) as suite,
    internal.batch_of(labels, coalesce(started_at, loaded_at)) as batch,
    started_at,
    loaded_at,
    load_order
from base.runs
left join given using (run_id);

-- One row per run.
create view runs as
with given as (
    select run_id, map_from_entries(list_sort(list((key, value)))) as labels
    from raw.labels
    semi join base.runs using (run_id)
    group by run_id
)

select
    run_id,
    stored.source,
    facts.status,
    facts.role,
    stored.started_at,
    facts.ended_at,
    facts.finished,
    internal.suite_of(labels) as suite,  -- The set of cases that it belongs to; by default `default`.
    internal.batch_of(
        labels, coalesce(stored.started_at, stored.loaded_at)
    ) as batch,  -- The execution of that suite; by default its `commit_sha`, else the UTC date on which it started.
    coalesce(labels['case_id'], facts.default_case, stored.source_run_id) as case_id,  -- The task that it tried.
    labels['seed'] as seed,  -- Which try of that case it is.
    labels['mode'] as mode,  -- The arm that it ran in. `single_agent_control` and `control` mark control runs.
    labels['fault'] as fault,  -- The fault that was injected.
    labels['commit_sha'] as commit_sha,  -- The commit under test.
    coalesce(labels, map {}) as labels,  -- Every label that it was given, the user's own too.
    coalesce(parents.parent_run_id, stored.parent_source_id) as parent_run_id,  -- The run that started it.
    facts.occurrence_id,
    stored.integrity,
    internal.signature_of(
        stored.source, stored.first_hash, stored.head_hash
    ) as signature,  -- An evidence bundle's: `signed`, `unsigned`, or `not_checked` for want of a key.
    stored.head_seq as events,  -- How many records its log has.
    stored.log_bytes,
    stored.source_run_id,
    stored.head_hash,
    stored.projection_digest,
    stored.path,
    stored.loaded_at
from base.runs as stored
left join raw.run_metrics as facts using (run_id)
left join given using (run_id)
left join internal.parents as parents using (run_id);

-- One row per refused log, in the whole lake.
create view rejects as
with labelled as (
    select * replace (json_transform(labels, '"map(varchar, varchar)"') as labels) from raw.rejects
)

select
    path,
    line,
    reason,
    source,
    source_run_id as run_id,  -- The id that the run would have had, if that can be told.
    internal.suite_of(labels) as suite,  -- The suite that it would have been in.
    internal.batch_of(labels, started_at) as batch,  -- Its batch. If null, it counts against every batch of the suite.
    labels['case_id'] as case_id,  -- Its case.
    labels['seed'] as seed,  -- Its seed.
    labels,  -- Every label that it would have had.
    started_at,
    first_hash,
    loaded_at
from labelled;

-- One row per refused log that counts against a suite and a batch; a null argument means any. A log whose
-- suite or batch could not be read counts against all that it might be in.
create macro internal.rejects_against(in_suite, in_batch) as table
select *
from rejects
where coalesce(batch = in_batch, true)
    and (suite = coalesce(in_suite, suite) or (labels['suite'] is null and (batch is null or labels['batch'] = batch)))
order by path, line;

-- One row per run and score.
create view scores as
select run_id, name, value from raw.scores semi join base.runs using (run_id);
