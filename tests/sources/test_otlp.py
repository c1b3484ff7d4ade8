"""OTLP traces: counting, completing across files and loads, encodings and bad input."""

import base64
import gzip
import json
import re

import zstandard

from runlake.ingest import scattered
from runlake.sources.otlp import reader
from support.traces import agent, chat, export, lines, small_trace, span, tool, trace_id, write_traces

SUMMARY = """
    select status, role, integrity, events, llm_calls, tool_calls, input_tokens, output_tokens
    from runs join run_metrics using (run_id) order by run_id
"""
WHOLE = ("completed", "root", "ok", 4, 2, 1, 300, 30)


def summaries(lake):
    return [tuple(row.values()) for row in lake.rows(SUMMARY)]


def test_counting_rules(lake, store):
    wrapped = [span(1, None, chat(7, 7)), span(2, 1), span(3, 2, chat(5, 1)), span(4, 1, tool())]
    under_tool = [span(1, None, chat(5, 1)), span(2, 1, tool()), span(3, 2, chat(6, 1))]
    aliases = [span(1, None, chat(5.0, {"stringValue": "1"}, prompt_tokens=5))]
    cache_left_out = [span(1, None, chat(5, 1, cache_read_input_tokens=100))]
    only_agents_count = [span(1, None, agent() | chat(9, 9) | agent()), span(2, 1, chat(8, 2) | agent())]
    only_agents_count.append(span(3, 2, chat()))
    no_usage = [span(1, None, chat({"doubleValue": "NaN"}, -1))]
    plumbing = [span(1), span(2, 1, {"gen_ai.operation.name": "embeddings"})]
    advance_copy = [span(1, None, chat(5, 1)), span(2, 1, chat() | {"logfire.span_type": "pending_span"})]
    traces = [wrapped, under_tool, aliases, cache_left_out, only_agents_count, no_usage, plumbing, advance_copy]
    numbered = ([it | {"traceId": trace_id(number)} for it in trace] for number, trace in enumerate(traces, 1))
    lake("ingest", write_traces(store / "t.jsonl", *numbered))
    assert [(row[1], *row[4:]) for row in summaries(lake)] == [
        ("root", 1, 1, 5, 1),
        ("root", 2, 1, 11, 2),
        ("root", 1, 0, 5, 1),
        ("root", 1, 0, 105, 1),
        ("root", 1, 0, 8, 2),
        ("root", 1, 0, None, None),
        ("other", 0, 0, None, None),
        ("root", 1, 0, 5, 1),
    ]


def test_how_a_trace_ended(lake, store):
    recovered = [span(1, trace=1), span(2, 1, tool(), trace=1, error=True)]
    raised = [span(1, None, chat(), trace=2, error=True)]
    rootless = small_trace(3)[:-1]
    cycle = [span(1, trace=4), span(2, 3, chat(), trace=4), span(3, 2, chat(), trace=4), span(4, 4, trace=4)]
    skewed = [span(1, trace=5, ms=(50, 90)), span(2, 1, chat(), trace=5, ms=(10, 20))]
    lake("ingest", write_traces(store / "t.jsonl", recovered, raised, rootless, cycle, skewed))
    rows = lake.rows("select status, outcome, success, terminal_success from trials order by run_id")
    assert [tuple(row.values()) for row in rows] == [
        ("completed", "unscored", None, None),
        ("failed", "errored", 0, 0),
        ("incomplete", "unfinished", None, None),
        ("incomplete", "unfinished", None, None),
        ("completed", "unscored", None, None),
    ]
    assert lake.value("select count(*) from nodes where parent_node_id is null", "--run", trace_id(4)) == 3


