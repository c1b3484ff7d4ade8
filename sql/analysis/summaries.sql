-- What a run or a turn did, at a glance. These read core views only, so every source has them.

-- One row per node: how long it took. One that was tried again took as long as its attempts, without the time between.
create view internal.node_lengths as
with tried as (
    select
        run_id,
        node_id,
        count(*) as attempts,
        count(*) filter (where is_retry) as retries,
        sum(elapsed_ms(started_at, ended_at))::bigint as tried_ms,
        arg_max(error, position) as error
    from attempts
    group by run_id, node_id
),

asking as (
    select distinct run_id, node_id, true as asks_model from llm_calls where purpose is distinct from 'compaction'
)

select
    run_id, node_id, position, kind, status, parent_node_id, attempts, error,
    coalesce(name, node_id) as name,
    coalesce(retries, 0) as retries,
    coalesce(asks_model, false) as asks_model,
    -- A step lasts until its tools have ended, which its own attempts do not cover.
    if(
        started_at is not null and (asks_model or attempts is null), elapsed_ms(started_at, ended_at), tried_ms
    ) as duration_ms,
    started_at,
    ended_at,
    is_key
from nodes
left join tried using (run_id, node_id)
left join asking using (run_id, node_id);

-- One row per run: its counts, its tokens, and the nodes, tools and files that stand out.
create view run_summaries as
with lengths as (
    select
        *,
        -- Where no node calls a model, every node that was tried is a step.
        if(bool_or(asks_model) over (partition by run_id), asks_model, attempts is not null) as is_step
    from internal.node_lengths
),

of_nodes as (
    select
        run_id,
        histogram(kind) as nodes_by_kind,
        count(*) filter (where kind = 'phase') as turns,
        count(*) filter (where is_step) as steps,
        (list({'node_id': node_id, 'name': name, 'duration_ms': duration_ms} order by duration_ms desc, position)
            filter (where is_step and duration_ms is not null))[:3] as slowest_steps,
        list({'node_id': node_id, 'name': name, 'error': error} order by position)
            filter (where status = 'failed' and attempts is not null) as failed_nodes,
        list({'node_id': node_id, 'name': name, 'attempts': attempts} order by position)
            filter (where retries > 0) as retried_nodes
    from lengths
    group by run_id
),

of_tools as (
    select run_id, list({'tool': tool, 'calls': calls} order by calls desc, first_call, tool)[:5] as most_used_tools
    from (
        select run_id, tool, count(*) as calls, min((position, tool_calls.started_at)) as first_call
        from tool_calls
        left join lengths using (run_id, node_id)
        group by run_id, tool
    )
    group by run_id
),

of_files as (
    select run_id, list(path order by first_changed_at, path) as files_changed
    from (select run_id, path, min(changed_at) as first_changed_at from file_changes group by all)
    where path is not null
    group by run_id
),

of_models as (
    select run_id, count(*) filter (where status = 'error') as errors from llm_calls group by run_id
)

select
    run_id,
    status,
    wall_ms,
    nullif(turns, 0) as turns,  -- Prompts answered; null where the log has no turns.
    coalesce(steps, 0) as steps,  -- Nodes that called a model or, if none did, nodes that were tried.
    nodes_by_kind,  -- How many nodes it has of each kind.
    llm_calls,
    if(llm_calls is null, null, coalesce(of_models.errors, 0)) as llm_errors,  -- Calls of a model that failed.
    tool_calls,
    tool_errors,
    tests_failed,
    retries,
    input_tokens,
    cached_input_tokens,
    output_tokens,
    tokens,
    coalesce(slowest_steps, []) as slowest_steps,  -- The three longest steps, with the tools that they ran.
    coalesce(failed_nodes, []) as failed_nodes,  -- The nodes whose last attempt failed.
    coalesce(retried_nodes, []) as retried_nodes,  -- The nodes that were tried again.
    coalesce(most_used_tools, []) as most_used_tools,  -- The five tools with most calls.
    files_changed  -- The workspace's files that it changed, in order; null if it recorded none.
from (select run_id, status from runs)
join run_metrics using (run_id)
left join of_nodes using (run_id)
left join of_tools using (run_id)
left join of_files using (run_id)
left join of_models using (run_id);

-- One row per turn and each node in it, at any depth, itself included. `union` ends the search at a cycle.
create view internal.turn_members as
with recursive parents as materialized (
    select run_id, node_id, kind, parent_node_id from nodes
),

members (run_id, turn_node_id, node_id) as (
    select run_id, node_id, node_id from parents where kind = 'phase'
    union
    select members.run_id, turn_node_id, parents.node_id
    from members
    join parents on members.run_id = parents.run_id and members.node_id = parent_node_id
)

select * from members;

-- One row per turn: a node of kind `phase`, which answers one prompt.
create view turn_summaries as
with turns as materialized (
    select * from nodes where kind = 'phase'
),

members as materialized (
    select * from internal.turn_members
),

-- A call that is repeated in a later turn stays in its node, but counts for the turn that made it.
placed_calls as (
    select
        calls.*,
        if(is_repeat, coalesce(turns.node_id, turn_node_id), turn_node_id) as made_in
    from (
        select *, row_number() over (partition by run_id, node_id order by started_at) > 1 as is_repeat
        from tool_calls
        join members using (run_id, node_id)
    ) as calls
    asof left join turns on calls.run_id = turns.run_id and calls.started_at >= turns.started_at
),

of_tools as (
    select
        run_id,
        made_in as node_id,
        count(*) as tool_calls,
        count(*) filter (where status = 'error') as tool_errors,
        count(*) filter (where status = 'error' and is_test) as tests_failed,
        count(*) filter (where is_repeat) as retries
    from placed_calls
    group by all
),

of_files as (
    select run_id, made_in as node_id, list_sort(list(distinct path)) as files_changed
    from file_changes
    join placed_calls using (run_id, node_id, call_id)
    where path is not null
    group by all
),

of_models as (
    select
        run_id,
        turn_node_id as node_id,
        count(distinct llm_calls.node_id) filter (where purpose = 'agent') as steps,
        count(*) as llm_calls,
        count(*) filter (where purpose = 'agent') - steps as retries,
        sum(input_tokens + output_tokens)::bigint as tokens
    from llm_calls
    join members using (run_id, node_id)
    group by run_id, turn_node_id
)

select
    run_id,
    node_id,
    position,
    name,
    status,
    started_at,
    elapsed_ms(started_at, ended_at) as duration_ms,  -- Its length; null until it ends.
    coalesce(steps, 0) as steps,  -- Its steps.
    coalesce(llm_calls, 0) as llm_calls,  -- Its calls of a model, retries and compactions included.
    coalesce(tool_calls, 0) as tool_calls,  -- Its calls of a tool, nested ones included.
    coalesce(tool_errors, 0) as tool_errors,  -- Those that failed.
    coalesce(tests_failed, 0) as tests_failed,  -- Those of them that ran tests.
    coalesce(of_models.retries, 0) + coalesce(of_tools.retries, 0) as retries,  -- Calls that repeated a failed one.
    tokens,  -- Tokens read and written, cached ones included.
    coalesce(files_changed, []) as files_changed  -- The workspace's files that it changed.
from turns
left join of_models using (run_id, node_id)
left join of_tools using (run_id, node_id)
left join of_files using (run_id, node_id);
