"""What is stored of an event without `--include-content`: these fields, and nothing else of its data.

`node`, `parent`, `position`, `attempt` and `stage` link an event to the graph. `sql/staging/dsh` reads them.
"""

import re
from typing import Any

import msgspec

from runlake.sources.dsh.tools import FileChange
from runlake.sources.fields import field_value


class Details(msgspec.Struct, omit_defaults=True, gc=False):
    pass


class Opened(Details):
    """A turn, a step or a turn's plan."""

    node: str
    position: int
    turn: int
    step: int | None = None
    parent: str | None = None


class Closed(Details):
    """The end of a turn or a step."""

    node: str
    reason: str | None = None  # a turn's own; for a step, how its last model call finished
    code: str | None = None
    cause: str | None = None  # the last node to go wrong in a turn's last step


class ModelCallEnded(Details):
    node: str
    attempt: int | None
    finish: str | None = None
    code: str | None = None
    provider: str | None = None
    model: str | None = None
    first_token_ms: int | None = None
    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    reasoning: int | None = None
    since: int | None = None  # when a compaction began


class CallStarted(Details):
    node: str
    attempt: int
    position: int
    parent: str
    stage: int | None
    call: str
    tool: str
    kind: str
    subject: str | None = None
    label: str | None = None
    inside: str | None = None  # the id of the `run_code` call that made it


class CallEnded(Details):
    node: str
    attempt: int
    ending: str
    code: str | None = None
    exit_code: int | None = None
    files: tuple[FileChange, ...] = ()
    child: str | None = None


_WORD = re.compile(r"[\w.:/@+-]{1,128}")
_SAFE_FIELDS = {
    "approval/asked": ("id", "toolName", "callId"),
    "approval/decided": ("id", "outcome"),
    "compaction/prune": ("shadowedTokenCount",),
    "hook/invoked": ("point",),
    "hook/result": ("point", "decision", "exitCode", "durationMs"),
    "llm/retry": ("retry", "maxRetries", "delayMs", "provider", "failure.code", "failure.status"),
    "sandbox/mode": ("mode",),
    "session/end-seed": ("inherited",),
    "subagent/catalog": ("mode",),
    "subagent/descriptor": ("mode", "provider"),
    "tool-workflow/agent-end": ("outcome",),
}


def safe_fields(event_type: str, data: msgspec.Raw) -> dict[str, Any]:
    """The allowed numbers, flags and single words of an event. One of an unknown type has none."""
    if event_type not in _SAFE_FIELDS:
        return {}
    whole = msgspec.json.decode(data)
    values = ((path.rpartition(".")[2], field_value(whole, path)) for path in _SAFE_FIELDS[event_type])
    return {
        name: value
        for name, value in values
        if isinstance(value, int | float) or (isinstance(value, str) and _WORD.fullmatch(value))
    }
