-- A bundle's tables, in its own words: "no value" is '' or 0, and times are text, which is how upstream orders them.
-- `position` is the bundle's order. Content reads `[withheld]` unless it was stored and is asked for.
-- One row per row of the bundle.

create schema if not exists agentprov;

-- One row per row of a short table, pack of evidence records, or fact that the reader took from an object.
create view agentprov.bundle_rows as
select run_id, kind, position, coalesce(whole.body, kept.body) as body
from base.changes as kept
left join (
    select * from base.content where source = 'agentprov' and kind not in ('event', 'evidence', 'blob')
) as whole using (run_id, kind, id)
where kept.source = 'agentprov' and kind <> 'graph_edges';

-- One row per sandbox session.
create view agentprov.sessions as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "lease_id": "varchar", "container_id": "varchar", "workspace_host_path": "varchar",
    "status": "varchar", "created_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'sessions';

-- One row per rollout: a set of attempts from one base snapshot.
create view agentprov.rollouts as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "base_snapshot_id": "varchar", "status": "varchar", "fanout": "bigint",
    "winner_attempt_id": "varchar", "promotion_id": "varchar", "cost_estimate": "double", "risk_status": "varchar",
    "created_at": "varchar", "updated_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'rollouts';

-- One row per attempt.
create view agentprov.fork_attempts as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "rollout_id": "varchar", "tool_call_id": "varchar", "snapshot_id": "varchar",
    "workspace_path": "varchar", "strategy": "varchar", "command": "varchar", "status": "varchar",
    "exit_code": "bigint", "wall_ms": "bigint", "output_summary": "varchar", "score": "double",
    "is_winner": "boolean", "budget_exceeded": "boolean", "artifact_result": "varchar", "cost_estimate": "double",
    "saved_cost": "double", "risk_status": "varchar", "created_at": "varchar", "workspace_digest": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'fork_attempts';

-- One row per tool call that the bundle has a row for.
create view agentprov.calls as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "rollout_id": "varchar", "attempt_id": "varchar", "session_id": "varchar",
    "command": "varchar", "args_hash": "varchar", "status": "varchar", "exit_code": "bigint", "wall_ms": "bigint",
    "cost_estimate": "double", "result_ref": "varchar", "policy_decision": "varchar", "created_at": "varchar",
    "started_at": "varchar", "ended_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'tool_calls';

-- One row per process that a tool call started.
create view agentprov.processes as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "session_id": "varchar", "tool_call_id": "varchar", "command": "varchar", "status": "varchar",
    "exit_code": "bigint", "started_at": "varchar", "ended_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'processes';

-- One row per snapshot of a workspace.
create view agentprov.snapshots as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "name": "varchar", "parent_id": "varchar", "kind": "varchar", "source": "varchar",
    "path": "varchar", "manifest_hash": "varchar", "file_count": "bigint", "bytes": "bigint", "status": "varchar",
    "tainted": "boolean", "snapshot_physical_type": "varchar", "created_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'snapshots';

-- One row per binding of a container, cgroup or pid to a tool call.
create view agentprov.bindings as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "session_id": "varchar", "attempt_id": "varchar", "tool_call_id": "varchar",
    "process_id": "varchar", "container_id": "varchar", "cgroup_id": "varchar", "root_pid": "bigint",
    "pid": "bigint", "started_at": "varchar", "ended_at": "varchar", "binding_source": "varchar",
    "confidence": "double", "created_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'execution_context_bindings';

-- One row per policy decision.
create view agentprov.decisions as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "event_id": "varchar", "session_id": "varchar", "rule_id": "varchar", "decision": "varchar",
    "reason": "varchar", "created_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'policy_decisions';

-- One row per risk that a decision raised.
create view agentprov.risk_signals as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "session_id": "varchar", "tool_call_id": "varchar", "process_id": "varchar",
    "snapshot_id": "varchar", "event_id": "varchar", "policy_decision_id": "varchar", "signal_type": "varchar",
    "severity": "varchar", "reason": "varchar", "recommended_action": "varchar", "payload": "varchar",
    "created_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'risk_signals';

-- One row per response to a risk.
create view agentprov.responses as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "session_id": "varchar", "process_id": "varchar", "snapshot_id": "varchar",
    "risk_signal_id": "varchar", "policy_decision_id": "varchar", "action_type": "varchar",
    "target_type": "varchar", "target_id": "varchar", "status": "varchar", "result_ref": "varchar",
    "payload": "varchar", "created_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'response_actions';

-- One row per signal of any dimension.
create view agentprov.signals as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "dimension": "varchar", "source_table": "varchar", "source_id": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'signals';

-- One row per effect outside the sandbox.
create view agentprov.external_effects as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "rollout_id": "varchar", "attempt_id": "varchar", "session_id": "varchar",
    "tool_call_id": "varchar", "process_id": "varchar", "effect_type": "varchar", "target": "varchar",
    "mode": "varchar", "decision": "varchar", "compensation_ref": "varchar", "payload": "varchar",
    "status": "varchar", "created_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'external_effects';

-- One row per sample of the resources used.
create view agentprov.cost_samples as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "session_id": "varchar", "active_cpu_seconds": "double", "idle_seconds": "double",
    "wall_seconds": "double", "snapshot_bytes": "bigint", "policy_block_count": "bigint",
    "quarantine_count": "bigint", "fanout_cost": "double", "saved_cost": "double", "created_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'cost_samples';

