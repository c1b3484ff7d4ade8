"""Loading again, and what the lake keeps safe meanwhile."""

import shutil
from datetime import timedelta

import pytest

from runlake.ingest import pool
from runlake.sources.graphrun import stores
from support.commands import LakeCommands, runlake
from support.logs import CANARY, START, corrupt, keep_lines, record

NEXT_NIGHT = START + timedelta(days=1)


def files_of(lake):
    return {path: path.stat().st_mtime_ns for path in lake.path.rglob("*") if path.is_file()}


def contents(lake):
    return {table: lake.rows(f"from raw.{table} order by all") for table in ("events", "changes", "run_metrics")}


def test_a_second_load_reads_only_logs_that_changed(lake, store, monkeypatch):
    record(store, "old")
    lake("ingest", store)
    before, read, lines = files_of(lake), [], stores.lines
    monkeypatch.setattr(stores, "lines", lambda log: read.append(log.path) or lines(log))
    lake("ingest", store)
    assert (read, files_of(lake)) == ([], before)
    new = record(store, "new")
    lake("ingest", store)
    assert read == [str(new)]


def test_loading_in_pieces_equals_loading_at_once(lake, store, tmp_path):
    record(store, "other")
    path = record(store, "grows")
    whole = path.read_bytes()
    for count in 1, 2, 7, 14:
        path.write_bytes(whole)
        keep_lines(path, count)
        lake("ingest", store)
    at_once = LakeCommands(tmp_path / "at-once")
    at_once("ingest", store)
    assert contents(lake) == contents(at_once)


@pytest.mark.parametrize(("damage", "code"), [(lambda path: keep_lines(path, 5, torn=True), 0), (corrupt, 1)])
def test_a_shorter_or_corrupt_copy_never_replaces_a_run(lake, store, damage, code):
    path = record(store, "run-1")
    lake("ingest", store)
    before = contents(lake)
    damage(path)
    lake("ingest", store, expect=code)
    assert contents(lake) == before
    assert lake("eval", "run-1").json["runlake"]["status"] == "succeeded"


def test_one_id_with_two_histories_is_two_runs(lake, store):
    record(store, "run-1", tokens=1)
    lake("ingest", store)
    shutil.rmtree(store)
    record(store, "run-1", tokens=2, start=NEXT_NIGHT)
    lake("ingest", store)
    first, second = lake.rows("select run_id, source_run_id, history from raw.runs order by started_at")
    assert (first["run_id"], second["run_id"]) == ("run-1", f"run-1~{second['history']}")

    newest = lake("eval", "run-1")
    assert (newest.json["report"]["runId"], newest.json["runlake"]["metrics"]["tokens"]) == ("run-1", 2)
    assert f"run-1~{first['history']}" in newest.stderr
    assert lake("eval", f"run-1~{first['history']}").json["runlake"]["metrics"]["tokens"] == 1


def test_histories_that_part_after_their_first_record_are_two_runs(lake, tmp_path):
    for tokens in 1, 2, 3:
        record(tmp_path / f"logs/{tokens}", "run-1", tokens=tokens)
    lake("ingest", tmp_path / "logs/1")
    lake("ingest", tmp_path / "logs")
    assert lake.column("select tokens from run_metrics order by 1") == [1, 2, 3]


def test_content_is_added_on_request_and_never_dropped(lake, store):
    path = record(store, "run-1")
    whole = keep_lines(path, 8)
    lake("ingest", store)
    assert "--include-content" in lake("inspect", "run-1", "--include-content", expect=1).stderr
    assert "--include-content" in lake("sql", "from messages", "--include-content", expect=1).stderr
    lake("ingest", store, "--include-content")
    path.write_bytes(whole)
    lake("ingest", store)
    assert CANARY in lake("inspect", "run-1", "--include-content", "--at-seq", 8).text
    lake("inspect", "run-1", "--include-content", expect=1)  # the later records were loaded without it
    assert CANARY not in lake("inspect", "run-1").text


def test_a_log_that_outgrew_the_lake_answers_for_itself(lake, store):
    path = record(store, "run-1")
    whole = keep_lines(path, 5)
    lake("ingest", store)
    before = files_of(lake)
    path.write_bytes(whole)
    result = lake("eval", "run-1", "--thresholds", '{"terminalSuccess": {"min": 1}}')
    assert "has grown" in result.stderr
    assert files_of(lake) == before
    corrupt(path, 9)
    assert "line 9" in lake("eval", "run-1", expect=1).stderr
    path.unlink()
    assert lake("eval", "run-1").json["runlake"]["status"] == "running"


def test_workers_give_the_rows_that_one_process_gives(lake, store, tmp_path, monkeypatch):
    for index in range(6):
        record(store, f"run-{index}", start=START + timedelta(days=12 * index))
    shutil.copytree(store, store / "copies")
    lake("ingest", store)
    monkeypatch.setattr(pool, "_MOST_TASK_WEIGHT", 500_000)
    pooled = LakeCommands(tmp_path / "pooled")
    assert "6 new runs" in pooled("ingest", store).stderr
    assert contents(pooled) == contents(lake)
    assert len(files_of(pooled)) > len(files_of(lake))


def test_a_long_history_is_read_from_its_last_full_listing(lake, store):
    record(store, "run-1")
    lake("ingest", store)
    for index in range(34):
        lake("label", "run-1", f"note={index}")
    (lake.path / "commits/0000000032.json").unlink()
    assert lake.value("select labels['note'] from runs") == "33"
    (lake.path / "commits/0000000034.json").unlink()
    assert "missing or damaged" in lake("runs", expect=1).stderr


def test_files_that_no_commit_names_are_not_read(lake, store):
    record(store, "run-1")
    lake("ingest", store)
    (part,) = lake.path.glob("runs/*/*/*.parquet")
    shutil.copy(part, part.with_name("orphan.parquet"))
    assert lake.value("select count(*) from runs") == 1


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[::-1])])
def test_a_missing_or_damaged_file_is_never_read_as_fewer_rows(lake, store, damage):
    record(store, "run-1")
    lake("ingest", store)
    damage(next(lake.path.glob("run_metrics/*/*/*.parquet")))
    assert "Restore it" in lake("gate", expect=1).stderr


def test_a_lake_and_logs_under_awkward_paths(tmp_path):
    folder = tmp_path / "it's [a] month=x *"
    record(folder, "run-1")
    lake = LakeCommands(folder / "lake")
    for _ in range(2):
        assert "Skipped" not in lake("ingest", folder).stderr
    assert lake.column("select run_id from events limit 1") == ["run-1"]
    assert "No logs" in runlake("ingest", lake.path, "--lake", tmp_path / "other", expect=1).stderr
