create schema if not exists logged;

-- One row per call of a model, as its log has it.
create view logged.llm_calls as
select
    null::varchar as run_id,
    null::varchar as call_id,  -- The call's id in its run.
    null::varchar as node_id,  -- The node that made it.
    null::varchar as provider,  -- Who served it.
    null::varchar as purpose,  -- `agent`, `compaction` or `grader`.
    null::varchar as status,  -- `ok`, `error` or `running`.
    null::varchar as model,  -- The model's name.
    null::timestamp as started_at,  -- When it began.
    null::timestamp as ended_at,  -- When it ended.
    null::bigint as input_tokens,  -- Tokens read, cached ones included.
    null::bigint as cached_input_tokens,  -- Those of them that came from a cache.
    null::bigint as cache_write_tokens,  -- Those of them that were written to a cache.
    null::bigint as output_tokens,  -- Tokens written.
    null::double as cost_usd  -- Its cost: the log's, else by the `[prices]` of runlake.toml, else null.
where false;

-- One row per call of a model. GraphRun logs record none.
create view llm_calls as
select * exclude (rates) replace (
    coalesce(
        cost_usd, internal.cost_at(rates, input_tokens, cached_input_tokens, cache_write_tokens, output_tokens)
    ) as cost_usd
)
from (select *, internal.price_of(provider, model) as rates from logged.llm_calls);

-- One row per total of usage in a run whose calls have none, such as an agent's own report. It stands in for theirs.
create view internal.usage_without_calls as
select
    null::varchar as run_id,
    null::varchar as provider,
    null::varchar as model,
    null::bigint as input_tokens,
    null::bigint as cached_input_tokens,
    null::bigint as cache_write_tokens,
    null::bigint as output_tokens,
    null::double as cost_usd
where false;

-- One row per call of a tool, as its log has it.
create view logged.tool_calls as
select
    null::varchar as run_id,
    null::varchar as call_id,  -- The call's id in its run.
    null::varchar as node_id,  -- The node that made it.
    null::varchar as parent_call_id,  -- The tool call that it was made inside.
    null::varchar as tool,  -- The tool's name.
    null::varchar as status,  -- `ok`, `error` or `running`.
    null::bigint as exit_code,  -- The exit code of the command that it ran.
    null::boolean as is_test,  -- Whether it ran tests.
    null::timestamp as started_at,  -- When it began.
    null::timestamp as ended_at  -- When it ended.
where false;

-- One row per call of a tool, those made inside other calls included. GraphRun logs record none.
create view tool_calls as
select called.* replace (coalesce(parent_call_id, caller_id) as parent_call_id)
from logged.tool_calls as called
left join internal.span_callers using (run_id, node_id);

-- One row per change that a run made to a file.
create view file_changes as
select
    null::varchar as run_id,
    null::varchar as call_id,  -- The tool call that made it.
    null::varchar as node_id,  -- That call's node.
    null::varchar as path,  -- The file, from the workspace's root; null if it lies outside.
    null::varchar as change,  -- `created`, `modified` or `deleted`.
    null::timestamp as changed_at  -- When the change was made.
where false;
