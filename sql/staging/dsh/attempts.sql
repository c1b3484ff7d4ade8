-- One row per version of an attempt: a step's model call, or a tool call. Turns only contain work, and have none.
create view dsh.attempt_history as
with made as (
    select * from dsh.calls
),

programs as (
    -- Nested calls are attempts themselves, so their time is not also their program's work.
    select run_id, parent_call_id as call_id, caller_node_id as node_id, sum(own_ms)::bigint as nested_ms
    from (
        select
            *,
            elapsed_ms(greatest(started_at, max(ended_at) over earlier), ended_at) as own_ms
        from made
        where parent_call_id is not null
        window earlier as (
            partition by run_id, caller_node_id order by start_seq rows between unbounded preceding and 1 preceding
        )
    )
    group by all
),

tries as (
    select
        run_id, node_id, attempt, start_seq, end_seq, start_seq as stage, started_at, ended_at,
        coalesce(finish_reason, 'stop') as status,
        dsh.outcome_of_finish(finish_reason) as outcome,
        input_tokens + output_tokens as tokens,
        error_code as error
    from dsh.model_calls
    where attempt is not null
    union all by name
    select
        run_id, node_id, attempt, start_seq, end_seq, settled_seq, stage, started_at, ended_at, nested_ms,
        coalesce(error_code, 'exit code ' || nullif(exit_code, 0)) as error,
        first_ending as status,
        dsh.outcome_of_ending(first_ending, error_code) as outcome,
        ending as settled_status,
        outcome as settled_outcome
    from made
    left join programs using (run_id, node_id, call_id)
),

versions as (
    select
        run_id, node_id, attempt, start_seq, stage, started_at,
        start_seq as from_seq, end_seq as to_seq, 'running' as status, 'running' as outcome, started_at as changed_at
    from tries
    where end_seq is distinct from start_seq
    union all by name
    select
        run_id, node_id, attempt, start_seq, stage, started_at, tokens, nested_ms,
        if(settled_seq is null, error, null) as error,
        end_seq as from_seq, settled_seq as to_seq, status, outcome, ended_at as changed_at
    from tries
    where end_seq is not null
    union all by name
    select
        run_id, node_id, attempt, start_seq, stage, started_at, error,
        settled_seq as from_seq, settled_status as status, settled_outcome as outcome, ended_at as changed_at
    from tries
    where settled_seq is not null
)

select
    * exclude (start_seq),
    node_id || '#' || attempt as attempt_id,
    start_seq::integer as position,
    changed_at as updated_at
from versions;
