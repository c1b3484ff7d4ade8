"""What an analyst waits for: the import, and each query of the cookbook on the nightly lake."""

import statistics
import sys
import time

import runlake
from benchmarks.harness import START, in_turn, run, show
from support.corpus import GRAPHRUN, unpack
from support.reference import cookbook


def answer_seconds(path, query):
    """In a lake that was just opened, so with nothing created or cached."""
    started = time.perf_counter()
    runlake.open(path).stream(query).fetchall()
    return time.perf_counter() - started


def measure(folder):
    timed = in_turn(
        7,
        start=lambda: run(START),
        bare=lambda: run([sys.executable, "-c", "pass"]),
        imported=lambda: run([sys.executable, "-c", "import runlake"]),
    )
    start, seconds = timed["start"].seconds, timed["imported"].seconds - timed["bare"].seconds
    show(
        "`import runlake`",
        f"{seconds:.3f} s",
        f"start {start:.2f} s",
        f"{seconds / start:.1f} ×",
        "0.05 s",
        met=seconds <= 0.05,
    )

    runlake.open(folder / "lake").ingest(unpack(GRAPHRUN / "bench-nightly.tar.zst", folder / "logs"))
    queries = cookbook().items()
    medians = {name: statistics.median(answer_seconds(folder / "lake", it) for _ in range(3)) for name, it in queries}
    for name in sorted(medians, key=medians.get, reverse=True)[:3]:
        seconds = medians[name]
        work = f"Cookbook, among the 3 slowest of {len(medians)}, in process: {name}"
        show(work, f"{seconds:.2f} s", f"start {start:.2f} s", f"{seconds / start:.1f} ×", "0.5 s", met=seconds <= 0.5)
