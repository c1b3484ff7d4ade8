"""What recording costs, beyond the disk sync and the commands themselves."""

import json
import os
import statistics
import sys
import time

from benchmarks.harness import in_turn, run, runlake, show
from runlake import Recorder
from runlake.record import Node

SPAWN = "import subprocess, sys\nfor _ in range(int(sys.argv[1])): subprocess.run('true', shell=True)"


def timed(times, work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    times.append(1000 * (time.perf_counter() - started))
    return result


def appends(folder, run_id, *, durable):
    """The time of each call of a 25-node run that writes one record, and the log."""
    times = []
    nodes = [Node(f"n{at}", [f"n{at - 1}"] if at else []) for at in range(25)]
    with Recorder(folder, run_id, nodes, durable=durable) as recorder:
        for node in nodes:
            attempt = timed(times, recorder.attempt, node.id)
            attempt.use(tokens=100, cost_usd=0.01)
            timed(times, attempt.artifact, node.id, b"made")
            timed(times, attempt.send, "next", {"text": "over to you"})
            recorder.receive("next")
            timed(times, timed(times, attempt.effect, node.id).end)
            timed(times, attempt.end)
    return times, recorder.path


def plain_appends(log):
    times = []
    with log.with_suffix(".copy").open("wb", buffering=0) as copy:
        for line in log.read_bytes().splitlines(keepends=True):
            timed(times, lambda text: (copy.write(text), os.fsync(copy.fileno())), line)
    return times


def measure(folder):
    unsynced = [ms for number in range(5) for ms in appends(folder, f"r{number}", durable=False)[0]]
    median, p95 = statistics.median(unsynced), statistics.quantiles(unsynced, n=20)[-1]
    show(
        "An append to a 25-node run, less the sync", f"{median:.2f} ms, p95 {p95:.2f} ms", "", "", "2 ms", met=p95 <= 2
    )
    times, log = appends(folder, "durable", durable=True)
    synced, plain = statistics.median(times), statistics.median(plain_appends(log))
    yardstick = f"write and fsync {plain:.2f} ms"
    show(
        "The same, with it", f"{synced:.2f} ms", yardstick, f"{synced / plain:.1f} ×", "+ 2 ms", met=synced <= plain + 2
    )

    for count in 25, 200:
        tasks = folder / "tasks.json"
        tasks.write_text(json.dumps([{"key": f"t{at}", "command": "true"} for at in range(count)]))
        command = runlake("run", "--tasks", tasks, "--state-dir", folder / "logs", "--teammates", 1)
        took = in_turn(
            dry=lambda it=command: run(it),
            executed=lambda it=command: run([*it, "--exec"]),
            start=lambda: run([sys.executable, "-c", SPAWN, 0]),
            spawned=lambda it=count: run([sys.executable, "-c", SPAWN, it]),
        )
        ours = 1000 * (took["executed"].seconds - took["dry"].seconds) / count
        bare = 1000 * (took["spawned"].seconds - took["start"].seconds) / count
        work = f"`run --exec`, each of {count} tasks"
        show(work, f"{ours:.1f} ms", f"spawn {bare:.1f} ms", f"{ours / bare:.1f} ×", "+ 20 ms", met=ours <= bare + 20)
