-- One row per call of a model: each try of a step, and each compaction.
create view dsh.model_calls as
with starts as (
    select run_id, node_id, 1 as attempt, start_seq, started_at from dsh.steps
    union all
    select run_id, details ->> 'node', (details ->> 'attempt')::integer, seq, logged_at
    from dsh.records
    where type = 'llm/retry-started'
),

ends as (
    select
        run_id, seq, type, logged_at,
        unnest(json_transform(details, '{
            "node": "varchar", "attempt": "integer", "finish": "varchar", "code": "varchar", "provider": "varchar",
            "model": "varchar", "first_token_ms": "bigint", "input": "bigint", "output": "bigint",
            "cache_read": "bigint", "cache_write": "bigint", "reasoning": "bigint", "since": "bigint"
        }'))
    from dsh.records
    where type in ('assistant/message', 'assistant/attempt', 'assistant/chunk', 'compaction/summary')
)

select
    coalesce(starts.run_id, ends.run_id) as run_id,
    coalesce(node_id, node) as node_id,
    starts.attempt,  -- Its number in its step; null for a call that is no step's own.
    if(type = 'compaction/summary', 'compaction', 'agent') as purpose,
    start_seq,
    ends.seq as end_seq,
    coalesce(started_at, epoch_ms(since)) as started_at,
    logged_at as ended_at,
    finish as finish_reason,  -- `stop`, `tool-calls`, `max-tokens`, `error`, `aborted`, or `lost` if unlogged.
    code as error_code,
    provider,
    model,
    first_token_ms,  -- Time until the first piece of its reply.
    input as uncached_input_tokens,  -- DSH's `inputTokens`, which leaves out both kinds of cached ones.
    cache_read as cache_read_tokens,  -- Tokens read from the cache.
    cache_write as cache_write_tokens,  -- Tokens written to the cache.
    input + coalesce(cache_read, 0) + coalesce(cache_write, 0) as input_tokens,  -- The whole prompt.
    output as output_tokens,  -- Tokens written.
    reasoning as reasoning_tokens  -- The part of them that was reasoning.
from starts
full join ends on starts.run_id = ends.run_id and node_id = node and starts.attempt = ends.attempt;

-- The same calls, in the shape that all sources share.
create view dsh.llm_calls as
select
    run_id,
    coalesce(node_id || '#' || attempt, purpose || '@' || end_seq) as call_id,
    node_id,
    provider,
    purpose,
    case
        when end_seq is null then 'running'
        when finish_reason in ('error', 'aborted', 'lost') then 'error'
        else 'ok'
    end as status,
    model,
    started_at,
    ended_at,
    input_tokens,
    cache_read_tokens as cached_input_tokens,
    cache_write_tokens,
    output_tokens
from dsh.model_calls;
