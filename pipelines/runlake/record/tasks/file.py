"""Read a task file, in the Team form or as a GraphDefinition v1, into one checked definition."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from runlake.errors import RunlakeError
from runlake.notices import notice, some
from runlake.record import shapes
from runlake.record.checks import Check, examined, worst_case
from runlake.record.graph import empty_definition
from runlake.record.log import value_digest
from runlake.record.refusals import Fault, InvalidGraph
from runlake.record.state import Entity
from runlake.record.topology import Topology

_DEFAULT_RETRIES = 2
_ALIASES = {"deps": "dependsOn", "scopePaths": "writeSet"}


class Plan(msgspec.Struct):
    """A graph's waves or, if it has any, its faults."""

    waves: list[list[str]]
    total: int
    worst_case: dict[str, float]
    faults: list[Fault]

    def require_sound(self, name: str) -> None:
        if self.faults:
            raise InvalidGraph(self.faults, name)


class Task(NamedTuple):
    key: str
    command: str | list[str] | None
    retry_safe: bool
    timeout: float | None  # in seconds


def task_of(definition: Entity, node: Entity) -> Task:
    """How to execute a node. As in `cc team`, a Team task's own members are in the definition's metadata."""
    given = _about(definition, "taskDefinitionsByNodeId", node["id"]) or {}
    own = shapes.shaped(given, shapes.EXECUTION, "", []) | node
    key = str(_about(definition, "taskKeyByNodeId", node["id"]) or node["id"])
    timeout = own.get("timeout") or own.get("timeoutMs", 0) / 1000 or None
    return Task(key, own.get("command"), own.get("retrySafe", node["effectClass"] in ("none", "read")), timeout)


def _about(definition: Entity, table: str, node_id: str) -> Any:
    by_node = definition.get("metadata", {}).get(table)
    return by_node.get(node_id) if isinstance(by_node, dict) else None


def name_for(text: str, longest: int = 100) -> str:
    """Text as a name for a node, a run, a folder or a branch. Different texts get different names."""
    plain = "-".join(re.findall(r"[A-Za-z0-9]+", text))[: longest - 9]
    is_safe = re.fullmatch(r"[A-Za-z0-9][\w-]*(\.[\w-]+)*", text, re.ASCII) and not text.endswith(".lock")
    return text if is_safe and len(text) <= longest else f"{plain or 'x'}-{value_digest(text)[-8:]}"


class TaskFile:
    def __init__(self, written: Any, name: str, *, isolated: bool = False) -> None:
        """`isolated` says that each task will have a worktree, so that their write scopes may overlap."""
        self.name = name
        if isinstance(written, list):
            written = {"tasks": written}
        is_definition = (
            isinstance(written, dict) and "tasks" not in written and written.keys() & {"nodes", "schemaVersion"}
        )
        self._list = "nodes" if is_definition else "tasks"
        self.definition, faults = examined(written) if is_definition else _from_team(written, Path(name).stem)
        self.faults = [fault for fault in faults if not (isolated and fault.code == "write_scope_overlap")]
        if not self.faults and not self.definition["nodes"]:
            self.faults.append(Fault("invalid_value", f"$.{self._list}", "It is empty. List at least one."))

    def plan(self) -> Plan:
        graph = Topology(self.definition)
        keys = {node_id: task_of(self.definition, node).key for node_id, node in graph.nodes.items()}
        waves = [] if self.faults else [[keys[node_id] for node_id in wave] for wave in graph.waves()]
        return Plan(waves, len(keys), worst_case(graph), self.faults)

    def require_sound(self, *, to_execute: bool) -> None:
        if faults := self.faults or (list(self._obstacles()) if to_execute else []):
            raise InvalidGraph(faults, self.name)

    def _obstacles(self) -> Iterator[Fault]:
        """What a sound graph may have, but commands alone cannot carry out."""
        undoers = Topology(self.definition).undoers
        for at, node in enumerate(self.definition["nodes"]):
            path = f"$.{self._list}[{at}]"
            if node["kind"] in ("human", "subgraph"):
                yield Fault("not_executable", f"{path}.kind", f"A {node['kind']} node needs a program with a Recorder.")
            elif node["kind"] == "task" and node["id"] not in undoers and not task_of(self.definition, node).command:
                yield Fault("missing_member", f"{path}.command", "There is no command to execute. Add one.")
        for at, _ in enumerate(self.definition["loops"]):
            yield Fault("not_executable", f"$.loops[{at}]", "A loop's condition needs a program with a Recorder.")


def read_tasks(path: Path, *, isolated: bool = False) -> TaskFile:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is no JSON number")

    try:
        written = json.loads(path.read_bytes(), parse_constant=refuse)
    except FileNotFoundError:
        raise RunlakeError(f"There is no file {path}. docs/recording.md shows what goes in it.") from None
    except UnicodeDecodeError:
        raise RunlakeError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise RunlakeError(
            f"{path} is not valid JSON: {error}. Mend it there; JSON allows no comments or trailing commas."
        ) from None
    return TaskFile(written, str(path), isolated=isolated)


def _from_team(written: Any, stem: str) -> tuple[Entity, list[Fault]]:
    faults: list[Fault] = []
    team = shapes.shaped(written, shapes.TEAM, "$", faults)
    tasks = shapes.shaped_items(team.get("tasks", []), shapes.TASK, "$.tasks", faults)
    if ignored := sorted({name for task in tasks.values() for name in task.keys() - shapes.TASK.keys()}):
        notice(f"These members of a task have no effect: {some(ignored)}. docs/recording.md lists those that do.")
    for path, task in tasks.items():
        for alias, name in _ALIASES.items():
            task[name] = [*task.get(name, []), *task.get(alias, [])]
        if task.get("retryLimit") and not task.get("retrySafe"):
            faults.append(
                Fault("not_retry_safe", f"{path}.retryLimit", 'Only a task with "retrySafe": true is retried.')
            )
    header = empty_definition(f"tasks:{name_for(stem)}", None)
    header |= {name: team[name] for name in ("budget", "allowedCapabilities") if name in team}
    check = Check(header, {"nodes": {path: _node(task) for path, task in tasks.items()}}, "task")
    faults += check.faults()

    def node_id(key: str) -> str:
        return key if shapes.is_identifier(key) else name_for(key)

    # Faults speak of keys as they were written. Only then do keys become ids.
    for node in check.definition["nodes"]:
        node |= {"id": node_id(node["id"]), "dependsOn": [node_id(key) for key in node["dependsOn"]]}
        node |= {"idempotencyKey": f"task:{node['id']}"} if node["effectClass"] == "external" else {}
    check.definition["metadata"] = {
        "taskKeyByNodeId": {node_id(it["key"]): it["key"] for it in tasks.values() if node_id(it["key"]) != it["key"]},
        "taskDefinitionsByNodeId": {
            node_id(task["key"]): {name: task[name] for name in shapes.EXECUTION if name in task}
            for task in tasks.values()
        },
    }
    return check.definition, faults


def _node(task: Entity) -> Entity:
    is_safe = task.get("retrySafe", False)
    return {
        "id": task["key"],
        "kind": "task",
        "dependsOn": task["dependsOn"],
        "inputs": [],
        "outputs": [],
        "effectClass": "read" if is_safe else "external",
        "retryLimit": task.get("retryLimit", _DEFAULT_RETRIES) if is_safe else 0,
    } | {name: task[name] for name in ("budget", "capabilities", "writeSet", "workspaceIsolation") if task.get(name)}
