"""`graph explain`: all that a bundle says about one thing, and a page of the graph around it."""

from operator import itemgetter

import msgspec

from runlake.answers.graph.evidence import Answer, Evidence
from runlake.answers.graph.files import FileVersions, workspace_file
from runlake.answers.graph.shapes import bad_cursor, cursor_data, cursor_of, hash_of, picked, schema, without_empty
from runlake.errors import RunlakeError
from runlake.lake.session import Row

_MOST = 2**30
# Each id of a scope, with its kind and upstream's command for it.
_HINTS = {
    "attempt_id": ("attempt", "replay --attempt"),
    "rollout_id": ("rollout", "rollout attempts"),
    "tool_call_id": ("tool_call", "graph explain --tool-call"),
    "process_id": ("process", "graph explain --process"),
    "event_id": ("event", "graph explain --event"),
    "decision_id": ("risk", "graph explain --risk"),
    "snapshot_id": ("snapshot", "snapshot inspect"),
    "artifact": ("artifact", "graph explain --artifact"),
}
_IDS = f"?::struct({', '.join(f'{name} varchar' for name in [*_HINTS, 'session_id'])})"


def explain(
    evidence: Evidence, kind: str, target: str, *, names_run: bool, depth: int, limit: int, cursor: str
) -> Answer:
    offset = cursor_data(cursor, "explain", {"offset": int})["offset"] if cursor else 0
    if not 0 <= offset <= _MOST:
        raise bad_cursor("explain")
    evidence.keep("runtime_events", "edge_packs")
    versions = FileVersions(evidence, workspace_file(target)) if kind == "file" else None
    if versions:
        target = versions.file
        (ids,) = evidence.rows("from agentprov.file_scope(?)", target)
    else:
        (ids,) = evidence.rows("from agentprov.scope_of(?, ?)", kind, target)
    has_row = ids.pop("has_row")
    if not has_row and kind in ("event", "risk"):
        what = "policy decision" if kind == "risk" else kind
        raise RunlakeError(f'No {what} "{target}". List the ids with: runlake graph trace --run RUN')
    event_node = f"runtime_event/{ids['event_id']}"
    start = {"file": f"workspace_file/{target}", "event": event_node, "risk": event_node}.get(kind, target)
    # Upstream takes a target's run from its row, and so has none for a call that only telemetry names.
    has_run = bool(has_row or names_run)
    named = {"type": kind, "id": "" if versions else target, "run_id": evidence.run_id if has_run else ""}
    named = without_empty(named | {"file": target if versions else ""}, "id run_id file")

    query, path = _page(
        evidence, named, start, min(depth, _MOST) if depth > 0 else 2, min(limit, _MOST) if limit > 0 else 100,
        cursor, offset,
    )  # fmt: skip
    edges = evidence.rows("select ? as run_id, * from agentprov.edges_at(?, ?)", evidence.run_id, start, has_run)
    places = [edge.pop("position") for edge in edges]
    in_bundle_order = (edge for _, edge in sorted(zip(places, edges, strict=True), key=itemgetter(0)))
    runtime_edges = [
        edge for edge in (edges if versions else in_bundle_order) if edge["edge_type"].startswith("runtime_")
    ]
    events = [_event(evidence, row) for row in _of_run(evidence, f"scope_events(?, ?, {_IDS})", kind, target, ids)]
    batches = _of_run(
        evidence, "batches_holding(?)", [ids["event_id"]] if ids["event_id"] else [it["id"] for it in events]
    )
    sources = [ids[name] for name in _HINTS] + [named.get("run_id")]
    samples = evidence.rows(f"from agentprov.scope_samples({_IDS})", ids)
    diff, blame = (versions.diff(), versions.blame()) if versions else ({}, {})
    if versions:
        counts = {"attempt diff entries": diff["attempts"], "blame entries": blame["entries"]}
        summary = [
            f"file {target} has {len(it or [])} {what}"
            for what, it in (counts | {"runtime file events": events}).items()
        ]
    else:
        summary = [f"{kind} {target} has {len(runtime_edges)} runtime causality edges"]
    related = {
        "upstream": [edge for edge in edges if edge["to_id"] == start],
        "downstream": [edge for edge in edges if edge["from_id"] == start],
        "causality_path": path,
        "evidence": [
            without_empty(it, "process_id") for it in _of_run(evidence, f"scope_evidence({_IDS}, ?)", ids, has_run)
        ],
        "objects": evidence.rows(
            "from agentprov.object_refs where list_contains(?::varchar[], source_id) order by created_at, hash", sources
        ),
        "risks": _of_run(evidence, f"scope_decisions({_IDS}, ?)", ids, has_run),
        "responses": _of_run(evidence, f"scope_responses({_IDS})", ids),
        "replay_refs": [
            {"kind": of_kind, "id": ids[name], "ref": f"{command} {ids[name]}"}
            for name, (of_kind, command) in _HINTS.items()
            if ids[name]
        ],
        "process_observations": [without_empty(it, "evidence_ids policy_decision_ids") for it in samples],
        "runtime_edges": runtime_edges,
        "runtime_events": events,
        "file_diff": diff,
        "file_blame": blame,
    }
    head = {"schema_version": schema("explain"), "target": named, "query": query, "summary": summary}
    return evidence.stamped(head | {name: value for name, value in related.items() if value}, telemetry_batches=batches)


