"""What is over a limit is refused by name, in a real process that has too little memory to hold it."""

import gzip
import json
import os
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing

import duckdb
import pytest
import zstandard

from runlake.sources import limits
from support import evals, traces
from support.dsh import Session, busy_session
from support.logs import edit, record, states, write_database

# A cap on what a process may allocate: less than any input here, beside the process's own needs.
CAPPED = """
import os, resource, sys
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
resource.setrlimit(resource.RLIMIT_DATA, (limit := 320 * 2**20, limit))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from runlake.cli import main
main()
"""
LONG, LARGE, DEEP, MANY = "limit of 256 MiB", "limit of 1 GiB", "limit of 256 levels", "limit of 2,000,000 runs"
NESTED = b"[" * 10**6 + b"]" * 10**6
SIXTEEN_MIB = (b" " * 1023 + b"\n") * 2**14

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")


def capped(*arguments):
    command = [sys.executable, "-c", CAPPED, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "Traceback" not in result.stderr, result.stderr
    return result.stderr


def padded(path, start, size):
    """A file that goes on with zero bytes, which take no room on disk."""
    path.write_bytes(start)
    os.truncate(path, size)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def graph_runs(folder):
    sound = record(folder, "sound").read_bytes()
    first = sound.splitlines(keepends=True)[0]
    padded(folder / "long.jsonl", first, 2**29)
    (folder / "deep.jsonl").write_bytes(first + b'{"a":' + NESTED + b"}\n")
    deeper = edit(record(folder, "deeper"), lambda it: states(it)[-1]["attempts"][0][1].update(grant=nested(300)))
    edit(record(folder, "deep-enough"), lambda it: states(it)[-1]["attempts"][0][1].update(grant=nested(245)))
    lines = record(folder.parent / "other", "in-a-database").read_bytes().splitlines()
    path = write_database(folder / "long.sqlite", {"in-a-database": lines})
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("pragma synchronous = off")
        database.execute("insert into cc_rollout_events values ('long', 1, null, zeroblob(?))", [2**28 + 1])
    write_database(folder / "deep.sqlite", {"deep": [b'{"a":' + NESTED + b"}"]})
    return {"long.jsonl": LONG, "deep.jsonl": DEEP, deeper.name: DEEP, "long.sqlite": LONG, "deep.sqlite": DEEP}


def sessions(folder):
    busy_session("sound session").write(folder)
    header = Session().lines()[0]
    padded(folder / "long.dsh", header, 2**29)
    padded(folder / "large.dsh", header, 2**31)
    (folder / "long.zstd").write_bytes(zstandard.compress(header) + zstandard.compress(bytes(2**24)) * 32)
    (folder / "large.zstd").write_bytes(zstandard.compress(header) + zstandard.compress(SIXTEEN_MIB) * 4096)
    (folder / "deep.dsh").write_bytes(header + b'{"data":' + NESTED + b"}\n")
    return {"long.dsh": LONG, "large.dsh": LARGE, "long.zstd": LONG, "large.zstd": LARGE, "deep.dsh": DEEP}


def otlp(folder):
    sound = traces.write_traces(folder / "sound.otlp", traces.small_trace()).read_bytes()
    padded(folder / "long.otlp", sound, 2**29)
    padded(folder / "large.otlp", json.dumps(json.loads(sound), indent=1).encode(), 2**31)
    (folder / "deep.otlp").write_bytes(b'{"resourceSpans":[],"a":' + NESTED + b"}\n")
    return {"long.otlp": LONG, "large.otlp": LARGE, "deep.otlp": DEEP}


def inspect_logs(folder):
    head = evals.header([1])
    sound = evals.write_log(folder / "sound.json", head, [evals.sample(1)]).read_bytes()
    padded(folder / "large.log", sound, 2**31)
    start, name = list(evals.members(head, [])), "samples/1_epoch_1.json"
    evals.write_zip(folder / "deep.eval", [*start, (name, b'{"a":' + NESTED + b"}")])
    evals.write_log(folder / "many.eval", evals.header([1], epochs=10**12), [evals.sample(1)])
    stream = zlib.compressobj(wbits=-15)
    deflated = (stream.compress(SIXTEEN_MIB) + stream.flush(zlib.Z_FULL_FLUSH)) * 128
    # A member may state its size truly, or not.
    for stem, method, packed, size in [
        ("large", evals.DEFLATE, deflated, 2**31),
        ("understated", evals.ZSTANDARD, zstandard.compress(SIXTEEN_MIB) * 128, 100),
        ("understated-deflate", evals.DEFLATE, deflated, 100),
    ]:
        evals.write_zip(folder / f"{stem}.eval", [*start, (name, evals.Packed(packed, size))], method)
    understated = {"understated.eval": LARGE, "understated-deflate.eval": "damaged"}
    return {"large.log": LARGE, "deep.eval": DEEP, "many.eval": MANY, "large.eval": LARGE} | understated


def score_tables(folder):
    header, row = b"case_id,success\n", b'{"case_id":"a","success":1}\n'
    (folder / "sound.csv").write_bytes(header + b"a,1\n")
    padded(folder / "long.csv", header, 2**29)
    padded(folder / "large.csv", header, 2**31)
    (folder / "many.csv").write_bytes(header + b"a,1\n" * (limits.MOST_RUNS + 1))
    padded(folder / "long.ndjson", row, 2**29)
    (folder / "large.jsonl.gz").write_bytes(gzip.compress(row) + gzip.compress(SIXTEEN_MIB) * 128)
    (folder / "deep.json").write_bytes(b'{"case_id":' + NESTED + b"}")
    for name, case, count in ("many", "'a'", limits.MOST_RUNS + 1), ("large", "repeat('a', 20000)", 60_000):
        rows = f"select {case} as case_id, 1 as success from range({count})"
        duckdb.execute(f"copy ({rows}) to '{folder}/{name}.parquet'")
    delimited = {"long.csv": LONG, "large.csv": LARGE, "many.csv": MANY}
    parquet = {"many.parquet": MANY, "large.parquet": LARGE}
    return delimited | parquet | {"long.ndjson": LONG, "large.jsonl.gz": LARGE, "deep.json": DEEP}


@on_linux
def test_each_reader_refuses_what_is_over_a_limit_and_loads_the_rest(lake, store):
    expected = graph_runs(store) | sessions(store) | otlp(store) | inspect_logs(store) | score_tables(store)
    capped("ingest", store, "--lake", lake.path)
    (store / "long.sqlite").unlink()  # the one input that does take its room
    refused = {row["name"]: row["reason"] for row in lake.rows("select parse_filename(path) as name, * from rejects")}
    assert refused.keys() == expected.keys()
    assert {name: reason for name, reason in refused.items() if expected[name] not in reason} == {}
    loaded = lake.column("select source from raw.runs order by 1")
    assert loaded == ["dsh", "graphrun", "graphrun", "graphrun", "inspect", "otlp", "score_table"]
    assert lake.value("select line from rejects where parse_filename(path) = 'long.jsonl'") == 2
    assert lake("inspect", "deep-enough").json["attempts"][0]["grant"] == nested(245)


@on_linux
@pytest.mark.parametrize(("size", "reason"), [(2**29, LONG), (2**31, LARGE)])
def test_a_label_file_over_a_limit_stops_the_load(lake, store, tmp_path, size, reason):
    record(store, "run-1")
    padded(tmp_path / "labels.csv", b"run_id,seed\n", size)
    assert reason in capped("ingest", store, "--labels", tmp_path / "labels.csv", "--lake", lake.path)
    assert not lake.path.exists()


def test_lines_too_long_to_keep_unmeasured_still_load(lake, store, monkeypatch):
    monkeypatch.setattr(limits, "_MOST_UNMEASURED_BYTES", 2**20)
    large = "x" * 5 * 2**19
    edit(record(store, "run"), lambda it: it[-1]["payload"].update(note=large))
    Session("session").turn(large).answer().write(store, packed=True)
    traces.write_traces(store / "trace.jsonl", traces.small_trace(root={"note": large}), traces.small_trace(2))
    lake("ingest", store)
    assert lake.column("select status from runs order by 1") == ["completed"] * 3 + ["succeeded"]


def test_nesting_is_measured_outside_strings():
    limits.check_nesting(b"[" * limits.MOST_NESTING + rb'"\\", "\"[{"' + b"]" * limits.MOST_NESTING)
    with pytest.raises(limits.TooDeep):
        limits.check_nesting(b'{"]}":' * (limits.MOST_NESTING + 1))
