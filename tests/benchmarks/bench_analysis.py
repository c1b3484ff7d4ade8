"""Audits and root causes over the nightly store's 400 runs."""

from benchmarks.harness import START, in_turn, run, runlake, show_seconds, show_within
from support.corpus import GRAPHRUN, unpack

RUN, NEXT_NIGHT = "nightly-2026-08-13-data-backfill", "nightly-2026-08-14-data-backfill"


def measure(folder):
    lake = folder / "lake"
    run(runlake("ingest", unpack(GRAPHRUN / "bench-nightly.tar.zst", folder) / "nightly", "--lake", lake))
    timed = in_turn(
        5,
        start=lambda: run(START),
        audit=lambda: run(runlake("audit", "--lake", lake)),
        causes=lambda: run(runlake("sql", "from root_causes", "--format", "json", "--lake", lake)),
        compare=lambda: run(runlake("diff", RUN, NEXT_NIGHT, "--lake", lake)),
    )
    show_seconds("`audit` of 400 runs", timed["audit"], timed["start"], at_most=1)
    show_seconds("`root_causes` of 400 runs", timed["causes"], timed["start"], at_most=1)
    show_within("`diff` of two runs", timed["compare"], "start", timed["start"], times=3)
