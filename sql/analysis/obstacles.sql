-- What stands directly in the way of each node and run. `root_causes` follows these to their ends.

-- One row per run: its state at the head, and the event since which it has had that status.
create view internal.run_standings as
with states as (
    select *, max(to_seq) filter (where status is distinct from head_status) over (partition by run_id) as changed_seq
    from (select *, arg_max(status, from_seq) over (partition by run_id) as head_status from run_history)
),

heads as (
    select *, coalesce(changed_seq, min(from_seq) over (partition by run_id)) as since_seq
    from states
    qualify to_seq is null
)

select
    run_id,
    status,
    coalesce(finished, false) as finished,
    coalesce(not finished or completed = 0 or success = 0, not coalesce(finished, false)) as fell_short,
    since_seq,
    cancellations.seq as cancelled_seq,
    -- A report that repeats itself and stops the run is the mark of a livelock.
    stalls.digest as stalled_digest
from base.runs
left join heads using (run_id)
left join cancellations using (run_id)
left join (
    select run_id, seq as since_seq, 'reconciliation_required' as status, min(digest) as digest
    from progress_reports
    where repeats > 1
    group by all
) as stalls using (run_id, since_seq, status);

-- For each node that has not succeeded, one row with its own cause (`kind`), or one per node to blame (`next_id`).
-- Where `node_id` is null, one row per thing that holds up the run itself.
create view internal.obstacles as
with standings as materialized (
    select * from internal.run_standings
),

heads as materialized (
    select * from node_history where to_seq is null
),

open_nodes as materialized (
    select
        heads.*,
        internal.has_ended(heads.status) as has_ended,
        standings.finished as run_finished,
        standings.since_seq as run_since_seq,
        cancelled_seq,
        stalled_digest
    from heads
    join standings using (run_id)
    where heads.status is distinct from 'succeeded'
),

links as materialized (
    select * from internal.dependencies semi join open_nodes using (run_id, node_id)
),

looped as materialized (
    select run_id, loop_id, status as loop_status, unnest(node_ids) as node_id from loops
),

-- A node's last attempt in its current pass.
last_tries as (
    select
        tries.run_id, tries.node_id, attempt_id, outcome, tries.from_seq, first_seq,
        expires_at <= last_event_at as lapsed
    from (
        select *, min(from_seq) over (partition by run_id, attempt_id) as first_seq
        from attempt_history
        semi join open_nodes using (run_id, node_id)
    ) as tries
    join open_nodes as node
        on tries.run_id = node.run_id and tries.node_id = node.node_id
        and (node.has_ended or tries.iteration is not distinct from node.iteration)
    left join internal.run_clocks as clocks on tries.run_id = clocks.run_id
    where tries.to_seq is null
    qualify row_number() over (partition by tries.run_id, tries.node_id order by tries.position desc, attempt_id) = 1
),

-- One row per dependency of a pending node.
unmet as (
    select
        links.run_id,
        links.node_id,
        parent.node_id as dependency_id,
        parent.status = 'succeeded' as took_other_branch,
        coalesce(internal.satisfies(parent.status, condition), false) as is_met,
        not is_met and internal.has_ended(parent.status) as is_lost,
        internal.dependencies_needed(node.join_mode, node.quorum, count(*) over siblings) as needed,
        count(*) filter (where is_met) over siblings < needed as is_waiting,
        count(*) filter (where not is_lost) over siblings < needed as is_ruled_out
    from links
    join open_nodes as node using (run_id, node_id)
    join heads as parent on links.run_id = parent.run_id and dependency_id = parent.node_id
    where node.status = 'pending' and not undoes
    window siblings as (partition by links.run_id, links.node_id)
),

