"""The copy of a row that its object holds. `verify` compares the two, and `materialize` writes the copy."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from runlake.sources.agentprov.payloads import SAMPLE_SOURCE, body_of, sample_of
from runlake.sources.agentprov.tables import Row, json_object, member

RECORD_STRATEGY = "zero-sdk-record"


class Layout(NamedTuple):
    table: str
    refs: str
    payload: str


LAYOUTS = {
    "snapshot": Layout(
        "snapshots", "parent_id", "name kind source path manifest_hash file_count bytes status tainted created_at"
    ),
    "rollout": Layout(
        "rollouts",
        "base_snapshot_id winner_attempt_id promotion_id",
        "status fanout cost_estimate risk_status created_at updated_at",
    ),
    "attempt": Layout(
        "fork_attempts",
        "rollout_id tool_call_id snapshot_id artifact_result",
        "strategy command status exit_code wall_ms output_summary score cost_estimate saved_cost risk_status "
        "budget_exceeded winner created_at",
    ),
    "tool_call": Layout(
        "tool_calls",
        "attempt_id session_id result_ref",
        "command args_hash status exit_code wall_ms cost_estimate policy_decision created_at started_at ended_at",
    ),
    "process": Layout("processes", "session_id tool_call_id", "command status exit_code started_at ended_at"),
    "evidence": Layout(
        "evidence_events",
        "attempt_id session_id tool_call_id snapshot_id",
        "event_type priority payload status created_at processed_at",
    ),
    "event": Layout("events", "session_id tool_call_id process_id snapshot_id", "source event_type payload created_at"),
    "policy_decision": Layout("policy_decisions", "event_id session_id", "rule_id decision reason created_at"),
    "risk_signal": Layout(
        "risk_signals",
        "event_id policy_decision_id tool_call_id process_id snapshot_id session_id",
        "signal_type severity reason recommended_action payload created_at",
    ),
    "response_action": Layout(
        "response_actions",
        "risk_signal_id policy_decision_id process_id snapshot_id session_id",
        "action_type target_type target_id status result_ref payload created_at",
    ),
    "cost": Layout(
        "cost_samples",
        "session_id",
        "active_cpu_seconds idle_seconds wall_seconds snapshot_bytes policy_block_count quarantine_count fanout_cost "
        "saved_cost created_at",
    ),
}
_FLAGS = {"tainted": "tainted", "budget_exceeded": "budget_exceeded", "winner": "is_winner"}
# What processing evidence, or responding to a risk, changes in a row after its object was written.
_STATE = {"status", "risk_status", "tainted", "winner", "policy_decision", "processed_at", "updated_at", "ended_at"}


def copy_of(object_type: str, row: Row) -> tuple[Row, Row]:
    """The `refs` and the `payload` of a row's object."""
    layout = LAYOUTS[object_type]
    payload = {name: bool(row[_FLAGS[name]]) if name in _FLAGS else row[name] for name in layout.payload.split()}
    return {name: row[name] for name in layout.refs.split()}, payload


def digests(object_type: str, refs: Row, payload: Row) -> Row:
    """A digest of a copy, and one that leaves out its state. Members that newer versions add count for neither."""
    layout = LAYOUTS[object_type]
    values = {name: refs.get(name) for name in layout.refs.split()}
    values |= {name: payload.get(name) for name in layout.payload.split()}
    if object_type == "snapshot":
        del values["path"]  # an import moves the snapshot
    fixed = {name: value for name, value in values.items() if name not in _STATE}
    return {"digest": digest_of(values), "fixed_digest": digest_of(fixed)}


def digest_of(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(_comparable(value), order="sorted")).hexdigest()


def _comparable(value: Any) -> Any:
    """Go writes no empty member in some records, and 1.0 as 1."""
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items() if item}
    if isinstance(value, list):
        return list(map(_comparable, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def record_manifest(run_id: str, tables: Mapping[str, list[Row]]) -> Row | None:
    """The description of the run's first recording; None if its rows are not all there."""

    def first(table: str, column: str, value: str) -> Row:
        return next((row for row in tables[table] if row[column] == value), {})

    attempt = first("fork_attempts", "strategy", RECORD_STRATEGY)
    rollout = first("rollouts", "id", attempt.get("rollout_id", ""))
    process = first("processes", "tool_call_id", attempt.get("tool_call_id", ""))
    if not (attempt and rollout and process and tables["sessions"]):
        return None
    binding = first("execution_context_bindings", "process_id", process["id"])
    root_pid = binding.get("root_pid", 0)
    changed = sorted(
        filter(None, (member(it, "path", str) for it in _bodies(tables, "record_file_diff", "file_write")))
    )
    samples = sorted(map(sample_of, _bodies(tables, SAMPLE_SOURCE, "process_observed")), key=lambda it: it["pid"])
    orphans = {"orphan_policy": "observe_only", "post_root_grace_ms": 250}
    place = {"cwd": attempt["workspace_path"], "process_tree_count": 1 + len(samples) if root_pid else 0}
    return {
        "schema_version": "agentprovenance.record/v1",
        "run_id": run_id,
        "rollout_id": rollout["id"],
        "base_snapshot_id": rollout["base_snapshot_id"],
        "attempt_id": attempt["id"],
        "session_id": tables["sessions"][0]["id"],
        "tool_call_id": attempt["tool_call_id"],
        "process_id": process["id"],
        "workdir": attempt["workspace_path"],
        **{name: attempt[name] for name in ("command", "status", "exit_code", "wall_ms")},
        "changed_files": changed or None,
        "changed_file_count": len(changed),
        "root_pid": root_pid,
        **({"observed_processes": samples} if samples else {}),
        **orphans,
        **place,
        "time_window": {name: binding.get(name, "") for name in ("ended_at", "started_at")},
        "context_mode": "zero_sdk",
        "scope_inference": {
            "boundary": "root_pid_descendants+cwd+time_window+file_diff",
            "changed_file_count": len(changed),
            "cwd": place["cwd"],
            "method": "zero_sdk_root_process+cwd+time_window+file_diff",
            "observed_processes": len(samples),
            **orphans,
            "process_tree_count": place["process_tree_count"],
            "root_pid": root_pid,
        },
    }


def _bodies(tables: Mapping[str, list[Row]], source: str, event_type: str) -> list[Row]:
    events = (it for it in tables["events"] if it["source"] == source and it["event_type"] == event_type)
    return [body_of(json_object(event["payload"]) or {}) for event in events]
