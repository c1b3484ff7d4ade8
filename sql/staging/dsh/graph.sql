-- The task contains turns (`phase`), a turn its steps (`agent`) and todo list, and a step or `run_code` its calls.

-- One row per version of a node.
create view dsh.node_history as
with task as (
    select
        run_id, 'task' as node_id, from_seq, to_seq, 0 as position, 'task' as kind, 'Task' as name, true as is_key,
        if(status = 'completed', 'succeeded', status) as status, started_at, ended_at
    from dsh.run_history
),

-- A step becomes key when its model is asked again.
retried as (
    select run_id, details ->> 'node' as node_id, seq as retried_seq
    from dsh.records
    where type = 'llm/retry-started' and (details ->> 'attempt') = '2'
),

-- A node stays where its first attempt put it.
repeats as (
    select
        *,
        first_value(caller_node_id) over tries as parent_node_id,
        first_value(started_at) over tries as first_started_at,
        lead(start_seq) over tries as next_seq
    from dsh.calls
    window tries as (partition by run_id, position order by attempt)
),

-- One row per turn, step and attempt of a call.
spans as (
    select
        run_id, node_id, position, 'phase' as kind, 'Turn ' || turn as name, 'task' as parent_node_id,
        start_seq, end_seq, started_at, ended_at, status, cause_node_id, start_seq as key_seq
    from dsh.turns
    union all by name
    select
        run_id, node_id, position, 'agent' as kind, concat('LLM ', turn, '.', step) as name, parent_node_id,
        start_seq, end_seq, started_at, ended_at, status,
        coalesce(retried_seq, if(status = 'failed', end_seq, null)) as key_seq
    from dsh.steps
    left join retried using (run_id, node_id)
    union all by name
    select
        run_id, node_id, position, kind,
        case kind when 'skill' then 'skill:' || coalesce(subject, '?') else concat_ws(' ', tool, subject) end as name,
        parent_node_id, start_seq, next_seq, first_started_at as started_at, ended_at,
        -- A command that went on in the background is running until its job ends.
        if(first_ending = 'background', settled_seq, coalesce(settled_seq, end_seq)) as end_seq,
        if(outcome = 'unknown', 'failed', outcome) as status,
        case
            when kind not in ('tool', 'plan') or attempt > 1 then start_seq
            when status = 'failed' then coalesce(settled_seq, end_seq)
        end as key_seq,
        if(first_ending = 'ok' and settled_seq is not null, end_seq, null) as launched_seq
    from repeats
),

versions as (
    select
        run_id, node_id, position, kind, name, parent_node_id, started_at,
        start_seq as from_seq, least(if(key_seq > start_seq, key_seq, null), launched_seq, end_seq) as to_seq,
        'running' as status, coalesce(key_seq = start_seq, false) as is_key
    from spans
    union all by name
    select
        run_id, node_id, position, kind, name, parent_node_id, started_at,
        key_seq as from_seq, end_seq as to_seq, 'running' as status, true as is_key
    from spans
    where key_seq > start_seq and key_seq is distinct from end_seq
    union all by name
    select
        run_id, node_id, position, kind, name, parent_node_id, started_at, ended_at,
        launched_seq as from_seq, end_seq as to_seq, 'succeeded' as status, key_seq = start_seq as is_key
    from spans
    where launched_seq is not null
    union all by name
    select
        run_id, node_id, position, kind, name, parent_node_id, started_at, ended_at,
        end_seq as from_seq, next_seq as to_seq, status, key_seq is not null as is_key,
        case when status = 'failed' then coalesce(cause_node_id, node_id) end as blocked_by
    from spans
    where end_seq is not null
    union all by name
    select * from task
    union all by name
    select
        run_id, node_id, position, 'plan' as kind, 'Plan' as name, parent_node_id, started_at, started_at as ended_at,
        start_seq as from_seq, 'succeeded' as status, true as is_key
    from dsh.plans
)

select *, coalesce(ended_at, started_at) as updated_at from versions;

-- One row per edge that orders two nodes. What contains what is in `parent_node_id`.
create view dsh.implied_edges as
with first_calls as (
    select * from dsh.calls where attempt = 1
),

steps as (
    select *, lag(node_id) over (partition by run_id, parent_node_id order by position) as previous_node_id
    from dsh.steps
),

links (run_id, from_node_id, to_node_id, kind, since_seq) as (
    select
        run_id, lag(node_id, 1, 'task') over (partition by run_id order by position), node_id, 'depends_on', start_seq
    from dsh.turns
    union all
    select run_id, coalesce(previous_node_id, parent_node_id), node_id, 'depends_on', start_seq from steps
    union all
    select
        run_id, caller_node_id, node_id,
        case kind
            when 'skill' then 'invokes' when 'subagent' then 'delegates' when 'code' then 'modifies'
            when 'test' then 'validates' else 'calls'
        end,
        start_seq
    from first_calls
    union all
    select steps.run_id, first_calls.node_id, steps.node_id, 'consumes', steps.start_seq
    from steps
    join first_calls on steps.run_id = first_calls.run_id and previous_node_id = caller_node_id
    union all
    select plans.run_id, steps.node_id, plans.node_id, 'produces', plans.start_seq
    from dsh.plans as plans
    join steps
        on plans.run_id = steps.run_id and plans.parent_node_id = steps.parent_node_id
        and plans.start_seq > steps.start_seq and coalesce(plans.start_seq < steps.end_seq, true)
)

select
    *,
    concat_ws(':', kind, from_node_id, to_node_id) as edge_id,
    'always' as condition,
    row_number() over (partition by run_id order by since_seq, kind desc, from_node_id, to_node_id) - 1 as position
from links;
