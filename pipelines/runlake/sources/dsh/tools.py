"""Classify tool calls and their results, before their content is dropped."""

import hashlib
import ntpath
import posixpath
import re
from functools import lru_cache
from typing import Any, Literal

import msgspec

from runlake import canonical
from runlake.canonical import encode_sorted
from runlake.sources.dsh.commands import runs_tests
from runlake.sources.dsh.payloads import Block, Failure, Job, Result

Ending = Literal["ok", "error", "exit", "signal", "timeout", "background", "lost"]

_SHELLS = frozenset({"bash", "pwsh", "shell"})
_KINDS = {
    **dict.fromkeys(("edit", "write", "str_replace_editor", "apply_patch"), "code"),
    **dict.fromkeys(("subagent", "subagent_fork", "agent", "spawn_agent", "workflow", "ralph"), "subagent"),
    **dict.fromkeys(("todo_write", "todo/write"), "plan"),
    "skill": "skill",
}
_LAST_MARKS = re.compile(r"\[(?:exit code: (?P<code>-?\d{1,10})|killed by signal: \w+|timed out after [\d.]+ms)\]\Z")
_IN_BACKGROUND = re.compile(r"\[still running after [\d.]+ms; moved to background job ")
_JOB_EXIT = re.compile(r"exit code: (-?\d{1,10})")
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+?)\r?$", re.MULTILINE)
_PATCH_CHANGES = {"Add": "created", "Update": "modified", "Delete": "deleted"}
_WINDOWS_PATH = re.compile(r"[A-Za-z]:|\\\\")


class FileChange(msgspec.Struct):
    path: str | None
    change: str


class Request(msgspec.Struct, gc=False):
    """What a call asks for, without its content."""

    kind: str
    subject: str | None = None  # the skill, or the file to edit
    label: str | None = None  # the digest of what a subagent is called
    files: tuple[FileChange, ...] = ()


class Outcome(msgspec.Struct, gc=False):
    ending: Ending
    code: str | None = None
    exit_code: int | None = None


_PLAIN, _TEST, _OK = Request("tool"), Request("test"), Outcome("ok")


