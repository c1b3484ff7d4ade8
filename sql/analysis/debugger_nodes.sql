-- What the debugger shows of each node. It reads core views only, so every source gets it.
-- One row per run and node.

create schema if not exists debugger;

-- One row per node and each node that contains it, itself included. `union` ends the search at a cycle.
create view debugger.containers as
with recursive parents as materialized (
    select run_id, node_id, parent_node_id from nodes
),

above (run_id, node_id, container_id) as (
    select run_id, node_id, node_id from parents
    union
    select above.run_id, above.node_id, parents.parent_node_id
    from above
    join parents on above.run_id = parents.run_id and container_id = parents.node_id
    where parents.parent_node_id is not null
)

select * from above;

-- One row per node that ran: how much later it could have ended without delaying the run, all durations and queueing
-- staying as they were. It rests on the same steps as `critical_path`, so a node on that path has none.
create view debugger.slack as
with recursive passes as materialized (
    select *, max(ended_at) filter (where ran) over (partition by run_id) as run_ended_at from internal.steps
),

dependencies as (
    select run_id, from_node_id, to_node_id from declared.edges
    union
    select run_id, exit_node_id, entry_node_id from loops
),

-- A join that needs only some of its dependencies did not wait for the rest.
awaited as (
    select child.run_id, child.step, parent.step as parent_step, parent.ended_at
    from passes as child
    join dependencies on child.run_id = dependencies.run_id and child.node_id = to_node_id
    asof join passes as parent
        on child.run_id = parent.run_id and from_node_id = parent.node_id and child.started_at >= parent.ended_at
    where parent.step <> child.step
    qualify coalesce(row_number() over (
        partition by child.run_id, child.step order by not parent.succeeded, parent.ended_at, parent.step
    ) <= child.parents_needed, true)
),

gaps as materialized (
    select *, elapsed_ms(ended_at, max(ended_at) over (partition by run_id, step)) as gap_ms from awaited
),

ends as materialized (
    select run_id, step, if(path.node_id is null, elapsed_ms(passes.ended_at, run_ended_at), 0) as slack_ms
    from passes
    left join critical_path as path using (run_id, node_id)
    where path.node_id is not null or (run_id, step) not in (select (run_id, parent_step) from gaps)
),

-- A step passes its slack back whenever that falls. No gap is negative, which stops a cycle.
spare (run_id, step, slack_ms) using key (run_id, step) as (
    select * from ends
    union all
    select gaps.run_id, parent_step, min(spare.slack_ms + gap_ms)
    from spare
    join gaps on spare.run_id = gaps.run_id and spare.step = gaps.step
    left join recurring.spare as known on gaps.run_id = known.run_id and parent_step = known.step
    group by gaps.run_id, parent_step
    having coalesce(min(spare.slack_ms + gap_ms) < min(known.slack_ms), true)
)

select run_id, node_id, min(slack_ms) as slack_ms
from (
    select run_id, node_id, slack_ms from passes join spare using (run_id, step) where ran
    union all
    -- Where a run works in stages, each waits for all of the one before.
    select run_id, attempts.node_id, elapsed_ms(coalesce(attempts.ended_at, stages.ended_at), stages.ended_at)
    from attempts
    join internal.stages as stages using (run_id, stage)
)
group by run_id, node_id;

-- One row per node that has times: those of its passes, else its own, else those of its attempts or calls.
create view debugger.node_spans as
with spans as (
    select run_id, node_id, started_at, ended_at, 1 as preference from internal.steps where ran
    union all
    select run_id, node_id, started_at, ended_at, 2
    from nodes
    -- A call may be repeated turns later, and the time between is not its own.
    where (run_id, node_id) not in (select (run_id, node_id) from attempts where is_retry)
        or (run_id, node_id) in (select (run_id, parent_node_id) from nodes)
    union all
    select run_id, node_id, started_at, ended_at, 3 from attempts
    union all
    select run_id, node_id, started_at, ended_at, 4 from llm_calls
    union all
    select run_id, node_id, started_at, ended_at, 4 from tool_calls
),

preferred as (
    select run_id, node_id, started_at, coalesce(ended_at, last_event_at) as ended_at
    from spans
    join internal.run_clocks using (run_id)
    where started_at is not null
    qualify preference = min(preference) over (partition by run_id, node_id)
)

select
    run_id,
    node_id,
    min(started_at) as started_at,
    max(ended_at) as ended_at,
    sum(elapsed_ms(started_at, ended_at))::bigint as duration_ms
from preferred
group by run_id, node_id;

-- One row per node: what it did itself.
create view debugger.node_work as
with facts as (
    select run_id, node_id, count(*) filter (where is_retry) as retries, sum(tokens) as attempt_tokens
    from attempts
    group by all
    union all by name
    select run_id, node_id, count(*) as model_calls, sum(input_tokens + output_tokens) as model_tokens
    from llm_calls
    group by all
    union all by name
    select run_id, node_id, count(*) as tool_calls, count(*) filter (where status = 'error') as tool_errors
    from tool_calls
    group by all
)

select
    run_id,
    node_id,
    sum(retries) as retries,
    sum(model_calls) as model_calls,
    sum(tool_calls) as tool_calls,
    sum(tool_errors) as tool_errors,
    coalesce(sum(model_tokens), sum(attempt_tokens)) as tokens
from facts
group by run_id, node_id;

-- One row per node, at the head: its times and slack, and the sums over it and all that it contains.
create view debugger.node_figures as
with sums as (
    select
        run_id,
        container_id as node_id,
        count(*) - 1 as members,
        count(*) filter (where model_calls > 0 and node_id <> container_id) as steps,
        min(spans.started_at) as first_started_at,
        max(spans.ended_at) as last_ended_at,
        bool_or(path.position is not null) as is_critical,
        min(slack_ms) as slack_ms,
        sum(retries)::bigint as retries,
        sum(model_calls)::bigint as model_calls,
        sum(tool_calls)::bigint as tool_calls,
        sum(tool_errors)::bigint as tool_errors,
        sum(tokens)::bigint as tokens
    from debugger.containers
    left join debugger.node_spans as spans using (run_id, node_id)
    left join debugger.node_work using (run_id, node_id)
    left join debugger.slack using (run_id, node_id)
    left join critical_path as path using (run_id, node_id)
    group by run_id, container_id
)

select
    run_id, node_id, nodes.position, kind, name, parent_node_id, is_key, join_mode, quorum, effect_class, retry_limit,
    coalesce(own.started_at, first_started_at) as started_at,
    coalesce(own.ended_at, last_ended_at) as ended_at,
    coalesce(own.duration_ms, elapsed_ms(first_started_at, last_ended_at)) as duration_ms,
    path.position as path_position,  -- Its place on `critical_path`.
    path.queued_ms,
    is_critical,  -- Whether it, or a node inside it, is on that path.
    slack_ms, members, steps, retries, model_calls, tool_calls, tool_errors, tokens
from nodes
join sums using (run_id, node_id)
left join debugger.node_spans as own using (run_id, node_id)
left join critical_path as path using (run_id, node_id);
