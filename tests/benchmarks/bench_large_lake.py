"""A lake of 100 nights of 1,000 runs; then the same after 1,000 more loads of one run each."""

import logging
import time
from datetime import timedelta

from benchmarks.harness import START, in_turn, run, runlake, show, show_seconds, show_within
from benchmarks.nights import PATTERN, build
from runlake import Lake
from support.logs import START as FIRST_NIGHT
from support.logs import record

GROUP_BY = "select retries, count(*), avg(wall_ms), sum(cost_usd) from run_metrics group by all"


def load_one_by_one(folder, count):
    """Returns the seconds that each load took."""
    lake, seconds = Lake(folder / "lake"), []
    for number in range(count):
        log = record(folder / "singles", f"single-{number // 100}/{number}/0", start=FIRST_NIGHT - timedelta(days=9))
        began = time.perf_counter()
        lake.ingest(log, label_from=[PATTERN])
        seconds.append(time.perf_counter() - began)
    return seconds


def time_commands(lake, title):
    timed = in_turn(
        5,
        start=lambda: run(START),
        inspect=lambda: run(runlake("inspect", "night-57/42/3", "--lake", lake)),
        gate=lambda: run(runlake("gate", "--batch", "night-99", "--lake", lake)),
        group=lambda: run(runlake("sql", GROUP_BY, "--lake", lake)),
    )
    show_within(f"{title}: `inspect` of one", timed["inspect"], "start", timed["start"], times=3)
    show_seconds("The same: `gate` on a batch of 1,000", timed["gate"], timed["start"], at_most=1.5)
    show_seconds("The same: `group by` over `run_metrics`", timed["group"], timed["start"], at_most=1)


def measure(folder):
    logging.getLogger("runlake").setLevel(logging.ERROR)
    lake = build(folder, 100)
    time_commands(lake, "100,000 runs")
    seconds = load_one_by_one(folder, 1000)
    first, last = sum(seconds[:100]) / 100, sum(seconds[-100:]) / 100
    ratio = f"{last / first:.1f} ×"
    work = "`Lake.ingest` of one more run, the last 100 of 1,000 times"
    show(work, f"{last:.2f} s", f"the first 100, {first:.2f} s", ratio, "1.2 ×", met=last / first <= 1.2)
    time_commands(lake, "After those loads")
    timed = in_turn(
        1,
        start=lambda: run(START),
        **{it: lambda it=it: run(runlake(it, "--lake", lake)) for it in ("verify", "compact")},
    )
    for command in "verify", "compact":
        show_seconds(f"The same: `{command}`", timed[command], timed["start"], at_most=60)
