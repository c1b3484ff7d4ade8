-- What a run's nodes did and left behind, which events belong to them, and what led to what.
-- One row per run and moment, call, version of an item, event or causal link.

create schema if not exists debugger;

-- One row per time that a log reaches, with the first event to reach it. Calls have times, but no sequence numbers.
create view debugger.moments as
with reached as (
    select run_id, seq, max(timestamp) over (partition by run_id order by seq) as moment from internal.event_times
)

select run_id, moment, min(seq) as seq from reached where moment is not null group by run_id, moment;

-- One row per call of a model, a tool or a child run, and per change of a file, with the events that began and ended it.
create view debugger.calls as
with children as (
    select parents.parent_run_id as run_id, source_run_id as child_source_id, max(run_id) as child_run_id
    from internal.parents as parents
    join raw.runs using (run_id)
    group by parents.parent_run_id, source_run_id
),

made as (
    select
        'model_call' as kind, run_id, call_id as id, node_id, status, started_at, ended_at, model as name, provider,
        purpose, input_tokens, cached_input_tokens, output_tokens, input_tokens + output_tokens as tokens, cost_usd
    from llm_calls
    union all by name
    select
        'tool_call' as kind, run_id, call_id as id, node_id, status, started_at, ended_at, tool as name, exit_code,
        is_test, parent_call_id
    from tool_calls
    union all by name
    select
        'file_change' as kind, run_id, concat_ws(':', call_id, path) as id, node_id, change as status,
        changed_at as started_at, changed_at as ended_at, path as name, call_id as parent_call_id
    from file_changes
    union all by name
    select
        'child_run' as kind, run_id, coalesce(child_source_id, node_id) as id, node_id, status, started_at, ended_at,
        child_run_id
    from child_calls
    left join children using (run_id, child_source_id)
),

appearances as (
    select run_id, node_id, min(from_seq) as node_seq from node_history group by run_id, node_id
)

select
    made.*,
    greatest(beginning.seq, node_seq, 1) as first_seq,
    greatest(ending.seq, first_seq) as last_seq
from made
left join appearances using (run_id, node_id)
asof left join debugger.moments as beginning on made.run_id = beginning.run_id and started_at <= beginning.moment
asof left join debugger.moments as ending on made.run_id = ending.run_id and ended_at <= ending.moment;

-- One row per version of anything in a run but a node. `error`, `receipt`, `payload` and `operation` are free text.
create view debugger.item_history as
with tries as (
    select
        run_id, attempt_id, past.from_seq, past.to_seq, past.node_id, past.iteration, past.attempt, past.agent_id,
        past.lease_id, past.fence, past.started_at, past.expires_at, past.turns, past.tokens, past.cost_usd, past.error,
        past.outcome as status,
        case when past.outcome not in ('running', 'waiting') then head.ended_at end as ended_at,
        head.is_retry
    from attempt_history as past
    join attempts as head using (run_id, attempt_id)
)

select 'attempt' as kind, attempt_id as id, * exclude (attempt_id) from tries
union all by name
select
    'artifact' as kind, artifact_id as id, run_id, from_seq, to_seq, node_id, attempt_id, 'recorded' as status, digest,
    commit_sha, consumer_node_ids, created_at as started_at, created_at as ended_at
from artifact_history
union all by name
select
    'effect' as kind, effect_id as id, run_id, from_seq, to_seq, node_id, attempt_id, status, idempotency_key, receipt,
    created_at as started_at, case when status <> 'started' then updated_at end as ended_at
from effect_history
union all by name
select
    'message' as kind, message_id as id, sent.run_id, from_seq, to_seq, sender.node_id, from_attempt_id as attempt_id,
    sent.status, to_agent_id, causation_id, correlation_id, deliveries, payload, created_at as started_at,
    coalesce(processed_at, read_at, created_at) as ended_at
from message_history as sent
left join attempts as sender on sent.run_id = sender.run_id and from_attempt_id = sender.attempt_id
union all by name
select
    'handoff' as kind, handoff_id as id, run_id, from_seq, to_seq, node_id, from_attempt_id as attempt_id, status,
    to_agent_id, to_attempt_id, created_at as started_at,
    case when status not in ('offered', 'accepted') then updated_at end as ended_at
from handoff_history
union all by name
select
    'human_task' as kind, human_task_id as id, run_id, from_seq, to_seq, node_id, attempt_id, status, quorum, decision,
    operation, expires_at, created_at as started_at,
    case when status not in ('open', 'claimed') then updated_at end as ended_at
