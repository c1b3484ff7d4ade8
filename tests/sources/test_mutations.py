"""Each reader is given damaged inputs beside a sound one. Each loads or is refused, and the lake answers."""

import gzip
import json
import sqlite3
from contextlib import closing

import duckdb
import pytest
import zstandard

from support import evals, traces
from support.corpus import GRAPHRUN
from support.dsh import busy_session
from support.logs import record, sealed, unsealed, write_database
from support.mutations import (
    ODD_VALUES,
    ROUNDS,
    chance,
    check_answers,
    load_mutants,
    mutated_bytes,
    mutated_json,
)
from support.soak import SOAK

COUNT = 600 if SOAK else 60
ID = b"1d" * 16  # stands for a run's id, so that each mutant is a run of its own


def named(text, number):
    return text.replace(ID, b"%032x" % number)


def as_lines(texts):
    return b"".join(text + b"\n" for text in texts)


def write_graph_runs(folder, rng):
    sound = record(folder, "sound", retries=1)
    # The corpus has what the recorder does not write: handoffs, people, loops and child runs.
    others = [path for path in sorted(GRAPHRUN.glob("store/*.jsonl")) if path.stat().st_size < 100_000]
    originals = [unsealed(path, ID.decode()) for path in [sound, *others]]
    threads = {}
    for number in range(COUNT):
        texts = [named(text, number) for text in mutated_json(rng.choice(originals), rng)]
        if texts and number % 4 == 0:
            place = rng.randrange(len(texts))
            texts[place] = mutated_bytes(texts[place], rng)
        if number % 10 == 0:
            threads[f"{number:032x}"] = [*sealed(texts), *rng.choice([[], [None], [7], [b""]])]
        else:
            data = as_lines(sealed(texts))
            (folder / f"{number}.jsonl").write_bytes(mutated_bytes(data, rng) if number % 10 == 1 else data)
    write_database(folder / "threads.sqlite", threads)
    small = write_database(folder / "small.sqlite", {"sound": sound.read_bytes().splitlines()[:2]})
    for number in range(COUNT // 2):
        (folder / f"{number}.sqlite").write_bytes(mutated_bytes(small.read_bytes(), rng))
    for number, thread in enumerate([None, "", b"\xff"]):
        with closing(sqlite3.connect(write_database(folder / f"odd-{number}.sqlite", {"t": [b"{}"]}))) as it, it:
            it.execute("update cc_rollout_events set thread_id = ?", [thread])
    return "sound"


def write_sessions(folder, rng):
    busy_session("sound").write(folder)
    originals = [busy_session(ID.decode(), version) for version in (0, 4)]
    for number in range(3 * COUNT):
        session = rng.choice(originals)
        data = named(as_lines(mutated_json([session.header, *session.rows], rng)), number)
        data = zstandard.compress(data) if number % 2 else data
        path = folder / f"sessions/--mutants--/{number}/session.jsonl{'.zstd' * (number % 2)}"
        path.parent.mkdir(parents=True)
        path.write_bytes(mutated_bytes(data, rng) if number % 5 == 0 else data)
    return "sound"


def write_traces(folder, rng):
    traces.write_traces(folder / "sound.jsonl", traces.small_trace(2**127))
    spans = traces.small_trace(int(ID, 16), {"case": "a", "gen_ai.usage.cost": 0.5})
    failed = traces.span(5, 3, traces.chat(5, 1, cache_read_input_tokens=9), trace=int(ID, 16), error=True)
    failed["events"] = [{"attributes": traces.attributes({"exception.type": "Timeout"})}]
    for number in range(2 * COUNT):
        data = named(as_lines(mutated_json([traces.export(spans), traces.export([failed])], rng)), number)
        (folder / f"{number}.jsonl").write_bytes(mutated_bytes(data, rng) if number % 5 == 0 else data)
    return traces.trace_id(2**127)


def write_evals(folder, rng):
    evals.write_log(folder / "sound.eval", evals.header([1], task_id="sound"), [evals.sample(1)])
    span = {"id": "s", "timestamp": evals.at(0)}
    events = [
        span | {"event": "span_begin", "type": "scorer", "name": "match", "parent_id": None},
        evals.model_event(span_id="s", usage={"input_tokens": 5, "input_tokens_cache_read": 1, "total_cost": 0.1}),
        evals.tool_event(events=[evals.model_event(1)], error={"type": "timeout"}),
        span | {"event": "span_end"},
    ]
    timed = {"total_time": 2.5, "completed_at": evals.at(3), "model_usage": {"m": {"input_tokens": 5}}}
    samples = [evals.sample(1, events=events, **timed), evals.sample(2, error="ValueError", total_time=1)]
    for number in range(2 * COUNT):
        header = evals.header(rng.choice([(1, 2, 3), None]), task_id=f"{number:08}") | {"results": {"total_samples": 3}}
        if number % 3:
            names = ["header.json", "samples/1_epoch_1.json", "samples/2_epoch_1.json"]
            members = zip(names, mutated_json([header, *samples], rng), strict=False)
            path = evals.write_zip(folder / f"{number}.eval", members, rng.choice([evals.DEFLATE, evals.ZSTANDARD]))
        else:
            path = folder / f"{number}.json"
            path.write_bytes(as_lines(mutated_json([header | {"samples": samples}], rng)))
        if number % 4 == 0:
            path.write_bytes(mutated_bytes(path.read_bytes(), rng))
    return "support.sound.1.1"


def mutated_csv(rows, rng):
    cells = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    column, odd = rng.randrange(len(cells[0])), rng.choice(ODD_VALUES)
    for row in rng.choice([cells[1:], [rng.choice(cells)]]):
        row[column] = odd
    return as_lines(",".join(row).encode() for row in cells)


def write_tables(folder, rng):
    (folder / "sound.csv").write_text("run_id,case_id,success\nsound,a,1\n")
    facts = {"started_at": "2026-03-01T02:00:00Z", "success": 1, "errored": 0, "tokens": 5, "quality": 0.5}
    rows = [{"run_id": f"{ID.decode()}-{seed}", "case_id": "a", "seed": seed} | facts for seed in range(3)]
    parquet = folder / "rows.parquet"
    duckdb.execute(f"copy (select unnest(?, recursive := true)) to '{parquet}'", [rows])
    for number in range(COUNT):
        suffix = rng.choice([".csv", ".csv", ".json", ".jsonl", ".jsonl.gz"]) if number % 10 else ".parquet"
        if suffix == ".csv":
            data = named(mutated_csv(rows, rng), number)
        elif suffix == ".parquet":
            data = parquet.read_bytes()
        else:
            data = named(as_lines(mutated_json([rows] if suffix == ".json" else rows, rng)), number)
        data = gzip.compress(data, mtime=0) if suffix.endswith(".gz") else data
        (folder / f"{number}{suffix}").write_bytes(mutated_bytes(data, rng) if number % 5 == 0 else data)
    return "sound"


@pytest.mark.parametrize("round_number", ROUNDS)
@pytest.mark.parametrize("write", [write_graph_runs, write_sessions, write_traces, write_evals, write_tables])
def test_mutants_load_or_are_refused_and_the_lake_answers(lake, store, write, round_number):
    sound = write(store, chance(write.__name__, round_number))
    flags = ["--include-content", "--map", "case_id=case_id"] * (round_number % 2)
    assert len(set(load_mutants(lake, store, *flags))) > 2
    loaded = lake.column("select run_id from raw.runs")
    assert sound in loaded and len(loaded) > COUNT / 3
    check_answers(lake)


@pytest.mark.parametrize("round_number", ROUNDS)
def test_a_mutated_label_file_is_applied_or_refused(lake, store, tmp_path, round_number):
    record(store, "run-1")
    rng, labels, codes = chance("labels", round_number), tmp_path / "labels.csv", set()
    rows = [{"run_id": f"run-{number}", "suite": "mutants", "case_id": "a", "seed": number} for number in (1, 2)]
    for number in range(12):
        data = mutated_csv(rows, rng)
        labels.write_bytes(mutated_bytes(data, rng) if number % 2 else data)
        result = lake("ingest", store, "--labels", labels, expect=None)
        assert result.code == 0 or result.stderr.startswith(f"error: {labels}")
        codes.add(result.code)
    assert codes == {0, 1}
    assert [run["run_id"] for run in json.loads(lake("runs", "--format", "json").stdout)] == ["run-1"]
    assert "verdict" in lake("gate", expect=None).json
