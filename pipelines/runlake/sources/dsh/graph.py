"""Link each event to the turn, step or call that it belongs to.

Linking needs content: a call is a retry if its arguments match a failed one's, and a subagent's label names its call.
So it is done here, and what the links mean is left to `sql/staging/dsh`.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.json import Decoder

from runlake.sources.dsh import details, payloads, tools
from runlake.sources.dsh.details import CallEnded, CallStarted, Closed, ModelCallEnded, Opened
from runlake.sources.dsh.payloads import Chunk, Origin, Row, Usage
from runlake.sources.model import Change

TASK = "task"

_STARTED_SUBAGENT = re.compile(r"started subagent (\S+)")
_NO_USAGE, _NO_ORIGIN = Usage(), Origin()
_boundary = Decoder(payloads.Boundary, strict=False).decode
_call = Decoder(payloads.Call).decode
_child = Decoder(payloads.Child).decode
_job = Decoder(payloads.Job).decode
_message = Decoder(payloads.Message).decode
_reply = Decoder(payloads.Reply, strict=False).decode
_request = Decoder(payloads.Request).decode
_result = Decoder(payloads.Result).decode
_sourced = Decoder(payloads.Sourced).decode
_summary = Decoder(payloads.Summary, strict=False).decode


class _Call(msgspec.Struct):
    """One try of a tool call."""

    node: str
    attempt: int
    position: int
    tool: str
    arguments: Any
    request: tools.Request
    ending: tools.Ending = "ok"
    has_child: bool = False


class Linker:
    """Is shown a session's own events in order, and returns the details to store with each."""

    def __init__(self, workspace: str | None) -> None:
        self.seq = 0  # of the event being linked
        self.time = 0
        self.implied: list[Change] = []  # starts and ends that the log left out
        self._workspace = workspace
        self._node_ids = {TASK}
        self._turn: str | None = None
        self._turn_number = 0
        self._plan: Opened | None = None
        self._step: str | None = None
        self._cause: str | None = None
        self._has_prompt = False

        self._model = _NO_ORIGIN
        self._attempt = 0
        self._is_asking = False  # a model call is open
        self._asked_at = self._idle_since = 0
        self.first_token_at: int | None = None
        self._compacting_since: int | None = None
        self._usage: Usage | None = None
        self._finish: str | None = None
        self._code: str | None = None
        self._last_finish: str | None = None

        self._stage = 0
        self._open_calls: dict[str, list[_Call]] = {}  # by call id, which providers reuse
        self._failed_calls: dict[str, dict[bytes, _Call]] = {}  # by tool, then by what was asked
        self._job_calls: dict[str, _Call] = {}  # calls whose command is still going

        self.handlers: dict[str, Callable[[Row], object]] = {
            "turn/start": self._turn_start,
            "turn/end": self._turn_end,
            "step/start": self._step_start,
            "step/end": self._step_end,
            "user/message": self._user_message,
            "session/title": self._title,
            "todo/write": self._todo_write,
            "request/header": self.request,
            "request/context": self.request,
            "assistant/message": self._assistant_reply,
            "assistant/attempt": self._assistant_reply,
            "llm/retry": self._retry,
            "llm/retry-started": self._retry_started,
            "compaction/start": self._compaction_start,
            "compaction/summary": self._compaction_summary,
            "compaction/end": self._compaction_end,
            "tool/call": self._call_start,
            "tool/result": self._call_end,
            "tool/code-dispatch-start": self._call_start,
            "tool/code-dispatch": self._call_end,
            "tool/ptc-dispatch-start": self._call_start,
            "tool/ptc-dispatch": self._call_end,
            "job/registered": self._job_registered,
            "job/settled": self._job_settled,
            "subagent/catalog": self._child_started,
            "tool-workflow/agent-start": self._child_started,
            "subagent/descriptor": self._descriptor,
        }

    def _imply(self, event_type: str, stored: object, time: int | None = None) -> None:
        body = msgspec.to_builtins(stored) | {"time": self.time if time is None else time}
        self.implied.append(
            Change(self.seq, event_type, str(len(self.implied)), None, msgspec.json.encode(body).decode())
        )

    def _new_node(self, wanted_id: str) -> tuple[str, int]:
        """A node's id and position. An id that is used again, as call ids can be, gets the position added."""
        position = len(self._node_ids)
        node = wanted_id
        while node in self._node_ids:
            node += f"~{position}"
        self._node_ids.add(node)
        return node, position

    # Turns and steps

    def _turn_start(self, row: Row) -> Opened:
        if self._turn:
            self._imply("turn/end", self._close_turn(self._turn, "interrupted", None))
        return self._open_turn(_boundary(row.data).turn)

    def _open_turn(self, number: int) -> Opened:
        self._turn, position = self._new_node(f"phase-{number}")
        self._turn_number, self._cause = number, None
        return Opened(self._turn, position, number)

    def _turn_end(self, row: Row) -> Closed | None:
        reason = _boundary(row.data).reason or payloads.Reason()
        return self._close_turn(self._turn, reason.kind, tools.code_of(reason.error)) if self._turn else None

    def _close_turn(self, turn: str, reason: str | None, code: str | None) -> Closed:
        if self._step:
            self._imply("step/end", self._close_step(self._step))
        for calls in self._open_calls.values():
            for call in calls:
                self._imply("tool/result", self._conclude(call, tools.Outcome("lost")))
        self._open_calls.clear()
        self._turn = self._plan = None
        return Closed(turn, reason, code, None if reason == "completed" else self._cause)

    def _step_start(self, row: Row) -> Opened:
        data = _boundary(row.data)
        if self._step:
            self._imply("step/end", self._close_step(self._step))
        if not self._turn:
            self._imply("turn/start", self._open_turn(data.turn))
        self._step, position = self._new_node(f"step-{data.turn}-{data.step}")
        self._attempt, self._cause = 0, None
        self._ask(self.time)
        self._forget_stream()
        return Opened(self._step, position, data.turn, data.step, self._turn)

    def _step_end(self, row: Row) -> Closed | None:
        return self._close_step(self._step) if self._step else None

    def _close_step(self, step: str) -> Closed:
        if self._is_asking or self.first_token_at or self._usage:
            self._finish = self._finish or "lost"
            self._imply("assistant/attempt", self.end_model_call())
        self._step = None
        return Closed(step, self._last_finish)

    def _user_message(self, row: Row) -> object:
        kind = (_sourced(row.data).source or _NO_ORIGIN).kind
        if kind != "user":
            return None  # context that DSH injected
        stored = {"node": self._turn or TASK, "kind": kind}
        if not self._has_prompt:
            self._has_prompt = True
            stored["digest"] = tools.digest(tools.text_of(_message(row.data).content).strip())
        return stored

    def _title(self, row: Row) -> object:
        return {"node": TASK}

    def _todo_write(self, row: Row) -> Opened:
        if not self._plan:
            parent = self._turn or TASK
            self._plan = Opened(
                *self._new_node(f"plan-{parent}-{len(self._node_ids)}"), self._turn_number, parent=parent
            )
        return self._plan

    # Model calls

    def request(self, row: Row) -> object:
        """Note the model, which holds until the next request event, even one that a fork inherited."""
        data = _request(row.data)
        named = (data.header and data.header.config) or data
        self._model = named if named.model else self._model
        return {"node": self._step or TASK, "provider": named.provider, "model": named.model}

    def _ask(self, time: int) -> None:
        self._attempt += 1
        self._is_asking, self._asked_at = True, time

    def _forget_stream(self) -> None:
        self.first_token_at = self._usage = self._finish = self._code = None

    def chunk(self, chunk: Chunk, time: int | None) -> bool:
        """Take in a piece of the stream, and tell whether the model call has failed."""
        if chunk.usage:
            self._usage = chunk.usage
        elif chunk.type == "finish" and chunk.reason:
            self._finish, self._code = chunk.reason.kind, tools.code_of(chunk.reason.failure)
            return self._finish in ("error", "aborted")
        elif chunk.type.endswith("-delta"):
            self.first_token_at = self.first_token_at or time
        return False

    def _assistant_reply(self, row: Row) -> ModelCallEnded | None:
        data = _reply(row.data)
        if data.interrupted and not self._is_asking and self._last_finish == "aborted":
            return None  # the part of a reply that an aborted call had given, which is no further call
        for record in data.stream or ():
            if record.chunk:
                self.chunk(record.chunk, record.time)
            else:
                self.first_token_at = self.first_token_at or record.time0
        self._usage = data.usage or self._usage
        if data.interrupted or (row.type == "assistant/attempt" and not self._finish):
            self._finish = "aborted" if data.interrupted else "error"
        return self.end_model_call(data.message.source if data.message else None)

    def end_model_call(self, served_by: Origin | None = None) -> ModelCallEnded:
        model = served_by if served_by and served_by.model else self._model
        if not self._step:
            ended = _model_call(self._turn or TASK, None, model, self._usage)
        else:
            if not self._is_asking:  # DSH asks again after a compaction, without an event that says so
                self._ask(self._idle_since)
                self._imply("llm/retry-started", {"node": self._step, "attempt": self._attempt}, self._idle_since)
            ended = _model_call(self._step, self._attempt, model, self._usage)
            ended.first_token_ms = self.first_token_at and max(self.first_token_at - self._asked_at, 0)
        ended.finish = self._last_finish = self._finish
        ended.code = self._code
        self._cause = None if self._finish in (None, "stop", "tool-calls") else self._step
        self._is_asking, self._idle_since = False, self.time
        self._forget_stream()
        return ended

    def _retry(self, row: Row) -> object:
        stored = details.safe_fields(row.type, row.data)
        if self._is_asking:
            self._finish, self._code = "error", stored.get("code")
            self._imply("assistant/attempt", self.end_model_call())
        self._idle_since = self.time
        return stored | {"node": self._step}

    def _retry_started(self, row: Row) -> object:
        if self._is_asking or not self._step:
            return None
        self._ask(self.time)
        return {"node": self._step, "attempt": self._attempt}

    def _compaction_start(self, row: Row) -> None:
        self._compacting_since = self.time

    def _compaction_summary(self, row: Row) -> ModelCallEnded:
        data = _summary(row.data)
        ended = _model_call(self._step or self._turn or TASK, None, data, data.usage)
        ended.since = self._compacting_since
        return ended

    def _compaction_end(self, row: Row) -> None:
        self._idle_since = self.time

    # Tool calls

    def _call_start(self, row: Row) -> CallStarted:
        data = _call(row.data)
        call_id, tool = data.sub_call_id or data.call_id, data.name
        request = tools.request_of(tool, data.arguments, self._workspace)
        failed = self._failed_calls.get(tool)
        if failed and (earlier := failed.pop(tools.identity(tool, data.arguments), None)):
            call = _Call(earlier.node, earlier.attempt + 1, earlier.position, tool, data.arguments, request)
        else:
            node, position = self._new_node(f"tool-{call_id}")
            call = _Call(node, 1, position, tool, data.arguments, request)
        outer = self._open_calls.get(data.parent_call_id) if data.parent_call_id else None
        parent = outer[-1].node if outer else self._step or self._turn or TASK
        if not self._open_calls:
            self._stage = self.seq  # calls that overlap share a stage
        self._open_calls.setdefault(call_id, []).append(call)
        return CallStarted(
            call.node, call.attempt, call.position, parent, None if outer else self._stage, call_id, tool,
            request.kind, request.subject, request.label, data.parent_call_id,
        )  # fmt: skip

    def _call_end(self, row: Row) -> CallEnded | None:
        result = _result(row.data)
        call_id = tools.call_id_of(result) or ""
        if not (calls := self._open_calls.get(call_id)):
            return None
        call = calls.pop()
        if not calls:
            del self._open_calls[call_id]
        ended = self._conclude(call, tools.outcome_of(call.tool, result))
        if call.ending == "ok" and call.request.files:
            ended.files = tools.changes_made(call.request, result, self._workspace)
        elif call.request.kind == "subagent" and (started := _STARTED_SUBAGENT.match(tools.output_of(result))):
            ended.child = started[1]
        return ended

    def _conclude(self, call: _Call, outcome: tools.Outcome) -> CallEnded:
        call.ending = outcome.ending
        if call.ending not in ("ok", "background"):
            self._failed_calls.setdefault(call.tool, {})[tools.identity(call.tool, call.arguments)] = call
            self._cause = call.node
        return CallEnded(call.node, call.attempt, outcome.ending, outcome.code, outcome.exit_code)

    def _job_registered(self, row: Row) -> object:
        call_id = (_job(row.data).tool_call or _NO_ORIGIN).call_id or ""
        if calls := self._open_calls.get(call_id):
            self._job_calls[call_id] = calls[-1]
            return {"node": calls[-1].node}
        return None

    def _job_settled(self, row: Row) -> object:
        """A command that outlived its call has the last word on how that call went."""
        job = _job(row.data)
        call_id = (job.tool_call or _NO_ORIGIN).call_id or ""
        call = self._job_calls.pop(call_id, None)
        if call and call_id not in self._open_calls and call.ending in ("ok", "background"):
            outcome = tools.outcome_of_job(job, call.ending)
            if outcome and outcome.ending != call.ending:
                return self._conclude(call, outcome)
        return {"node": call.node} if call else None

    # Subagents

    def _child_started(self, row: Row) -> object:
        """No field names the call. Of those that are open, take the one with the child's label, else the first free."""
        child, stored = _child(row.data), details.safe_fields(row.type, row.data)
        label = child.label and tools.digest(child.label)
        callers = [call for calls in self._open_calls.values() for call in calls]
        if not callers:
            return stored | {"node": self._step or self._turn or TASK, "child": child.child_id}
        caller = max(
            callers, key=lambda it: (it.request.kind == "subagent", it.request.label == label, not it.has_child)
        )
        caller.has_child = True
        return stored | {"node": caller.node, "attempt": caller.attempt, "child": child.child_id}

    def _descriptor(self, row: Row) -> object:
        label = _child(row.data).label
        return details.safe_fields(row.type, row.data) | {"label": label and tools.digest(label)}


def _model_call(node: str, attempt: int | None, model: Origin, usage: Usage | None) -> ModelCallEnded:
    usage = usage or _NO_USAGE
    return ModelCallEnded(
        node, attempt, None, None, model.provider, model.model, None, usage.input_tokens, usage.output_tokens,
        usage.cache_read_tokens, usage.cache_write_tokens, usage.reasoning_tokens,
    )  # fmt: skip
