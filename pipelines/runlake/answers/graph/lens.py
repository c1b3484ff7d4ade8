"""`graph lens`: a run's graph, filtered or grouped for one question."""

from collections.abc import Sequence

import msgspec

from runlake.answers.graph.evidence import Answer, Evidence
from runlake.answers.graph.shapes import picked, schema, sorted_keys
from runlake.errors import suggestion
from runlake.lake.session import Row
from runlake.notices import notice

_DETAILS = ("summary", "expanded", "raw")
_NODE = "id kind subtype? label trust_origin? risk? data?"
_EDGE = (
    "id from_id to_id edge_type source_event_id? created_at? derived derivation_rule? confidence? evidence_refs? data?"
)


def lens(evidence: Evidence, name: str, detail: str, focus: str, overlays: Sequence[str], limit: int) -> Answer:
    lenses = {row["lens"]: row for row in evidence.rows("from agentprov.lenses order by position")}
    name, detail = _known("lens", name, list(lenses)), _known("detail", detail, _DETAILS)
    limit = min(limit, 2**31) if limit > 0 else 350
    overlays = list(dict.fromkeys(filter(None, (it.strip() for text in overlays for it in text.split(",")))))
    is_grouped = detail == "summary" and not focus and lenses[name]["has_summary"]

    evidence.keep("classed_events", "row_nodes", "flows")
    evidence.rows("create temp table lens_groups as from agentprov.groups where lens = ?", name if is_grouped else "")
    if is_grouped:
        query, arguments = "agentprov.summary_edges('lens_groups') where lens = ?", [name]
    elif focus:
        query, arguments = "agentprov.focused_edges(?, ?, ?)", [name, detail, focus]
    else:
        query, arguments = "agentprov.kept_edges(?, ?)", [name, detail]
    found = evidence.rows(f"from {query} order by rank limit {limit + 1}", *arguments)
    shown = [_with_data(row, _EDGE) for row in found[:limit]]
    edges, derived = [it for it in shown if not it["derived"]], [it for it in shown if it["derived"]]

    ends = [it[end] for it in shown for end in ("from_id", "to_id")] + ([focus] if focus else [])
    evidence.rows("create temp table shown as select run_id, unnest(?::varchar[]) as id from base.runs", ends)
    described = evidence.rows("from agentprov.described_nodes('shown', 'lens_groups') order by kind, id")
    nodes = [_with_data(row, _NODE) for row in described]

    (size,) = evidence.rows("from agentprov.graph_sizes")
    has_flows = lenses[name]["has_flows"]
    (flows,) = evidence.rows("select count(*) as edges from agentprov.derived_edges(?) where ?", detail, has_flows)
    (bundle,) = evidence.rows("from agentprov.bundles")
    (groups,) = evidence.rows("select count(kind) as nodes from lens_groups")
    # Upstream counts the node that groups hang from, and the groups of flows where it would draw them.
    extra_nodes = flows["edges"] if name == "data-flow-taint" else 1
    all_nodes = size["nodes"] + groups["nodes"] + (extra_nodes if is_grouped else 0)
    counts = {
        "focus": focus,
        "overlays": overlays,
        "limit": limit,
        "detail": detail,
        "truncated": len(found) > limit,
        "node_count": len(nodes),
        "edge_count": len(shown),
        "derived_edge_count": len(derived),
        "raw_event_count": size["events"],
        "omitted_nodes": max(all_nodes - len(nodes), 0),
        "omitted_edges": max(size["edges"] + flows["edges"] - len(shown), 0),
    } | lenses[name]
    answer = {
        "schema_version": schema("graph_lens"),
        "run_id": evidence.run_id,
        "lens": name,
        "available_lenses": [it for it, row in lenses.items() if bundle["is_later"] or not row["is_later"]],
        "query": picked(
            counts,
            "focus? overlays? limit detail truncated node_count edge_count derived_edge_count raw_event_count "
            "omitted_nodes? omitted_edges? lens_rules layout_hint",
        ),
        "summary": [
            f"lens={name} layout={counts['layout_hint']}",
            f"detail={detail} raw_events={size['events']} nodes={len(nodes)} edges={len(edges)} "
            f"derived_edges={len(derived)} omitted_nodes={counts['omitted_nodes']} "
            f"omitted_edges={counts['omitted_edges']}",
        ],
        "nodes": nodes,
        "edges": edges,
    }
    optional = {"derived_edges": derived, "overlays": _overlays([it for it in described if it["is_known"]], overlays)}
    answer |= picked(optional, "derived_edges? overlays?")
    wants_flows = name == "data-flow-taint" or (has_flows and not is_grouped)
    return evidence.stamped(answer, **(_wider_flows(evidence, focus, limit) if wants_flows else {}))


def _known(what: str, name: str, names: Sequence[str]) -> str:
    if name.strip().lower() in names:
        return name.strip().lower()
    notice(f'There is no {what} "{name}", so this is "{names[0]}".{suggestion(name, names)}')
    return names[0]


def _with_data(row: Row, shape: str) -> Row:
    return picked(row | {"data": row["data"] and sorted_keys(msgspec.json.decode(row["data"]))}, shape)


def _overlays(nodes: list[Row], wanted: Sequence[str]) -> list[Row]:
    marks = []
    for node in nodes:
        if node["risk"] and ("risk" in wanted or "security" in wanted):
            marks.append({"target_id": node["id"], "kind": "risk", "label": node["risk"], "severity": node["risk"]})
        if node["trust_origin"] and "trust" in wanted:
            marks.append({"target_id": node["id"], "kind": "trust_origin", "label": node["trust_origin"]})
    return marks


def _wider_flows(evidence: Evidence, focus: str, limit: int) -> Answer:
    flows = evidence.rows(
        "select *, true as derived, count(*) over () as total from agentprov.wider_flows "
        f"where contains(from_id, $1) or contains(to_id, $1) order by source_seq, sink_seq limit {limit}",
        focus,
    )
    shape = "from_id to_id derived derivation_rule path destination created_at"
    return {"flow_count": flows[0]["total"] if flows else 0, "flows": [picked(it, shape) for it in flows]}
