"""`verify` finds every way in which a lake can be less than its commits say."""

import json

import pytest

from runlake import Lake
from runlake.lake import library
from runlake.lake.writing import transact
from support.commands import runlake
from support.logs import record


@pytest.fixture
def loaded(lake, store):
    for run_id in "a", "b":
        record(store, run_id)
        lake("ingest", store, "--include-content", "--label", "seed=1")
    return lake


def reasons(lake, *flags):
    answer = lake("verify", *flags, expect=2).json
    assert answer["status"] == "failed"
    return " ".join(problem["reason"] for problem in answer["problems"])


def rewrite(lake, table, query):
    """Commit wrong rows under a right hash, as a faulty writer would."""

    def change(transaction):
        file = transaction.snapshot.of(table)[0]
        transaction._swap(file, query.replace("ROWS", transaction.session.scan([file])), file.sql_version)

    transact(lake.path, "ingest", change)


def test_a_sound_lake_is_ok(loaded):
    answer = loaded("verify", "--deep").json
    assert (answer["status"], answer["commit"], answer["runs"], answer["rebuilt_runs"]) == ("ok", 2, 2, 2)
    assert answer["events"] == loaded.value("select count(*) from events")
    assert Lake(loaded.path).verify()


def test_each_missing_or_damaged_file_is_named(loaded):
    files = Lake(loaded.path).snapshot().files
    assert {file.table for file in files} >= {"runs", "events", "changes", "content", "run_metrics", "labels", "logs"}
    for number, file in enumerate(files):
        path = loaded.path / file.path
        whole = path.read_bytes()
        path.write_bytes(whole[:50] + bytes([whole[50] ^ 1]) + whole[51:]) if number % 2 else path.unlink()
    found = reasons(loaded)
    assert all(file.path in found for file in files)
    assert not Lake(loaded.path).verify()


@pytest.mark.parametrize(
    "damage",
    [
        lambda records: records[0].unlink(),
        lambda records: records[1].unlink(),  # the newest: the lake must not pass for its earlier self
        lambda records: records[1].write_bytes(records[1].read_bytes()[:200]),
        lambda records: records[1].write_text(json.dumps(json.loads(records[1].read_text()) | {"added": []})),
    ],
)
def test_a_damaged_history_is_never_read_as_fewer_rows(loaded, damage):
    damage(sorted(loaded.path.glob("commits/*.json")))
    assert "commit record" in reasons(loaded)
    for command in "runs", "gate", "compact":
        assert "from a copy" in loaded(command, expect=1).stderr


@pytest.mark.parametrize(
    ("table", "query", "fault"),
    [
        ("events", "from ROWS where seq <> 3", "has a gap"),
        ("events", "from ROWS where seq < 5", "does not end in the record"),
        ("events", "from ROWS union all from ROWS where seq = 2", "an event twice"),
        ("events", "from ROWS where false", "has no events"),
        ("runs", "from ROWS where false", "is not among the runs"),
        ("runs", "from ROWS union all from ROWS", "stored more than once"),
        ("run_metrics", "from ROWS where false", "one row of metrics"),
    ],
)
def test_broken_runs_are_found(loaded, table, query, fault):
    rewrite(loaded, table, query)
    assert fault in reasons(loaded)


def test_a_deep_check_finds_a_change_that_differs_from_its_record(loaded, tmp_path):
    rewrite(loaded, "changes", "select * replace (replace(body, 'succeeded', 'failed') as body) from ROWS")
    assert 'Run "a": record' in reasons(loaded, "--deep")
    assert "all but 1 run of 2" in loaded("export", "-o", "out", expect=1).stderr
    assert len(list((tmp_path / "out").iterdir())) == 1


@pytest.mark.parametrize("mend", [["compact"], ["ingest", "store"]])
def test_metrics_of_other_sql_are_computed_again_until_they_are_stored(lake, store, monkeypatch, mend):
    record(store, "a")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(library, "metrics_version", lambda source: "older")
        lake("ingest", store)
        expected = lake.rows("from run_metrics")
        rewrite(lake, "run_metrics", "select run_id, 'of another shape' as metric from ROWS")
    assert "runlake compact" in reasons(lake)
    assert lake.rows("from run_metrics") == expected
    lake(*mend)
    lake("verify")
    assert lake.rows("from run_metrics") == expected


def test_no_lake_and_a_newer_lake_are_unavailable(loaded, store):
    assert runlake("verify", "--lake", "nowhere", expect=3).json["status"] == "unavailable"
    (loaded.path / "commits/0000000003.json").write_text('{"format": 2}')
    assert "Upgrade runlake" in loaded("verify", expect=3).json["problems"][0]["reason"]
    for command in ["runs"], ["ingest", store], ["compact"], ["forget", "a", "--yes"]:
        assert "Upgrade runlake" in loaded(*command, expect=1).stderr


def test_a_file_that_cannot_be_opened_is_unavailable_not_failed(loaded):
    path = next(loaded.path.glob("events/*/*/*"))
    path.unlink()
    path.mkdir()
    assert loaded("verify", expect=3).json["status"] == "unavailable"


def test_a_key_without_a_file_checks_nothing(loaded):
    assert "give FILE and --pub-key" in loaded("verify", "--pub-key", "ci.pub", expect=1).stderr
