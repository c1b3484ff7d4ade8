-- One row per call of a model. GraphRun logs record none.
create view llm_calls as
select
    null::varchar as run_id,
    null::varchar as call_id,  -- The call's id in its run.
    null::varchar as node_id,  -- The node that made it.
    null::varchar as model,  -- The model's name.
    null::timestamp as started_at,  -- When it began.
    null::timestamp as ended_at,  -- When it ended.
    null::bigint as input_tokens,  -- Tokens read, cached ones included.
    null::bigint as cached_input_tokens,  -- Those of them that came from a cache.
    null::bigint as output_tokens,  -- Tokens written.
    null::double as cost_usd  -- Its cost.
where false;

-- One row per call of a tool. GraphRun logs record none.
create view tool_calls as
select
    null::varchar as run_id,
    null::varchar as call_id,  -- The call's id in its run.
    null::varchar as node_id,  -- The node that made it.
    null::varchar as tool,  -- The tool's name.
    null::varchar as status,  -- `ok`, `error` or `running`.
    null::boolean as is_test,  -- Whether it ran tests.
    null::timestamp as started_at,  -- When it began.
    null::timestamp as ended_at  -- When it ended.
where false;
