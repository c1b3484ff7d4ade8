"""Write Inspect logs, in both forms."""

import json
import struct
import zlib
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import zstandard

DEFLATE, ZSTANDARD = 8, 93
_START = datetime(2027, 1, 1, tzinfo=UTC)


def at(seconds):
    return (_START + timedelta(seconds=seconds)).isoformat()


def header(sample_ids=(1, 2), epochs=1, *, task_id="taskAAAA1", status="success", scorers=("match",), version=2):
    spec = {
        "created": at(0),
        "task": "support",
        "task_id": task_id,
        "run_id": "run",
        "model": "acme/m-1",
        "dataset": {"sample_ids": sample_ids and list(sample_ids)},
        "config": {"epochs": epochs},
        "scorers": [{"name": name} for name in scorers],
    }
    return {"version": version, "status": status, "eval": spec}


def model_event(start=0, usage=None, **fields):
    used = usage or {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    output = {"choices": [{"message": {"content": "CANARY-ANSWER"}}], "usage": used}
    event = {"event": "model", "timestamp": at(start), "completed": at(start + 1), "model": "acme/m-1"}
    return event | {"input": [{"role": "user", "content": "CANARY-PROMPT"}], "output": output} | fields


def tool_event(start=1, function="search", **fields):
    event = {"event": "tool", "timestamp": at(start), "completed": at(start + 1), "function": function}
    return event | {"id": "call", "arguments": {"query": "CANARY-ARG"}, "result": "CANARY-RESULT"} | fields


def sample(sample_id, value="C", *, epoch=1, start=0, error=None, **fields):
    written = {"id": sample_id, "epoch": epoch, "input": "CANARY-PROMPT", "started_at": at(start)}
    if error:
        written["error"] = {"message": f"{error}('CANARY-ERROR')", "traceback": "CANARY-TRACEBACK"}
    else:
        written["scores"] = {"match": {"value": value, "explanation": "CANARY-EXPLANATION"}}
    return written | {"events": [model_event(start), tool_event(start + 1)]} | fields


def members(head, samples):
    yield "_journal/start.json", {key: head[key] for key in ("version", "eval")}
    yield from ((f"samples/{it['id']}_epoch_{it['epoch']}.json", it) for it in samples)
    if head["status"] != "started":
        yield "header.json", head


class Packed(NamedTuple):
    """A member that is packed already, and the size to state for it."""

    data: bytes
    size: int


def _packed(value, method):
    """A member's packed bytes, checksum and size."""
    if isinstance(value, Packed):
        return value.data, 0, value.size
    data = value if isinstance(value, bytes) else json.dumps(value, separators=(",", ":")).encode()
    packed = zstandard.compress(data) if method == ZSTANDARD else zlib.compress(data, wbits=-15)
    return packed, zlib.crc32(data), len(data)


def write_zip(path, named, method=ZSTANDARD):
    """By hand, since `zipfile` cannot write Zstandard before Python 3.14."""
    directory, count = bytearray(), 0
    with path.open("wb") as file:
        for name, value in named:
            packed, crc, size = _packed(value, method)
            sizes = crc, len(packed), size, len(name.encode()), 0
            common = struct.pack("<HHHHHIIIHH", 20, 0x800, method, 0, 33, *sizes)
            directory += b"PK\x01\x02\x14\x03" + common + struct.pack("<HHHII", 0, 0, 0, 0, file.tell()) + name.encode()
            file.write(b"PK\x03\x04" + common + name.encode() + packed)
            count += 1
        end = struct.pack("<4s4xHHIIH", b"PK\x05\x06", count, count, len(directory), file.tell(), 0)
        file.write(directory + end)
    return path


def write_log(path, head, samples, method=ZSTANDARD):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".eval":
        return write_zip(path, members(head, samples), method)
    path.write_text(json.dumps(head | {"samples": samples}, indent=2))
    return path
