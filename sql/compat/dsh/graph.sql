-- The task graph in the shape of the plugin dsh-task-graph. docs/moving.md lists where the values differ.
-- One row per session and node, or edge.

-- A node's status in the plugin's words.
create macro dsh.status_word(core_status, attempts_made) as
case
    when core_status = 'running' and attempts_made > 1 then 'RETRYING'
    when core_status in ('succeeded', 'completed') then 'SUCCESS'
    else upper(core_status)
end;

-- One row per node of a session's task graph.
create view dsh.task_nodes as
with logged as materialized (
    select * from dsh.events
),

-- A prompt that was logged just before its turn began belongs to that turn.
prompts as (
    select events.run_id, seq, source_seq, if(events.node_id = 'task', turns.node_id, events.node_id) as node_id
    from logged as events
    asof left join dsh.turns as turns on events.run_id = turns.run_id and seq <= start_seq
    where type = 'user/message' and details is not null
),

shown_events as (
    select run_id, node_id, list(source_seq order by seq) as event_ids
    from (
        select run_id, seq, source_seq, node_id from prompts
        union all
        select run_id, seq, source_seq, node_id
        from logged
        where node_id is not null
            and regexp_matches(type, '^(session/title|turn/|step/|llm/|tool/|todo/|request/header)')
    )
    group by run_id, node_id
),

asked as (
    select
        run_id,
        node_id,
        arg_max(model, attempt) as model,
        {
            'input': sum(uncached_input_tokens)::bigint, 'output': sum(output_tokens)::bigint,
            'cache_read': sum(cache_read_tokens)::bigint, 'cache_write': sum(cache_write_tokens)::bigint
        } as tokens
    from dsh.model_calls
    where attempt is not null
    group by run_id, node_id
),

called as (
    select run_id, node_id, any_value(tool) as tool_name, any_value(subject) filter (where kind = 'code') as file
    from dsh.calls
    group by run_id, node_id
),

children as (
    select run_id, node_id, list_sort(list(child_source_id)) as child_sessions
    from dsh.child_calls
    where child_source_id is not null
    group by run_id, node_id
),

said as (
    select
        texts.run_id,
        coalesce(prompts.node_id, texts.node_id) as node_id,
        arg_min(text, seq) filter (where part in ('prompt', 'input')) as input,
        arg_max(text, seq) filter (where part in ('reply', 'output', 'todos')) as output
    from dsh.texts as texts
    left join prompts using (run_id, seq)
    group by all
)

select
    run_id,
    node_id as id,  -- `task`, `phase-<turn>`, `step-<turn>-<step>`, `tool-<call id>` or `plan-<parent>-<position>`.
    position,
    kind as type,  -- `task`, `phase`, `agent`, `tool`, `test`, `code`, `skill`, `subagent` or `plan`.
    coalesce(
        case kind
            when 'task' then dsh.headline(title, 60)
            when 'phase' then dsh.headline(input, 48)
            when 'subagent' then dsh.headline(try(input ->> 'description'), 40)
        end,
        name
    ) as name,  -- With content, a task's title, a turn's prompt and a subagent's description.
    dsh.status_word(status, attempts) as status,  -- `RUNNING`, `RETRYING`, `SUCCESS`, `FAILED` or `CANCELLED`.
    parent_node_id as parent_id,  -- The node that contains it.
    epoch_ms(started_at) as start_time,  -- When it began, in milliseconds since 1970.
    epoch_ms(ended_at) as end_time,  -- When it ended, likewise.
    duration_ms,  -- Its length. A step's includes its tools; a call's is the sum of its finished attempts.
    coalesce(event_ids, []) as event_ids,  -- Its events, by the log's own `seq`.
    coalesce(attempts, 0) as attempts,  -- Its tries, the first included.
    is_key,
    error,  -- The code that its last attempt failed with.
    model,
    asked.tokens,  -- A step's usage as DSH counts it: `input` leaves out the cached tokens.
    finish_reason,
    tool_name,  -- A call's tool.
    file,  -- The file to edit, from the workspace's root.
    child_sessions,  -- The ids of the subagents that it started.
    input,  -- With content, a turn's prompt or a call's arguments.
    output  -- With content, a step's reply, a call's last output or the latest todo list.
from internal.node_lengths
semi join (select run_id from base.runs where source = 'dsh') using (run_id)
left join shown_events using (run_id, node_id)
left join asked using (run_id, node_id)
left join (select run_id, node_id, finish_reason from dsh.steps) using (run_id, node_id)
left join called using (run_id, node_id)
left join children using (run_id, node_id)
left join said using (run_id, node_id)
left join dsh.titles using (run_id);

-- One row per edge of that graph.
create view dsh.task_edges as
with heads as materialized (
    select run_id, node_id, position, parent_node_id from dsh.node_history where to_seq is null
),

links as (
    select run_id, parent_node_id as source, node_id as target, 'contains' as type, position, 0 as rank
    from heads
    where parent_node_id is not null
    union all
    select ordering.run_id, from_node_id, to_node_id, kind, heads.position, 1 + ordering.position
    from dsh.implied_edges as ordering
    join heads on ordering.run_id = heads.run_id and to_node_id = node_id
    union all
    select run_id, node_id, node_id, 'retries', null, heads.position
    from heads
    semi join (select run_id, node_id from dsh.attempt_history where attempt = 2) using (run_id, node_id)
)

select
    run_id,
    'e' || row_number() over (partition by run_id order by position, rank) as id,  -- `e1`, `e2` and so on.
    source,  -- The earlier or owning node.
    target,  -- The other one.
    type  -- `contains`, `retries`, or the `kind` in `edges`, such as `depends_on`, `calls` or `consumes`.
from links;

-- One row per session that did any work: its critical path, through all its turns.
create view dsh.task_critical_path as
with path as materialized (
    select run_id, node_id, position, duration_ms
    from critical_path
    semi join (select run_id from base.runs where source = 'dsh') using (run_id)
),

heads as materialized (
    select * from dsh.node_history where to_seq is null
),

on_path as materialized (
    select run_id, node_id from path
    union
    select run_id, parent_node_id from heads semi join path using (run_id, node_id) where kind = 'agent'
    union
    select run_id, 'task' from path
),

all_nodes as (
    select
        run_id,
        list(node_id order by position) as node_ids,
        any_value(elapsed_ms(started_at, ended_at)) filter (where kind = 'task') as total_ms
    from heads
    semi join on_path using (run_id, node_id)
    group by run_id
),

all_edges as (
    select run_id, list(id order by id[2:]::bigint) as edge_ids
    from dsh.task_edges
    semi join (select run_id, node_id as source from on_path) using (run_id, source)
    semi join (select run_id, node_id as target from on_path) using (run_id, target)
    where type not in ('contains', 'retries')
    group by run_id
),

weights as (
    select
        run_id,
        coalesce(list(node_id order by position) filter (where duration_ms > 0), []) as hot_node_ids,
        sum(duration_ms)::bigint as duration_ms
    from path
    group by run_id
)

select
    run_id,
    node_ids,  -- The nodes on it, with the task and their turns.
    hot_node_ids,  -- Those that took time.
    edge_ids,  -- The edges between its nodes.
    duration_ms,  -- Its time in model and tool calls. Waits before a retry or a prompt are not part of it.
    total_ms  -- The task's length.
from weights
join all_nodes using (run_id)
left join all_edges using (run_id);
