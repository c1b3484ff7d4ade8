-- A sample's events are one flat list. Each names, as `within`, the event that opened what contains it.
-- One row per event.

create schema if not exists inspect;

-- One row per event that begins or ends a span, step or subtask, or that is a call.
create view inspect.records as
select run_id, seq, type, try_cast(timestamp as timestamp) as started_at, unnest(json_transform(details, '{
    "within": "bigint", "opens": "varchar", "closes": "boolean", "name": "varchar", "role": "varchar",
    "ended_at": "timestamp", "pending": "boolean", "error": "varchar", "from_cache": "boolean",
    "usage": {
        "input_tokens": "double", "output_tokens": "double", "total_tokens": "double",
        "input_tokens_cache_read": "double", "input_tokens_cache_write": "double", "total_cost": "double"
    }
}'))
from base.events
where source = 'inspect' and type in ('span_begin', 'span_end', 'step', 'subtask', 'model', 'tool');

-- Inspect's usage in the core's terms. Its `input_tokens` leaves cached ones out, except in older logs, where input
-- and output alone add up to the total.
create macro inspect.counted(used) as
{
    'input_tokens': internal.token_count(used.input_tokens + if(
        used.input_tokens + used.output_tokens = used.total_tokens
            and coalesce(used.input_tokens_cache_read, 0) + coalesce(used.input_tokens_cache_write, 0) <= used.input_tokens,
        0,
        coalesce(used.input_tokens_cache_read, 0) + coalesce(used.input_tokens_cache_write, 0)
    )),
    'cached_input_tokens': internal.token_count(used.input_tokens_cache_read),
    'cache_write_tokens': internal.token_count(used.input_tokens_cache_write),
    'output_tokens': internal.token_count(used.output_tokens),
    'cost_usd': if(used.total_cost between 0 and 1e9, used.total_cost, null)
};

-- The id of the node that an event begins.
create macro inspect.node_id(event_seq) as
'event-' || event_seq;

-- One row per span, step, subtask and call.
create view inspect.span_tree as
with ends as (
    select run_id, within as seq, min(records.seq) as end_seq, min(started_at) as closed_at
    from inspect.records as records
    where closes
    group by all
),

-- An exception leaves spans without a trace of its own: they are those that end between the last work and the error.
last_work as (
    select run_id, max(seq) as work_seq
    from base.events
    where source = 'inspect' and type not in ('span_end', 'step', 'logger', 'error', 'store', 'interrupt')
    group by run_id
),

spans as (
    select
        run_id, seq, type, within, opens, name, records.started_at, at_head, samples.ended_at as sample_ended_at,
        coalesce(opens, type) as word,
        type in ('model', 'tool', 'subtask') as is_call,
        if(is_call, not coalesce(pending, false), end_seq is not null) as has_ended,
        coalesce(records.ended_at, closed_at, records.started_at) as own_end,
        coalesce(records.error, if(at_head and end_seq > work_seq and not is_call, samples.error, null)) as error_class,
        inspect.counted(usage) as used,
        from_cache
    from inspect.records as records
    left join ends using (run_id, seq)
    left join last_work using (run_id)
    join inspect.samples as samples using (run_id)
    join internal.span_horizons using (run_id)
    where opens is not null or type in ('model', 'tool')
)

select
    'inspect' as source,
    run_id,
    inspect.node_id(seq) as node_id,
    inspect.node_id(within) as parent_node_id,
    seq,
    if(word in ('agent', 'solver', 'scorer') or is_call, word, 'span') as kind,
    name,
    word in ('model', 'tool', 'agent', 'scorer') as is_key,
    started_at,
    case when has_ended then own_end when at_head then sample_ended_at end as ended_at,
    case
        when not has_ended then if(at_head, 'cancelled', null)
        when error_class = 'CancelledError' then 'cancelled'
        when error_class is not null then 'failed'
        else 'succeeded'
    end as outcome,
    error_class as error,
    if(from_cache, 0, used.input_tokens + used.output_tokens) as tokens
from spans;

-- One row per event.
create view inspect.events as
select
    run_id,
    seq,
    try_cast(timestamp as timestamp) as timestamp,
    type,
    inspect.node_id(
        if(type in ('model', 'tool') or json_exists(details, 'opens'), seq, (details ->> 'within')::bigint)
    ) as node_id,
    if(type in ('model', 'tool'), inspect.node_id(seq) || '#1', null) as attempt_id,
    hash,
    details::json as details
from base.events
where source = 'inspect';
