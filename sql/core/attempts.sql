-- One row per version of an attempt. Its `outcome` is `running`, `waiting` (for a person), `succeeded`, `failed`,
-- `expired` (its lease was lost), `cancelled`, `unknown`, or `continued` (another attempt took the work over).
create view attempt_history as
select
    null::varchar as run_id,
    null::varchar as attempt_id,  -- The attempt's id. It can repeat in other runs.
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::integer as position,
    null::varchar as node_id,  -- The node attempted.
    null::integer as iteration,  -- The pass of the node's loop, from 0; null outside a loop.
    null::integer as attempt,  -- Its number for that node and pass, from 1.
    null::bigint as stage,  -- Where a run works in stages, each waiting for all of the one before: its stage's rank.
    null::varchar as agent_id,  -- The agent that holds it.
    null::varchar as status,  -- Its status, in its source's words.
    null::varchar as outcome,  -- Its status in words that all sources share.
    null::varchar as lease_id,  -- The lease that it runs under.
    null::bigint as fence,  -- The lease's fencing number.
    null::timestamp as started_at,  -- When it began.
    null::timestamp as updated_at,  -- When its writer last touched it, which need not be when it ended.
    null::timestamp as changed_at,  -- When this version became true.
    null::timestamp as expires_at,  -- When its lease runs out.
    null::bigint as nested_ms,  -- The time that it spent in other attempts, which ran inside it.
    null::bigint as turns,  -- Model turns used.
    null::bigint as tokens,  -- Tokens used.
    null::double as cost_usd,  -- Money spent.
    null::varchar as error  -- The error text that it ended with.
where false;

-- One row per attempt, at its run's head.
create view attempts as
with transitions as (
    select
        run_id,
        attempt_id,
        min(changed_at) filter (where outcome <> 'running') as stopped_at,
        min(changed_at) filter (where outcome not in ('running', 'waiting')) as noticed_end_at
    from attempt_history
    group by run_id, attempt_id
),

heads as (
    select
        *,
        -- A lapsed lease may be noticed long afterwards; the attempt ended when it lapsed.
        case when outcome in ('running', 'expired') then expires_at end as deadline
    from attempt_history
    join transitions using (run_id, attempt_id)
    join internal.run_clocks using (run_id)
    where to_seq is null
)

select
    * exclude (from_seq, to_seq, changed_at, stopped_at, noticed_end_at, deadline, last_event_at),
    case when noticed_end_at is not null then least(noticed_end_at, deadline) end as ended_at,  -- When it ended.
    greatest(
        elapsed_ms(started_at, least(coalesce(stopped_at, last_event_at), deadline)) - coalesce(nested_ms, 0),
        if(started_at is null, null, 0)
    ) as work_ms,  -- Time spent working so far, without waits for a person, nested attempts or an outlived lease.
    coalesce(
        lag(outcome) over (partition by run_id, node_id, iteration order by position)
            in ('failed', 'expired', 'cancelled', 'unknown'),
        false
    ) as is_retry  -- Whether it repeats one that went wrong. A loop's next pass, a handoff and a resumption do not.
from heads;
