"""Eight writers and a compaction at once lose and double nothing."""

import subprocess
import sys

import pytest

from support.commands import LakeCommands
from support.lakes import rows_of
from support.logs import keep_lines, record
from support.soak import SOAK

WRITER = """
import runlake, sys
for own in sys.argv[2:]:
    runlake.open(sys.argv[1]).ingest("logs/shared", own, label={"by": "w"})
"""
# With no grace at all, it also deletes the files that the writers have not committed yet. So it pauses ever longer.
COMPACTOR = """
import itertools, pathlib, runlake, sys, time
for pause in itertools.count(2):
    print(runlake.open(sys.argv[1]).compact(grace="0").cleared_files)
    if pathlib.Path("finished").exists():
        break
    time.sleep(pause)
"""


@pytest.mark.parametrize("place", ["disk", "s3"])
def test_eight_writers_and_a_compaction(place, tmp_path, request):
    lake = LakeCommands(f"{request.getfixturevalue('bucket').address}/lake" if place == "s3" else tmp_path / "lake")
    grown = record(tmp_path / "logs/shared", "grown")
    whole = keep_lines(grown, 6)
    lake("ingest", "logs", "--label", "by=w")
    grown.write_bytes(whole)
    record(tmp_path / "logs/shared", "wanted-by-all")
    loads = [
        [record(tmp_path / f"logs/{writer}-{load}", f"run-{writer}-{load}").parent for load in range(6 if SOAK else 1)]
        for writer in range(8)
    ]

    compactor = subprocess.Popen([sys.executable, "-c", COMPACTOR, lake.path], stdout=subprocess.PIPE)
    try:
        writers = [subprocess.Popen([sys.executable, "-c", WRITER, lake.path, *own]) for own in loads]
        assert [writer.wait(timeout=900) for writer in writers] == [0] * 8
    finally:
        (tmp_path / "finished").touch()
    assert sum(map(int, compactor.communicate(timeout=300)[0].split())) > 0
    assert compactor.returncode == 0

    clean = LakeCommands(tmp_path / "clean")
    clean("ingest", "logs", "--label", "by=w")
    assert rows_of(lake) == rows_of(clean)
    lake("verify")
