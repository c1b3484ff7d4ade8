"""`graph materialize`: write a run's rows as content-addressed objects, beside those that its bundle holds."""

from collections.abc import Iterable
from pathlib import Path

from runlake.answers.graph.evidence import Answer, Evidence
from runlake.answers.graph.files import FileVersions
from runlake.answers.graph.replay import replay, trajectories
from runlake.answers.graph.shapes import canonical, picked, schema, sorted_keys, without_empty
from runlake.canonical import digest
from runlake.errors import RunlakeError
from runlake.lake.session import Row
from runlake.sources.agentprov.copies import LAYOUTS, copy_of, record_manifest

# The staging view of each table.
_VIEWS = {
    "snapshots": "snapshots", "rollouts": "rollouts", "fork_attempts": "fork_attempts", "tool_calls": "calls",
    "processes": "processes", "evidence_events": "evidence", "policy_decisions": "decisions",
    "risk_signals": "risk_signals", "response_actions": "responses", "cost_samples": "cost_samples",
    "sessions": "sessions", "execution_context_bindings": "bindings",
}  # fmt: skip
# The columns that name each type's parents.
_PARENTS = {
    "snapshot": "parent_id",
    "rollout": "base_snapshot_id",
    "attempt": "rollout_id snapshot_id",
    "tool_call": "attempt_id rollout_id",
    "process": "tool_call_id",
    "evidence": "attempt_id tool_call_id snapshot_id",
    "event": "tool_call_id process_id snapshot_id",
    "policy_decision": "event_id",
    "risk_signal": "event_id policy_decision_id tool_call_id process_id snapshot_id",
    "response_action": "risk_signal_id policy_decision_id process_id snapshot_id",
    "cost": "",
}
_AUDITED = ("rollout", "attempt", "tool_call", "process", "event", "evidence", "policy_decision")
_PROMOTION = (
    "status risk_status reason telemetry_watermark drain_started_at drain_completed_at drain_queued_before "
    "drain_processed drain_pending_after created_at updated_at"
)


def materialize(evidence: Evidence, folder: Path) -> Answer:
    if not evidence.has_content:
        raise RunlakeError(
            "Objects hold commands, payloads and file text, which are content. "
            "Give --include-content both to `ingest` and to this command."
        )
    evidence.keep("runtime_events")
    tables = {table: evidence.rows(f"from agentprov.{view} order by position") for table, view in _VIEWS.items()}
    tables["events"] = evidence.rows("from agentprov.runtime_events order by seq")
    objects = _Objects(evidence.run_id)
    _add_rows(objects, tables)
    _add_recovered(objects, evidence, tables)
    if tables["rollouts"]:
        _add_answers(objects, evidence)
    counts = {f"{name}_count": len(tables[LAYOUTS[name].table]) for name in _AUDITED}
    audit = {"schema_version": schema("audit"), "run_id": evidence.run_id, "object_count": len(objects.bytes)} | counts
    objects.add_root("audit_manifest", objects.roots, {"schema_version": audit["schema_version"]}, sorted_keys(audit))
    if manifest := record_manifest(evidence.run_id, tables):
        named = "rollout_id attempt_id tool_call_id process_id base_snapshot_id"
        refs = picked(manifest, "schema_version attempt_id tool_call_id process_id")
        objects.add_root("record_manifest", objects.of(picked(manifest, named).values()), refs, {"manifest": manifest})

    carried = {row["hash"]: row["bytes"] for row in evidence.rows("from agentprov.blobs")}
    for data in (carried | objects.bytes).values():
        _write(folder, data)
    answer = {"run_id": evidence.run_id, "objects": len(objects.bytes), "object_root": str(folder / "sha256")}
    only_carried = len(carried.keys() - objects.bytes.keys())
    return evidence.stamped(answer | {"roots": sorted(objects.roots)}, other_objects_from_bundle=only_carried)


