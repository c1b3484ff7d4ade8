"""Time whole processes, in turn with their yardsticks, so that both see the same machine."""

import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

from support.corpus import SHARED

ROUNDS = int(os.environ.get("ROUNDS", "3"))
START = [sys.executable, "-c", "import duckdb, typer; duckdb.connect()"]


class Timing(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest process


def runlake(*arguments):
    return [Path(sys.executable).with_name("runlake"), *arguments]


def yardstick(mode, path):
    return [sys.executable, SHARED / "bench/baseline.py", mode, path]


@cache
def _launcher():
    """A small process to start commands from: a child's peak memory is never below its parent's."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run(*commands):
    """Run commands one after another. A failed or inconclusive gate is an answer; any other exit is a fault."""
    return _launcher().submit(_run, commands).result()


def _run(commands):
    started, peak_kb = time.perf_counter(), 0
    for command in commands:
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            errors = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 2, 3):
            raise SystemExit(f"{command} exited {process.returncode}: {errors.decode()}")
        peak_kb = max(peak_kb, usage.ru_maxrss)
    return Timing(time.perf_counter() - started, peak_kb / 1024)


def in_turn(rounds=ROUNDS, **works):
    """The median timing of each work, a function that returns a `Timing`."""
    timings = [[work() for work in works.values()] for _ in range(rounds)]
    medians = (Timing(*map(statistics.median, zip(*each, strict=True))) for each in zip(*timings, strict=True))
    return dict(zip(works, medians, strict=True))


def show(work, measured, yardstick_text, ratio, target, *, met):
    print(f"| {work} | {measured} | {yardstick_text} | {ratio} | {target} | {'yes' if met else 'NO'} |", flush=True)


def _measured(timing):
    return f"{timing.seconds:.2f} s, {timing.peak_mb:.0f} MB"


def show_faster(work, timing, name, other, *, at_least, most_mb=None):
    """For a target of the form "the yardstick ÷ n"."""
    ratio = other.seconds / timing.seconds
    target = f"÷ {at_least}" + (f", {most_mb} MB" if most_mb else "")
    met = ratio >= at_least and timing.peak_mb <= (most_mb or timing.peak_mb)
    show(work, _measured(timing), f"{name} {other.seconds:.2f} s", f"÷ {ratio:.1f}", target, met=met)


def show_within(work, timing, name, other, *, times):
    """For a target of the form "n × the yardstick"."""
    ratio = timing.seconds / other.seconds
    show(work, _measured(timing), f"{name} {other.seconds:.2f} s", f"{ratio:.1f} ×", f"{times} ×", met=ratio <= times)


def show_seconds(work, timing, start, *, at_most):
    """For a target in seconds. The ratio to start-up lets other machines compare."""
    ratio = f"{timing.seconds / start.seconds:.1f} ×"
    show(work, _measured(timing), f"start {start.seconds:.2f} s", ratio, f"{at_most} s", met=timing.seconds <= at_most)
