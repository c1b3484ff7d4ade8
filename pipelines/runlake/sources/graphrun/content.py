"""Which parts of a GraphRun record are kept by default. Everything else is content.

What `cc team graph` prints is kept, except the text of human decisions and approval nonces. Of what it never prints,
only the fields named here are kept.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import msgspec
from msgspec import Raw

Members = dict[str, Any]

RUN_FIELDS = frozenset({
    "authorityDigest", "budget", "cancellationRequested", "completedAt", "createdAt", "definitionPath", "graphRevision",
    "id", "occurrenceRef", "parentRunRef", "phase", "revisionDigest", "status", "subgraphDepth", "version",
})  # fmt: skip
GRAPH_PAYLOAD_FIELDS = frozenset({"authority", "schema", "type"})
_THREAD_PAYLOAD_FIELDS = frozenset({"parentThreadId", "sourceEventSeq", "sourceHeadHash", "sourceThreadId"})
_THREAD_METADATA_FIELDS = frozenset({
    "authorityGeneration", "authorityMode", "definitionId", "kind", "originSurface", "projectionVersion",
    "revisionDigest", "writerId",
})  # fmt: skip
_DEFINITION_FIELDS = frozenset({
    "allowedCapabilities", "budget", "edges", "id", "loops", "nodes", "revision", "schemaVersion", "subgraphCalls",
})  # fmt: skip
_LOOP_FIELDS = frozenset({"budget", "condition", "entryNodeId", "exitNodeId", "id", "maxIterations", "nodeIds"})
_SUBGRAPH_CALL_FIELDS = frozenset({"budget", "definitionId", "maxDepth", "nodeId", "revisionDigest"})
_NODE_FIELDS = frozenset({
    "budget", "capabilities", "compensationNodeId", "dependsOn", "effectClass", "id", "idempotencyKey", "join", "kind",
    "priority", "quorum", "retryLimit", "skills", "tools", "workspaceIsolation", "writeSet",
})  # fmt: skip
_WAIT_REASON_FIELDS = frozenset({"kind", "ownerNodeId", "resourceId", "since"})


def only(holder: Any, allowed: Collection[str]) -> Members:
    return {name: value for name, value in holder.items() if name in allowed} if isinstance(holder, dict) else {}


def members(value: Raw | None) -> dict[str, Raw]:
    """Those of an object. Any other value has none."""
    try:
        return _decode_members(value or b"null") or {}
    except msgspec.ValidationError:
        return {}


def thread_payload(event_type: Any, payload: Any) -> Members:
    """What is kept of a record that is not a graph record."""
    if event_type not in ("thread.started", "thread.forked"):
        return {}
    kept = only(payload, _THREAD_PAYLOAD_FIELDS)
    if isinstance(payload, dict) and "metadata" in payload:
        kept["metadata"] = only(members(payload["metadata"]), _THREAD_METADATA_FIELDS)
    return kept


def _each(holder: Members, name: str, keep: Callable[[Any], Any]) -> None:
    if name in holder:
        items = msgspec.json.decode(holder[name])
        holder[name] = [keep(item) for item in items] if isinstance(items, list) else None


def _definition(definition: Members) -> Members:
    kept = only(definition, _DEFINITION_FIELDS)
    _each(kept, "loops", lambda loop: only(loop, _LOOP_FIELDS))
    _each(kept, "subgraphCalls", lambda call: only(call, _SUBGRAPH_CALL_FIELDS))
    return kept


def _kind_of_decision(holder: Any) -> Any:
    if isinstance(holder, dict) and holder.get("decision"):
        return holder | {"decision": only(holder["decision"], {"kind"})}
    return holder


def _human_task(task: Members) -> Members:
    kept = only(task, task.keys() - {"nonce", "operation"})
    if "decision" in kept:
        kept |= _kind_of_decision({"decision": msgspec.json.decode(kept["decision"])})
    _each(kept, "decisions", _kind_of_decision)
    return kept


_KEEP: Mapping[str, Callable[[Members], Members]] = {
    "definition": _definition,
    "definitionNodes": lambda node: only(node, _NODE_FIELDS),
    "humanTasks": _human_task,
    "messages": lambda message: only(message, message.keys() - {"payload"}),
    "waitReasons": lambda reason: only(reason, _WAIT_REASON_FIELDS),
}
_decode_members = msgspec.json.Decoder(dict[str, Raw] | None).decode


def kept_of(kind: str, body: Raw) -> Raw | bytes:
    """An entity's JSON without its content."""
    if kind not in _KEEP or (entity := _decode_members(body)) is None:
        return body
    return msgspec.json.encode(_KEEP[kind](entity))
