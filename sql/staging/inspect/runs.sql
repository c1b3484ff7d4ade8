-- One row per epoch of a sample. Its scores are in `raw.scores`.
create view inspect.samples as
with unpacked as (
    select run_id, unnest(json_transform(body, '{
        "started_at": "timestamp", "completed_at": "timestamp", "total_time": "double", "error": "varchar",
        "limit": "varchar",
        "model_usage": [{"model": "varchar", "usage": {
            "input_tokens": "double", "output_tokens": "double", "total_tokens": "double",
            "input_tokens_cache_read": "double", "input_tokens_cache_write": "double", "total_cost": "double"
        }}]
    }'))
    from base.changes
    where source = 'inspect' and kind = 'sample'
)

select
    run_id,
    started_at,
    coalesce(
        completed_at,
        started_at + to_microseconds((if(total_time between 0 and 1e9, total_time, null) * 1e6)::bigint),
        last_event_at
    ) as ended_at,
    error,
    "limit" as limit_hit,
    model_usage
from unpacked
join internal.span_horizons using (run_id);

-- One row per sample while it runs, and one for how it ended. A sample that hit a limit is scored like any other.
create view inspect.run_history as
select
    run_id,
    if(is_last, last_seq, 1) as from_seq,
    if(at_head and not is_last, last_seq, null) as to_seq,
    case
        when not is_last then 'running'
        when error = 'CancelledError' then 'cancelled'
        when error is not null then 'failed'
        else 'completed'
    end as status,
    is_last as finished,
    if(is_last, (error is null)::integer, null) as completed,
    started_at,
    if(is_last, samples.ended_at, null) as ended_at
from inspect.samples as samples
join internal.span_horizons using (run_id)
cross join (values (false), (true)) as versions (is_last)
where if(is_last, at_head, last_seq > 1 or not at_head);

-- One row per sample. One that was logged without events has a stand-in of type `sample`.
create view inspect.run_kinds as
select run_id, 'root' as role, if(type = 'sample', [], ['llm_calls', 'tool_calls']) as recorded
from base.events
where source = 'inspect' and seq = 1;

-- One row per log that lacks planned samples, under one of its runs.
create view inspect.shortfalls as
select run_id, unnest(json_transform(
    body, '{"cells": [{"source_run_id": "varchar", "case_id": "varchar", "seed": "varchar"}], "least_runs": "bigint"}'
))
from base.changes
where source = 'inspect' and kind = 'absent';
