-- One row per version of an attempt.
create view graphrun.attempt_history as
with unpacked as (
    select
        *,
        json_transform(body, '{
            "nodeId": "varchar", "iterationPath": ["integer"], "attempt": "integer", "agentId": "varchar",
            "status": "varchar", "participationStatus": "varchar", "leaseId": "varchar", "fence": "bigint",
            "createdAt": "timestamp", "updatedAt": "timestamp", "expiresAt": "timestamp", "error": "varchar",
            "usage": {"turns": "bigint", "tokens": "bigint", "costUsd": "double"}
        }') as try
    from graphrun.versions
    where kind = 'attempts'
)

select
    unpacked.run_id,
    id as attempt_id,
    from_seq,
    to_seq,
    position,
    try.nodeId as node_id,
    try.iterationPath[-1] as iteration,
    coalesce(try.attempt, 1) as attempt,
    try.agentId as agent_id,
    try.status,
    case
        when try.status in ('active', 'cancelling') then 'running'
        when try.status = 'waiting_human' then 'waiting'
        when try.status = 'accepted' then 'succeeded'
        when try.status = 'rejected' then 'failed'
        when try.status = 'cancelled' then 'cancelled'
        when try.participationStatus in ('handed_off', 'human_decided', 'superseded') then 'continued'
        when try.status = 'expired' and try.participationStatus is distinct from 'reconciled' then 'expired'
        else 'unknown'
    end as outcome,
    try.leaseId as lease_id,
    try.fence,
    try.createdAt as started_at,
    coalesce(try.updatedAt, try.createdAt) as updated_at,
    -- The kernel does not touch `updatedAt` when an effect leaves the attempt unknown.
    case when try.status = 'unknown' then times.timestamp else updated_at end as changed_at,
    try.expiresAt as expires_at,
    try.usage.turns,
    try.usage.tokens,
    try.usage.costUsd as cost_usd,
    try.error
from unpacked
left join internal.event_times as times on unpacked.run_id = times.run_id and unpacked.from_seq = times.seq;

-- One row per version of an agent.
create view graphrun.agent_history as
select
    run_id, id as agent_id, from_seq, to_seq, position,
    body ->> 'status' as status,
    try_cast(body ->> 'capacity' as integer) as capacity,
    try_cast(body ->> 'resident' as boolean) as resident,
    try_cast(body ->> 'registeredAt' as timestamp) as registered_at
from graphrun.versions
where kind = 'agents';
