-- One row per trace.
create view otlp.traces as
select
    run_id,
    min(started_at) as started_at,
    max(ended_at) as ended_at,
    case
        -- A process that crashes never exports its open spans, and those are the ancestors of the rest.
        when bool_or(parent_span_id is not null and parent_id is null) then 'incomplete'
        when bool_or(ended_at is null) then 'running'
        when bool_or(is_error and parent_span_id is null) then 'failed'
        else 'completed'
    end as status,
    bool_or(spans.kind in ('model', 'tool')) as has_calls,
    coalesce(
        arg_min(name, seq) filter (where spans.kind = 'agent'), arg_min(name, seq) filter (where parent_span_id is null)
    ) as name
from otlp.spans as spans
left join otlp.links using (run_id, span_id)
group by run_id;

-- One row per trace while it runs, and one for how it ended. A trace cannot show whether the answer was right.
create view otlp.run_history as
select
    run_id,
    if(is_last, last_seq, 1) as from_seq,
    if(at_head and not is_last, last_seq, null) as to_seq,
    if(is_last, traces.status, 'running') as status,
    is_last and traces.status in ('completed', 'failed') as finished,
    if(finished, (traces.status = 'completed')::integer, null) as completed,
    started_at,
    if(is_last and traces.status <> 'running', traces.ended_at, null) as ended_at
from otlp.traces as traces
join internal.span_horizons using (run_id)
cross join (values (false), (true)) as versions (is_last)
where if(is_last, at_head, last_seq > 1 or not at_head);

-- One row per trace.
create view otlp.run_kinds as
select run_id, if(has_calls, 'root', 'other') as role, name as default_case, ['llm_calls', 'tool_calls'] as recorded
from otlp.traces;
