"""One evidence bundle of 257 MB: 50,348 events and 471,298 edges."""

import shutil

import zstandard

from benchmarks.harness import START, in_turn, run, runlake, show, show_seconds
from support.bundles import BUNDLES

RUN = "--run", "run-bench"
ANSWERS = [
    ("lens", *RUN),
    ("lens", *RUN, "--lens", "data-flow-taint"),
    ("lens", *RUN, "--lens", "process", "--detail", "raw"),
    ("verify", *RUN),
    ("explain", "--tool-call", "tool-a56d9ab60006"),
    ("explain", "--event", "evt-d0c6eb35bd97"),
    ("explain", *RUN, "--file", "src/f1.py"),
    ("blame", *RUN, "--file", "src/f1.py"),
    ("objects", *RUN),
    ("trajectories", *RUN),
    ("log", *RUN),
    ("trace", *RUN),
]


def measure(folder):
    bundle, lake = folder / "bench.json", folder / "lake"
    with zstandard.open(BUNDLES / "bench.json.zst") as packed, bundle.open("wb") as plain:
        shutil.copyfileobj(packed, plain)

    def cold():
        shutil.rmtree(lake, ignore_errors=True)
        return run(runlake("ingest", bundle, "--lake", lake))

    timed = in_turn(start=lambda: run(START), ingest=cold)
    show_seconds("Evidence bundle: `ingest`", timed["ingest"], timed["start"], at_most=3)
    peak_mb = timed["ingest"].peak_mb
    show("The same, memory", f"{peak_mb:.0f} MB", "", "", "700 MB", met=peak_mb <= 700)
    for arguments in ANSWERS:
        command = runlake("graph", *arguments, "--json", "--lake", lake)
        timed = in_turn(start=lambda: run(START), work=lambda command=command: run(command))
        work = " ".join(it for it in arguments if it not in RUN)
        show_seconds(f"`graph {work}`", timed["work"], timed["start"], at_most=0.5)
