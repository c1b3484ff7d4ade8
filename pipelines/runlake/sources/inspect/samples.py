"""Turn one sample into a run."""

from collections.abc import Mapping
from typing import Any

import msgspec

from runlake.sources.chaining import chained
from runlake.sources.fields import field_value, label_text, mapped_labels, success_of
from runlake.sources.inspect import scores
from runlake.sources.inspect.containers import Opened
from runlake.sources.inspect.events import Details, Flat, Transcript, error_class, utc_text
from runlake.sources.inspect.shapes import Header, Sample
from runlake.sources.loose_json import FIELDS, ITEMS, decode, decode_part, one_line
from runlake.sources.model import Change, Content, Event, Run

_SAMPLE = msgspec.json.Decoder(Sample)
_ANY = msgspec.json.Decoder()
_encode = msgspec.json.Encoder().encode


def run_id(header: Header, sample_id: str | int, epoch: int) -> str:
    """A retry keeps the task's id, so a sample that it repeats is the same run."""
    return f"{header.eval.task.rpartition('/')[2]}.{header.eval.task_id[:8]}.{sample_id}.{epoch}"


def log_labels(header: Header, batch: str) -> dict[str, str]:
    spec = header.eval
    labels = {
        "suite": spec.task,
        "batch": batch,
        "task": spec.task,
        "task_id": spec.task_id,
        "model": spec.model,
        "commit_sha": spec.revision and spec.revision.commit,
    }
    return {key: value for key, value in labels.items() if value}


class SampleReader:
    def __init__(self, log: Opened, batch: str, fields: Mapping[str, str], *, with_content: bool) -> None:
        self._log, self._with_content = log, with_content
        self._labels = log_labels(log.header, batch)
        self._scorers = scores.scorers(log.header)
        self._fields = {label: field for label, field in fields.items() if label != "success"}
        self._success_field = fields.get("success")
        self._eval = _values(log.header_text, {"eval"}) if fields else {}

    def run(self, text: bytes) -> Run:
        sample, spec = decode(_SAMPLE, text), self._log.header.eval
        transcript = Transcript(sample.events or (sample.transcript.events if sample.transcript else []))
        flat = transcript.flat or [Flat("sample", utc_text(sample.started_at), Details())]
        run = Run(run_id(self._log.header, sample.id, sample.epoch), log_bytes=len(text))
        run.started_at = utc_text(sample.started_at) or flat[0].timestamp or utc_text(spec.created)
        run.integrity = "torn" if self._log.torn else "ok"
        run.labels = self._labels | {"case_id": label_text(sample.id) or "(blank)", "seed": str(sample.epoch)}
        run.scores = scores.graded(sample, self._scorers)
        summary = _summary(sample, run)
        run.changes = [Change(1, "sample", "", None, summary)]
        details = [_encode(event.details).decode() for event in flat]
        hashed = [f"{event.type} {event.timestamp} {it}" for event, it in zip(flat, details, strict=True)]
        hashed[-1] += summary
        run.events = [
            Event(seq, event.type, event.timestamp, record_hash, it, "{}")
            for seq, (event, it, record_hash) in enumerate(
                zip(flat, details, chained(run.source_run_id, hashed), strict=True), 1
            )
        ]
        record = self._record(text, run) if self._eval else None
        run.labels |= mapped_labels(self._fields, record)
        self._judge(sample, run, record)
        if self._with_content:
            run.content = _content(text, transcript.outer_seqs, len(flat))
        return run

    def _record(self, text: bytes, run: Run) -> dict[str, Any]:
        """What `--map` may name: the sample's fields, its scores as numbers, and the log's `eval`."""
        named = {field.partition(".")[0] for field in [*self._fields.values(), self._success_field or ""]}
        return _values(text, named) | run.scores | {"scores": dict(run.scores)} | self._eval

    def _judge(self, sample: Sample, run: Run, record: dict[str, Any] | None) -> None:
        if self._success_field == "completed" or not (self._success_field or run.scores):
            return
        if sample.error:  # it failed whatever it scored, as `completed` says
            run.scores["success"] = None
        elif self._success_field:
            run.scores["success"] = success_of(scores.number(field_value(record, self._success_field)))
        else:
            run.scores["success"] = scores.success(sample, run.scores, self._scorers)


def _values(text: bytes, keys: set[str]) -> dict[str, Any]:
    return {key: decode_part(_ANY, value) for key, value in decode(FIELDS, text).items() if key in keys}


def _summary(sample: Sample, run: Run) -> str:
    summary = {
        "started_at": run.started_at,
        "completed_at": utc_text(sample.completed_at),
        "total_time": sample.total_time,
        "error": sample.error and error_class(sample.error),
        "limit": sample.limit and sample.limit.type,
        "model_usage": [{"model": model, "usage": usage} for model, usage in (sample.model_usage or {}).items()],
        "scores": run.scores,
    }
    return _encode(summary).decode()


def _content(text: bytes, outer_seqs: list[int], head_seq: int) -> list[Content]:
    fields = decode(FIELDS, text)
    events = decode_part(ITEMS, fields.pop("events", b"null")) or []
    content = [Content(seq, "event", "", one_line(event)) for seq, event in zip(outer_seqs, events, strict=False)]
    return [*content, Content(head_seq, "sample", "", one_line(_encode(fields)))]
