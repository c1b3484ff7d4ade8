-- Each search here starts at the causes and works outwards, or counts its steps, so no cycle can keep it going.

-- One row per node that has not succeeded, with the cause at the end of its obstacles, inside its own run.
-- The obstacles of runs pass through.
create view internal.local_causes as
with recursive everything as materialized (
    select * from internal.obstacles
),

suspects as materialized (
    select * from everything where node_id is not null
),

-- Of several dependencies, blame the one behind which lies the gravest cause: a failure, then a wait, then work.
gravities (run_id, node_id, gravity) as (
    select
        run_id, node_id,
        case
            when has_ended or kind in ('unknown_effect', 'unknown_attempt', 'livelock') then 1
            when detail = 'ready' then 4
            when kind in ('running', 'handoff', 'child_run') then 3
            else 2
        end
    from suspects
    where kind is not null
    union
    select suspects.run_id, suspects.node_id, gravity
    from gravities
    join suspects on gravities.run_id = suspects.run_id and gravities.node_id = next_id
),

-- A dependency that leads to no cause at all leads into a cycle, which is graver still.
obstacles as materialized (
    select suspects.*
    from suspects
    left join (
        select run_id, node_id as next_id, min(gravity) as gravity from gravities group by all
    ) using (run_id, next_id)
    qualify row_number() over (partition by run_id, node_id order by gravity nulls first, cause_id, next_id) = 1
),

pointers as materialized (
    select run_id, node_id, next_id, since_seq from obstacles where kind is null
),

explained (run_id, node_id) as (
    select run_id, node_id from obstacles where kind is not null
    union all
    select pointers.run_id, pointers.node_id
    from explained
    join pointers on explained.run_id = pointers.run_id and explained.node_id = next_id
),

-- Declared waits alone can form a cycle. So can waits and dependencies together, which the kernel does not notice.
links as materialized (
    select *, count(*) over (partition by run_id, is_declared) as link_count
    from (
        select run_id, true as is_declared, node_id, owner_node_id as next_id, from_seq as since_seq
        from wait_history
        where to_seq is null and owner_node_id is not null
        union all
        select run_id, false, node_id, next_id, since_seq from pointers anti join explained using (run_id, node_id)
    )
),

laps (run_id, is_declared, start_id, node_id, next_id, since_seq, hops) as (
    select run_id, is_declared, node_id, node_id, next_id, since_seq, 1 from links
    union all
    select laps.run_id, laps.is_declared, start_id, links.node_id, links.next_id, links.since_seq, hops + 1
    from laps
    join links on laps.run_id = links.run_id and laps.is_declared = links.is_declared and laps.next_id = links.node_id
    where laps.next_id <> start_id and hops < link_count
),

cycles as (
    select run_id, start_id as node_id, list(laps.node_id order by hops) as ring, max(since_seq) as closed_seq
    from laps
    group by run_id, start_id, is_declared
    having bool_or(next_id = start_id)
    qualify row_number() over (partition by run_id, start_id order by is_declared desc) = 1
),

-- A node that failed for a reason of its own keeps that reason, though it may have left a wait behind.
placed as materialized (
    select *, ring is not null and (kind is null or not has_ended) as is_in_cycle
    from obstacles
    left join cycles using (run_id, node_id)
),

followers as materialized (
    select run_id, node_id, next_id from placed where kind is null and not is_in_cycle
),

chains (run_id, node_id, cause_node_id, chain) as (
    select run_id, node_id, node_id, if(is_in_cycle, ring, [node_id]) from placed where kind is not null or is_in_cycle
    union all
    select followers.run_id, followers.node_id, cause_node_id, list_prepend(followers.node_id, chain)
    from chains
    join followers on chains.run_id = followers.run_id and chains.node_id = next_id
)

select
    chains.run_id,
    chains.node_id,
    if(cause.is_in_cycle, 'wait_cycle', cause.kind) as kind,
    if(cause.is_in_cycle, list_min(cause.ring), cause.cause_id) as cause_id,
    if(cause.is_in_cycle, cause.closed_seq, cause.since_seq) as since_seq,
    chain,
    if(cause.is_in_cycle, null, cause.detail) as detail,
    if(cause.is_in_cycle, list_sort(cause.ring), null) as members,
    cause_node_id,
    cause.has_ended as cause_has_ended,
    node.position,
    node.parent_node_id
from chains
join placed as node using (run_id, node_id)
join placed as cause on chains.run_id = cause.run_id and cause_node_id = cause.node_id
union all by name
select run_id, kind, cause_id, since_seq, detail, precedence, run_finished, []::varchar[] as chain
from everything
where node_id is null;

