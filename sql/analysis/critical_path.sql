-- One row per stage of a run that works in stages: the attempt that ended it, and its longest. Such a run can be a
-- chain of thousands of nodes, whose paths follow from these rows without a search.
create view internal.stages as
with last_to_end as (
    select
        run_id,
        stage,
        max((coalesce(ended_at, last_event_at), -position, started_at, node_id)) as latest,
        max(elapsed_ms(started_at, updated_at)) as longest_ms
    from attempts
    join internal.run_clocks using (run_id)
    where stage is not null
    group by run_id, stage
)

select run_id, stage, latest[4] as node_id, latest[3] as started_at, latest[1] as ended_at, longest_ms from last_to_end;

-- One row per node whose place in its run's order only edges tell: those of runs that have no stages.
create view internal.linked_nodes as
select * from internal.forward_nodes anti join (select distinct run_id from internal.stages) using (run_id);

-- One row per pass of such a node, from the start of its first attempt to the end of its last.
create view internal.steps as
with spans as (
    select run_id, node_id, iteration, started_at, ended_at, outcome = 'succeeded' as succeeded
    from attempts
    where stage is null
    union all
    select run_id, node_id, null, started_at, ended_at, status = 'succeeded' from child_calls
),

passes as (
    select
        run_id,
        node_id,
        iteration,
        min(started_at) as started_at,
        max(coalesce(ended_at, last_event_at)) as ended_at,
        bool_or(succeeded) as succeeded
    from spans
    join internal.run_clocks using (run_id)
    group by run_id, node_id, iteration
)

select
    run_id,
    node_id,
    row_number() over (partition by run_id order by position, passes.iteration) as step,
    -- A node that was skipped takes no time, but the path may lead through it.
    passes.started_at is not null as ran,
    coalesce(passes.started_at, updated_at) as started_at,
    coalesce(passes.ended_at, updated_at) as ended_at,
    coalesce(succeeded, false) as succeeded,
    case when join_mode in ('any', 'race') then 1 when join_mode = 'quorum' then quorum end as parents_needed
from internal.linked_nodes
left join passes using (run_id, node_id)
where passes.started_at is not null or status <> 'pending';

-- One row per node on the chain that really held the run up: back from the last node to end, always to the
-- dependency that let it start. Retries, loops, child runs, join modes and queueing all count. Where a run works in
-- stages, that is the last to end in each.
create view critical_path as
with recursive steps as materialized (
    select *, count(*) over (partition by run_id) as step_count from internal.steps
),

links as (
    select run_id, from_node_id, to_node_id, false as loops_back from declared.edges
    union
    select run_id, exit_node_id, entry_node_id, true from loops
),

-- Each dependency's last pass that ended before the step began.
candidates as (
    select
        child.run_id, child.step, child.parents_needed, loops_back,
        parent.step as parent_step, parent.ended_at, parent.succeeded
    from steps as child
    join links on child.run_id = links.run_id and child.node_id = to_node_id
    asof join steps as parent
        on child.run_id = parent.run_id and from_node_id = parent.node_id and child.started_at >= parent.ended_at
    where parent.step <> child.step
),

-- The end of the loop's previous pass, else the success that met the join's quorum, else the last to end.
releases as materialized (
    select
        run_id,
        step,
        coalesce(
            max(parent_step) filter (where loops_back),
            (list(parent_step order by ended_at, parent_step) filter (where succeeded))[any_value(parents_needed)],
            arg_max(parent_step, (ended_at, -parent_step))
        ) as parent_step,
    from candidates
    group by run_id, step
),

walk (run_id, step, steps_left) as (
    select run_id, arg_max(step, (ended_at, started_at, succeeded, step)), any_value(step_count)
    from steps
    where ran
    group by run_id
    union all
    select run_id, parent_step, steps_left - 1 from walk join releases using (run_id, step) where steps_left > 1
),

visits as (
    select *, elapsed_ms(lag(ended_at) over (partition by run_id order by place), started_at) as queued_ms
    from (
        select run_id, node_id, steps_left as place, started_at, ended_at
        from walk
        join steps using (run_id, step)
        where ran
        union all
        select run_id, node_id, stage, started_at, ended_at from internal.stages
    )
)

select
    run_id,
    row_number() over (partition by run_id order by min(place)) as position,  -- Its place on the path, from 1.
    node_id,
    count(*) as passes,  -- How many of its passes are on the path.
    min(started_at) as started_at,  -- When the first began.
    max(ended_at) as ended_at,  -- When the last ended.
    sum(elapsed_ms(started_at, ended_at))::bigint as duration_ms,  -- Their length, with every try and wait inside them.
    coalesce(sum(queued_ms), 0)::bigint as queued_ms  -- The gaps between the previous node's end and their start.
from visits
group by run_id, node_id;
