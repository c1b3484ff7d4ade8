-- One row per session: its header and what it holds, as in the plugin's task list.
create view dsh.tasks as
with logged as (
    select
        run_id,
        any_value(details) filter (where seq = 0) as header,
        max(seq) as last_seq,
        coalesce(max(seq) filter (where is_inherited), 0) as inherited_events,
        count(*) filter (where type = 'llm/retry' and not is_inherited) as llm_retries
    from dsh.events
    group by run_id
),

-- A log that stops in the middle of a reply ends in stream chunks, which are counted but not stored.
streams as (
    select run_id, (body ->> 'chunks')::bigint as last_chunks from base.changes where source = 'dsh' and kind = 'stream'
),

turns as (
    select run_id, count(*) as turns, arg_max(reason, position) as final_turn_reason from dsh.turns group by run_id
),

steps as (
    select run_id, count(*) as steps from dsh.steps group by run_id
),

calls as (
    select
        run_id,
        count(*) filter (where parent_call_id is null) as tool_calls,
        count(*) filter (where parent_call_id is not null) as nested_tool_calls,
        count(*) filter (where parent_call_id is null and first_ending = 'error') as flagged_errors,
        count(*) filter (
            where parent_call_id is null and first_ending in ('exit', 'signal', 'timeout')
        ) as shell_failures
    from dsh.calls
    group by run_id
)

select
    run_id,
    title,
    (header ->> 'version')::integer as version,  -- The version of its log's format.
    header ->> 'parent_session' as parent_session,  -- The session that started it, or that a user forked it from.
    (header ->> 'depth')::bigint as depth,  -- How many subagents deep it is.
    header ->> 'preset' as preset,  -- Its agent preset.
    last_seq + coalesce(last_chunks, 0) as events,  -- Its events, with every stream chunk and inherited event.
    inherited_events,  -- Those copied from its parent. No other column counts them.
    coalesce(turns, 0) as turns,  -- Its turns.
    coalesce(steps, 0) as steps,  -- Its steps.
    coalesce(tool_calls, 0) as tool_calls,  -- The calls that the model made itself.
    coalesce(nested_tool_calls, 0) as nested_tool_calls,  -- The calls made inside `run_code`.
    coalesce(flagged_errors, 0) as flagged_errors,  -- The model's calls that DSH flagged as errors.
    coalesce(shell_failures, 0) as shell_failures,  -- Its commands that exited non-zero, were killed or timed out.
    llm_retries,  -- Its `llm/retry` events.
    final_turn_reason  -- Why its last finished turn ended.
from logged
left join streams using (run_id)
left join turns using (run_id)
left join steps using (run_id)
left join calls using (run_id)
left join dsh.titles using (run_id);

-- One row per session: the plugin's task summary.
create view dsh.task_summary as
with used as (
    select
        run_id,
        {
            'input': sum(uncached_input_tokens)::bigint, 'output': sum(output_tokens)::bigint,
            'cache_read': sum(cache_read_tokens)::bigint, 'cache_write': sum(cache_write_tokens)::bigint,
            'total': sum(input_tokens + output_tokens)::bigint
        } as usage
    from dsh.model_calls
    group by run_id
),

plans as (
    select run_id, count(*) as lists from dsh.plans group by run_id
),

edits as (
    select run_id, count(distinct node_id) as edits from dsh.file_changes group by run_id
)

select
    run_id,
    dsh.status_word(status, 1) as status,  -- `RUNNING`, `SUCCESS`, `FAILED` or `CANCELLED`, as its last turn.
    wall_ms as duration_ms,  -- Time from its creation to the end of its last turn.
    {
        'phases': coalesce(turns, 0),
        'agents': coalesce(nodes_by_kind['agent'], 0)::bigint,
        'tools': coalesce(nodes_by_kind['tool'], 0)::bigint,
        'skills': coalesce(nodes_by_kind['skill'], 0)::bigint,
        'subagents': coalesce(nodes_by_kind['subagent'], 0)::bigint,
        'plans': coalesce(lists, 0),
        'code_changes': coalesce(edits, 0),
        'tests': coalesce(nodes_by_kind['test'], 0)::bigint,
        'errors': llm_errors + tool_errors,
        'retries': retries,
        'files_changed': coalesce(len(files_changed), 0)
    } as counts,  -- Nodes of each type, but only lists as plans and successful edits as changes; failed calls; retries.
    usage as tokens,  -- Usage as DSH counts it, compactions included. `total` is the sum of the other four.
    [
        {'id': it.node_id, 'name': it.name, 'duration_ms': it.duration_ms} for it in slowest_steps
    ] as slowest_steps,  -- The three longest steps.
    [
        {'id': it.node_id, 'name': it.name, 'error': it.error} for it in failed_nodes
    ] as failed_steps,  -- The steps and calls whose last attempt failed.
    [
        {'id': it.node_id, 'name': it.name, 'attempts': it.attempts} for it in retried_nodes
    ] as retried_steps,  -- Those that were tried again.
    [{'name': it.tool, 'calls': it.calls} for it in most_used_tools] as most_used_tools,  -- The five with most calls.
    coalesce(files_changed, []) as files_changed  -- The workspace's files that its edits changed.
from run_summaries
semi join (select run_id from base.runs where source = 'dsh') using (run_id)
left join used using (run_id)
left join plans using (run_id)
left join edits using (run_id);

-- One row per session that did any work: where its time went.
create view dsh.task_profile as
with types as (
    select
        run_id,
        map_from_entries(list((type, {'count': nodes, 'duration_ms': duration_ms}) order by type)) as by_type
    from (
        select run_id, kind as type, count(*) as nodes, sum(duration_ms)::bigint as duration_ms
        from internal.node_lengths
        where kind not in ('task', 'phase') and duration_ms is not null
        group by run_id, kind
    )
    group by run_id
),

-- A program waits for the calls inside it, so it is not open beside them.
working as (
    select run_id, start_seq, end_seq from dsh.model_calls where attempt is not null
    union all
    select run_id, start_seq, end_seq
    from dsh.calls
    anti join (select run_id, caller_node_id as node_id from dsh.calls) using (run_id, node_id)
),

peaks as (
    select run_id, greatest(max(open_calls), 1)::bigint as parallel_peak
    from (
        select run_id, sum(change) over (partition by run_id order by seq) as open_calls
        from (select run_id, unnest([start_seq, end_seq]) as seq, unnest([1, -1]) as change from working)
        where seq is not null
    )
    group by run_id
)

select
    run_id,
    by_type,  -- For each type of step and call, how many have ended, and their time.
    parallel_peak  -- The most model and tool calls that were open at once.
from peaks
left join types using (run_id);
