"""Read the debugger's views into one JSON document per run."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec

from runlake.canonical import holds_escape, printed
from runlake.lake import library
from runlake.lake.session import Row, Session
from runlake.render.debugger.free_text import FREE_TEXT_COLUMNS, facts_of

Document = dict[str, Any]

_MOST_CONTENT_CHARACTERS = 4000  # of each event in a page; the server's `event` gives the whole
_TABLES = {
    "run": "select * from debugger.headings {}",
    "recorded": "select run_id, unnest(recorded) as name from internal.run_kinds {}",
    "run_history": "select run_id, from_seq, to_seq, status from run_history {} order by from_seq",
    "nodes": "select * from debugger.node_figures {} order by position",
    "node_history": "select run_id, node_id, from_seq, to_seq, status, iteration, blocked_by from node_history {} "
    "order by from_seq, position",
    "key_nodes": "select run_id, node_id, key_parent_id, batch_id from debugger.key_nodes {} order by position",
    "edit_batches": "select * from debugger.edit_batches {} order by started_at, batch_id",
    "links": "select * exclude (position) from debugger.links {} order by scene, position, from_node_id, to_node_id",
    "items": "select * from debugger.item_history {} order by from_seq, kind, id",
    "usage": "select * from debugger.usage_history {} order by from_seq, node_id, measure",
    "causal_links": "select * from debugger.causal_links {} order by seq, kind desc, id, cause_id, relation",
    "root_causes": "select run_id, node_id, kind, cause_id, since_seq, chain, members, cause_node_id, root_kind, "
    "root_detail from root_causes {} order by node_id",
    "tools": "select run_id, tool, calls, errors from debugger.tool_use {} order by calls desc, first_at, tool",
    "events": "select * exclude (hash) from debugger.page_events {} order by seq",
    "lenses": "select run_id, lens, title from debugger.run_lenses {} order by position",
    "lens_links": "select * exclude (position) from debugger.lens_links {} order by lens, detail, is_derived, position",
    "lens_things": "select * from debugger.lens_things {} order by node_id",
}


def read_documents(session: Session, run_ids: Sequence[str], *, with_content: bool) -> dict[str, Document]:
    """The session's scope must hold these runs, and their descendants for root causes to be followed into them."""
    queries = {name: query.format("where list_contains($1, run_id)") for name, query in _TABLES.items()}
    session.create([name for query in queries.values() for name in library.references(query)], tabulate=True)
    documents: dict[str, Document] = {run_id: {name: [] for name in queries} for run_id in run_ids}
    for name, query in queries.items():
        for row in session.rows(query, [list(run_ids)]):
            documents[row.pop("run_id")][name].append(tidy(row))
    for run_id, document in documents.items():
        document["run"] = {"run_id": run_id, **document["run"][0]}
        document["recorded"] = [row["name"] for row in document["recorded"]]
        document["with_content"] = with_content
        _settle_free_text(document["items"], with_content)
        content = _content(session, run_id, 0, None, _MOST_CONTENT_CHARACTERS) if with_content else None
        _settle_details(document["events"], content)
        _settle_details(document["lens_things"], {} if with_content else None)
    return documents


def read_events(session: Session, run_id: str, first: int, limit: int, *, with_content: bool) -> list[Row]:
    """Events from a sequence number on, with their hashes and uncut content."""
    query = "select * exclude (run_id) from debugger.event_rows where run_id = ? and seq >= ? order by seq limit ?"
    events = [tidy(row) for row in session.rows(query, [run_id, first, limit])]
    content = _content(session, run_id, first, events[-1]["seq"], None) if with_content and events else None
    _settle_details(events, content)
    return events


def tidy(row: Row) -> Row:
    """Without nulls, which would be most of a page, and with times that say they are UTC."""
    return {
        name: value.isoformat(timespec="milliseconds") + "Z" if type(value) is datetime else value
        for name, value in row.items()
        if value is not None
    }


def as_json(value: Any) -> bytes:
    text = msgspec.json.encode(value)
    return printed(msgspec.json.decode(text), indent=False) if holds_escape(text) else text


def _settle_free_text(items: list[Row], with_content: bool) -> None:
    if not with_content:
        for item in items:
            for column in FREE_TEXT_COLUMNS & item.keys():
                del item[column]


def _settle_details(events: list[Row], content: dict[int, list[Row]] | None) -> None:
    for event in events:
        details = _parsed(event.pop("details", "null"))
        if shown := facts_of(details) if content is None else details:
            event["details"] = shown
        if content and event["seq"] in content:
            event["content"] = content[event["seq"]]


def _parsed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):  # such as a number beyond a double
        return text


def _content(session: Session, run_id: str, first: int, last: int | None, most: int | None) -> dict[int, list[Row]]:
    query = """
        select seq, kind, id, left(body, coalesce($4, length(body))) as text, length(text) < length(body) as is_cut
        from base.content
        where run_id = $1 and seq between $2 and coalesce($3, seq)
        order by seq, kind, id
    """
    by_seq = defaultdict(list)
    for row in session.rows(query, [run_id, first, last, most]):
        by_seq[row.pop("seq")].append(row)
    return by_seq