from human_task_history
union all by name
select 'agent' as kind, agent_id as id, run_id, from_seq, to_seq, status, capacity from agent_history
union all by name
select kind, id, run_id, node_id, name, started_at, 'running' as status, first_seq as from_seq, last_seq as to_seq
from debugger.calls
where first_seq < last_seq
union all by name
select * exclude (first_seq, last_seq), last_seq as from_seq from debugger.calls;

-- One row per event, with the nodes that it belongs to: first the one it names, last those whose status it changed.
create view debugger.event_rows as
with ties as (
    select run_id, seq, node_id, 1 as closeness from events
    union all
    select run_id, seq, attempts.node_id, 1 from events join attempts using (run_id, attempt_id)
    union all
    select run_id, seq, node_id, 2 from internal.node_events
    union all
    select run_id, from_seq, node_id, 3 from debugger.item_history anti join debugger.calls using (run_id, kind, id)
    union all
    select run_id, from_seq, node_id, 4
    from node_history
    qualify status <> lag(status) over (partition by run_id, node_id order by from_seq)
),

closest as (
    select run_id, seq, node_id, position, min(closeness) as closeness
    from ties
    join nodes using (run_id, node_id)
    group by all
),

-- Of a node and its container, the node comes later.
owners as (
    select run_id, seq, list(node_id order by closeness, position desc) as node_ids from closest group by run_id, seq
)

select run_id, seq, timestamp, type, node_ids, details, hash from events left join owners using (run_id, seq);

-- One row per recorded link from a cause to what it led to. Nothing is linked merely for being near in time.
create view debugger.causal_links as
with items as (
    select *, min(from_seq) over (partition by run_id, kind, id) as seq from debugger.item_history qualify to_seq is null
),

starts as (
    select
        run_id,
        node_id,
        min(from_seq) filter (where status not in ('pending', 'skipped', 'upstream_failed', 'cancelled')) as seq
    from node_history
    group by run_id, node_id
),

links (run_id, cause_kind, cause_id, relation, kind, id, seq) as (
    select edges.run_id, 'node', from_node_id, if(kind = 'compensation', 'undone by', 'led to'), 'node', to_node_id, later.seq
    from edges
    join starts as earlier on edges.run_id = earlier.run_id and from_node_id = earlier.node_id
    join starts as later on edges.run_id = later.run_id and to_node_id = later.node_id
    where kind <> 'contains' and from_node_id <> to_node_id and earlier.seq <= later.seq
    union all
    select run_id, 'node', parent_node_id, 'started', 'node', node_id, seq
    from nodes
    join starts using (run_id, node_id)
    where (run_id, node_id) not in (select (run_id, to_node_id) from edges where kind <> 'contains')
    union all
    select past.run_id, coalesce(items.kind, 'node'), blocked_by, 'ruled out', 'node', past.node_id, min(past.from_seq)
    from node_history as past
    left join items on past.run_id = items.run_id and blocked_by = id and items.kind in ('human_task', 'child_run')
    where blocked_by <> past.node_id
    group by all
    union all
    select run_id, 'node', owner_node_id, 'holds up', 'node', node_id, from_seq from wait_history
    union all
    select run_id, 'node', chain[2], 'holds up', 'node', node_id, since_seq
    from root_causes
    semi join (select * from nodes where status = 'pending') using (run_id, node_id)
    anti join waits using (run_id, node_id)
    union all
    select run_id, 'attempt', lag(id) over tries, 'retried as', kind, id, seq
    from items
    where kind = 'attempt'
    window tries as (partition by run_id, node_id, iteration order by seq, attempt)
    qualify is_retry
    union all
    select
        run_id,
        case when attempt_id is not null then 'attempt' when parent_call_id is not null then 'tool_call' else 'node' end,
        coalesce(attempt_id, parent_call_id, node_id),
        case kind
            when 'attempt' then 'ran as' when 'artifact' then 'produced' when 'effect' then 'caused'
            when 'message' then 'sent' when 'handoff' then 'offered' when 'human_task' then 'asked'
            when 'file_change' then 'made' else 'called'
        end,
        kind, id, seq
    from items
    where is_retry is not true
    union all
    select reply.run_id, cause.kind, cause.id, 'prompted', reply.kind, reply.id, reply.seq
    from items as reply
    join items as cause on reply.run_id = cause.run_id and reply.causation_id = cause.id
    union all
    select run_id, kind, id, 'taken over as', 'attempt', to_attempt_id, from_seq from items
    union all
    select run_id, kind, id, 'meant for', 'node', unnest(consumer_node_ids), seq from items
)

select distinct * from links where cause_id is not null and id is not null and seq is not null;
