"""A lake in S3, and logs read from S3, give what folders give."""

import shutil

import duckdb
import pytest

from runlake import Lake
from support.bundles import BUNDLES, KEY
from support.commands import LakeCommands, runlake
from support.corpus import GRAPHRUN, needs_corpus
from support.every_source import write_every_source
from support.lakes import bytes_in, rows_of
from support.logs import corrupt, record


@pytest.fixture
def remote(bucket):
    return LakeCommands(f"{bucket.address}/team's [lake]")


def test_every_command_works_on_a_lake_in_s3(remote, bucket, lake, store, tmp_path):
    for night in 1, 2:
        record(store, f"run-{night}")
        for each in remote, lake:
            each("ingest", store, "--include-content", "--label", f"batch=night-{night}")
    for command in [
        ["batches", "--format", "csv"],
        ["sql", "from attempts order by all"],
        ["inspect", "run-1", "--at-seq", "5"],
        ["diff", "run-1", "run-2"],
        ["eval", "--all"],
        ["audit"],
        ["view", "run-1", "-o", "-"],
        ["gate", "--baseline", "previous", "--format", "junit"],
        ["verify", "--deep"],
    ]:
        assert remote(*command, expect=None)[:2] == lake(*command, expect=None)[:2], command
    remote("report", "-o", "report.html")
    remote("label", "run-1", "team=a")
    remote("export", "-o", "out")
    assert bytes_in(tmp_path / "out") == bytes_in(store)

    opened = Lake(remote.path)
    runs = opened.table("runs")
    opened.forget("run-1", yes=True)
    opened.compact(grace="0")
    assert runs.count().execute() == 2  # a table that was handed out stays as it was
    assert len([key for key in bucket.names() if key.endswith(".parquet")]) == remote("verify").json["files"] == 7
    assert not (tmp_path / "s3:").exists()


def test_a_damaged_object_is_never_read(remote, bucket, store):
    record(store, "r")
    remote("ingest", store)
    bucket.put(next(key for key in bucket.names() if "/run_metrics/" in key), b"other")
    assert "does not match the hash" in remote("gate", expect=1).stderr
    assert remote("verify", expect=2).json["problems"][0]["check"] == "files"


def test_a_store_that_cannot_be_used_is_not_an_empty_lake(bucket, store, monkeypatch):
    record(store, "r")
    assert "bucket's name" in runlake("ingest", store, "--lake", "s3://no-such-bucket/lake", expect=1).stderr
    assert runlake("verify", "--lake", "s3://no-such-bucket/lake", expect=3).json["status"] == "unavailable"
    assert "There is no lake" in runlake("runs", "--lake", bucket.address, expect=1).stderr
    assert "s3://BUCKET/PREFIX" in runlake("runs", "--lake", "gs://bucket/lake", expect=1).stderr
    assert "nothing at" in runlake("ingest", store, f"{bucket.address}/typo", expect=1).stderr


def test_logs_of_every_format_are_read_from_s3(bucket, lake, tmp_path):
    logs = write_every_source(tmp_path / "logs")
    duckdb.sql("select 'c' as case_id, 1 as seed, 'p' as batch, 1 as success").write_parquet(str(logs / "s.parquet"))
    lake("ingest", logs, "--include-content")
    bucket.upload(logs, "logs")
    bucket.put("logs/folder/", b"")
    bucket.put("logs/../../notes.txt", b"not a log")
    bucket.put("logs-of-others/scores.csv", b"case_id,success\nz,1\n")
    inside = LakeCommands(f"{bucket.address}/logs/lake")
    assert "Skipped 1 file" in inside("ingest", f"{bucket.address}/logs/", "--include-content").stderr
    assert rows_of(inside, include_content=True) == rows_of(lake, include_content=True)
    assert inside.value("select bool_and(starts_with(path, 's3://')) from runs")
    inside("verify")
    assert inside("graph", "log", "--run", "evidence").text == lake("graph", "log", "--run", "evidence").text

    assert (
        "13 unchanged, 1 skipped (not runs). The lake is at commit 1"
        in inside("ingest", bucket.address + "/logs").stderr
    )
    log = record(tmp_path / "more", "late")
    corrupt(log)
    bucket.put("logs/late.jsonl", log.read_bytes())
    assert (
        f"Refused {bucket.address}/logs/late.jsonl, line 4"
        in inside("ingest", bucket.address + "/logs/late.jsonl", expect=1).stderr
    )


@needs_corpus
def test_a_database_and_a_signed_bundle_are_read_with_their_companions(bucket, lake, tmp_path):
    logs = shutil.copytree(GRAPHRUN / "sqlite", tmp_path / "logs")
    for path in BUNDLES.glob("bugfix.forensics*"):
        shutil.copy(path, logs)
    lake("ingest", logs, "--pub-key", KEY)
    from_s3 = LakeCommands(tmp_path / "from-s3")
    assert "Skipped" not in from_s3("ingest", bucket.upload(logs, "logs"), "--pub-key", KEY).stderr
    assert rows_of(from_s3) == rows_of(lake)
    assert "signed" in from_s3.column("select signature from runs")
    assert "commit 1" in from_s3("ingest", f"{bucket.address}/logs").stderr


def test_nightly_takes_its_lake_and_logs_from_s3(bucket, store, tmp_path):
    record(store, "r")
    config = f'lake = "{bucket.address}/lake"\n[ingest]\npaths = ["{bucket.upload(store, "logs")}"]\n'
    (tmp_path / "runlake.toml").write_text(config)
    runlake("nightly", "--max-age", "off", expect=0)
    assert "lake/commits/0000000001.json" in bucket.names()
