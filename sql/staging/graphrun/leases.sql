-- One row per version of the snapshot's authority.
create view graphrun.writer_history as
select
    run_id, from_seq, to_seq,
    body ->> 'writerId' as writer_id,
    try_cast(body ->> 'authorityGeneration' as bigint) as generation,
    try_cast(body ->> 'writerLeaseExpiresAt' as timestamp) as expires_at
from graphrun.versions
where kind = 'authority' and writer_id is not null;

-- One row per record whose own authority is kept in its envelope, because it is not the snapshot's.
create view graphrun.stray_records as
select
    run_id,
    seq,
    envelope ->> '$.payload.authority.writerId' as writer_id,
    try_cast(envelope ->> '$.payload.authority.authorityGeneration' as bigint) as generation
from base.events
where source = 'graphrun' and type like 'graph.%' and contains(envelope, '"writerId"');

-- One row per version of a fence counter or a producer's lease.
create view graphrun.fence_history as
select
    run_id,
    if(versions.kind = 'fenceCounters', 'node', 'producer') as kind,
    if(versions.kind = 'fenceCounters', id, body ->> 'producerId') as holder_id,
    if(versions.kind = 'fenceCounters', null, id) as lease_id,
    from_seq as seq,
    try_cast(if(versions.kind = 'fenceCounters', body, body ->> 'fence') as bigint) as fence
from graphrun.versions
where versions.kind in ('fenceCounters', 'producerLeases');

-- One row per version of an attempt.
create view graphrun.attempt_claims as
with unpacked as (
    select
        *,
        json_transform(body, '{
            "status": "varchar", "writerId": "varchar", "authorityGeneration": "bigint", "expiresAtMs": "bigint",
            "terminalEvidence": {
                "outputDigest": "varchar", "commit": "varchar",
                "artifactIds": ["varchar"], "testReceiptIds": ["varchar"]
            }
        }') as try
    from graphrun.versions
    where kind = 'attempts'
)

select
    run_id, id as attempt_id, from_seq,
    try.writerId as writer_id,
    try.authorityGeneration as generation,
    try(epoch_ms(try.expiresAtMs)) as enforced_expiry,
    try.status in ('active', 'waiting_human', 'cancelling', 'unknown') as is_unsettled,
    concat(try.terminalEvidence.outputDigest, try.terminalEvidence.commit) <> ''
        or len(list_concat(try.terminalEvidence.artifactIds, try.terminalEvidence.testReceiptIds, [])) > 0
        as has_evidence
from unpacked;

-- One row per act that needs a live lease. An operator who reconciles an effect needs none, nor does the system.
create view graphrun.leased_acts as
with unpacked as materialized (
    select
        run_id, kind, id, from_seq,
        json_transform(body, '{
            "status": "varchar", "auditDecisionId": "varchar", "createdAt": "timestamp", "updatedAt": "timestamp",
            "attemptId": "varchar", "leaseId": "varchar", "fence": "bigint",
            "producerAttemptId": "varchar", "producerLeaseId": "varchar", "producerFence": "bigint",
            "fromAttemptId": "varchar", "fromLeaseId": "varchar", "fromFence": "bigint"
        }') as act
    from graphrun.versions
    where kind in ('artifacts', 'effects', 'messages', 'handoffs')
        and (kind <> 'messages' or contains(body, '"admitted"'))  -- which spares parsing a message's later versions
)

select
    run_id,
    from_seq as seq,
    rtrim(unpacked.kind, 's') as kind,
    id as entity_id,
    coalesce(act.attemptId, act.producerAttemptId, act.fromAttemptId) as attempt_id,
    coalesce(act.leaseId, act.producerLeaseId, act.fromLeaseId) as lease_id,
    coalesce(act.fence, act.producerFence, act.fromFence) as fence,
    coalesce(act.updatedAt, act.createdAt) as acted_at
from unpacked
where attempt_id is not null
window entity as (partition by run_id, unpacked.kind, id order by from_seq)
qualify row_number() over entity = 1
    or unpacked.kind = 'effects' and act.status = 'committed' and lag(act.status) over entity = 'started'
    and act.auditDecisionId is null;

-- One row per version of the run's fields and resource that it caps.
create view graphrun.cap_history as
with listed as (
    select
        run_id, from_seq, to_seq,
        unnest(['turns', 'tokens', 'cost_usd', 'wall_ms', 'spawn_count']) as resource,
        try_cast(unnest(json_extract_string(body, [
            '$.budget.turns', '$.budget.tokens', '$.budget.costUsd', '$.budget.wallMs', '$.budget.spawnCount'
        ])) as double) as cap
    from graphrun.versions
    where kind = 'run'
)

select * from listed where cap is not null;

-- One row per version of a message, and per artifact that a consumer's attempt or an accepted handoff took.
create view graphrun.data_flows as
with unpacked as materialized (
    select
        run_id, kind, id, from_seq, to_seq,
        json_transform(body, '{
            "dataPolicy": {"allowedSinks": ["varchar"]}, "toAgentId": "varchar", "consumerNodeIds": ["varchar"],
            "artifactIds": ["varchar"], "nodeId": "varchar", "agentId": "varchar", "status": "varchar"
        }') as item
    from graphrun.versions
    where kind in ('artifacts', 'messages', 'handoffs') or kind = 'attempts' and contains(body, '"active"')
),

artifacts_made as materialized (
    select run_id, id, from_seq, item.dataPolicy.allowedSinks as allowed_sinks, item.consumerNodeIds as consumers
    from unpacked
    where kind = 'artifacts'
),

takers as (
    select run_id, made.id, made.from_seq as made_seq, allowed_sinks, try.from_seq, node_id, try.agent_id
    from (select *, unnest(consumers) as node_id from artifacts_made) as made
    join (
        select run_id, from_seq, to_seq, item.nodeId as node_id, item.agentId as agent_id
        from unpacked
        where kind = 'attempts' and item.status = 'active'
    ) as try using (run_id, node_id)
    where try.to_seq is null or try.to_seq > made.from_seq
    union all
    select run_id, id, made.from_seq, allowed_sinks, offer.from_seq, item.nodeId, item.toAgentId
    from (
        select run_id, from_seq, item, unnest(item.artifactIds) as id
        from unpacked
        where kind = 'handoffs' and item.status in ('accepted', 'committed')
    ) as offer
    join artifacts_made as made using (run_id, id)
)

select
    run_id, min(from_seq) as seq, 'message' as kind, id as entity_id, null::varchar as node_id,
    ['agent:' || item.toAgentId] as sinks, item.dataPolicy.allowedSinks as allowed_sinks
from unpacked
where unpacked.kind = 'messages'
group by all
union all
select
    run_id, min(greatest(from_seq, made_seq)), 'artifact', id, node_id,
    ['agent:' || agent_id, 'node:' || node_id], allowed_sinks
from takers
group by all;
