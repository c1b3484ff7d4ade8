"""A lake of 100 nights of 1,000 runs; then the same after 1,000 more loads of one run each.

One night is recorded and loaded. The others are copies of its stored rows under other ids, one commit each.
"""

import logging
import random
import time
from datetime import timedelta

from benchmarks.harness import START, in_turn, run, runlake, show, show_seconds, show_within
from runlake import Lake
from runlake.lake.parquet import write_file
from runlake.lake.storage import unique_name
from runlake.lake.writing import transact
from support.logs import START as FIRST_NIGHT
from support.logs import record

PATTERN = r"run_id=(?P<batch>.+)/(?P<case_id>.+)/(?P<seed>.+)"
GROUP_BY = "select retries, count(*), avg(wall_ms), sum(cost_usd) from run_metrics group by all"


def build(folder, nights=100):
    chance, lake = random.Random(1), Lake(folder / "lake")
    for case in range(100):
        for seed in range(10):
            varied = {"ok": chance.random() < 0.8, "tokens": chance.randint(1000, 9000), "retries": seed % 3}
            record(folder / "logs", f"night-0/{case}/{seed}", ms=chance.randint(1000, 90_000), **varied)
    lake.ingest(folder / "logs", label_from=[PATTERN])
    first = lake.snapshot().files
    for night in range(1, nights):
        transact(lake.path, "ingest", lambda transaction, night=night: _copy_night(transaction, first, night))
    return lake.path


def _copy_night(transaction, first, night):
    def renamed(*columns):
        return ", ".join(f"replace({column}, 'night-0', 'night-{night}') as {column}" for column in columns)

    session, parts = transaction.session, {file.part: unique_name() for file in first}
    for file in first:
        changed = {
            "runs": f"{renamed('run_id', 'source_run_id')}, '{parts[file.part]}' as part, "
            f"started_at + to_days({night}) as started_at, path || '{night}' as path",
            "labels": renamed("run_id", "value"),
            "logs": f"{renamed('run_id')}, path || '{night}' as path",
        }
        query = f"select * replace ({changed.get(file.table, renamed('run_id'))}) from {session.scan([file])}"
        if file.part:
            facts = {"part": parts[file.part], "source": file.source, "sql_version": file.sql_version}
            transaction.files += write_file(session, transaction.snapshot.root, file.folder, query, **facts)
        else:
            transaction.replace_rows(file.table, ["run_id"], [], session.execute(query).fetchall())
    transaction.merge_small_parts()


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
    lake = build(folder)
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
