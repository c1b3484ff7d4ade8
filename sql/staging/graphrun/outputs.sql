-- What attempts leave behind.

-- One row per version of an artifact.
create view graphrun.artifact_history as
with unpacked as (
    select
        *,
        json_transform(body, '{
            "digest": "varchar", "producerNodeId": "varchar", "producerAttemptId": "varchar",
            "consumerNodeIds": ["varchar"], "commit": "varchar", "dataPolicy": "json", "createdAt": "timestamp"
        }') as artifact
    from graphrun.versions
    where kind = 'artifacts'
)

select
    run_id, id as artifact_id, from_seq, to_seq, position,
    artifact.digest,
    artifact.producerNodeId as node_id,
    artifact.producerAttemptId as attempt_id,
    artifact.consumerNodeIds as consumer_node_ids,
    artifact.commit as commit_sha,
    artifact.dataPolicy as data_policy,
    artifact.createdAt as created_at
from unpacked;

-- One row per version of an effect.
create view graphrun.effect_history as
with unpacked as (
    select
        *,
        json_transform(body, '{
            "nodeId": "varchar", "attemptId": "varchar", "iterationPath": ["integer"], "status": "varchar",
            "idempotencyKey": "varchar", "operationDigest": "varchar", "receipt": "json",
            "createdAt": "timestamp", "updatedAt": "timestamp"
        }') as effect
    from graphrun.versions
    where kind = 'effects'
)

select
    run_id, id as effect_id, from_seq, to_seq, position,
    effect.nodeId as node_id,
    effect.attemptId as attempt_id,
    effect.iterationPath[-1] as iteration,
    effect.status,
    effect.idempotencyKey as idempotency_key,
    effect.operationDigest as operation_digest,
    effect.receipt,
    effect.createdAt as created_at,
    effect.updatedAt as updated_at
from unpacked;
