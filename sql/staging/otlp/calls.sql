-- One row per span that is a call of a model or a tool.
create view otlp.calls as
select
    spans.*,
    case
        when not coalesce(internal.ended_in_scope(ended_at, at_head, last_event_at) and ended_at is not null, false)
            then 'running'
        when is_error then 'error'
        else 'ok'
    end as status
from otlp.spans as spans
anti join otlp.wrappers using (run_id, span_id)
join internal.span_horizons using (run_id)
where kind in ('model', 'tool');

-- One row per call of a model. Agents and wrappers repeat their calls' usage, so only calls give it.
create view otlp.llm_calls as
select
    run_id, span_id as call_id, span_id as node_id, provider, model, 'agent' as purpose, status, started_at,
    if(status = 'running', null, columns(['ended_at', 'cost_usd'])),
    if(status = 'running', null, columns('_tokens$'))
from otlp.calls
where kind = 'model';

-- One row per call of a tool.
create view otlp.tool_calls as
select
    run_id, span_id as call_id, span_id as node_id, name as tool, status, started_at,
    if(status = 'running', null, calls.ended_at) as ended_at
from otlp.calls as calls
where kind = 'tool';

-- One row per innermost span with usage, in a trace whose calls have none.
create view otlp.usage_without_calls as
with recursive using_spans as materialized (
    select *
    from otlp.spans
    anti join (
        select run_id from otlp.calls where kind = 'model' and coalesce(input_tokens, output_tokens) is not null
    ) using (run_id)
    where coalesce(input_tokens, output_tokens) is not null
),

upward as materialized (
    select * from otlp.links semi join using_spans using (run_id)
),

above (run_id, span_id) as (
    select run_id, parent_id from upward semi join using_spans using (run_id, span_id)
    union
    select run_id, parent_id from above join upward using (run_id, span_id)
)

select run_id, provider, model, input_tokens, cached_input_tokens, cache_write_tokens, output_tokens, cost_usd
from using_spans
anti join above using (run_id, span_id);
