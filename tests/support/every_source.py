"""A folder with a small log or two of every format."""

from support import evals, traces
from support.bundles import event, write_bundle
from support.dsh import busy_session
from support.logs import record


def write_every_source(folder):
    """Returns the folder. It holds 12 runs."""
    record(folder / "graph", "graph-ok")
    record(folder / "graph", "graph-failed", ok=False, retries=1)
    busy_session("session", version=3).write(folder / "dsh")  # left behind by an upgrade
    busy_session("session").write(folder / "dsh", packed=True)
    first, second = traces.small_trace(1), traces.small_trace(2)
    traces.write_traces(folder / "traces-1.jsonl", first[:2] + second)
    traces.write_traces(folder / "traces-2.jsonl", first[2:])
    for name, task_id in ("night-1.eval", "taskAAAA1"), ("night-2.json", "taskBBBB2"):
        evals.write_log(folder / name, evals.header(task_id=task_id), [evals.sample(1), evals.sample(2, "I")])
    write_bundle(folder, "evidence", events=[event(1, "execve", 10, argv=["CANARY"]), event(2, "execve", 11, 10)])
    (folder / "scores.csv").write_text("case_id,seed,batch,success\na,1,table,1\nb,1,table,0\n")
    return folder
