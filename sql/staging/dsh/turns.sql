-- One row per turn: the answer to one prompt.
create view dsh.turns as
with starts as (
    select
        run_id, seq, logged_at,
        unnest(json_transform(details, '{"node": "varchar", "position": "integer", "turn": "bigint"}'))
    from dsh.records
    where type = 'turn/start'
),

ends as (
    select
        run_id, seq, logged_at,
        unnest(json_transform(details, '{
            "node": "varchar", "reason": "varchar", "code": "varchar", "cause": "varchar"
        }'))
    from dsh.records
    where type = 'turn/end'
)

select
    run_id,
    node as node_id,
    position,
    turn,  -- Its number. A fork's numbers carry on from its parent's.
    starts.seq as start_seq,  -- The event that began it.
    ends.seq as end_seq,  -- The event that ended it.
    starts.logged_at as started_at,  -- When it began.
    ends.logged_at as ended_at,  -- When it ended.
    reason,  -- Why it ended: `completed`, `error`, `aborted`, `max-tokens`, `blocked` or `interrupted`.
    code as error_code,  -- The failure's code, such as `RATE_LIMIT`.
    cause as cause_node_id,  -- The last node to go wrong in its last step, if it did not complete.
    case
        when end_seq is null then 'running'
        when coalesce(reason, 'completed') = 'completed' then 'succeeded'
        when reason = 'aborted' then 'cancelled'
        else 'failed'
    end as status  -- `running`, `succeeded`, `failed` or `cancelled`.
from starts
left join ends using (run_id, node);

-- What the finish of a model call means for it, and for its step if it was the last.
create macro dsh.outcome_of_finish(finish_reason) as
case
    when finish_reason in ('error', 'max-tokens') then 'failed'
    when finish_reason in ('aborted', 'lost') then 'cancelled'
    else 'succeeded'
end;

-- One row per step: one model call, its retries, and the tools that it asked for.
create view dsh.steps as
with starts as (
    select
        run_id, seq, logged_at,
        unnest(json_transform(details, '{
            "node": "varchar", "position": "integer", "parent": "varchar", "turn": "bigint", "step": "bigint"
        }'))
    from dsh.records
    where type = 'step/start'
),

ends as (
    select run_id, seq, logged_at, unnest(json_transform(details, '{"node": "varchar", "reason": "varchar"}'))
    from dsh.records
    where type = 'step/end'
)

select
    run_id,
    node as node_id,
    position,
    parent as parent_node_id,
    turn,
    step,  -- Its number in its turn.
    starts.seq as start_seq,
    ends.seq as end_seq,
    starts.logged_at as started_at,
    ends.logged_at as ended_at,
    reason as finish_reason,  -- How its last model call finished.
    if(end_seq is null, 'running', dsh.outcome_of_finish(reason)) as status
from starts
left join ends using (run_id, node);

-- One row per turn that wrote a todo list.
create view dsh.plans as
select
    run_id,
    details ->> 'node' as node_id,
    (details ->> 'position')::integer as position,
    details ->> 'parent' as parent_node_id,
    min(seq) as start_seq,
    min(logged_at) as started_at,
    max(logged_at) as ended_at
from dsh.records
where type = 'todo/write'
group by all;
