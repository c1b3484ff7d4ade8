"""Check a bundle's objects and snapshot files, and take from them what queries need."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from runlake.canonical import digest
from runlake.sources.agentprov import copies
from runlake.sources.agentprov.files import BadBundle
from runlake.sources.agentprov.tables import Row, json_object, member

_FILE_PREFIX = "workspace_file/"
_PROMOTION = {
    "status": str, "risk_status": str, "reason": str, "telemetry_watermark": str, "drain_started_at": str,
    "drain_completed_at": str, "drain_queued_before": int, "drain_processed": int, "drain_pending_after": int,
    "created_at": str, "updated_at": str,
}  # fmt: skip


class Fact(NamedTuple):
    kind: str
    body: Row
    whole: Row | None = None  # the body with its content, where it has any


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def checked_blobs(rows: list[Row]) -> dict[str, bytes]:
    """Each object's bytes, by the hash that they were found to have."""
    blobs = {}
    for number, row in enumerate(rows, 1):
        blobs[row["hash"]] = _decoded(row, f"object blob {number}")
        if row["hash"] != digest(blobs[row["hash"]]):
            raise BadBundle(f"object blob {number} does not match its hash, so it was altered; get the original bundle")
    return blobs


def snapshot_files(rows: list[Row]) -> Iterator[Fact]:
    for number, row in enumerate(rows, 1):
        if row["name"].startswith(("/", "\\")) or ".." in row["name"].split("/"):
            raise BadBundle(f'snapshot file {number} has a path that is absolute or has ".."; export the bundle again')
        data = _decoded(row, f"snapshot file {number}")
        body = {"snapshot_id": row["snapshot_id"], "path": row["name"], "sha256": sha256(data), "bytes": len(data)}
        yield Fact("snapshot_files", body, body | {"text": data.decode(errors="replace")})


def _decoded(row: Row, what: str) -> bytes:
    try:
        return base64.b64decode(row["content_b64"], validate=True)
    except ValueError:
        raise BadBundle(f"{what} is not valid base64; get the original bundle") from None


def object_facts(run_id: str, tables: Mapping[str, list[Row]], blobs: Mapping[str, bytes]) -> Iterator[Fact]:
    """Each object's row, what the object alone records, and the digests of the rows that objects copy."""
    for row in tables["provenance_objects"]:
        stored = json_object(blobs.get(row["hash"], b""))
        refs, payload = member(stored, "refs", dict), member(stored, "payload", dict)
        body = row | {"has_bytes": row["hash"] in blobs, "is_json": stored is not None}
        if stored:
            said = member(stored, "type", str), member(stored, "source_id", str)
            body["is_mislabelled"] = any(it not in ("", row[name]) for it, name in zip(said, _LABELS, strict=True))
            body["parents"] = [it for it in member(stored, "parents", list) if isinstance(it, str)]
            if row["object_type"] in copies.LAYOUTS:
                body |= copies.digests(row["object_type"], refs, payload)
            elif row["object_type"] == "record_manifest":
                body["digest"] = copies.digest_of(payload.get("manifest"))
            yield from _recorded_by(row, refs, payload, blobs)
        yield Fact("provenance_objects", body)

    copied = {(row["object_type"], row["source_id"]) for row in tables["provenance_objects"]}
    for object_type in sorted({object_type for object_type, _ in copied} & copies.LAYOUTS.keys()):
        for row in tables[copies.LAYOUTS[object_type].table]:
            if (object_type, row["id"]) in copied:
                digests = copies.digests(object_type, *copies.copy_of(object_type, row))
                state = {"status": row.get("status", ""), "risk_status": row.get("risk_status", "")}
                yield Fact("row_digests", {"object_type": object_type, "source_id": row["id"]} | digests | state)
    if ("record_manifest", run_id) in copied and (manifest := copies.record_manifest(run_id, tables)):
        named = {"object_type": "record_manifest", "source_id": run_id}
        yield Fact("row_digests", named | {"digest": copies.digest_of(manifest)})


_LABELS = "object_type", "source_id"


def _recorded_by(row: Row, refs: Row, payload: Row, blobs: Mapping[str, bytes]) -> Iterator[Fact]:
    """What no table of a bundle holds."""
    source, origin = row["source_id"], {"hash": row["hash"], "stored_at": row["created_at"]}
    match row["object_type"]:
        case "promotion":
            fields = {name: member(payload, name, kind) for name, kind in _PROMOTION.items()}
            names = {"id": source, "rollout_id": row["rollout_id"], "attempt_id": member(refs, "attempt_id", str)}
            yield Fact("promotions", origin | names | fields)
        case "telemetry_batch":
            event_ids = [it for it in member(payload, "event_ids", list) if isinstance(it, str)]
            yield Fact("batch_events", origin | {"id": source, "event_ids": event_ids})
        case "trajectory_manifest":
            for trajectory in member(payload, "trajectories", list):
                yield from _trajectory(origin | {"attempt_id": member(trajectory, "attempt_id", str)}, trajectory)
        case _ if source.startswith("record/") and source.endswith("/artifact_capture"):
            for file in member(payload, "files", list):
                yield _captured_file(origin | {"rollout_id": source.split("/")[1]}, file, blobs)
        case "artifact" if source.startswith(_FILE_PREFIX) and isinstance(payload.get("content"), str):
            text, size = payload["content"], member(payload, "size", int)
            # Upstream stores U+FFFD for a byte that is not UTF-8, which makes the text longer than the file was.
            is_exact = len(text.encode()) == size
            body = origin | {"rollout_id": row["rollout_id"], "path": source.removeprefix(_FILE_PREFIX), "bytes": size}
            body |= {"file_exists": True, "sha256": sha256(text.encode()) if is_exact else None}
            yield Fact("written_files", body, body | {"text": text} if is_exact else None)
        case "artifact" if "file_sha256" in payload:
            sizes = {"sha256": member(payload, "file_sha256", str), "bytes": member(payload, "size_bytes", int)}
            yield Fact("result_files", origin | {"path": source, "exists": member(payload, "exists", bool)} | sizes)


def _trajectory(origin: Row, trajectory: object) -> Iterator[Fact]:
    yield Fact("compared_attempts", origin)
    for change in member(trajectory, "file_changes", list):
        kinds = {"path": str, "base_exists": bool, "next_exists": bool, "base_sha256": str, "next_sha256": str}
        kinds |= {"base_bytes": int, "next_bytes": int}
        body = origin | {name: member(change, name, kind) for name, kind in kinds.items()}
        yield Fact("compared_files", body, body | {"unified_diff": member(change, "unified_diff", list)})


def _captured_file(origin: Row, file: object, blobs: Mapping[str, bytes]) -> Fact:
    """A changed file as newer versions record it, with its text in chunks."""

    def payload_of(ref: str) -> Row:
        return dict(member(json_object(blobs.get(ref, b"")), "payload", dict))

    said = member(file, "sha256", str).removeprefix("sha256:")
    is_deleted = member(file, "snapshot_change", str) == "deleted"
    body = origin | {"path": member(file, "path", str), "bytes": member(file, "content_bytes", int)}
    body |= {"file_exists": not is_deleted, "sha256": said if len(said) == 64 and not is_deleted else None}
    manifest = member(payload_of(member(file, "content_ref", str)), "text_manifest", dict)
    chunks = (payload_of(member(chunk, "ref", str)) for chunk in member(manifest, "chunks", list))
    text = "".join(member(chunk, "content", str) for chunk in chunks)
    return Fact("written_files", body, body | {"text": text} if sha256(text.encode()) == said else None)
