-- One row per model or tool event. Older logs do not say when a call ended.
create view inspect.calls as
select
    run_id, seq, type, name, role, usage, from_cache, started_at,
    inspect.node_id(seq) as node_id,
    case
        when pending or not internal.ended_in_scope(coalesce(records.ended_at, started_at), at_head, last_event_at)
            then 'running'
        when error is not null then 'error'
        else 'ok'
    end as status,
    if(status = 'running', null, records.ended_at) as ended_at
from inspect.records as records
join internal.span_horizons using (run_id)
where type in ('model', 'tool');

-- One row per call of a model. An answer from Inspect's own cache uses no tokens, as in Inspect's totals.
create view inspect.llm_calls as
with scoring as (
    select run_id, coalesce(if(closes, within, null), seq) as began_seq, max(seq) filter (where closes) as end_seq
    from inspect.records
    where opens = 'scorer' or closes
    group by all
    having bool_or(opens = 'scorer')
)

select
    calls.run_id,
    node_id as call_id,
    node_id,
    nullif(regexp_extract(name, '^([^/]+)/', 1), '') as provider,
    name as model,
    if(role = 'grader' or seq < coalesce(end_seq, began_seq + seq), 'grader', 'agent') as purpose,
    status,
    started_at,
    ended_at,
    unnest(case
        when from_cache then {
            'input_tokens': 0, 'cached_input_tokens': 0, 'cache_write_tokens': 0, 'output_tokens': 0, 'cost_usd': 0
        }
        when status <> 'running' then inspect.counted(usage)
    end)
from inspect.calls as calls
asof left join scoring on calls.run_id = scoring.run_id and seq > began_seq
where type = 'model';

-- One row per call of a tool, those of sub-agents included.
create view inspect.tool_calls as
select run_id, node_id as call_id, node_id, name as tool, status, started_at, ended_at
from inspect.calls
where type = 'tool';

-- One row per model that a sample used, if none of its events has usage.
create view inspect.usage_without_calls as
select
    run_id,
    nullif(regexp_extract(entry.model, '^([^/]+)/', 1), '') as provider,
    entry.model,
    unnest(inspect.counted(entry.usage))
from (
    select run_id, unnest(model_usage) as entry
    from inspect.samples
    anti join (select run_id from inspect.calls where usage is not null) using (run_id)
);
