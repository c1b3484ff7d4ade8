"""`compact` and `forget`: fewer files, the same rows, and forgotten bytes gone."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from runlake import Lake
from runlake.errors import RunlakeError
from runlake.lake import merging
from support.commands import LakeCommands
from support.every_source import write_every_source
from support.lakes import bytes_in, rows_of, text_in, uncommitted_files
from support.logs import CANARY, corrupt, record


def load_one_by_one(lake, store, count, *flags):
    for number in range(count):
        record(store, f"run-{number}")
        lake("ingest", store, "--label", f"seed={number}", *flags)


def age(lake, hours):
    for path in lake.path.rglob("*"):
        os.utime(path, (0, path.stat().st_mtime - hours * 3600))


def test_small_files_are_merged_and_old_ones_go_after_the_grace_period(lake, store):
    load_one_by_one(lake, store, 3, "--include-content")
    before = rows_of(lake, include_content=True)
    age(lake, 100)  # what counts is when a file was superseded, not when it was written
    reader = Lake(lake.path)
    compacted = Lake(lake.path).compact()
    assert compacted.files_after == 7
    assert reader.query("select count(distinct run_id) from events").fetchall() == [(3,)]
    assert len(uncommitted_files(lake)) == compacted.waiting_files > 15

    age(lake, 25)
    lake("compact")
    assert not uncommitted_files(lake)
    assert rows_of(lake, include_content=True) == before
    assert "without --at" in lake("runs", "--at", 3, expect=1).stderr
    assert "unchanged" in lake("ingest", store, "--include-content").stderr
    lake("verify", "--deep")
    settled = bytes_in(lake.path)
    lake("compact", "--grace", "0")
    assert bytes_in(lake.path) == settled


def test_only_a_dead_writers_files_are_cleared(lake, store):
    load_one_by_one(lake, store, 1)
    folder = next(lake.path.glob("events/*/*"))
    orphan, users = folder / "0123456789abcdef.parquet", [folder / "mine.parquet", lake.path / "notes.txt"]
    age(lake, 1)
    for path in orphan, *users:
        path.write_text("")
    lake("compact", "--grace", "30m")
    assert orphan.exists()
    age(lake, 1)
    lake("compact", "--grace", "30m")
    assert [path.exists() for path in (orphan, *users)] == [False, True, True]


def test_many_small_loads_merge_as_they_go(lake, store, tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "_MOST_SPARE_PARTS", 2)
    load_one_by_one(lake, store, 7)
    assert len(Lake(lake.path).snapshot().of("events")) <= 3
    at_once = LakeCommands(tmp_path / "at-once")
    at_once("ingest", store, "--label-from", r"run_id=(?P<seed>\d+)")
    assert rows_of(lake) == rows_of(at_once)


def test_a_load_whose_files_are_cleared_under_it_writes_them_again(lake, store, monkeypatch):
    from runlake.ingest import load

    load_one_by_one(lake, store, 1)
    record(store, "slow")
    compactions, transact = [], load.transact

    def compact_first(*arguments):
        if not compactions:
            compactions.append(Lake(lake.path).compact(grace="0"))
        return transact(*arguments)

    monkeypatch.setattr(load, "transact", compact_first)
    lake("ingest", store)
    assert compactions[0].cleared_files == 4
    assert lake("verify").json["runs"] == 2


def test_a_verdict_can_be_rendered_after_its_commit_is_cleared(lake, store):
    load_one_by_one(lake, store, 2)
    lake("gate", "-o", "gate.json")
    lake("compact", "--grace", "0")
    assert "has no causes" in lake("report", "--gate", "gate.json", "-o", "report.html").stderr


@pytest.fixture
def mixed(lake, store):
    now = datetime.now(UTC)
    record(store, "old-one", start=now - timedelta(days=100))
    record(store, "old-two", start=now - timedelta(days=100), metadata={"title": "kept title"})
    record(store, "recent", start=now)
    corrupt(record(store, "old-refused", start=now - timedelta(days=100)))
    lake("ingest", store, "--include-content", "--label-from", "run_id=(?P<team>one|recent)", expect=1)
    return lake


def test_forget_lists_what_matches_every_selector_and_changes_nothing(mixed):
    before = bytes_in(mixed.path)
    assert mixed("forget", "--older-than", "90d").text.startswith("old-one\nold-two\nrefused: ")
    assert mixed("forget", "--older-than", "90d", "--label", "team=one").text == "old-one\n"
    assert mixed("forget", "--label", "case_id=job", "--label", "team=recent").text == "recent\n"
    assert mixed("forget", "old-two", "--label", "team=one").text == ""
    assert "Add --yes" in mixed("forget", "--content").stderr
    assert bytes_in(mixed.path) == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Say what to forget"),
        (["--older-than", "90"], "with its unit"),
        (["--older-than", "off"], "with its unit"),
        (["--older-than", "999999w"], "1,000 years"),
        (["--older-than", ""], "is empty"),
        (["--label", "team="], "KEY=VALUE"),
        (["--batch", "nope"], 'No batch "nope"'),
        (["old-on"], 'Did you mean "old-one"'),
    ],
)
def test_a_slip_forgets_nothing(lake, store, flags, message):
    record(store, "old-one")
    lake("ingest", store)
    assert message in lake("forget", *flags, "--yes", expect=1).stderr
    assert Lake(lake.path).commit == 1


def test_after_a_compaction_a_forgotten_runs_bytes_are_gone(mixed, store):
    (store / "scores.csv").write_text("run_id,quality\nold-one,0.5\n")
    mixed("ingest", store / "scores.csv")
    reader = Lake(mixed.path)
    mixed("forget", "old-one", "--yes")
    assert "old-one" in text_in(mixed.path)
    mixed("compact")
    assert "old-one" not in text_in(mixed.path)
    assert mixed("verify", "--deep").json["rebuilt_runs"] == 2
    with pytest.raises(RunlakeError, match="refresh"):
        reader.query("from runs").fetchall()
    assert "1 new run" in mixed("ingest", store, "--include-content").stderr


def test_forgetting_content_leaves_what_a_plain_load_stores(mixed, store, tmp_path):
    plain = LakeCommands(tmp_path / "plain")
    plain("ingest", store, "--label-from", "run_id=(?P<team>one|recent)", expect=1)
    mixed("forget", "old-two", "--content", "--yes")
    mixed("compact")
    assert "kept title" not in text_in(mixed.path)
    assert mixed("verify", "--deep").json["rebuilt_runs"] == 2

    assert mixed("forget", "--content", "--yes").text == "old-one\nrecent\n"
    mixed("compact")
    mixed("ingest", store)
    assert CANARY not in text_in(mixed.path)
    assert rows_of(mixed) == rows_of(plain)
    assert "3 updated" in mixed("ingest", store, "--include-content").stderr


def test_content_can_be_forgotten_in_every_format(lake, tmp_path):
    logs, plain = write_every_source(tmp_path / "logs"), LakeCommands(tmp_path / "plain")
    plain("ingest", logs)
    lake("ingest", logs, "--include-content")
    with_content = rows_of(lake, include_content=True)
    lake("forget", "--content", "--yes")
    lake("compact")
    assert "CANARY" not in text_in(lake.path)
    assert rows_of(lake) == rows_of(plain)
    lake("ingest", logs, "--include-content")
    assert rows_of(lake, include_content=True) == with_content
