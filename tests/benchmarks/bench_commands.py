"""The commands and their Python twins, and the server, on 40, 2,000 and 20,000 runs in two batches.

`ingest`, `graph` and `run` have benchmarks of their own. Ten times the input may cost twelve times the time.
"""

import http.client
import json
import logging
import re
import shutil
import subprocess
import time
from functools import partial

from benchmarks.harness import START, Timing, in_turn, run, runlake, show
from benchmarks.nights import PATTERN, build
from runlake import Lake, plan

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


def called(call, *arguments):
    began = time.perf_counter()
    call(*arguments)
    return Timing(time.perf_counter() - began, 0)


def show_growth(work, inputs, through_cli, through_api=None):
    """Each is a function of an input that returns a `Timing`."""
    works = {"cli": through_cli} | ({"api": through_api} if through_api else {})
    timed = [
        in_turn(start=lambda: run(START), **{name: partial(work, it) for name, work in works.items()}) for it in inputs
    ]
    seconds = {name: "; ".join(f"{each[name].seconds:.2f}" for each in timed) + " s" for name in works}
    measured = seconds["cli"] + (f", {peak:.0f} MB" if (peak := timed[2]["cli"].peak_mb) else "")
    measured += f". In Python {seconds['api']}" if through_api else ""
    growth = max(timed[2][name].seconds / timed[1][name].seconds for name in works)
    show(work, measured, f"start {timed[0]['start'].seconds:.2f} s", f"{growth:.1f} ×", "12 ×", met=growth <= 12)


def first_answer(path, lake):
    """Of a server that has just started, so with nothing cached."""
    with subprocess.Popen(runlake("serve", "--port", "0", "--lake", lake), stderr=subprocess.PIPE, text=True) as server:
        try:
            connection = http.client.HTTPConnection(re.search(r"http://([\d.:]+)", server.stderr.readline())[1])
            began = time.perf_counter()
            connection.request("GET", path)
            response = connection.getresponse()
            assert response.read() and response.status == 200
            return Timing(time.perf_counter() - began, 0)
        finally:
            server.terminate()


def other_inputs(folder, cases):
    """A runlake.toml for the lake's logs, and as many tasks and skills as it has cases."""
    (folder / "runlake.toml").write_text(f"[ingest]\npaths = [\"logs\"]\nlabel_from = ['{PATTERN}']\n")
    tasks = [{"key": f"t{at}", "command": "true", "dependsOn": [f"t{at // 2}"] * (at > 0)} for at in range(cases)]
    (folder / "tasks.json").write_text(json.dumps(tasks))
    for at in range(cases):
        (skill := folder / f"skills/s{at}").mkdir(parents=True)
        (skill / "SKILL.md").write_text(f"---\nname: s{at}\ndescription: A skill\nversion: 1.0.0\n---\nDo it.\n")


def measure(folder):
    logging.getLogger("runlake").setLevel(logging.ERROR)
    lakes = [build(folder / str(cases), 2, cases) for cases in CASES]
    out, copy = folder / "out", folder / "copy"

    def afresh(original):
        shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
        shutil.rmtree(copy, ignore_errors=True)
        return shutil.copytree(original, copy)

    for arguments, call in commands(out):
        show_growth(
            f"`{arguments[0]}`",
            lakes,
            lambda lake, arguments=arguments: run(runlake(*arguments, "--lake", afresh(lake))),
            lambda lake, call=call: called(call, Lake(afresh(lake))),
        )
    for path in "/", f"/run?id={RUN}", "/api/runs":
        show_growth(f"`serve`, first `GET {path.partition('?')[0]}`", lakes, partial(first_answer, path))

    folders = [lake.parent for lake in lakes]
    for each, cases in zip(folders, CASES, strict=True):
        other_inputs(each, cases)
    show_growth(
        "`nightly`, its logs loaded before",
        folders,
        lambda it: run(runlake("nightly", it / "runlake.toml")),
        lambda it: called(Lake(config=it / "runlake.toml").nightly),
    )
    show_growth(
        "`plan` of 2, 100 and 1,000 tasks",
        folders,
        lambda it: run(runlake("plan", "--tasks", it / "tasks.json")),
        lambda it: called(plan, it / "tasks.json"),
    )
    show_growth(
        "`skills` of as many folders",
        folders,
        lambda it: run(runlake("skills", it / "skills")),
        lambda it: called(Lake.skills, it / "skills"),
    )
