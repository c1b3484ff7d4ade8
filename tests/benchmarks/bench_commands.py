"""Every command that reads or keeps a lake, and its Python twin, on 40, 2,000 and 20,000 runs in two batches."""

import logging
import shutil
import time

from benchmarks.harness import START, Timing, in_turn, run, runlake, show
from benchmarks.nights import build
from runlake import Lake

CASES = (2, 100, 1000)  # each has ten seeds in each of two nights
RUN, OTHER = "night-0/1/1", "night-1/1/2"
QUERY = "select node_id, count(*), avg(work_ms) from attempts group by 1"


def commands(out):
    """Each command's arguments, and the same as a call. Those that change the lake come last."""
    return [
        (["runs"], lambda lake: lake.runs().fetchall()),
        (["batches"], lambda lake: lake.batches().fetchall()),
        (["sql", QUERY], lambda lake: lake.query(QUERY).fetchall()),
        (["schema", "runs"], lambda lake: lake.schema("runs").fetchall()),
        (["catalog", "-o", out], lambda lake: lake.catalog(out)),
        (["inspect", RUN], lambda lake: lake.inspect(RUN)),
        (["diff", RUN, OTHER], lambda lake: lake.diff(RUN, OTHER)),
        (["eval", "--all"], lambda lake: lake.eval_all()),
        (["audit"], lambda lake: lake.audit()),
        (["view", RUN, "-o", out], lambda lake: lake.view(RUN)),
        (["gate", "--baseline", "previous"], lambda lake: lake.gate(baseline="previous")),
        (["report", "--baseline", "previous", "-o", out], lambda lake: lake.report(out, baseline="previous")),
        (["validate"], lambda lake: lake.validate()),
        (["verify"], lambda lake: lake.verify()),
        (["export", "--batch", "night-0", "-o", out], lambda lake: lake.export(batch="night-0", output=out)),
        (["label", "--all", "team=a"], lambda lake: lake.label(all=True, label={"team": "a"})),
        (["forget", RUN, "--yes"], lambda lake: lake.forget(RUN, yes=True)),
        (["compact", "--grace", "0"], lambda lake: lake.compact(grace="0")),
    ]


def measure(folder):
    logging.getLogger("runlake").setLevel(logging.ERROR)
    originals = [build(folder / str(cases), 2, cases) for cases in CASES]
    out, copy = folder / "out", folder / "copy"

    def afresh(original, work):
        shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(original, copy)
        return work()

    def called(call):
        began = time.perf_counter()
        call(Lake(copy))
        return Timing(time.perf_counter() - began, 0)

    for arguments, call in commands(out):
        works = {"cli": lambda it=arguments: run(runlake(*it, "--lake", copy)), "api": lambda it=call: called(it)}
        timed = [
            in_turn(start=lambda: run(START), **{name: lambda a=lake, b=it: afresh(a, b) for name, it in works.items()})
            for lake in originals
        ]
        cli, api = (", ".join(f"{each[name].seconds:.2f}" for each in timed) for name in works)
        growth = max(timed[2][name].seconds / timed[1][name].seconds for name in works)
        measured = f"{cli} s, {timed[2]['cli'].peak_mb:.0f} MB; in Python {api} s"
        start = f"start {timed[0]['start'].seconds:.2f} s"
        show(f"`{arguments[0]}`", measured, start, f"{growth:.1f} ×", "12 ×", met=growth <= 12)
