"""A bundle's tables: which columns are kept, which of those are content, and how rows are decoded."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import count
from operator import attrgetter
from typing import Any

import msgspec

Row = dict[str, Any]
Sections = Mapping[str, msgspec.Raw]

WITHHELD = "[withheld]"

# The allow-list. A column that ends in `!` is content, and any other column of a bundle is dropped.
_COLUMNS = {
    "sessions": "id lease_id container_id workspace_host_path! status created_at",
    "rollouts": "id base_snapshot_id status fanout winner_attempt_id promotion_id cost_estimate risk_status "
    "created_at updated_at",
    "fork_attempts": "id rollout_id tool_call_id snapshot_id workspace_path! strategy command! status exit_code "
    "wall_ms output_summary! score is_winner budget_exceeded artifact_result cost_estimate saved_cost risk_status "
    "created_at",
    "tool_calls": "id rollout_id attempt_id session_id command! args_hash status exit_code wall_ms cost_estimate "
    "result_ref! policy_decision created_at started_at ended_at",
    "processes": "id session_id tool_call_id command! status exit_code started_at ended_at",
    "snapshots": "id name parent_id kind source path! manifest_hash file_count bytes status tainted "
    "snapshot_physical_type created_at",
    "execution_context_bindings": "id session_id attempt_id tool_call_id process_id container_id cgroup_id root_pid "
    "pid started_at ended_at binding_source confidence created_at",
    "policy_decisions": "id event_id session_id rule_id decision reason created_at",
    "risk_signals": "id session_id tool_call_id process_id snapshot_id event_id policy_decision_id signal_type "
    "severity reason recommended_action payload! created_at",
    "response_actions": "id session_id process_id snapshot_id risk_signal_id policy_decision_id action_type "
    "target_type target_id status result_ref! payload! created_at",
    "signals": "id dimension source_table source_id",
    "external_effects": "id rollout_id attempt_id session_id tool_call_id process_id effect_type target! mode decision "
    "compensation_ref! payload! status created_at",
    "cost_samples": "id session_id active_cpu_seconds idle_seconds wall_seconds snapshot_bytes policy_block_count "
    "quarantine_count fanout_cost saved_cost created_at",
    "telemetry_batches": "id format path! file_sha256 read ingested skipped failed event_ids_sha256 created_at",
    "omitted_content": "kind ref name",
    "agents": "id name agent_type parent_agent_id started_at ended_at",
    "intent_diffs": "id agent_id tool_call_id contract_kind operation target! status finding mismatch_reason!",
    # These are stored in other forms, by the modules that read them.
    "events": "id session_id tool_call_id process_id snapshot_id raw_event_id correlation_method "
    "correlation_confidence container_id cgroup_id pid tgid ppid source event_type payload! created_at",
    "evidence_events": "id rollout_id attempt_id session_id tool_call_id snapshot_id event_type priority payload! "
    "status created_at processed_at",
    "graph_edges": "id rollout_id from_id to_id edge_type source_event_id created_at",
    "provenance_objects": "hash object_type source_id rollout_id parent_hashes size_bytes created_at",
    "object_blobs": "hash content_b64!",
    "snapshot_files": "snapshot_id name content_b64!",
    "telemetry_batch_records": "id event_ids_json",
}
PLAIN_TABLES = list(_COLUMNS)[: list(_COLUMNS).index("events")]
_INTEGERS = re.compile(
    r"fanout|exit_code|wall_ms|is_winner|budget_exceeded|tainted|read|ingested|skipped|failed|.*(pid|tgid|_count|bytes)"
)
_FLOATS = re.compile(r"score|cost_estimate|.*(confidence|_cost|_seconds)")
_ROWS_IN_PACK = 1024
_NULL = msgspec.Raw(b"null")


@cache
def columns(table: str) -> dict[str, Any]:
    """Each column, with what stands for "no value" in it."""
    names = _COLUMNS[table].replace("!", "").split()
    return {name: 0 if _INTEGERS.fullmatch(name) else 0.0 if _FLOATS.fullmatch(name) else "" for name in names}


@cache
def _decoder(table: str) -> "msgspec.json.Decoder[Any]":
    fields: list[Any] = [(name, type(empty) | None, empty) for name, empty in columns(table).items()]
    row: Any = msgspec.defstruct(table, fields, gc=False)
    return msgspec.json.Decoder(list[row] | None, strict=False)


def rows_of(sections: Sections, table: str) -> list[Row]:
    """A table's rows, each with every column and no null."""
    empty = columns(table)
    rows = list(map(msgspec.structs.asdict, _decoder(table).decode(sections.get(table, _NULL)) or []))
    for row in rows:
        if None in row.values():
            row.update([(name, empty[name]) for name, value in row.items() if value is None])
    return rows


class Tables(dict[str, list[Row]]):
    """Tables by name, each decoded when it is first asked for."""

    def __init__(self, sections: Sections) -> None:
        self._sections = sections

    def __missing__(self, table: str) -> list[Row]:
        return self.setdefault(table, rows_of(self._sections, table))


def withheld(table: str, row: Row) -> Row:
    return row | {name[:-1]: WITHHELD for name in _COLUMNS[table].split() if name[-1] == "!" and row[name[:-1]]}


def packs_of(sections: Sections, table: str) -> Iterator[tuple[range, str]]:
    """A long table as packs of columns, each with its rows' positions, and without content.

    A run has ten edges to an event, and they repeat few names. So a pack lists its names once, and its columns hold
    places in that list, from 1. That is a tenth of the JSON for each query to parse.
    """
    rows = msgspec.json.decode(sections.get(table, _NULL), type=list[msgspec.Raw] | None) or []
    kept = [name for name in _COLUMNS[table].split()[1:] if name[-1] != "!"]
    for start in range(0, len(rows), _ROWS_IN_PACK):
        decoded = _decoder(table).decode(b"[%b]" % b",".join(rows[start : start + _ROWS_IN_PACK]))
        places: defaultdict[str | None, int] = defaultdict(count(1).__next__)
        pack: Row = {name: list(map(places.__getitem__, map(attrgetter(name), decoded))) for name in kept}
        pack |= {"id": [row.id or "" for row in decoded], "names": [name or "" for name in places]}
        yield range(start, start + len(decoded)), as_json(pack)


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


_ESCAPE = re.compile(rb"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(\\u[dD][89a-fA-F]..)")


def without_lone_surrogates(text: bytes) -> bytes:
    """JSON text as Go reads it, which takes half a surrogate pair for U+FFFD."""
    return _ESCAPE.sub(lambda match: b"\\ufffd" if match[1] else match[0], text)


def json_object(text: str | bytes) -> Row | None:
    """The object in a payload or a blob; None if it holds anything else."""
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        raw = text.encode() if isinstance(text, str) else text
        mended = without_lone_surrogates(raw)
        return json_object(mended) if mended != raw else None
    return value if isinstance(value, dict) else None


def member(value: object, key: str, kind: type) -> Any:
    """A member of free-form JSON; an empty one if it is absent or of another type."""
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, kind) else kind()