def digest(text: str) -> str:
    """Stands for a piece of content where only its equality matters."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def request_of(tool: str, arguments: Any, workspace: str | None) -> Request:
    tool = tool.lower()
    if tool in _SHELLS:
        parsed = _parsed(arguments)
        command = parsed if isinstance(parsed, str) else _text(parsed, "command", "cmd")
        return _TEST if command and runs_tests(command) else _PLAIN
    kind = _KINDS.get(tool)
    if kind is None:
        return _PLAIN
    if kind == "code":
        return _edit(_parsed(arguments), workspace)
    if kind == "subagent":
        label = _text(_parsed(arguments), "description", "label")
        return Request(kind, label=label and digest(label))
    return Request(kind, _text(_parsed(arguments), "name") if kind == "skill" else None)


def identity(tool: str, arguments: Any) -> bytes:
    """Equal for calls that ask for the same thing, whatever their spacing and key order."""
    parsed = _parsed(arguments)
    if tool.lower() in _SHELLS and isinstance(parsed, dict):
        # A model rewords these when it runs the same command again.
        parsed = {key: value for key, value in parsed.items() if key not in ("description", "timeoutMs")}
    return encode_sorted(parsed)


def call_id_of(result: Result) -> str | None:
    source = (result.message or result).source
    return result.sub_call_id or (source and source.call_id) or result.call_id


def outcome_of(tool: str, result: Result) -> Outcome:
    message = result.message or result
    blocks = message.content
    if result.error is not None or message.is_error or (isinstance(blocks, list) and blocks and blocks[0].is_error):
        return Outcome("error", code_of(result.error))
    if tool.lower() not in _SHELLS:
        return _OK
    # DSH does not flag a command that failed; it only ends the output with a line that says so.
    tail = output_of(result)[-400:].rstrip()
    if not (marks := _LAST_MARKS.search(tail) if tail.endswith("]") else None):
        return Outcome("background") if _IN_BACKGROUND.search(tail) else _OK
    exit_code = int(marks["code"]) if marks["code"] else None
    if "[timed out after " in tail[max(marks.start() - 40, 0) :]:
        return Outcome("timeout", exit_code=exit_code)
    return Outcome("signal" if exit_code is None else "exit" if exit_code else "ok", exit_code=exit_code)


def outcome_of_job(job: Job, earlier: Ending) -> Outcome | None:
    """How a command ended after its call had returned; None if that changes nothing."""
    if status := _JOB_EXIT.search(job.detail or ""):
        return Outcome("exit" if int(status[1]) else "ok", exit_code=int(status[1]))
    if job.status == "failed":
        return Outcome("error")
    if earlier == "background":
        return _OK if job.status == "completed" else Outcome("timeout")
    return None  # such as a server that was started in the background, and stopped


def output_of(result: Result) -> str:
    return text_of((result.message or result).content)


def text_of(content: object) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    if len(content) == 1:
        return _text_in(content[0])
    return "\n".join(map(_text_in, content))


def _text_in(block: Block) -> str:
    return block.text if isinstance(block.text, str) else text_of(block.content)


def code_of(failure: Failure | str | None) -> str | None:
    return failure.code if isinstance(failure, Failure) and isinstance(failure.code, str) else None


def changes_made(request: Request, result: Result, workspace: str | None) -> tuple[FileChange, ...]:
    """The files that a successful edit changed. Its result knows best where the file is and whether it was there."""
    if len(request.files) != 1:
        return request.files
    meta, (asked,) = msgspec.json.decode(result.meta), request.files
    path = _text(meta, "path")
    is_new = _text(meta, "operation") == "create" or "<content>\nCreated file" in output_of(result)
    return (FileChange(relative(path, workspace) if path else asked.path, "created" if is_new else asked.change),)


@lru_cache(maxsize=256)
def relative(path: str, workspace: str | None) -> str | None:
    """A path from the workspace's root, with forward slashes; None if it leads outside, since it is then content."""
    is_windows = _WINDOWS_PATH.match(workspace or "") or _WINDOWS_PATH.match(path)
    paths = ntpath if is_windows else posixpath
    root = paths.join(paths.normpath(workspace), "") if workspace else ""
    whole = paths.normpath(paths.join(root, path))
    if path.startswith("~") or not paths.normcase(whole).startswith(paths.normcase(root)):
        return None
    inside = whole[len(root) :].replace(paths.sep, "/")
    return None if inside.startswith(("/", "../")) or inside == ".." or _WINDOWS_PATH.match(inside) else inside


def _edit(arguments: Any, workspace: str | None) -> Request:
    command = _text(arguments, "command")
    if command == "view":
        return _PLAIN
    if path := _text(arguments, "file_path", "path", "filePath"):
        files = [FileChange(relative(path, workspace), "created" if command == "create" else "modified")]
    else:
        patch = arguments if isinstance(arguments, str) else _text(arguments, "patch", "input") or ""
        files = [
            FileChange(relative(name, workspace), _PATCH_CHANGES[how]) for how, name in _PATCHED_FILE.findall(patch)
        ]
    return Request("code", files[0].path if files else None, files=tuple(files))


def _parsed(arguments: Any) -> Any:
    """A model's arguments are its own text, which need not be JSON."""
    if not isinstance(arguments, str):
        return arguments
    try:
        return msgspec.json.decode(canonical.escape(arguments.encode()) if "\\u" in arguments else arguments)
    except (msgspec.DecodeError, RecursionError):
        return arguments


def _text(value: Any, *keys: str) -> str | None:
    if isinstance(value, dict):
        for key in keys:
            if isinstance(found := value.get(key), str):
                return found
    return None
