-- The GenAI, OpenLLMetry and OpenInference conventions, in one set of columns. One trace can mix all three.
-- One row per span.

create schema if not exists otlp;

-- One row per span. Of several names for one thing the first that is there counts, never their sum.
create view otlp.spans as
with unpacked as (
    select run_id, seq, span.*, span.attributes as a
    from (
        select run_id, seq, json_transform(details, '{
            "span_id": "varchar", "parent_span_id": "varchar", "name": "varchar", "start_ns": "bigint",
            "end_ns": "bigint", "is_error": "boolean",
            "attributes": {
                "gen_ai.operation.name": "varchar", "llm.request.type": "varchar", "traceloop.span.kind": "varchar",
                "openinference.span.kind": "varchar", "traceloop.entity.name": "varchar", "error.type": "varchar",
                "gen_ai.agent.name": "varchar", "agent.name": "varchar", "agent_name": "varchar",
                "gen_ai.tool.name": "varchar", "tool.name": "varchar",
                "gen_ai.response.model": "varchar", "gen_ai.request.model": "varchar", "llm.model_name": "varchar",
                "gen_ai.provider.name": "varchar", "gen_ai.system": "varchar", "llm.provider": "varchar",
                "llm.system": "varchar",
                "gen_ai.usage.input_tokens": "double", "gen_ai.usage.prompt_tokens": "double",
                "llm.token_count.prompt": "double",
                "gen_ai.usage.output_tokens": "double", "gen_ai.usage.completion_tokens": "double",
                "llm.token_count.completion": "double",
                "gen_ai.usage.cache_read.input_tokens": "double", "gen_ai.usage.cache_read_input_tokens": "double",
                "gen_ai.usage.details.cached_tokens": "double", "gen_ai.usage.details.cache_read_tokens": "double",
                "llm.token_count.prompt_details.cache_read": "double",
                "gen_ai.usage.cache_creation.input_tokens": "double",
                "gen_ai.usage.cache_creation_input_tokens": "double",
                "gen_ai.usage.cache_write.input_tokens": "double", "gen_ai.usage.cache_write_input_tokens": "double",
                "llm.token_count.prompt_details.cache_write": "double",
                "gen_ai.usage.cost": "double", "llm.cost.total": "double", "operation.cost": "double"
            }
        }') as span
        from base.events
        where source = 'otlp'
    )
),

named as (
    select
        * exclude (attributes, a),
        lower(a."gen_ai.operation.name") as operation,
        upper(a."openinference.span.kind") as openinference_kind,
        case
            when operation in ('chat', 'text_completion', 'generate_content')
                or lower(a."llm.request.type") in ('chat', 'completion') or openinference_kind = 'LLM'
                then 'model'
            when operation = 'execute_tool' or lower(a."traceloop.span.kind") = 'tool'
                or openinference_kind = 'TOOL'
                or (operation is null and a."gen_ai.tool.name" is not null)
                then 'tool'
            when operation = 'invoke_agent' or lower(a."traceloop.span.kind") = 'agent'
                or openinference_kind = 'AGENT'
                or (operation is null and a.agent_name is not null)
                then 'agent'
            else 'span'
        end as kind,
        coalesce(a."gen_ai.response.model", a."gen_ai.request.model", a."llm.model_name") as model,
        lower(coalesce(a."gen_ai.provider.name", a."gen_ai.system", a."llm.provider", a."llm.system")) as provider,
        case kind
            when 'model' then model
            when 'tool' then coalesce(a."gen_ai.tool.name", a."tool.name", a."traceloop.entity.name")
            when 'agent' then coalesce(a."gen_ai.agent.name", a."agent.name", a.agent_name, a."traceloop.entity.name")
        end as subject,
        a."error.type" as error_type,
        internal.token_count(coalesce(
            a."gen_ai.usage.input_tokens", a."gen_ai.usage.prompt_tokens", a."llm.token_count.prompt"
        )) as stated_input_tokens,
        internal.token_count(coalesce(
            a."gen_ai.usage.output_tokens", a."gen_ai.usage.completion_tokens", a."llm.token_count.completion"
        )) as output_tokens,
        internal.token_count(coalesce(
            a."gen_ai.usage.cache_read.input_tokens", a."gen_ai.usage.cache_read_input_tokens",
            a."gen_ai.usage.details.cached_tokens", a."gen_ai.usage.details.cache_read_tokens",
            a."llm.token_count.prompt_details.cache_read"
        )) as cached_input_tokens,
        internal.token_count(coalesce(
            a."gen_ai.usage.cache_creation.input_tokens", a."gen_ai.usage.cache_creation_input_tokens",
            a."gen_ai.usage.cache_write.input_tokens", a."gen_ai.usage.cache_write_input_tokens",
            a."llm.token_count.prompt_details.cache_write"
        )) as cache_write_tokens,
        coalesce(a."gen_ai.usage.cost", a."llm.cost.total", a."operation.cost") as stated_cost
    from unpacked
)

select
    run_id, seq, span_id, parent_span_id, kind, model, provider, error_type, start_ns, end_ns,
    output_tokens, cached_input_tokens, cache_write_tokens,
    coalesce(subject, nullif(name, '')) as name,
    coalesce(is_error, false) as is_error,
    make_timestamp(start_ns // 1000) as started_at,
    make_timestamp(if(end_ns < start_ns, start_ns, end_ns) // 1000) as ended_at,
    -- Cached tokens should be among the input tokens. If they outnumber them, the emitter left them out.
    case
        when coalesce(cached_input_tokens, 0) + coalesce(cache_write_tokens, 0) > stated_input_tokens
            then stated_input_tokens + coalesce(cached_input_tokens, 0) + coalesce(cache_write_tokens, 0)
        else stated_input_tokens
    end as input_tokens,
    if(stated_cost between 0 and 1e9, stated_cost, null) as cost_usd
from named;

-- One row per span whose parent is in the trace. Parents are stored first, so the link that closes a cycle is left out.
create view otlp.links as
select child.run_id, child.span_id, parent.span_id as parent_id, child.kind, parent.kind as parent_kind
from otlp.spans as child
join otlp.spans as parent on child.run_id = parent.run_id and child.parent_span_id = parent.span_id
where parent.seq < child.seq;

-- One row per model span that is no call: another lies below it, with no tool or agent between them.
create view otlp.wrappers as
with recursive upward as materialized (
    select * from otlp.links
),

above (run_id, span_id, kind) as (
    select run_id, parent_id, parent_kind from upward where kind = 'model'
    union
    select run_id, parent_id, parent_kind from above join upward using (run_id, span_id) where above.kind = 'span'
)

select run_id, span_id from above where kind = 'model';

-- One row per span, as a node.
create view otlp.span_tree as
select
    'otlp' as source,
    run_id,
    span_id as node_id,
    parent_id as parent_node_id,
    seq,
    if(wrappers.span_id is null, spans.kind, 'span') as kind,
    name,
    (spans.kind <> 'span' and wrappers.span_id is null) or parent_span_id is null as is_key,
    started_at,
    ended_at,
    case when ended_at is null then null when is_error then 'failed' else 'succeeded' end as outcome,
    if(is_error, error_type, null) as error,
    input_tokens + output_tokens as tokens
from otlp.spans as spans
left join otlp.links using (run_id, span_id)
left join otlp.wrappers as wrappers using (run_id, span_id);

-- One row per span.
create view otlp.events as
select
    run_id, seq, try_cast(timestamp as timestamp) as timestamp, type, details ->> 'span_id' as node_id, hash,
    details::json as details
from base.events
where source = 'otlp';
