"""`graph objects`, `refs`, `log` and `trace`: a run's rows, listed."""

import msgspec

from runlake.answers.graph.evidence import Answer, Evidence
from runlake.answers.graph.shapes import cursor_data, cursor_of, hash_of, schema, without_empty
from runlake.errors import RunlakeError
from runlake.lake.session import Row

_OWN_COLUMNS = ("run_id", "position", "seq", "workspace_digest")


def objects(evidence: Evidence, limit: int, cursor: str) -> Answer:
    limit = min(limit, 2**31) if limit > 0 else 100
    key = {"type": str, "created_at": str, "hash": str}
    last = cursor_data(cursor, "objects", key) if cursor else {}
    found = evidence.rows(f"from agentprov.objects_after(?::text, ?::text, ?::text, {limit})", *map(last.get, key))
    page, has_more = found[:limit], len(found) > limit
    next_cursor = cursor_of("objects", **{name: page[-1][name] for name in sorted(key)}) if has_more else ""
    head = {"schema_version": schema("objects"), "run_id": evidence.run_id}
    paging = {"limit": limit, "cursor": cursor, "next_cursor": next_cursor, "has_more": has_more}
    hashes = {
        "result_set_id": hash_of(**head, kind="objects", order="object_type,created_at,hash"),
        "page_hash": hash_of(**head, **paging, kind="objects_page", objects=page or None),
    }
    listed = {"object_count": len(page), "objects": page or None}
    return evidence.stamped(head | without_empty(paging, "cursor next_cursor") | hashes | listed)


def refs(evidence: Evidence) -> Answer:
    return evidence.stamped({"run_id": evidence.run_id, "refs": _spread(evidence.rows("from agentprov.refs"))})


def log(evidence: Evidence) -> Answer:
    return evidence.stamped({"run_id": evidence.run_id, "log": _spread(evidence.rows("from agentprov.log"))})


def _spread(rows: list[Row]) -> list[Row]:
    for row in rows:
        row.update(msgspec.json.decode(row.pop("facts")))
    return rows


def trace(evidence: Evidence, target_type: str, target: str) -> Answer:
    evidence.keep("runtime_events")
    sections: dict[str, list[Row]] = {}
    for row in evidence.rows("from agentprov.trace(?, ?)", target_type, target):
        record = msgspec.json.decode(row["record"])
        for name in _OWN_COLUMNS:
            record.pop(name, None)
        sections.setdefault(row["section"], []).append(record)
    if not sections and target_type != "run":
        raise RunlakeError(f'No {target_type.replace("_", " ")} "{target}". List the ids with: runlake graph refs')
    named = {} if target_type == "run" else {target_type: target}
    return evidence.stamped({"run_id": evidence.run_id} | named | sections)
