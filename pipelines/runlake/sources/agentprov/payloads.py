"""What queries need to know of an event's payload, read before the payload is dropped."""

import re
from functools import lru_cache
from typing import Any

from runlake.sources.agentprov.tables import WITHHELD, Row, json_object, member

SAMPLE_SOURCE = "record_process_sample"
_TELEMETRY_SOURCES = {
    "tetragon_jsonl", "falco_jsonl", "loongcollector_jsonl", "agentprov_ebpf",
    "filtered_telemetry", "wrapper_runtime", "native_runtime", "record_file_diff", SAMPLE_SOURCE,
}  # fmt: skip
_CONTEXT_KEYS = {
    "run_id", "rollout_id", "attempt_id", "session_id", "tool_call_id", "process_id", "snapshot_id", "correlation",
}  # fmt: skip
_FILE_EVENTS = ("file_open", "file_write", "secret_path")
# An event of each type must have one of these.
_REQUIRED = {
    "execve": ("argv", "command"),
    "process_exit": ("exit_code",),
    "process_observed": ("pid",),
    "abnormal_process_tree": ("pid", "command"),
    "policy_verdict": ("decision", "verdict"),
    "resource_pressure": ("resource", "signal"),
    **dict.fromkeys(_FILE_EVENTS, ("path", "file")),
    **dict.fromkeys(("network_connect", "metadata_ip", "private_cidr"), ("dst", "dst_ip", "host")),
}
# The first match decides.
_PROGRAMS = {
    "package_manager": re.compile(r"\b(pip3?|npm|pnpm|yarn|apt|apt-get|apk|cargo|uv)\b"),
    "python": re.compile(r"python"),
    "git": re.compile(r"\bgit\b"),
    "shell": re.compile(r"\b(ba|z|da)?sh\b"),
}
_WORD = re.compile(r"[a-z_]{1,16}")


def body_of(payload: Row) -> Row:
    """What is inside the wrappers that ingestion puts round a sensor's record."""
    while isinstance(inner := payload.get("payload"), dict) or isinstance(inner := payload.get("raw"), dict):
        payload = inner
    return payload


def facts_of(event: Row) -> tuple[Row, str]:
    """The facts of an event's payload that are not content, and the command that it names."""
    payload = json_object(event["payload"])
    body = body_of(payload or {})
    facts: Row = {}
    if command := _text(body, "command", "cmdline", "comm"):
        facts["command"] = command if command is body.get("comm") else WITHHELD
        facts["program"] = _program(command)
    if path := _text(body, "path", "file"):
        facts["path"] = path
    if event["event_type"] in ("file_open", "file_write"):
        facts["workspace_path"] = _workspace_path(payload)
    if destination := _text(body, "host", "dst_ip", "dst", "destination"):
        facts["destination"] = destination
        facts["address"] = _text(body, "dst_ip", "dst")
    if verdict := _text(body, "decision", "policy_decision", "action"):
        facts["verdict"] = _word(verdict)
    if severity := _text(body, "severity", "risk", "level"):
        facts["severity"] = _word(severity)
    if event["correlation_method"] or event["source"] in _TELEMETRY_SOURCES:
        facts["schema_error"] = _schema_error(event["event_type"], body) if payload is not None else "not a JSON object"
    if event["source"] == SAMPLE_SOURCE and event["event_type"] == "process_observed" and payload is not None:
        facts["sample"] = sample_of(body) | {
            "command": WITHHELD if command else "",
            "boundary": member(body, "scope_boundary", str),
            "orphan_policy": member(body, "orphan_policy", str),
        }
    if payload and "runtime_process_identity" in payload:
        facts["has_process_identity"] = True
    return facts, command


def sample_of(body: Row) -> Row:
    kinds = {"pid": int, "ppid": int, "command": str, "first_seen": str, "last_seen": str, "outlived_root": bool}
    return {name: member(body, name, kind) for name, kind in kinds.items()}


def _text(body: Row, *keys: str) -> str:
    for key in keys:
        if key in body and isinstance(value := body[key], str) and value:
            return value
    return ""


def _word(text: str) -> str:
    return text.lower() if _WORD.fullmatch(text.lower()) else ""


@lru_cache(maxsize=4096)
def _program(command: str) -> str:
    return next((name for name, pattern in _PROGRAMS.items() if pattern.search(command.lower())), "")


def _first_path(level: object) -> str:
    if not isinstance(level, dict):
        return ""
    return (
        _text(level, "path", "file")
        or _first_path(level.get("raw"))
        or _first_path(level.get("payload"))
        or _first_path(level.get("event"))
    )


def _workspace_path(payload: Row | None) -> str:
    path = _first_path(payload).strip().removeprefix("/workspace/").removeprefix("./")
    return "" if path in (".", "..") or path.startswith(("/", "../")) else path


def _schema_error(event_type: str, body: Row) -> str:
    if key := _context_key(body):
        return f"the payload must not contain {key}"
    required = _REQUIRED.get(event_type, ())
    for name in required:
        if _is_given(name, body.get(name)):
            path = body[name].strip() if event_type in _FILE_EVENTS else ""
            return "the path must not be . or have a .. segment" if path == "." or ".." in path.split("/") else ""
    return f"{event_type} requires {' or '.join(required)}" if required else ""


def _is_given(name: str, value: Any) -> bool:
    if name == "argv":
        return isinstance(value, list) and bool(value) and all(isinstance(it, str) and it.strip() for it in value)
    if name in ("pid", "exit_code"):
        return type(value) in (int, float)
    return isinstance(value, str) and bool(value.strip())


def _context_key(value: Row | list[Any]) -> str:
    if isinstance(value, dict) and not _CONTEXT_KEYS.isdisjoint(value):
        return min(_CONTEXT_KEYS.intersection(value))
    for item in value.values() if isinstance(value, dict) else value:
        if type(item) in (dict, list) and (key := _context_key(item)):
            return key
    return ""
