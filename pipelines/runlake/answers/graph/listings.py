"""`graph objects`, `refs`, `log` and `trace`: a run's rows, listed."""

import msgspec
from duckdb import DuckDBPyRelation

from runlake.answers.graph.evidence import Answer, Evidence
from runlake.answers.graph.shapes import cursor_data, cursor_of, hash_of, schema, without_empty
from runlake.errors import RunlakeError
from runlake.lake.session import literal

_OWN_COLUMNS = ("run_id", "position", "workspace_digest")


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
    return evidence.stamped({"run_id": evidence.run_id, "refs": evidence.records("from agentprov.refs")})


def log(evidence: Evidence) -> Answer:
    return evidence.stamped({"run_id": evidence.run_id, "log": evidence.records("from agentprov.log")})


def trace(evidence: Evidence, target_type: str, target: str) -> Answer:
    """A whole run's edges, evidence and events are listings."""
    evidence.rows("set variable of_id = ?::varchar", target)
    asked = f"{literal(target_type)}, getvariable('of_id')"
    evidence.rows(f"set variable ids = (select it from agentprov.scope_of({asked}) as it)")
    sections: Answer = {}
    for row in evidence.rows(f"from agentprov.traced_rows({asked}, getvariable('ids'))"):
        record = msgspec.json.decode(row["record"])
        sections.setdefault(row["section"], []).append({key: record[key] for key in record if key not in _OWN_COLUMNS})
    listings = {
        "graph_edges": evidence.listing(f"from agentprov.traced_edges({asked})"),
        "evidence_events": evidence.listing(f"from agentprov.traced_evidence({asked}, getvariable('ids'))"),
        "events": evidence.listing(f"from agentprov.traced_events({asked}, getvariable('ids'))"),
    }
    if target_type == "run":
        return evidence.stamped({"run_id": evidence.run_id} | sections | listings)
    sections |= {name: rows for name, listing in listings.items() if (rows := listing.to_dicts())}
    if not sections:
        raise RunlakeError(f'No {target_type.replace("_", " ")} "{target}". List the ids with: runlake graph refs')
    return evidence.stamped({"run_id": evidence.run_id, target_type: target} | sections)


def in_full(answer: Answer) -> Answer:
    """An answer with its listings read, so that it outlasts its run."""
    return {name: it.to_dicts() if isinstance(it, DuckDBPyRelation) else it for name, it in answer.items()}
