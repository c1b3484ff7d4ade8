"""Whatever befalls a writer, the lake opens at a whole commit, and running the command again ends as a clean run."""

import random
import shutil
import signal
import subprocess
import sys

import pytest

from runlake import Lake
from support.commands import LakeCommands
from support.lakes import rows_of, uncommitted_files
from support.logs import keep_lines, record
from support.soak import SOAK


def victim(accident, number, lake, command):
    arguments = [sys.executable, "-m", "support.victim", accident, number, *command, "--lake", lake.path]
    return subprocess.run(list(map(str, arguments)), capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A lake of three small loads, and logs of which one has since grown and two are new."""
    folder = tmp_path_factory.mktemp("prepared")
    lake, store = LakeCommands(folder / "lake"), folder / "store"
    grown = record(store, "grown")
    whole = keep_lines(grown, 6)
    for number in range(3):
        record(store, f"early-{number}")
        lake("ingest", store, "--label", "night=1")
    grown.write_bytes(whole)
    for number in range(2):
        record(store, f"late-{number}")
    return lake, {"ingest": ["ingest", store, "--label", "night=2"], "compact": ["compact", "--grace", "0"]}


class Trial:
    def __init__(self, prepared, name, folder):
        self._original, commands = prepared
        self.command, self._folder = commands[name], folder
        clean = self.fresh_lake()
        self.before = rows_of(clean)
        self.steps, self.seconds = map(float, victim("none", 0, clean, self.command).stdout.split())
        self.after = rows_of(clean)

    def fresh_lake(self):
        shutil.rmtree(self._folder / "lake", ignore_errors=True)
        return LakeCommands(shutil.copytree(self._original.path, self._folder / "lake"))

    def check_recovery(self, lake):
        assert Lake(lake.path).verify()
        assert rows_of(lake) in (self.before, self.after)
        lake(*self.command)
        lake("compact", "--grace", "0")
        assert rows_of(lake) == self.after
        assert not uncommitted_files(lake)


@pytest.mark.parametrize("name", ["ingest", "compact"])
def test_sigkill_at_random_points(prepared, name, tmp_path):
    trial, chance, kills = Trial(prepared, name, tmp_path), random.Random(name), 0
    while kills < (100 if SOAK else 3):
        at_step = "step", chance.randint(1, int(trial.steps))
        accident = at_step if kills % 3 else ("time", chance.uniform(0, trial.seconds))
        lake = trial.fresh_lake()
        if victim(*accident, lake, trial.command).returncode == -signal.SIGKILL:
            kills += 1
            trial.check_recovery(lake)


@pytest.mark.parametrize("name", ["ingest", "compact"])
def test_a_full_disk(prepared, name, tmp_path):
    trial = Trial(prepared, name, tmp_path)
    for room in range(0, 5000, 250) if SOAK else [4000]:
        lake = trial.fresh_lake()
        result = victim("disk", room, lake, trial.command)
        assert result.returncode == 1
        assert result.stderr.startswith("error: ")
        assert "room on the disk" in result.stderr
        trial.check_recovery(lake)


def test_a_worker_that_is_killed_commits_nothing(prepared, tmp_path, monkeypatch):
    import os

    from runlake.ingest import pool, task

    trial = Trial(prepared, "ingest", tmp_path)
    lake, write_parts = trial.fresh_lake(), task.write_parts

    def write_and_die(root, runs, threads):
        files = list(write_parts(root, runs, threads))
        if any(row.run_id == "late-1" for row, _ in runs):
            os.kill(os.getpid(), signal.SIGKILL)
        return files

    with monkeypatch.context() as patch:
        patch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
        patch.setattr(pool, "_LEAST_TASK_WEIGHT", 1)
        patch.setattr(task, "write_parts", write_and_die)
        assert "A worker was killed" in lake(*trial.command, expect=1).stderr
    assert rows_of(lake) == trial.before
    trial.check_recovery(lake)