-- One row per node and thing that might explain it. The lowest `precedence` wins.
candidates (run_id, node_id, precedence, kind, cause_id, detail, since_seq, next_id, tie_break) as (
    select run_id, node_id, 1, 'unknown_effect', effect_id, null::varchar, from_seq, null::varchar, position::bigint
    from effect_history
    where to_seq is null and status = 'unknown'

    union all
    select
        run_id, node_id, 2, 'human_task', human_task_id, coalesce(decision, task.status),
        if(task.status in ('open', 'claimed'), first_seq, task.from_seq), null, task.position
    from (
        select *, min(from_seq) over (partition by run_id, human_task_id) as first_seq from human_task_history
    ) as task
    join open_nodes as node using (run_id, node_id)
    where task.to_seq is null and (human_task_id = blocked_by or task.status in ('open', 'claimed') and not has_ended)

    union all
    select run_id, node_id, 3, 'loop_limit', loop_id, null, from_seq, null, 0
    from looped
    join open_nodes using (run_id, node_id)
    where loop_status = 'exhausted' and (status = 'budget_exhausted' or blocked_by = loop_id)

    union all
    -- A child that was cancelled along with its parent is not to blame.
    select run_id, node_id, 4, 'child_run', child_source_id, calls.status, from_seq, null, 0
    from child_calls as calls
    join open_nodes as node using (run_id, node_id)
    where calls.status <> 'succeeded' and child_source_id is not null
        and not (node.status = 'cancelled' and cancelled_seq is not null)

    union all
    select run_id, node.node_id, 5, null, null, null, node.from_seq, blocked_by, 0
    from open_nodes as node
    semi join (select run_id, node_id as blocked_by from open_nodes) using (run_id, blocked_by)
    where blocked_by <> node.node_id

    union all
    -- A failed turn or span is explained by the last thing that failed inside it, and a running one likewise.
    select part.run_id, whole.node_id, 6, null, null, null, whole.from_seq, part.node_id, -part.position
    from open_nodes as part
    join open_nodes as whole on part.run_id = whole.run_id and part.parent_node_id = whole.node_id
    where part.node_id <> whole.node_id and (
        internal.has_failed(whole.status) and internal.has_failed(part.status)
        or not (whole.has_ended or part.has_ended)
    )

    union all
    select run_id, node_id, 7, 'livelock', stalled_digest, null, run_since_seq, null, 0
    from open_nodes
    where stalled_digest is not null and status = 'running'

    union all
    select run_id, node_id, 8, 'handoff', handoff_id, offer.status, offer.from_seq, null, offer.position
    from handoff_history as offer
    join open_nodes using (run_id, node_id)
    where offer.to_seq is null and offer.status in ('offered', 'accepted') and not has_ended

    union all
    -- The dependencies that rule a node out or, if it can still start, those that it waits for.
    select
        run_id, node_id, 9, if(took_other_branch, 'skipped', null), if(took_other_branch, dependency_id, null),
        null, null, if(took_other_branch, null, dependency_id), took_other_branch::integer
    from unmet
    where is_waiting and not is_met and is_lost = is_ruled_out

    union all
    select
        declared.run_id, declared.node_id, 10,
        case
            when holder.node_id is not null then null
            when declared.kind = 'input' then 'pending_input'
            when declared.kind = 'message' then 'pending_message'
            else 'external_wait'
        end,
        resource_id, null, declared.from_seq, holder.node_id, 0
    from wait_history as declared
    join open_nodes as node using (run_id, node_id)
    left join open_nodes as holder on declared.run_id = holder.run_id and owner_node_id = holder.node_id
    where declared.to_seq is null and not node.has_ended

    union all
    select
        run_id, node_id, 11,
        case
            when outcome = 'unknown' and status = 'reconciliation_required' then 'unknown_attempt'
            when status in ('cancelled', 'skipped') then null
            when outcome = 'running' and run_finished and not has_ended then 'cut_short'
            when outcome = 'expired' or outcome = 'running' and lapsed then 'expired_lease'
            when outcome in ('failed', 'cancelled') then 'failed_attempt'
            when outcome = 'running' and not has_ended then 'running'
        end as verdict,
        attempt_id,
        case when status = 'pending' then 'retry_pending' when has_ended then status end,
        if(outcome = 'running', first_seq, last_tries.from_seq), null, 0
    from last_tries
    join open_nodes using (run_id, node_id)
    where verdict is not null

    union all
    select links.run_id, links.node_id, 12, 'loop_condition', loop_id, null, null, null, 0
    from links
    join looped on links.run_id = looped.run_id and dependency_id = looped.node_id
    join open_nodes as node on links.run_id = node.run_id and links.node_id = node.node_id
    where loop_status = 'waiting_condition' and status = 'pending' and not undoes

    union all
    -- With nothing else on record, the status is all there is.
    select
        run_id, node_id, 13,
        case
            when status in ('cancelled', 'skipped') then status
            when has_ended then 'failed_attempt'
            when status = 'reconciliation_required' then 'unknown_attempt'
            when run_finished then 'cut_short'
            else 'running'
        end,
        case when status = 'skipped' then blocked_by when status <> 'cancelled' then node_id end,
        case
            when status = 'pending' then 'ready'
            when status not in ('cancelled', 'skipped', 'running') then status
        end,
        if(status = 'cancelled', least(cancelled_seq, from_seq), from_seq), null, 0
    from open_nodes
),

chosen as (
    select
        run_id, node_id, position, parent_node_id, has_ended, candidates.kind, cause_id, next_id,
        if(candidates.kind = 'failed_attempt' and is_handler and has_ended, 'compensation', detail) as detail,
        coalesce(since_seq, from_seq) as since_seq
    from candidates
    join open_nodes using (run_id, node_id)
    left join (select distinct run_id, node_id, undoes as is_handler from links where undoes) using (run_id, node_id)
    qualify rank() over (partition by run_id, node_id order by precedence, tie_break) = 1
),

-- What holds up a run without being any node's cause. The nodes' causes will compete at `precedence` 1.
of_runs (run_id, kind, cause_id, detail, since_seq, precedence) as (
    select run_id, 'pending_message', message_id, status, min(from_seq) over (partition by run_id, message_id), 1
    from message_history
    semi join (select run_id from standings where not finished) using (run_id)
    qualify to_seq is null and status in ('admitted', 'delivered', 'read')
    union all
    select distinct run_id, 'loop_condition', loop_id, null, since_seq, 1
    from looped
    join standings using (run_id)
    where loop_status = 'waiting_condition' and not finished
    union all
    select run_id, 'livelock', stalled_digest, null, since_seq, 1 from standings where stalled_digest is not null
    union all
    select
        run_id,
        case
            when not finished then 'running'
            when status = 'cancelled' then 'cancelled'
            when fell_short then 'run_failed'
            else 'failed_score'
        end,
        null,
        if(finished and fell_short, nullif(status, 'cancelled'), null),
        if(status = 'cancelled', least(cancelled_seq, since_seq), since_seq),
        -- Whatever failed inside a run, it is not why the run was cancelled, or why a normal end was scored low.
        if(not fell_short or status = 'cancelled' and cancelled_seq is not null, 0, 2)
    from standings
    where fell_short or run_id in (select run_id from scores where name = 'success' and value < 1)
)

select * from chosen
union all by name
select of_runs.*, finished as run_finished from of_runs join standings using (run_id);