def test_the_graph_and_its_past(lake, store):
    parallel = span(5, 1, tool("fetch"), ms=(110, 200))
    lake("ingest", write_traces(store / "t.jsonl", [*small_trace(), parallel]))
    named = "select name from {} join nodes using (run_id, node_id) order by t.position"
    assert lake.column(named.format("critical_path as t")) == ["m-1", "search", "m-1"]
    assert lake.column("select from_node_id[-1] || to_node_id[-1] from edges order by 1") == ["23", "25", "34"]
    at_third = lake.column(f"select status from nodes_at('{trace_id(1)}', 3) order by position")
    assert at_third == ["running", "succeeded", "running"]


def test_a_trace_is_completed_across_files_and_loads(lake, store, tmp_path):
    first, second, third, root = small_trace(root={"case": "refund"})
    write_traces(store / "a.jsonl", [first], [first, second])
    lake("ingest", store, "--map", "case_id=case", "--include-content")
    assert summaries(lake)[0][:4] == ("incomplete", "root", "ok", 2)
    lake("gate", "--thresholds", '{"tokens": {"max": 1000}}', expect=3)
    (store / "a.jsonl").unlink()
    write_traces(store / "b.jsonl", [third, second])
    write_traces(store / "c.jsonl", [root])
    assert "1 updated" in lake("ingest", store, "--map", "case_id=case").stderr
    assert summaries(lake) == [WHOLE]
    assert lake.value("select case_id from runs") == "refund"
    kept = lake.column("select id[-1] || seq from raw.content where body like '%CANARY-%'", "--include-content")
    assert kept == ["22", "33"]
    lake("gate", "--thresholds", '{"tokens": {"max": 1000}}')
    assert "1 unchanged" in lake("ingest", write_traces(tmp_path / "late.jsonl", [first])).stderr


def test_a_large_file_is_read_in_pieces(lake, store, monkeypatch):
    monkeypatch.setattr(reader, "PIECE_BYTES", 5000)
    monkeypatch.setattr(scattered, "_LEAST_SHARE_BYTES", 1000)
    spans = [trace[place] for place in range(4) for trace in map(small_trace, range(1, 21))]
    text = lines(*(spans[start : start + 3] for start in range(0, 80, 3)))
    (store / "good.jsonl").write_text(text)
    (store / "bad.jsonl").write_text(text.replace("0" * 29, "1" * 29) + "{oops\n" + lines(small_trace(99)))
    assert "bad.jsonl, line 28: this OTLP record is not valid JSON" in lake("ingest", store, expect=1).stderr
    assert summaries(lake) == [WHOLE] * 20


def protobuf_printed(text):
    def recoded(match):
        return f'{match[1]}"{base64.b64encode(bytes.fromhex(match[2])).decode()}"'

    return re.sub(r'(Id":)"(\w+)"', recoded, text)


ENCODINGS = {
    "pretty": lambda spans: json.dumps(export(spans), indent=2),
    "several pretty": lambda spans: "\n".join(json.dumps(export([it]), indent=1) for it in spans),
    "array": lambda spans: json.dumps([export([it]) for it in spans], indent=2),
    "Windows": lambda spans: "\ufeff" + lines(spans[:1], spans[1:]).replace("\n", "\r\n\r\n"),
    "base64": lambda spans: protobuf_printed(lines(spans)),
    "bare numbers": lambda spans: re.sub(r'(Nano|intValue)":"(\d+)"', r'\1":\2', lines(spans)),
    "snake case": lambda spans: re.sub(r"(?<=[a-z])[A-Z]", lambda it: "_" + it[0].lower(), lines(spans)),
    "Tempo": lambda spans: json.dumps({"trace": export(spans)}).replace("scopeSpans", "instrumentationLibrarySpans"),
    "empty values": lambda spans: lines([it | {"parentSpanId": it.get("parentSpanId", "")} for it in spans]),
    "loose JSON": lambda spans: lines([it | {"name": "\ud83d NaN", "extra": float("nan")} for it in spans]),
    "with metrics": lambda spans: '{"resourceMetrics":[]}\n' + lines(spans),
}


