"""`graph replay` and `trajectories`: what it would take to run each attempt again. Nothing is run."""

from collections import defaultdict

from runlake.answers.graph.evidence import Answer, Evidence
from runlake.answers.graph.files import no_rollouts, unified_diff
from runlake.answers.graph.shapes import picked, schema, without_empty
from runlake.errors import RunlakeError
from runlake.lake.session import Row

_ROLLOUT = "id run_id base_snapshot_id status winner_attempt_id promotion_id risk_status base_snapshot? attempts"
_ATTEMPT = (
    "id snapshot_id tool_call_id? workspace strategy command status risk_status artifact_result? artifact_digest? "
    "is_winner budget_exceeded replay_blocked block_reasons? score cost_estimate tool_call? processes? "
    "external_effects? events?"
)
_CANDIDATES = "id base_snapshot_id status local_candidate? promotion_id? risk_status base_snapshot?"
_TRAJECTORY = (
    "run_id rollout_id attempt_id snapshot_id tool_call_id? workspace strategy command status risk_status "
    "local_candidate_eligible replay_blocked block_reasons? score cost_estimate artifact_result? artifact_digest? "
    "tool_call? processes? runtime_events? external_effects? file_changes? file_change_summary"
)
_CHANGE = "path change_type base_exists next_exists base_sha256 next_sha256 base_bytes next_bytes unified_diff?"


def _plan(evidence: Evidence, attempt_id: str | None = None) -> list[Row]:
    """The rollouts, each with its attempts."""
    evidence.keep("runtime_events")
    events, attempts = defaultdict(list), defaultdict(list)
    for event in evidence.rows("from agentprov.replay_events where attempt_id = coalesce(?, attempt_id)", attempt_id):
        for name in "process_id", "snapshot_id", "correlation_method":
            if not event[name]:
                del event[name]
        events[event.pop("attempt_id")].append(event)
    for row in evidence.rows("from agentprov.replay_attempts where id = coalesce(?, id)", attempt_id):
        row["events"] = events[row["id"]]
        row["tool_call"] = without_empty(row["tool_call"] or {}, "result_ref")
        row["external_effects"] = [without_empty(it, "compensation_ref") for it in row["external_effects"] or []]
        attempts[row["rollout_id"]].append(row)
    if attempt_id and not attempts:
        raise RunlakeError(f'No attempt "{attempt_id}". List the ids with: runlake graph refs')
    rollouts = [it for it in evidence.rows("from agentprov.replay_rollouts") if not attempt_id or it["id"] in attempts]
    if not rollouts:
        raise no_rollouts(evidence)
    return [row | {"run_id": evidence.run_id, "attempts": attempts[row["id"]]} for row in rollouts]


def replay(evidence: Evidence, attempt_id: str | None = None) -> Answer:
    rollouts = [
        picked(row | {"attempts": [picked(it, _ATTEMPT) for it in row["attempts"]] or None}, _ROLLOUT)
        for row in _plan(evidence, attempt_id)
    ]
    scope = {"scope": "attempt" if attempt_id else "run", "run_id": evidence.run_id, "attempt_id": attempt_id}
    head = {"schema_version": schema("replay"), "mode": "plan_only"}
    return head | without_empty(scope, "attempt_id") | {"rollouts": rollouts}


def trajectories(evidence: Evidence) -> tuple[Answer, list[str]]:
    """The answer, and the attempts whose changes the bundle does not fully tell."""
    rollouts = _plan(evidence)
    evidence.keep("attempt_bases", "changed_files")
    changes = defaultdict(list)
    for row in evidence.rows("from agentprov.changed_files order by path"):
        told = {name: row[name] or "unknown" for name in ("change_type", "base_sha256", "next_sha256")}
        changes[row["attempt_id"]].append(picked(row | told | {"unified_diff": unified_diff(evidence, row)}, _CHANGE))
    counts = {row["attempt_id"]: row for row in evidence.rows("from agentprov.change_counts")}

    def trajectory(row: Row) -> Row:
        added = {
            "run_id": evidence.run_id,
            "attempt_id": row["id"],
            "local_candidate_eligible": row["is_winner"] and not row["replay_blocked"],
            "runtime_events": row["events"],
            "file_changes": changes[row["id"]],
            "file_change_summary": picked(counts[row["id"]], "created modified deleted unchanged"),
        }
        return picked(row | added, _TRAJECTORY)

    answer = {
        "schema_version": schema("trajectories"),
        "run_id": evidence.run_id,
        "decision_owner": "external_evaluator",
        "rollouts": [picked(row | {"local_candidate": row["winner_attempt_id"]}, _CANDIDATES) for row in rollouts],
        "trajectories": [trajectory(it) for row in rollouts for it in row["attempts"]] or None,
    }
    return answer, sorted(attempt_id for attempt_id, row in counts.items() if row["unknown"] != 0)
