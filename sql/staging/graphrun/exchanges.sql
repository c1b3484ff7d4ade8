-- What passes between agents, and between agents and people.

-- One row per version of a message.
create view graphrun.message_history as
with unpacked as (
    select
        *,
        json_transform(body, '{
            "fromAttemptId": "varchar", "toAgentId": "varchar", "status": "varchar", "causationId": "varchar",
            "correlationId": "varchar", "deliveryCount": "integer", "payloadDigest": "varchar", "dataPolicy": "json",
            "createdAt": "timestamp", "readAt": "timestamp", "processedAt": "timestamp"
        }') as message
    from graphrun.versions
    left join graphrun.content using (run_id, from_seq, kind, id)
    where kind = 'messages'
)

select
    run_id, id as message_id, from_seq, to_seq, position,
    message.fromAttemptId as from_attempt_id,
    message.toAgentId as to_agent_id,
    message.status,
    message.causationId as causation_id,
    message.correlationId as correlation_id,
    message.deliveryCount as deliveries,
    message.payloadDigest as payload_digest,
    whole -> 'payload' as payload,
    message.dataPolicy as data_policy,
    message.createdAt as created_at,
    message.readAt as read_at,
    message.processedAt as processed_at
from unpacked;

-- One row per version of a handoff.
create view graphrun.handoff_history as
with unpacked as (
    select
        *,
        json_transform(body, '{
            "nodeId": "varchar", "fromAttemptId": "varchar", "toAgentId": "varchar", "committedAttemptId": "varchar",
            "status": "varchar", "createdAt": "timestamp", "updatedAt": "timestamp"
        }') as handoff
    from graphrun.versions
    where kind = 'handoffs'
)

select
    run_id, id as handoff_id, from_seq, to_seq, position,
    handoff.nodeId as node_id,
    handoff.fromAttemptId as from_attempt_id,
    handoff.toAgentId as to_agent_id,
    handoff.committedAttemptId as to_attempt_id,
    handoff.status,
    handoff.createdAt as created_at,
    handoff.updatedAt as updated_at
from unpacked;

-- One row per version of a human task.
create view graphrun.human_task_history as
with unpacked as (
    select
        *,
        json_transform(body, '{
            "nodeId": "varchar", "attemptId": "varchar", "status": "varchar", "quorum": "integer",
            "decision": {"kind": "varchar"}, "operationDigest": "varchar",
            "createdAt": "timestamp", "updatedAt": "timestamp", "expiresAt": "timestamp"
        }') as task
    from graphrun.versions
    left join graphrun.content using (run_id, from_seq, kind, id)
    where kind = 'humanTasks'
)

select
    run_id, id as human_task_id, from_seq, to_seq, position,
    task.nodeId as node_id,
    task.attemptId as attempt_id,
    task.status,
    task.quorum,
    task.decision.kind as decision,
    task.operationDigest as operation_digest,
    whole -> 'operation' as operation,
    task.createdAt as created_at,
    task.updatedAt as updated_at,
    task.expiresAt as expires_at
from unpacked;
