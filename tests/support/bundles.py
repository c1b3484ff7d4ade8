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
