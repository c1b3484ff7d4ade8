-- The graph of a run that is logged as spans of time inside one another. Such a source stages `span_tree`, and takes
-- its nodes, attempts and edges from the views below.

-- One row per span. A parent's `seq` is below its child's, so there are no cycles.
create view internal.span_tree as
select
    null::varchar as source,
    null::varchar as run_id,
    null::varchar as node_id,
    null::varchar as parent_node_id,
    null::bigint as seq,  -- The event that began it.
    null::varchar as kind,  -- `model` or `tool` for a call, else `agent`, `span` or the source's word.
    null::varchar as name,
    null::boolean as is_key,
    null::timestamp as started_at,
    null::timestamp as ended_at,
    null::varchar as outcome,  -- `succeeded`, `failed` or `cancelled`; null if it has not ended.
    null::varchar as error,  -- The class of its error.
    null::bigint as tokens
where false;

-- One row per run: where its scope ends, and whether that is the end of its log.
create view internal.span_horizons as
select run_id, last_seq, last_seq = head_seq as at_head, last_event_at
from (
    select run_id, max(seq) as last_seq, max(try_cast(timestamp as timestamp)) as last_event_at
    from base.events
    where source in ('otlp', 'inspect')
    group by run_id
)
join base.runs using (run_id);

-- Whether a call had ended by the last event in scope.
create macro internal.ended_in_scope(end_time, is_at_head, horizon) as
is_at_head or end_time <= horizon;

-- A count of tokens, unless it cannot be one.
create macro internal.token_count(amount) as
case when amount between 0 and 1e12 then amount::bigint end;

-- One row per span, with the first event by which it had ended.
create view internal.span_ends as
with clock as (
    select run_id, try_cast(timestamp as timestamp) as event_at, min(seq) as event_seq
    from base.events
    where source in ('otlp', 'inspect')
    group by all
)

select
    tree.*,
    case
        when outcome is null then null
        when event_seq is not null then greatest(event_seq, seq)
        when at_head then last_seq
    end as end_seq
from internal.span_tree as tree
join internal.span_horizons as horizons using (run_id)
asof left join clock on tree.run_id = clock.run_id and tree.ended_at <= event_at;

-- One row per version of a span's node.
create view internal.span_nodes as
with placed as (
    select *, (row_number() over (partition by run_id order by seq) - 1)::integer as position from internal.span_ends
)

select
    source, run_id, node_id, position, kind, name, parent_node_id, started_at,
    if(has_ended, end_seq, seq) as from_seq,
    if(has_ended, null, end_seq) as to_seq,
    if(has_ended, outcome, 'running') as status,
    is_key or (has_ended and outcome = 'failed') as is_key,
    if(has_ended, placed.ended_at, null) as ended_at,
    if(has_ended, placed.ended_at, started_at) as updated_at,
    if(has_ended and outcome = 'succeeded' and kind in ('model', 'tool'), node_id || '#1', null) as accepted_attempt_id
from placed
cross join (values (false), (true)) as versions (has_ended)
where if(has_ended, end_seq is not null, end_seq is distinct from seq);

-- One row per call that was made inside a tool call, with the nearest such.
create view internal.span_callers as
with recursive tree as materialized (
    select run_id, node_id, parent_node_id, kind from internal.span_tree
),

inside (run_id, node_id, caller_id, kind) as (
    select child.run_id, child.node_id, child.parent_node_id, child.kind
    from tree as child
    join tree as parent on child.run_id = parent.run_id and child.parent_node_id = parent.node_id
    where parent.kind = 'tool'
    union all
    select tree.run_id, tree.node_id, caller_id, tree.kind
    from inside
    join tree on inside.run_id = tree.run_id and inside.node_id = tree.parent_node_id
    where inside.kind <> 'tool'
)

select run_id, node_id, caller_id from inside where kind in ('model', 'tool');

-- One row per version of a call's one attempt. Calls that overlap in time, and contain no others, share a stage.
create view internal.span_attempts as
with nested as (
    select run_id, caller_id as node_id, elapsed_ms(min(started_at), max(ended_at)) as nested_ms
    from internal.span_callers
    join internal.span_tree using (run_id, node_id)
    group by all
),

tries as (
    select
        *,
        nested.node_id is null as is_innermost,
        coalesce(started_at >= max(ended_at) over earlier, true) as begins_stage
    from internal.span_ends
    left join nested using (run_id, node_id)
    where kind in ('model', 'tool')
    window earlier as (
        partition by run_id, nested.node_id is null order by seq rows between unbounded preceding and 1 preceding
    )
),

staged as (
    select *, max(seq) filter (where begins_stage and is_innermost) over (partition by run_id order by seq) as stage_seq
    from tries
)

select
    source, run_id, node_id, started_at,
    node_id || '#1' as attempt_id,
    1 as attempt,
    seq::integer as position,
    if(is_innermost, stage_seq, null) as stage,
    if(has_ended, end_seq, seq) as from_seq,
    if(has_ended, null, end_seq) as to_seq,
    if(has_ended, staged.outcome, 'running') as outcome,
    if(has_ended, staged.outcome, 'running') as status,
    if(has_ended, ended_at, started_at) as updated_at,
    if(has_ended, ended_at, started_at) as changed_at,
    if(has_ended, staged.nested_ms, null) as nested_ms,
    if(has_ended, staged.tokens, null) as tokens,
    if(has_ended, staged.error, null) as error
from staged
cross join (values (false), (true)) as versions (has_ended)
where if(has_ended, end_seq is not null, end_seq is distinct from seq);

-- One row per span that began after a sibling had ended, from the last sibling to do so.
create view internal.span_edges as
with siblings as materialized (
    select source, run_id, node_id, coalesce(parent_node_id, '') as parent_id, seq, started_at, ended_at
    from internal.span_tree
),

ends as (
    -- An instant ends just after it begins, or it would follow itself.
    select
        run_id, parent_id, greatest(ended_at, started_at + interval 1 microsecond) as over_at,
        max(seq) as seq, arg_max(node_id, seq) as node_id
    from siblings
    where ended_at is not null
    group by all
)

select
    later.source,
    later.run_id,
    concat_ws(':', 'sequence', earlier.node_id, later.node_id) as edge_id,
    earlier.node_id as from_node_id,
    later.node_id as to_node_id,
    'sequence' as kind,
    'always' as condition,
    later.seq as position,
    later.seq as since_seq
from siblings as later
asof join ends as earlier
    on later.run_id = earlier.run_id and later.parent_id = earlier.parent_id and later.started_at >= earlier.over_at
where earlier.seq < later.seq;
