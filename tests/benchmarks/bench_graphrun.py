"""The nightly store (400 runs, 780 MB) and the long run (210 MB)."""

import shutil

from benchmarks.harness import START, in_turn, run, runlake, show, show_faster, show_within, yardstick
from support.corpus import GRAPHRUN, unpack

ORDINARY_RUN = "nightly-2026-08-13-data-backfill"


def measure(folder):
    nightly = unpack(GRAPHRUN / "bench-nightly.tar.zst", folder) / "nightly"
    long = unpack(GRAPHRUN / "bench-long.tar.zst", folder) / "long"
    lake = folder / "lake"
    ingest, evaluate = runlake("ingest", nightly, "--lake", lake), runlake("eval", "--all", "--lake", lake)

    def cold():
        shutil.rmtree(lake, ignore_errors=True)
        return run(ingest, evaluate)

    timed = in_turn(replay=lambda: run(yardstick("replay", nightly)), cold=cold, warm=lambda: run(evaluate))
    show_faster("Nightly store, cold: `ingest`, `eval --all`", timed["cold"], "replay", timed["replay"], at_least=5.7)
    show_faster("The same, warm: `eval --all`", timed["warm"], "replay", timed["replay"], at_least=30)

    timed = in_turn(
        replay=lambda: run(yardstick("replay", long)),
        cold=lambda: run(runlake("eval", "long-monorepo-migration", "--state-dir", long)),
    )
    show_faster("Long run: `eval --state-dir`", timed["cold"], "replay", timed["replay"], at_least=3.8, most_mb=250)

    short_commands = {
        "`inspect --at-seq` of one run": runlake("inspect", ORDINARY_RUN, "--at-seq", 30, "--lake", lake),
        "`diff` of one run": runlake("diff", ORDINARY_RUN, "--from-seq", 3, "--to-seq", 30, "--lake", lake),
        "`eval` of one run": runlake("eval", ORDINARY_RUN, "--lake", lake),
        "`ingest` with nothing new": ingest,
    }
    for work, command in short_commands.items():
        timed = in_turn(7, start=lambda: run(START), work=lambda command=command: run(command))
        show_within(work, timed["work"], "start", timed["start"], times=2)

    logs, stored = (sum(path.stat().st_size for path in it.rglob("*") if path.is_file()) for it in (nightly, lake))
    sizes = f"{stored / 1e6:.1f} MB", f"logs {logs / 1e6:.0f} MB"
    show("Nightly lake on disk", *sizes, f"÷ {logs / stored:.0f}", "÷ 120", met=logs / stored >= 120)