-- One row per file of telemetry that upstream ingested.
create view agentprov.telemetry_batches as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "format": "varchar", "path": "varchar", "file_sha256": "varchar", "read": "bigint",
    "ingested": "bigint", "skipped": "bigint", "failed": "bigint", "event_ids_sha256": "varchar",
    "created_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'telemetry_batches';

-- One row per object, snapshot or file that the export left out.
create view agentprov.omitted_content as
select run_id, position, unnest(json_transform(body, '{
    "kind": "varchar", "ref": "varchar", "name": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'omitted_content';

-- One row per agent of a team. Named `agents`, it would be appended to that core view.
create view agentprov.team as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "name": "varchar", "agent_type": "varchar", "parent_agent_id": "varchar",
    "started_at": "varchar", "ended_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'agents';

-- One row per comparison of what an agent said it would do with what was observed.
create view agentprov.intent_diffs as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "agent_id": "varchar", "tool_call_id": "varchar", "contract_kind": "varchar",
    "operation": "varchar", "target": "varchar", "status": "varchar", "finding": "varchar",
    "mismatch_reason": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'intent_diffs';

-- One row per content-addressed object, with the digests of the copy that it holds.
create view agentprov.objects as
select run_id, position, unnest(json_transform(body, '{
    "hash": "varchar", "object_type": "varchar", "source_id": "varchar", "rollout_id": "varchar",
    "parent_hashes": "varchar", "size_bytes": "bigint", "created_at": "varchar", "has_bytes": "boolean",
    "is_json": "boolean", "is_mislabelled": "boolean", "parents": "varchar[]", "digest": "varchar",
    "fixed_digest": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'provenance_objects';

-- One row per row that has an object: its digest, and that of all but its state.
create view agentprov.row_digests as
select run_id, position, unnest(json_transform(body, '{
    "object_type": "varchar", "source_id": "varchar", "digest": "varchar", "fixed_digest": "varchar",
    "status": "varchar", "risk_status": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'row_digests';

-- One row per promotion, from its newest object.
create view agentprov.promotions as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "hash": "varchar", "rollout_id": "varchar", "attempt_id": "varchar", "status": "varchar",
    "risk_status": "varchar", "reason": "varchar", "telemetry_watermark": "varchar", "drain_started_at": "varchar",
    "drain_completed_at": "varchar", "drain_queued_before": "bigint", "drain_processed": "bigint",
    "drain_pending_after": "bigint", "created_at": "varchar", "updated_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'promotions'
qualify row_number() over (partition by run_id, body ->> 'id' order by body ->> 'stored_at' desc, position) = 1;

-- One row per telemetry batch whose events are known.
create view agentprov.batch_events as
select run_id, position, unnest(json_transform(body, '{
    "id": "varchar", "event_ids": "varchar[]"
}'))
from agentprov.bundle_rows
where kind = 'batch_events'
qualify row_number() over (partition by run_id, body ->> 'id' order by body ->> 'stored_at' desc, position) = 1;

-- One row per attempt's result file, from its newest object.
create view agentprov.result_files as
select run_id, position, unnest(json_transform(body, '{
    "path": "varchar", "exists": "boolean", "sha256": "varchar", "bytes": "bigint"
}'))
from agentprov.bundle_rows
where kind = 'result_files'
qualify row_number() over (partition by run_id, body ->> 'path' order by body ->> 'stored_at' desc, position) = 1;

-- One row per decision about a process that outlived its root.
create view agentprov.orphan_decisions as
select run_id, position, unnest(json_transform(body, '{
    "evidence_id": "varchar", "pid": "bigint", "decision_id": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'orphan_decisions';

-- One row per file of a snapshot.
create view agentprov.base_files as
select run_id, position, unnest(json_transform(body, '{
    "snapshot_id": "varchar", "path": "varchar", "sha256": "varchar", "bytes": "bigint", "text": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'snapshot_files';

-- One row per version of a file that a recording kept. The hash is null if its bytes cannot be rebuilt.
create view agentprov.written_files as
select run_id, position, unnest(json_transform(body, '{
    "rollout_id": "varchar", "path": "varchar", "file_exists": "boolean", "sha256": "varchar", "bytes": "bigint",
    "text": "varchar", "stored_at": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'written_files';

-- One row per attempt that upstream compared with its base, and the newest object that holds the result.
create view agentprov.compared_attempts as
select run_id, position, unnest(json_transform(body, '{
    "attempt_id": "varchar", "hash": "varchar"
}'))
from agentprov.bundle_rows
where kind = 'compared_attempts'
qualify row_number() over (partition by run_id, body ->> 'attempt_id' order by body ->> 'stored_at' desc, position) = 1;

-- One row per changed file in such an object.
create view agentprov.compared_files as
select run_id, position, unnest(json_transform(body, '{
    "attempt_id": "varchar", "hash": "varchar", "path": "varchar", "base_exists": "boolean",
    "next_exists": "boolean", "base_sha256": "varchar", "next_sha256": "varchar", "base_bytes": "bigint",
    "next_bytes": "bigint", "unified_diff": "varchar[]"
}'))
from agentprov.bundle_rows
where kind = 'compared_files';
