"""The members of a GraphDefinition and of a Team task, checked one by one so that no fault hides another."""

import difflib
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from runlake.errors import RunlakeError
from runlake.record.refusals import Fault

_IDENTIFIER = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/-]{0,159}")
_REQUIRED: Any = object()


def is_identifier(name: object) -> bool:
    return isinstance(name, str) and bool(_IDENTIFIER.fullmatch(name))


def not_an_identifier(name: object, what: str) -> str:
    return f'"{name}" cannot name {what}. Use 1 to 160 letters, digits and . _ : / -, starting with a letter or digit.'


def identifier(name: str, what: str) -> str:
    if not is_identifier(name):
        raise RunlakeError(not_an_identifier(name, what))
    return name


class Member(NamedTuple):
    type: Any
    wanted: str  # in words
    default: Any = None  # None: it stays absent


Shape = Mapping[str, Member]


def _one_of(*choices: str, default: str | None = None) -> Member:
    return Member(Literal[choices], "one of " + ", ".join(choices), default)


def _whole(least: int, most: int, default: Any = None) -> Member:
    return Member(Annotated[int, msgspec.Meta(ge=least, le=most)], f"a whole number from {least} to {most:,}", default)


_TEXT = Member(str, "text")
_NAME = Member(Annotated[str, msgspec.Meta(pattern=r"\A[^\x00\ud800-\udfff]+\Z")], "a name, as text", _REQUIRED)
_TEXTS = Member(list[str], "a list of texts")
_LIST = Member(list, "a list", [])
_OBJECT = Member(dict, "an object")
_NO_NUL = Annotated[str, msgspec.Meta(pattern=r"\A[^\x00]*\Z")]
_ARGUMENTS = Annotated[list[_NO_NUL], msgspec.Meta(min_length=1)]

BUDGET: Shape = dict.fromkeys(
    ("turns", "tokens", "costUsd", "wallMs", "spawnCount"),
    Member(Annotated[float, msgspec.Meta(ge=0, le=1e15)], "a number from 0 up"),
)
EXECUTION: Shape = {
    "title": _TEXT,
    "command": Member(_NO_NUL | _ARGUMENTS, "a shell command, or a list of arguments"),
    "retrySafe": Member(bool, "true or false"),
    "timeout": Member(Annotated[float, msgspec.Meta(gt=0, le=1e6)], "seconds, above 0 and up to a million"),
    "timeoutMs": Member(Annotated[float, msgspec.Meta(gt=0, le=1e9)], "milliseconds, above 0 and up to a billion"),
}
_SCHEDULING: Shape = {
    "dependsOn": _TEXTS._replace(default=[]),
    "retryLimit": _whole(0, 1000),
    "budget": _OBJECT,
    "capabilities": _TEXTS,
    "writeSet": _TEXTS,
    "workspaceIsolation": _one_of("worktree", "declared_scope"),
}
TASK: Shape = {
    "key": _NAME,
    **EXECUTION,
    **_SCHEDULING,
    "deps": _TEXTS,
    "scopePaths": _TEXTS,
}
TEAM: Shape = {"tasks": _LIST._replace(default=_REQUIRED), "budget": _OBJECT, "allowedCapabilities": _TEXTS}
NODE: Shape = {
    "id": _NAME,
    "kind": _one_of("task", "join", "human", "subgraph", default="task"),
    "effectClass": _one_of("none", "read", "workspace_write", "external", default="external"),
    "inputs": _LIST,
    "outputs": _LIST,
    "inputBindings": Member(dict[str, str], "an object of texts"),
    "join": _one_of("all", "any", "quorum", "race"),
    "quorum": _whole(1, 10_000),
    "compensationNodeId": _TEXT,
    "idempotencyKey": _TEXT,
    **EXECUTION,
    **_SCHEDULING,
}
PORT: Shape = {"name": _NAME, "schema": _OBJECT}
EDGE: Shape = {
    "id": _NAME,
    "from": _NAME,
    "to": _NAME,
    "kind": _one_of("control", "data", "message", "review", "merge", "compensation", default="control"),
    "when": _one_of("success", "failure", "always", "timeout", "cancel", default="success"),
    "fromPort": _TEXT,
    "toPort": _TEXT,
}
LOOP: Shape = {
    "id": _NAME,
    "entryNodeId": _NAME,
    "exitNodeId": _NAME,
    "nodeIds": _TEXTS._replace(default=_REQUIRED),
    "maxIterations": _whole(1, 1_000_000, _REQUIRED),
    "budget": _OBJECT,
}
CALL: Shape = {
    "nodeId": _NAME,
    "definitionId": _NAME,
    "revisionDigest": _NAME,
    "maxDepth": _whole(1, 1000),
    "budget": _OBJECT,
}
DEFINITION: Shape = {
    "schemaVersion": Member(Literal[1], "1", _REQUIRED),
    "id": _NAME,
    "revision": _whole(0, 10**9, 1),
    "nodes": _LIST._replace(default=_REQUIRED),
    "edges": _LIST,
    "loops": _LIST,
    "subgraphCalls": _LIST,
    "budget": _OBJECT._replace(default={}),
    "allowedCapabilities": _TEXTS,
    "metadata": _OBJECT,
}


def shaped(value: Any, shape: Shape, path: str, faults: list[Fault]) -> dict[str, Any]:
    """An object with its defaults, and without the members that are at fault. Null counts as absent."""
    if not isinstance(value, dict):
        faults.append(Fault("invalid_value", path, "It must be an object."))
        return {}
    sound = {name: item for name, item in value.items() if item is not None or name not in shape}
    for name in sorted(value.keys() - shape.keys()):
        # Other tools' members pass. One that is nearly ours is a slip, and would silently change what runs.
        known = {it.lower(): it for it in shape if it not in value or shape is BUDGET}
        nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.85)
        if nearest or shape is BUDGET:
            hint = f'Did you mean "{known[nearest[0]]}"?' if nearest else f"Choose from {', '.join(shape)}."
            faults.append(Fault("unknown_member", f"{path}.{name}", f'There is no member "{name}". {hint}'))
            del sound[name]
    for name, member in shape.items():
        if name in sound:
            try:
                msgspec.convert(sound[name], member.type)
            except (msgspec.ValidationError, UnicodeError):
                faults.append(Fault("invalid_value", f"{path}.{name}", f"It must be {member.wanted}."))
                del sound[name]
        elif member.default is _REQUIRED:
            faults.append(Fault("missing_member", f"{path}.{name}", f"It is missing. It must be {member.wanted}."))
        if member.default is not None and member.default is not _REQUIRED:
            sound.setdefault(name, member.default)
    if "budget" in shape and "budget" in sound:
        sound["budget"] = shaped(sound["budget"], BUDGET, f"{path}.budget", faults)
    return sound


def shaped_items(values: list[Any], shape: Shape, path: str, faults: list[Fault]) -> dict[str, dict[str, Any]]:
    """The items of a list that have all their required members, by their JSON paths."""
    required = {name for name, member in shape.items() if member.default is _REQUIRED}
    items = {f"{path}[{at}]": shaped(value, shape, f"{path}[{at}]", faults) for at, value in enumerate(values)}
    return {item_path: item for item_path, item in items.items() if required <= item.keys()}
