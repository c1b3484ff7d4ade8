"""Every source in shapes that nothing was tuned to, each small, large and ten times larger.

Ten times the input may cost twelve times the time. `SHAPE=words` chooses the shapes whose names hold those words.
"""

import json
import os
import shutil
from functools import partial

from benchmarks.harness import in_turn, run, runlake, show
from support import bundles, evals, traces
from support.dsh import Session
from support.logs import record, sealed, states, unsealed, write_database

MOST_GROWTH = 12
KILOBYTE = "a line of text, " * 64


def _template(folder):
    """A recorded run's first and last records."""
    path = record(folder, "template")
    first, *_, last = unsealed(path, "RUN-ID")
    path.unlink()
    return [first, last | {"event_seq": 2}]


def _texts(records):
    return [json.dumps(it, separators=(",", ":"), sort_keys=True).encode() for it in records]


def _threads(folder, count):
    texts = _texts(_template(folder))
    for name in map("run-{}".format, range(count)):
        yield name, sealed([text.replace(b"RUN-ID", name.encode()) for text in texts])


def _write_log(path, lines):
    path.write_bytes(b"".join(line + b"\n" for line in lines))


def graph_runs(folder, count):
    for name, lines in _threads(folder, count):
        _write_log(folder / f"{name}.jsonl", lines)


def graph_database(folder, count):
    write_database(folder / "rollouts.sqlite", dict(_threads(folder, count)))


def graph(parents_of, folder, count):
    """A finished run of `count` nodes. Two snapshots, since a log of all would grow with the square of that."""
    records = _template(folder)
    (state,) = states(records)
    node, node_state, attempt = state["definition"]["nodes"][0], state["nodeStates"][0][1], state["attempts"][0][1]
    state["definition"]["nodes"], state["nodeStates"], state["attempts"] = [], [], []
    for number in range(count):
        name, times = f"n{number}", [evals.at(number + it)[:19] + ".000Z" for it in (0, 1)]
        state["definition"]["nodes"].append(node | {"id": name, "dependsOn": [f"n{it}" for it in parents_of(number)]})
        state["nodeStates"].append([name, node_state | {"acceptedAttemptId": name, "attemptIds": [name]}])
        own = {"id": name, "nodeId": name, "createdAt": times[0], "updatedAt": times[1]}
        state["attempts"].append([name, attempt | own])
    _write_log(folder / "run.jsonl", sealed(_texts(records)))


def graph_events(folder, count):
    first, last = _template(folder)
    (state,) = states([last])
    texts = _texts([first])
    for seq in range(2, count + 2):
        state["budgetUsed"]["turns"] = state["attempts"][0][1]["fence"] = seq
        texts += _texts([last | {"event_seq": seq}])
    _write_log(folder / "run.jsonl", sealed(texts))


def graph_message(folder, kilobytes):
    records = _template(folder)
    states(records)[0]["messages"][0][1]["payload"] = {"text": KILOBYTE * kilobytes}
    _write_log(folder / "run.jsonl", sealed(_texts(records)))


def sessions(folder, count):
    for number in range(count):
        Session(f"s{number}").turn().use("read", {"file_path": "a.py"}).answer().write(folder, packed=True)


def wide_session(folder, count):
    log = Session().turn().step().reply(finish="tool-calls")
    for call in [log.call("read", {"file_path": f"{number}.py"}) for number in range(count)]:
        log.result(call)
    log.end_step().answer().write(folder)


def long_session(folder, count):
    log = Session().turn()
    for number in range(count):
        log.use("bash", {"command": f"pytest {number // 3}"}, f"[exit code: {number % 2}]")
    log.answer().write(folder)


def subagents(folder, count):
    log = Session("parent").turn()
    for number in range(count):
        child = Session(f"child-{number}", createdAt=log.time + 105, parentSession="parent", origin="subagent")
        child.turn().answer().write(folder)
        log.use("subagent", {"description": f"part {number}"})
    log.answer().write(folder)


def session_output(folder, kilobytes):
    Session().turn().use("bash", {"command": "cat log"}, KILOBYTE * kilobytes).answer().write(folder, packed=True)


def small_traces(folder, count):
    traces.write_traces(folder / "traces.jsonl", *map(traces.small_trace, range(1, count + 1)))