-- How well a cause accounts for a run's standing; lower is better. A finished run is explained by what went wrong, and
-- an unfinished one by what it waits for.
create macro internal.cause_rank(cause_kind, cause_detail, is_settled, run_finished) as
case
    when cause_kind = 'livelock' then 1
    when cause_kind = 'unknown_effect' then 2
    when cause_kind = 'unknown_attempt' then 3
    when cause_kind = 'wait_cycle' then 4
    when cause_kind = 'loop_limit' then 5
    when cause_detail = 'compensation' then 6
    when run_finished then if(cause_kind = 'cancelled', 8, 7)
    when is_settled then 20
    when cause_detail in ('ready', 'retry_pending') and cause_kind <> 'expired_lease' then 15
    else 7 + coalesce(list_position(
        ['running', 'handoff', 'expired_lease', 'human_task', 'child_run', 'loop_condition'], cause_kind
    ), 9)
end;

-- One row per node that has not succeeded, and one per run that has not (`node_id` is null): why not. A child run is
-- followed if it is in scope.
create view root_causes as
with recursive causes as materialized (
    select * from internal.local_causes
),

contenders as (
    select
        *,
        count(node_id) over (partition by run_id, cause_node_id) as nodes_held,
        bool_or(run_finished) over whole as is_finished,
        -- Turns and spans follow one another, so the last failure ended the run. In a graph, the first one did.
        bool_or(parent_node_id is not null) over whole as is_nested
    from causes
    where kind not in ('skipped', 'cut_short')
    window whole as (partition by run_id)
    qualify parent_node_id is null and is_finished is not null
),

of_runs as (
    select
        run_id,
        -- Work goes on during a handoff, so it holds up a node but not its run.
        if(contenders.kind = 'handoff', 'running', contenders.kind) as kind,
        if(contenders.kind = 'handoff', cause_node_id, contenders.cause_id) as cause_id,
        if(contenders.kind = 'handoff', 'handoff', contenders.detail) as detail,
        since_seq, chain, members, cause_node_id
    from contenders
    qualify row_number() over (
        partition by run_id
        order by
            coalesce(precedence, 1),
            internal.cause_rank(contenders.kind, contenders.detail, cause_has_ended, is_finished),
            if(is_nested, -position, 0), nodes_held desc, since_seq, len(chain) desc, position, contenders.cause_id
    ) = 1
),

children as (
    select parent_run_id as run_id, source_run_id as cause_id, 'child_run' as kind, max(run_id) as child_run_id
    from internal.parents
    join base.runs using (run_id)
    semi join of_runs using (run_id)
    group by all
),

local as materialized (
    select *
    from (select * from causes where node_id is not null union all by name select * from of_runs)
    left join children using (run_id, kind, cause_id)
),

callers as materialized (
    select run_id, child_run_id, chain from local where node_id is null and child_run_id is not null
),

-- Each run's cause after going down through its child runs.
followed (run_id, chain, root_run_id, root_kind, root_cause_id, root_node_id, root_detail) as (
    select run_id, chain, run_id, kind, cause_id, cause_node_id, detail
    from local
    where node_id is null and child_run_id is null
    union all
    select
        callers.run_id, callers.chain || ['run:' || child_run_id] || followed.chain,
        root_run_id, root_kind, root_cause_id, root_node_id, root_detail
    from followed
    join callers on followed.run_id = child_run_id
)

select
    local.run_id,
    node_id,  -- The node to be explained; null for the run itself.
    kind,  -- The kind of cause, such as `failed_attempt`, `wait_cycle`, `human_task`, `child_run` or `running`.
    coalesce(child_run_id, cause_id) as cause_id,  -- The attempt, effect, task, handoff, message, loop or run at fault.
    since_seq,  -- The event since which that has been so.
    local.chain || if(
        root_run_id is null, [], ['run:' || child_run_id] || followed.chain
    ) as chain,  -- The nodes from this one to the cause. `run:<id>` marks a step into a child run.
    detail,  -- A word more on the cause, such as `timed_out`, `decline`, `retry_pending` or `compensation`.
    members,  -- The nodes of a `wait_cycle`, sorted.
    cause_node_id,  -- The node of this run that the cause belongs to.
    coalesce(root_run_id, local.run_id) as root_run_id,  -- The run in which the chain ends.
    if(root_run_id is null, kind, root_kind) as root_kind,  -- `kind`, as it is in that run.
    if(root_run_id is null, cause_id, root_cause_id) as root_cause_id,  -- `cause_id`, likewise.
    if(root_run_id is null, cause_node_id, root_node_id) as root_node_id,  -- `cause_node_id`, likewise.
    if(root_run_id is null, detail, root_detail) as root_detail  -- `detail`, likewise.
from local
left join followed on child_run_id = followed.run_id
order by local.run_id, position nulls first, node_id;