class _Objects:
    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._by_source: dict[str, str] = {}
        self.bytes: dict[str, bytes] = {}
        self.roots: list[str] = []

    def of(self, source_ids: Iterable[str]) -> list[str]:
        return [self._by_source[source_id] for source_id in source_ids if source_id in self._by_source]

    def add(self, kind: str, source_id: str, parents: list[str], refs: Row, payload: Row, rollout_id: str = "") -> str:
        head = {
            "schema": "agentprov.provenance.object.v1",
            "type": kind,
            "source_id": source_id,
            "run_id": self._run_id,
        }
        rest = {
            "rollout_id": rollout_id,
            "parents": sorted(set(parents)),
            "refs": sorted_keys(refs),
            "payload": payload,
        }
        data = canonical(head | without_empty(rest, "rollout_id parents refs payload"))
        self._by_source[source_id] = name = digest(data)
        self.bytes[name] = data
        return name

    def add_root(self, kind: str, parents: list[str], refs: Row, payload: Row) -> str:
        self.roots.append(self.add(kind, self._run_id, parents, refs | {"run_id": self._run_id}, payload))
        return self.roots[-1]


def _add_rows(objects: _Objects, tables: dict[str, list[Row]]) -> None:
    for kind, columns in _PARENTS.items():
        for row in tables[LAYOUTS[kind].table]:
            refs, payload = copy_of(kind, row)
            parents = objects.of(row[column] for column in columns.split())
            rollout_id = row["id"] if kind == "rollout" else row.get("rollout_id", "")
            name = objects.add(kind, row["id"], parents, refs, sorted_keys(payload), rollout_id)
            if kind == "rollout":
                objects.roots.append(name)


def _add_recovered(objects: _Objects, evidence: Evidence, tables: dict[str, list[Row]]) -> None:
    """Result files, promotions and batches, which are known only where the bundle holds their earlier objects."""
    results = {row["path"]: row for row in evidence.rows("from agentprov.result_files")}
    for tried in tables["fork_attempts"]:
        if result := results.get(tried["artifact_result"]):
            refs = {"attempt_id": tried["id"], "tool_call_id": tried["tool_call_id"], "path": result["path"]}
            payload = {"exists": result["exists"], "file_sha256": result["sha256"], "size_bytes": result["bytes"]}
            parents = objects.of([tried["id"], tried["tool_call_id"]])
            objects.add("artifact", result["path"], parents, refs, payload, tried["rollout_id"])
    bases = {row["id"]: row["base_snapshot_id"] for row in tables["rollouts"]}
    for row in evidence.rows("from agentprov.promotions order by created_at, id"):
        refs = {"attempt_id": row["attempt_id"], "base_snapshot_id": bases.get(row["rollout_id"], "")}
        parents, payload = objects.of([row["rollout_id"], *refs.values()]), sorted_keys(picked(row, _PROMOTION))
        objects.roots.append(objects.add("promotion", row["id"], parents, refs, payload, row["rollout_id"]))
    for row in evidence.rows("from agentprov.batches_holding(?)", [event["id"] for event in tables["events"]]):
        refs = {"run_id": evidence.run_id, "event_ids": row["event_ids"]}
        objects.add("telemetry_batch", row.pop("id"), objects.of(row["event_ids"]), refs, sorted_keys(row))


def _add_answers(objects: _Objects, evidence: Evidence) -> None:
    plan, (tried, _) = sorted_keys(replay(evidence)), trajectories(evidence)
    planned = objects.add_root("replay_manifest", objects.roots, picked(plan, "schema_version mode scope"), plan)
    refs = picked(tried, "schema_version decision_owner")
    compared = objects.add_root("trajectory_manifest", [planned], refs, sorted_keys(tried))
    for path in sorted({it["path"] for row in tried["trajectories"] or [] for it in row.get("file_changes", [])}):
        versions = FileVersions(evidence, path)
        diff, blame = sorted_keys(versions.diff()), sorted_keys(versions.blame())
        source_id, named = f"{evidence.run_id}:{path}", "run_id schema_version file base_snapshot_id"
        parents = [compared, *objects.of([diff["base_snapshot_id"]])]
        diffed = objects.add("diff_manifest", source_id, parents, picked(diff, named), diff)
        objects.add("blame_manifest", source_id, [diffed], picked(blame, named), blame)


def _write(folder: Path, data: bytes) -> None:
    """The name comes from the bytes alone, so nothing in a bundle can steer it."""
    name = digest(data).removeprefix("sha256:")
    path = folder / "sha256" / name[:2] / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
