"""Logs as live writers, editors and bad disks leave them."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from support.commands import runlake
from support.logs import (
    CANARY,
    DATABASE_TABLES,
    START,
    corrupt,
    edit,
    keep_lines,
    record,
    records_of,
    sealed,
    states,
    unsealed,
)


def test_a_torn_log_loads_up_to_its_last_whole_record_and_is_completed_later(lake, store):
    path = record(store, "run-1")
    whole = keep_lines(path, 6, torn=True)
    assert "Torn last line" in lake("ingest", store).stderr
    assert lake.rows("select integrity, events, status from runs") == [
        {"integrity": "torn", "events": 6, "status": "running"}
    ]
    assert lake("gate", expect=3).json["verdict"] == "inconclusive"
    path.write_bytes(whole)
    assert "1 updated" in lake("ingest", store).stderr
    assert lake.rows("select integrity, status from runs") == [{"integrity": "ok", "status": "succeeded"}]
    assert lake.value("select count(*) = count(distinct seq) from events")
    lake("gate")


def test_a_run_that_would_pass_does_not_when_its_log_is_torn(lake, store):
    path = record(store, "run-1")
    path.write_bytes(path.read_bytes() + b'{"schema":"chainless')
    lake("ingest", store)
    passing, failing = '{"terminalSuccess": {"min": 1}}', '{"tokens": {"max": 1}}'
    for origin in ("--lake", lake.path), ("--state-dir", store):
        assert runlake("eval", "run-1", "--thresholds", passing, *origin, expect=3).json["gate"]["passed"] is False
        runlake("eval", "run-1", *origin, expect=3)
        runlake("eval", "--all", *origin, expect=3)
        runlake("eval", "run-1", "--thresholds", failing, *origin, expect=2)
        assert "torn" in runlake("inspect", "run-1", *origin, expect=0).stderr
    lake("gate", expect=3)


def drop_line(path):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:3] + lines[4:]))


def garble_line(path, line=4, text=b'{"half": "SECRET-CANARY'):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[: line - 1], text + b"\n", *lines[line:]]))


@pytest.mark.parametrize(
    ("damage", "line", "reason"),
    [
        (corrupt, 4, "does not match its hash"),
        (drop_line, 4, "chain is broken"),
        (garble_line, 4, "not valid JSON"),
        (lambda path: garble_line(path, 1), 1, "not valid JSON"),
        (lambda path: garble_line(path, text=b'{"a":' + b"[" * 10**6), 4, "nested deeper than the limit"),
        (lambda path: path.write_bytes(b""), 1, "no whole record"),
        (lambda path: path.write_text(path.read_text(), encoding="utf-16"), 1, "not valid JSON"),
        (lambda path: edit(path, lambda it: states(it)[1].update(attempts={"a": 1})), 3, "attempts has a shape"),
        (lambda path: edit(path, lambda it: it[3].update(schema_version=2)), 4, "not of schema"),
        (lambda path: edit(path, lambda it: it[3].update(thread_id="other")), 4, "another thread"),
    ],
)
def test_a_damaged_log_is_refused_and_holds_up_its_batch(lake, store, damage, line, reason):
    record(store, "good")
    path = record(store, "bad")
    whole = path.read_bytes()
    damage(path)
    result = lake("ingest", store, expect=1)
    (reject,) = lake.rows("from rejects")
    assert (reject["path"], reject["line"]) == (str(path), line)
    assert reason in reject["reason"] and reject["reason"] in result.stderr
    assert CANARY not in result.stderr + str(reject)
    assert lake.column("select run_id from runs") == ["good"]
    lake("gate", expect=3)

    assert "Still refused" in lake("ingest", store).stderr
    path.write_bytes(whole)
    lake("ingest", store)
    assert lake.rows("from rejects") == []


def test_a_refusal_counts_against_its_own_night_only(lake, store):
    record(store, "first")
    corrupt(record(store, "second", start=START + timedelta(days=1)))
    lake("ingest", store, expect=1)
    assert lake("gate", expect=3).json["batch"] == "2026-03-02"
    lake("gate", "--batch", "2026-03-01")
    assert "was refused" in lake("eval", "second", expect=1).stderr
    lake("eval", "--all", expect=3)


def test_a_log_too_damaged_to_show_its_labels_holds_up_every_batch(lake, store):
    labelled = {"suite": "release", "night": "n7"}
    record(store, "good", start=START + timedelta(hours=1), metadata=labelled)
    corrupt(record(store, "bad", metadata=labelled), line=2)
    fields = "--map", "suite=definition.metadata.suite", "--map", "batch=definition.metadata.night"
    lake("ingest", store, *fields, expect=1)
    assert "refused" in lake("gate", "--suite", "release", "--batch", "n7", expect=3).stderr


def test_a_mended_log_joins_the_batch_that_it_was_refused_from(lake, store):
    path = record(store, "run-1")
    whole = corrupt(path)
    lake("ingest", store, "--label", "batch=monday", expect=1)
    path.write_bytes(whole)
    lake("ingest", store, "--label", "batch=tuesday")
    assert lake("gate").json["batch"] == "monday"


def test_a_reject_can_be_given_up(lake, store):
    record(store, "good")
    corrupt(record(store, "bad"))
    lake("ingest", store, expect=1)
    assert "Add --yes" in lake("forget", "--rejects").stderr
    lake("gate", expect=3)
    lake("forget", "--rejects", "--yes")
    lake("ingest", store)
    assert lake("gate").json["metrics"]["runs"] == 1


def respelt(data, **options):
    lines = (json.dumps(json.loads(line), **options) for line in data.split(b"\n") if line)
    return "\n".join(lines).encode(errors="backslashreplace")


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: b"\n" + data.replace(b"\n", b"\n\n  \n"),
        lambda data: data.rstrip(),
        respelt,
        lambda data: respelt(data, sort_keys=True, ensure_ascii=False),
        lambda data: data.replace(b'"schema_version":1,', b'"schema_version":1.0,').replace(b"/", b"\\/"),
    ],
)
def test_a_log_saved_another_way_under_another_name_gives_the_same_answer(lake, store, tmp_path, save):
    path = record(store, "team/run-1")
    awkward = {"error": "cut \ud83d, \ufdd0 and \u2028", "grant": {"9": 1e21}}
    edit(path, lambda it: states(it)[-1]["attempts"][0][1].update(awkward))
    expected = runlake("inspect", "team/run-1", "--include-content", "--state-dir", store, expect=0).stdout
    assert "cut \\ud83d, \ufdd0 and \u2028".encode() in expected
    (tmp_path / "copy of log.txt").write_bytes(save(path.read_bytes()))
    lake("ingest", tmp_path / "copy of log.txt", "--include-content")
    assert lake("inspect", "team/run-1", "--include-content").stdout == expected


def test_unknown_fields_and_events_load_and_what_upstream_never_prints_is_withheld(lake, store):
    def modernise(records):
        records.insert(4, records[3] | {"event_type": "graph.weather.changed", "payload": {"details": {"sky": 1}}})
        records.append(records[0] | {"event_type": "thread.noted", "payload": [CANARY], "idempotency_key": None})
        records[2]["shard"] = 7
        for state in states(records):
            state["scratchpad"] = CANARY
            state["definition"]["nodes"][0]["prompt"] = CANARY
            state["nodeStates"][0][1]["status"] = "dreaming"

    edit(record(store, "run-1"), modernise)
    lake("ingest", store)
    projection = lake("inspect", "run-1").json
    assert projection["timeline"][3]["type"] == "weather.changed"
    assert projection["taskGraph"]["nodes"][0]["status"] == "dreaming"
    assert lake.value("select envelope ->> 'shard' from raw.events where seq = 3") == "7"
    assert CANARY not in str(lake.rows("from raw.events")) + str(lake.rows("from raw.changes"))


def test_other_threads_and_files_are_skipped_and_counted(lake, store):
    record(store, "run-1")
    edit(record(store, "chat"), lambda it: it[0]["payload"]["metadata"].update(kind="chat"))
    (store / "notes.md").write_text("The schema is chainlesschain.rollout-event/v1.")
    (store / "x.jsonl.lock").mkdir()
    result = lake("ingest", store)
    assert "1 new run, 1 skipped" in result.stderr and "notes.md" in result.stderr


@pytest.fixture
def database(tmp_path):
    """A live store: its writer is connected, and its rows are only in the write-ahead log."""
    (tmp_path / "db").mkdir()
    with closing(sqlite3.connect(tmp_path / "db/rollouts.sqlite", isolation_level=None)) as connection:
        connection.executescript("pragma journal_mode = wal;" + DATABASE_TABLES)
        yield connection


def add_thread(database, path):
    lines = zip(records_of(path), path.read_text().splitlines(), strict=True)
    rows = [(it["thread_id"], it["event_seq"], line) for it, line in lines]
    database.executemany("insert into cc_rollout_events values (?, ?, null, ?)", rows)


def test_a_live_sqlite_store_is_read_and_left_as_it_was(lake, store, database, tmp_path):
    add_thread(database, record(store, "run-1"))
    copy = tmp_path / "copy"
    copy.mkdir()
    for name in "rollouts.sqlite", "rollouts.sqlite-wal":
        (copy / name).write_bytes((tmp_path / "db" / name).read_bytes())
    before = {path: path.read_bytes() for path in copy.iterdir()}
    lake("ingest", copy)
    assert {path: path.read_bytes() for path in copy.iterdir()} == before

    add_thread(database, record(store, "run-2"))
    assert "1 new run, 1 unchanged" in lake("ingest", tmp_path / "db").stderr
    assert "0 new runs, 2 unchanged" in lake("ingest", tmp_path / "db", store).stderr
    from_database = runlake("eval", "run-2", "--state-dir", tmp_path / "db", "--store", " SQLite ", expect=0)
    assert from_database.stdout == lake("eval", "run-2").stdout


def test_a_sqlite_store_of_another_version_is_refused(lake, store, database, tmp_path):
    database.execute("update cc_rollout_meta set value = '2'")
    record(store, "run-1")
    assert "schema version 1" in lake("ingest", tmp_path / "db", store, expect=1).stderr
    lake("gate", expect=3)


@pytest.mark.parametrize("number", [b"1e400", b"9" * 400])
def test_a_number_past_any_double_costs_a_run_its_digest_and_holds_up_no_load(lake, store, number):
    path = record(store, "run-1", tokens=12345)
    texts = [json.dumps(it, separators=(",", ":"), sort_keys=True).encode() for it in unsealed(path, "run-1")]
    path.write_bytes(b"\n".join([*sealed(it.replace(b'"tokens":12345', b'"tokens":' + number) for it in texts), b""]))
    lake("ingest", store)
    assert lake("eval", "run-1").json["report"]["projectionDigest"] is None
    assert "too large for a double" in lake("inspect", "run-1", expect=1).stderr
    assert "too large for a double" in lake("diff", "run-1", "--from-seq", 2, "--to-seq", 99, expect=1).stderr
