-- One row per version of a session's state, which is that of its latest turn.
create view dsh.run_history as
with changes as (
    select run_id, 0 as from_seq, 0 as position, 'running' as status, null::timestamp as ended_at
    from base.runs
    where source = 'dsh'
    union all
    select
        run_id, unnest([start_seq, end_seq]), position,
        unnest(['running', if(status = 'succeeded', 'completed', status)]), unnest([null, ended_at])
    from dsh.turns
)

select
    run_id,
    from_seq,
    lead(from_seq) over (partition by run_id order by from_seq, position) as to_seq,
    status,
    status <> 'running' as finished,
    case when finished then (status = 'completed')::integer end as completed,
    started_at,
    ended_at
from changes
join (select run_id, started_at from base.runs) using (run_id)
where from_seq is not null
qualify to_seq is distinct from from_seq;

-- One row per session.
create view dsh.run_kinds as
with facts as (
    select
        run_id,
        bool_or((details ->> 'is_subagent')::boolean) filter (where type = 'session') as is_subagent,
        bool_or(type = 'turn/start') as has_turn,
        any_value(details ->> 'digest') as prompt_digest
    from dsh.records
    where type in ('session', 'turn/start', 'user/message')
    group by run_id
)

select
    run_id,
    case when is_subagent then 'child' when has_turn then 'root' else 'other' end as role,
    'prompt-' || prompt_digest as default_case,
    ['attempts', 'llm_calls', 'tool_calls', 'tests'] as recorded
from facts;
