"""`ingest --scheduler`, on a real Dask scheduler and two workers."""

import os
import signal
import subprocess
import sys

import pytest
from distributed import Client

from runlake.ingest import cluster
from support.commands import LakeCommands
from support.every_source import write_every_source
from support.lakes import rows_of, uncommitted_files
from support.logs import record

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def client(tmp_path, bucket):
    """The workers inherit the bucket's settings."""

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *ON_LOOPBACK, "--scheduler-file", "scheduler.json"]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL, env=os.environ | {"TMPDIR": str(tmp_path)})

    processes = [start("scheduler", "--port", "0"), *(start("worker", "--nthreads", "1", "--no-nanny") for _ in "12")]
    try:
        with Client(scheduler_file=tmp_path / "scheduler.json", timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_loads_what_one_machine_does(client, bucket, lake, tmp_path, monkeypatch):
    logs, flags = write_every_source(tmp_path / "logs"), ["--include-content", "--scheduler", client.scheduler.address]
    lake("ingest", logs, "--include-content")
    expected = rows_of(lake, include_content=True)

    on_disk = LakeCommands(tmp_path / "on-disk")
    assert "commit 1." in on_disk("ingest", logs, *flags).stderr
    assert rows_of(on_disk, include_content=True) == expected
    assert not uncommitted_files(on_disk)
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    in_s3 = LakeCommands(f"{bucket.address}/lake")
    in_s3("ingest", bucket.upload(logs, "logs"), *flags)
    assert rows_of(in_s3, include_content=True) == expected

    monkeypatch.setattr(cluster, "_build", lambda: "another")
    assert "another version" in LakeCommands(tmp_path / "other")("ingest", logs, *flags, expect=1).stderr


def test_workers_that_are_killed_mid_load(client, lake, store, tmp_path, monkeypatch):
    def die_after_writing():
        from runlake.ingest import task

        write_parts = task.write_parts
        task.write_parts = lambda *arguments: (list(write_parts(*arguments)), os.kill(os.getpid(), signal.SIGKILL))

    for number in range(4):
        record(store, f"run-{number}")
    lake("ingest", store)
    spread, flags = LakeCommands(tmp_path / "spread"), ["--scheduler", client.scheduler.address]
    client.run(die_after_writing, workers=list(client.nthreads())[:1])
    spread("ingest", store, *flags)
    assert len(client.nthreads()) == 1
    assert uncommitted_files(spread)
    assert rows_of(spread) == rows_of(lake)

    monkeypatch.setattr(cluster, "_PATIENCE_SECONDS", 0)
    record(store, "late")
    client.run(die_after_writing)
    assert "has no worker" in spread("ingest", store, *flags, expect=1).stderr
    assert spread("verify").json["runs"] == 4


def test_an_address_that_is_not_a_schedulers(lake, store):
    record(store, "r")
    assert "No Dask scheduler" in lake("ingest", store, "--scheduler", "nonsense://127.0.0.1", expect=1).stderr
    assert not lake.path.exists()
