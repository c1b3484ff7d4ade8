-- What `runlake verify` looks for in the stored tables. One row per run and fault.

-- One row per run whose stored rows are not the whole of its log. It may be asked of a few parts at a time.
create view internal.broken_runs as
with chains as (
    select
        run_id,
        count(*) as events,
        count(distinct seq) as numbers,
        max(seq) as last_seq,
        arg_max(hash, seq) as last_hash
    from raw.events
    group by run_id
),

states as (
    select run_id, max(seq) as last_change_seq
    from (select run_id, seq from raw.changes union all select run_id, seq from raw.content)
    group by run_id
),

measured as (
    select run_id, count(*) as metric_rows from raw.run_metrics group by run_id
),

judged as (
    select
        run_id,
        case
            when head_seq is null then 'has rows, but is not among the runs'
            when events is null then 'has no events'
            when events <> numbers then 'has an event twice'
            when last_seq <> head_seq or last_hash <> head_hash then 'does not end in the record that it was loaded to'
            when events <> event_rows then 'has a gap in its events'
            when last_change_seq > head_seq then 'has changes after its last event'
            when metric_rows is distinct from 1 then 'does not have one row of metrics'
        end as fault
    from raw.runs
    full join chains using (run_id)
    full join states using (run_id)
    full join measured using (run_id)
)

select run_id, fault from judged where fault is not null;

-- One row per run that is stored twice, or that has labels or scores but is not stored.
create view internal.misplaced_runs as
select run_id, 'is stored more than once' as fault from raw.runs group by run_id having count(*) > 1
union all
select run_id, 'has labels or scores, but is not among the runs'
from (select run_id from raw.labels union select run_id from raw.scores)
anti join raw.runs using (run_id);
