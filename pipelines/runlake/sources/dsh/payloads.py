"""The fields of a log that the reader looks at. Decoding steps over all others."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw

LATEST_VERSION = 4

# The bounds keep every sum and date within what the SQL can hold.
Count = Annotated[int, Meta(ge=0, le=2**40)]
EpochMs = Annotated[int, Meta(ge=0, lt=253_402_300_800_000)]


class Payload(msgspec.Struct, rename="camel", gc=False):
    pass


class Header(Payload):
    type: str
    version: Count
    id: Annotated[str, Meta(min_length=1)]
    created_at: EpochMs
    cwd: str | None = None
    parent_session: str | None = None
    origin: str | None = None
    delegation_depth: Count | None = None
    seed_length: Count | None = None
    agent_preset: str | None = None


class Row(Payload):
    """A line after the header: an event, or stream deltas packed together, which have `seq0` and `time0`."""

    type: str
    seq: Count | None = None
    time: EpochMs | None = None
    data: Raw = Raw(b"{}")
    seq0: Count | None = None
    time0: EpochMs | None = None
    surface_op: Any = None


class Packed(Payload):
    dt: list[int | float]  # the gaps between its members


class Usage(Payload):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    reasoning_tokens: Count | None = None


class Failure(Payload):
    code: Any = None


class Reason(Payload):
    kind: str | None = None
    error: Failure | str | None = None
    failure: Failure | str | None = None


class Chunk(Payload):
    type: str = ""
    usage: Usage | None = None
    reason: Reason | None = None


class StreamRecord(Payload):
    """The data of an `assistant/chunk`, or an item of a `stream`, where a run of deltas has `time0` and no chunk."""

    chunk: Chunk | None = None
    time: EpochMs | None = None
    time0: EpochMs | None = None


class Boundary(Payload):
    turn: Count
    step: Count = 0
    reason: Reason | None = None


class Origin(Payload):
    """A message's `source`, and whatever else names a model."""

    kind: str | None = None
    call_id: str | None = None
    provider: str | None = None
    model: str | None = None


class Sourced(Payload):
    source: Origin | None = None


class Reply(Payload):
    message: Sourced | None = None
    usage: Usage | None = None
    interrupted: bool | None = None
    stream: list[StreamRecord] | None = None


class RequestHeader(Payload):
    config: Origin | None = None


class Request(Origin):
    """A `request/header` or a `request/context`."""

    header: RequestHeader | None = None


class Summary(Origin):
    usage: Usage | None = None


class Block(Payload):
    type: str = ""
    text: Any = None  # plugins add kinds of block, with fields of any type
    content: "list[Block] | dict[str, Any] | str | None" = None
    is_error: bool | None = None


class Message(Payload):
    source: Origin | None = None
    content: list[Block] | str | None = None
    is_error: bool | None = None


class Call(Payload):
    """A `tool/call`, whose arguments are JSON text, or the start of a call inside `run_code`, with an object."""

    name: str
    arguments: Any = None
    call_id: str = ""
    sub_call_id: str = ""
    parent_call_id: str | None = None


class Result(Message):
    """A tool's result. Nested calls, and builds before the first release, put the message's fields at the top."""

    message: Message | None = None
    call_id: str | None = None
    sub_call_id: str | None = None
    error: Failure | str | None = None
    meta: Raw = Raw(b"null")


class Job(Payload):
    tool_call: Origin | None = None
    status: str | None = None
    detail: str | None = None


class Child(Payload):
    child_id: str | None = None
    label: str | None = None
