"""The fields of an Inspect log that are read. The rest, which is nearly all content, is skipped without decoding."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

LATEST_VERSION = 2

# Event types come and go, and share field names, so a field may hold anything in an event that is not understood.
_Scalar = str | float | bool | None


class Versioned(Struct):
    version: int = LATEST_VERSION


class _Dataset(Struct):
    sample_ids: list[str | int] | None = None


class _Config(Struct):
    epochs: int | None = None


class _Revision(Struct):
    commit: str | None = None


class _Scorer(Struct):
    name: str
    scorer: str | None = None


class _Eval(Struct):
    task: str
    task_id: str
    created: str | None = None
    model: str | None = None
    dataset: _Dataset = msgspec.field(default_factory=_Dataset)
    config: _Config = msgspec.field(default_factory=_Config)
    revision: _Revision | None = None
    scorers: list[_Scorer] | None = None


class _EarlyStop(Struct):
    id: str | int
    epoch: int


class _EarlyStopping(Struct):
    early_stops: list[_EarlyStop] = []


class _Results(Struct):
    total_samples: int = 0
    scores: list[_Scorer] = []
    early_stopping: _EarlyStopping | None = None


class Header(Struct):
    """`header.json`, or a whole `.json` log."""

    eval: _Eval
    version: int = LATEST_VERSION
    status: str = "started"
    results: _Results | None = None
    samples: list[Raw] | None = None


class Usage(Struct, omit_defaults=True, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None
    input_tokens_cache_read: int | None = None
    input_tokens_cache_write: int | None = None
    total_cost: float | None = None


class Output(Struct, gc=False):
    usage: Usage | None = None


class Error(Struct, gc=False):
    type: Any = None
    message: Any = None


class Event(Struct, gc=False):
    event: str
    timestamp: str | None = None
    span_id: str | None = None
    id: Any = None
    parent_id: Any = None
    type: Any = None
    name: Any = None
    action: Any = None
    model: Any = None
    role: Any = None
    cache: Any = None
    function: Any = None
    completed: Any = None
    pending: Any = None
    failed: Any = None
    output: Output | list[Raw] | _Scalar = None
    error: Error | list[Raw] | _Scalar = None
    events: "list[Event | _Scalar] | dict[str, Raw] | _Scalar" = None


class Score(Struct, gc=False):
    value: Any = None


class _Limit(Struct):
    type: str | None = None


class _Transcript(Struct):
    events: list[Event] = []


class SampleKey(Struct):
    id: str | int
    epoch: int = 1


class Sample(SampleKey):
    scores: dict[str, Score] | None = None
    error: Error | None = None
    limit: _Limit | None = None
    model_usage: dict[str, Usage] | None = None
    started_at: str | None = None
    completed_at: str | None = None
    total_time: float | None = None
    events: list[Event] | None = None
    # As the first releases wrote them.
    score: Score | None = None
    transcript: _Transcript | None = None