def test_encodings_agree(lake, store):
    for number, encode in enumerate(ENCODINGS.values(), 1):
        (store / f"{number}.json").write_text(encode(small_trace(number)), newline="")
    assert "skipped 1 record without spans" in lake("ingest", store).stderr
    assert dict(zip(ENCODINGS, summaries(lake), strict=True)) == dict.fromkeys(ENCODINGS, WHOLE)
    assert lake.column("select run_id from runs order by 1") == [trace_id(it + 1) for it in range(len(ENCODINGS))]


def test_labels_and_success_come_from_attributes(lake, store):
    metadata = {"metadata": json.dumps({"seed": 3}), "passed": "false", "case": "root's"}
    spans = [*small_trace(root=metadata), span(9, 1, {"case": "child's"})]
    write_traces(store / "t.jsonl", spans, resource={"service.version": "v7", "case": "resource's"})
    maps = "case_id=case", "seed=metadata.seed", "batch=service.version", "success=passed"
    lake("ingest", store, *(part for it in maps for part in ("--map", it)))
    assert lake.rows("select case_id, seed, batch, success from trials") == [
        {"case_id": "root's", "seed": "3", "batch": "v7", "success": 0}
    ]


def test_a_torn_line_keeps_the_gate_from_passing_until_it_is_whole(lake, store):
    text = lines(small_trace(1), small_trace(2), small_trace(3))
    (store / "t.jsonl").write_text(text[:-300])
    assert "Torn last line" in lake("ingest", store, "--map", "success=completed").stderr
    assert lake.column("select integrity from runs order by run_id") == ["ok", "torn"]
    lake("gate", expect=3)
    (store / "t.jsonl").write_text(text)
    lake("ingest", store, "--map", "success=completed")
    assert summaries(lake) == [WHOLE] * 3
    lake("gate")


def test_bad_files_are_refused_by_name(lake, store):
    good = lines(small_trace()).encode()
    protobuf = b"\n\xa1\x03\n\x1a\n\x18\n\x0cservice.name\x12\x08\n\x06CANARY"
    bad = {
        "raw.pb": (protobuf, "binary OTLP (protobuf)"),
        "collector.json": (b"\0\0\1\xa4" + protobuf, "binary OTLP (protobuf)"),
        "packed.json": (b"\0\0\1\xa4" + zstandard.compress(good), "binary OTLP"),
        "t.jsonl.gz": (gzip.compress(good), "compressed; unpack it"),
        "half.json": (good[:400], "cut short, and no span precedes it"),
        "ids.jsonl": (
            good + good.replace(trace_id(1).encode(), b"CANARY-ID"),
            "line 2: this record is not OTLP: traceId",
        ),
        "shape.json": (b'{"resourceSpans": [{"scopeSpans": "CANARY-"}]}', "resourceSpans[0].scopeSpans is missing or"),
        "deep.json": (b'{"resourceSpans": [], "x": ' + b"[" * 10**6, "nested deeper than the limit"),
    }
    for name, (content, _) in bad.items():
        (store / name).write_bytes(content)
    write_traces(store / "good.jsonl", small_trace(2))
    (store / "notes.md").write_text('Traces begin with {"resourceSpans": [')
    said = lake("ingest", store, expect=1).stderr
    for name, (_, reason) in bad.items():
        assert reason in next(line for line in said.splitlines() if f"/{name}" in line)
    assert "CANARY" not in said
    assert "Skipped 1 file" in said
    assert summaries(lake) == [WHOLE]


def test_answers_show_no_content(lake, store):
    lake("ingest", write_traces(store / "t.jsonl", small_trace()), "--include-content")
    for command, *flags in ["inspect"], ["eval"], ["diff", "--from-seq", "1", "--to-seq", "4"]:
        answer = lake(command, trace_id(1), *flags).text
        assert trace_id(1) in answer
        assert "CANARY-" not in answer