def trace(parent_of, folder, count):
    spans = [
        traces.span(it, parent_of(it), traces.tool() if it % 2 else traces.chat(5, 1), ms=(it, 2 * count - it))
        for it in range(2, count + 1)
    ]
    traces.write_traces(folder / "trace.jsonl", [*spans, traces.span(1, None, traces.agent(), ms=(0, 2 * count))])


def trace_output(folder, kilobytes):
    traces.write_traces(folder / "trace.jsonl", traces.small_trace(root={"output.value": KILOBYTE * kilobytes}))


def samples(folder, count):
    evals.write_log(folder / "log.eval", evals.header(range(count)), map(evals.sample, range(count)))


def long_sample(folder, count):
    events = [(evals.tool_event if number % 2 else evals.model_event)(number) for number in range(count)]
    evals.write_log(folder / "log.json", evals.header([1]), [evals.sample(1, events=events)])


def sample_input(folder, kilobytes):
    evals.write_log(folder / "log.eval", evals.header([1]), [evals.sample(1, input=KILOBYTE * kilobytes)])


def small_bundles(folder, count):
    for number in range(count):
        bundles.write_bundle(folder, f"run-{number}", events=[bundles.event(1, "execve", 7, command="ls")])


def process_chain(folder, count):
    events = [bundles.event(1, "execve", it + 2, it + 1, command="ls") | {"id": f"evt-{it}"} for it in range(count)]
    bundles.write_bundle(folder, events=events)


def scores(folder, count):
    rows = (f"night,case-{number // 10},{number % 10},{number % 2}\n" for number in range(count))
    (folder / "scores.csv").write_text("batch,case_id,seed,success\n" + "".join(rows))


# Each with its writer and its large size.
SHAPES = {
    "GraphRun, tiny runs": (graph_runs, 2000),
    "GraphRun, tiny runs in SQLite": (graph_database, 2000),
    "GraphRun, nodes side by side": (partial(graph, lambda it: range(min(it, 1))), 2000),
    "GraphRun, nodes in a chain": (partial(graph, lambda it: range(max(it - 1, 0), it)), 1000),
    "GraphRun, chained nodes with 20 parents each": (partial(graph, lambda it: range(max(it - 20, 0), it)), 500),
    "GraphRun, records of one run": (graph_events, 3000),
    "GraphRun, kB of one message": (graph_message, 5000),
    "DSH, tiny sessions": (sessions, 2000),
    "DSH, calls side by side": (wide_session, 5000),
    "DSH, steps of one session": (long_session, 5000),
    "DSH, subagents of one session": (subagents, 500),
    "DSH, kB of one output": (session_output, 5000),
    "OTLP, tiny traces": (small_traces, 2000),
    "OTLP, spans side by side": (partial(trace, lambda it: 1), 5000),
    "OTLP, spans inside one another": (partial(trace, lambda it: it - 1), 1000),
    "OTLP, kB of one attribute": (trace_output, 5000),
    "Inspect, tiny samples": (samples, 2000),
    "Inspect, events of one sample": (long_sample, 5000),
    "Inspect, kB of one input": (sample_input, 5000),
    "AgentProvenance, tiny bundles": (small_bundles, 2000),
    "AgentProvenance, processes in a chain": (process_chain, 2000),
    "Score table, rows": (scores, 20_000),
}


def _cold(logs, lake):
    shutil.rmtree(lake, ignore_errors=True)
    return run(
        runlake("ingest", logs, "--lake", lake), runlake("sql", "from run_metrics", "--format", "csv", "--lake", lake)
    )


def _timed(folder, shape, size):
    logs = folder / "logs"
    logs.mkdir()
    SHAPES[shape][0](logs, size)
    timing = in_turn(cold=partial(_cold, logs, folder / "lake"))["cold"]
    shutil.rmtree(logs)
    return timing


def measure(folder):
    for shape, (_, large) in SHAPES.items():
        if os.environ.get("SHAPE", "") in shape:
            sizes = 10, large, 10 * large
            timings = [_timed(folder, shape, size) for size in sizes]
            growth = timings[2].seconds / timings[1].seconds
            show(
                f"{shape} ({'; '.join(f'{size:,}' for size in sizes)}): `ingest`, `run_metrics`",
                "; ".join(f"{it.seconds:.2f} s, {it.peak_mb:.0f} MB" for it in timings),
                f"a tenth {timings[1].seconds:.2f} s",
                f"{growth:.1f} ×",
                f"{MOST_GROWTH} ×",
                met=growth <= MOST_GROWTH,
            )
