"""A baseline and a candidate of 50 cases × 10 seeds, with time, tokens and cost to compare."""

import random
from datetime import timedelta

from benchmarks.harness import START, in_turn, run, runlake, show, show_seconds
from support.logs import START as FIRST_NIGHT
from support.logs import record


def measure(folder):
    chance, lake, page = random.Random(1), folder / "lake", folder / "report.html"
    for night in range(2):
        for case in range(50):
            for seed in range(10):
                record(
                    folder / "logs",
                    f"night-{night}/{case}/{seed}",
                    ok=chance.random() < 0.8,
                    start=FIRST_NIGHT + timedelta(days=night),
                    tokens=chance.randint(1000, 9000),
                    ms=chance.randint(1000, 90_000),
                )
    pattern = r"run_id=(?P<batch>.+)/(?P<case_id>.+)/(?P<seed>.+)"
    run(runlake("ingest", folder / "logs", "--label-from", pattern, "--lake", lake))
    timed = in_turn(
        5,
        start=lambda: run(START),
        gate=lambda: run(runlake("gate", "--baseline", "previous", "--lake", lake)),
        report=lambda: run(runlake("report", "--baseline", "previous", "-o", page, "--lake", lake)),
    )
    show_seconds("`gate --baseline`, 50 cases × 10 seeds", timed["gate"], timed["start"], at_most=1.5)
    show_seconds("`report` of the same", timed["report"], timed["start"], at_most=3)
    size = page.stat().st_size / 1e6
    show("That report on disk", f"{size:.2f} MB", "", "", "2 MB", met=size <= 2)