def _of_run(evidence: Evidence, call: str, *arguments: object) -> list[Row]:
    """A macro's rows, with the run's id after their own."""
    query = f"select id, ? as run_id, * exclude (id) from agentprov.{call}"
    return evidence.rows(query, evidence.run_id, *arguments)


def _event(evidence: Evidence, row: Row) -> Row:
    if telemetry := row.pop("telemetry"):
        row["telemetry"] = msgspec.json.decode(telemetry)
    run = f"--run {evidence.run_id}"
    row["drilldowns"] = [f"observe event {run} --event {row['id']}", f"graph explain --event {row['id']}"]
    if row["process_id"]:
        row["drilldowns"].append(f"observe process {run} --process {row['process_id']}")
    if row["tool_call_id"]:
        row["drilldowns"].append(f"timeline {run} --tool-call {row['tool_call_id']} --view causality")
    return row


def _page(
    evidence: Evidence, target: Row, start: str, depth: int, limit: int, cursor: str, offset: int
) -> tuple[Row, list[Row]]:
    most = offset + limit
    bounds = f"{depth}, {most}, {'run_id' in target}"  # upstream orders ties by type only within a run
    evidence.rows(f"create temp table walked as from agentprov.walk(?, {bounds})", start)
    met = evidence.rows(f"select ? as run_id, * from agentprov.walk_edges('walked', {bounds})", evidence.run_id)
    truncated, path = len(met) == most, met[offset:]
    followed = met[:-1] if truncated else met  # upstream stops before it follows a page's last edge
    found = {
        "depth": depth,
        "limit": limit,
        "cursor": cursor,
        "next_cursor": cursor_of("explain", offset=most) if truncated else "",
        "truncated": truncated,
        "edge_count": len(path),
        "node_count": len({start}.union(edge[end] for edge in followed for end in ("from_id", "to_id"))),
        "frontier_hit": truncated or bool(evidence.rows(f"from walked where level = {depth} limit 1")),
    }
    asked = {"schema_version": schema("explain"), "target": target}
    hashes = {
        "result_set_id": hash_of(**asked, kind="explain", depth=depth, limit=limit, order="bfs:graph_edges.created_at"),
        "page_hash": hash_of(**asked, **found, kind="explain_page", causality_path=path or None),
    }
    shape = "depth limit cursor? next_cursor? result_set_id page_hash truncated edge_count node_count frontier_hit"
    return picked(found | hashes, shape), path
