-- One row per version of the snapshot's own fields.
create view graphrun.run_history as
with unpacked as (
    select
        *,
        json_transform(body, '{
            "status": "varchar", "phase": "varchar", "createdAt": "timestamp", "completedAt": "timestamp",
            "revisionDigest": "varchar", "occurrenceRef": {"occurrenceId": "varchar"}, "budget": "json"
        }') as run
    from graphrun.versions
    where kind = 'run'
)

select
    run_id,
    from_seq,
    to_seq,
    run.status,
    coalesce(run.status in (
        'succeeded', 'failed', 'partial', 'cancelled', 'blocked', 'deadlocked', 'budget_exhausted'
    ), false) as finished,
    case when finished then (run.status in ('succeeded', 'failed', 'partial'))::integer end as completed,
    case when finished then (run.status = 'succeeded')::integer end as success,
    run.createdAt as started_at,
    case when finished then run.completedAt end as ended_at,
    run.phase,
    run.revisionDigest as revision_digest,
    run.occurrenceRef.occurrenceId as occurrence_id,
    run.budget
from unpacked;

-- One row per version of the budget used.
create view graphrun.budget_history as
select
    run_id, from_seq, to_seq,
    try_cast(body ->> 'turns' as bigint) as turns,
    try_cast(body ->> 'tokens' as bigint) as tokens,
    try_cast(body ->> 'costUsd' as double) as cost_usd,
    try_cast(body ->> 'wallMs' as bigint) as wall_ms,
    try_cast(body ->> 'spawnCount' as bigint) as spawn_count
from graphrun.versions
where kind = 'budgetUsed';

-- One row per run, with or without a snapshot.
create view graphrun.run_kinds as
with heads as (
    select
        run_id,
        any_value(body ->> 'id') filter (where kind = 'definition') as definition_id,
        any_value(body ->> 'authorityMode') filter (where kind = 'authority') as authority_mode
    from graphrun.versions
    where kind in ('definition', 'authority') and to_seq is null
    group by run_id
),

graph_parts as (
    select run_id, from_seq, node_id as part from graphrun.node_definitions
    union all
    select run_id, since_seq, from_node_id || '>' || to_node_id from graphrun.task_edges
),

-- The graph as first defined: what an agent adds to it later differs from seed to seed.
first_graphs as (
    select run_id, 'graph-' || left(sha256(string_agg(distinct part, ' ' order by part)), 12) as graph_id
    from (select * from graph_parts qualify from_seq = min(from_seq) over (partition by run_id))
    group by run_id
),

forks as (
    select distinct run_id, true as is_fork from base.events where type = 'thread.forked'
)

select
    run_id,
    case
        when is_fork and heads.run_id is null then 'other'
        when authority_mode = 'shadow' then 'shadow'
        when parent_source_id is not null then 'child'
        else 'root'
    end as role,
    -- The Team writer makes a new definition id for every run.
    case when definition_id like 'team-definition:%' then graph_id else definition_id end as default_case,
    case
        when heads.run_id is not null then ['attempts', 'effects', 'handoffs', 'human_tasks', 'messages', 'waits']
    end as recorded
from base.runs
left join heads using (run_id)
left join first_graphs using (run_id)
left join forks using (run_id)
where source = 'graphrun';
