"""AgentProvenance bundles: the corpus's, and small ones written here."""

import base64
import hashlib
import json

from support.corpus import SHARED

BUNDLES = SHARED / "corpus/agentprov"
KEY = BUNDLES / "attestation.pub"
HONEST = ["bugfix", "attempts", "fanout", "oddfiles", "falco", "supplychain", "llm", "mixed"]


def sample(name):
    return BUNDLES / f"{name}.forensics.json"


def write_bundle(folder, run_id="run-1", **tables):
    bundle = {"cost_samples": None, "rollouts": None, "object_blobs": None, "exported_at": "2026-07-01T10:01:00Z"}
    bundle |= {"run_id": run_id, "schema_version": "agentprovenance.forensics_bundle/v1"} | tables
    path = folder / f"{run_id}.forensics.json"
    path.write_text(json.dumps(bundle, indent=2, sort_keys=True))
    return path


def edited(folder, name, edit):
    """An unsigned copy of a sample, changed in place by `edit`."""
    bundle = json.loads(sample(name).read_text())
    edit(bundle)
    path = folder / sample(name).name
    path.write_text(json.dumps(bundle, sort_keys=True))
    return path


def event(number, event_type, pid, ppid=1, **body):
    times = {"created_at": f"2026-07-01T10:00:{number:02}Z", "payload": json.dumps({"raw": body})}
    return {"id": f"evt-{number}", "event_type": event_type, "pid": pid, "ppid": ppid, "source": "falco_jsonl"} | times


def stored_object(object_type, source_id, payload, rollout_id=""):
    """An object's row and its blob."""
    data = json.dumps({"type": object_type, "source_id": source_id, "payload": payload}).encode()
    name = "sha256:" + hashlib.sha256(data).hexdigest()
    row = {"hash": name, "object_type": object_type, "source_id": source_id, "rollout_id": rollout_id}
    return row, {"hash": name, "content_b64": base64.b64encode(data).decode()}


def write_team_bundle(folder):
    """As later versions export: a sub-agent's call is refused, and it reads the secret anyway."""
    in_call = {"container_id": "box", "tool_call_id": "tool-1"}
    prompt, blob = stored_object("llm_message", "llm_request/evt-3", {"content": "CANARY"})
    links = [
        ("agent/main", "agent_spawn", "agent/helper"),
        ("agent/helper", "agent_tool_call", "tool-1"),
        ("agent/helper", "agent_syscall", "runtime_event/evt-2"),
        ("tool-1", "intent_contract", "diff/1"),
        ("diff/1", "intent_diff_effect", "runtime_event/evt-1"),
        ("llm_call/evt-3", "llm_request", prompt["hash"]),
        ("llm_call/evt-3", "llm_caused", "runtime_event/evt-2"),
        ("runtime_event/evt-3", "llm_intent_caused", "runtime_event/evt-2"),
        ("tool-2", "runtime_tool_call_process", "proc-2"),
    ]
    bypass = {"id": "diff/1", "operation": "read", "status": "refused_but_runtime_happened", "tool_call_id": "tool-1"}
    return write_bundle(
        folder,
        agents=[{"id": "main"}, {"id": "helper", "name": "reader", "parent_agent_id": "main"}],
        intent_diffs=[bypass | {"target": "CANARY", "mismatch_reason": "CANARY"}],
        tool_calls=[{"id": "tool-1", "status": "denied", "command": "cat CANARY"}],
        events=[
            event(1, "secret_path", 7, path="/home/a/.ssh/id") | in_call | {"cgroup_id": "9"},
            event(2, "execve", 7, command="cat CANARY") | in_call,
            event(3, "tls_read", 8, preview="CANARY"),
        ],
        graph_edges=[
            {"id": f"edge-{number}", "from_id": tail, "edge_type": kind, "to_id": head}
            for number, (tail, kind, head) in enumerate(links)
        ],
        provenance_objects=[prompt],
        object_blobs=[blob],
    )
