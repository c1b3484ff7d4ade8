"""One run at two seqs, and two runs side by side."""

from contextlib import ExitStack

import pytest

from runlake.record import Node, Recorder
from support.commands import runlake
from support.corpus import GRAPHRUN, needs_corpus
from support.logs import CANARY, edit, keep_lines, record, records_of, states
from support.snapshots import definitions, node_states, update


def test_the_full_diff_has_the_run_its_budget_and_its_entities(lake, store):
    record(store, "job")
    lake("ingest", store, "--include-content")
    result = lake("diff", "job", "--from-seq", 5, "--to-seq", 99)
    changes = {(it["entity"], it["change"]): it for it in result.json["runlake"]["changes"]}
    assert {"run", "budget", "node", "attempt", "effect", "message", "agent"} <= {entity for entity, _ in changes}
    run = changes["run", "changed"]
    assert (run["seq"], run["fields"]) == (14, ["completedAt", "status"])
    assert (run["before"]["status"], run["after"]["status"]) == ("running", "succeeded")
    assert changes["budget", "changed"]["after"] == {"costUsd": 0.1, "tokens": 100}
    assert (changes["fence", "changed"]["before"], changes["effect", "added"]["before"]) == ({"value": 0}, None)
    assert CANARY not in result.text
    assert result.json == runlake("diff", "job", "--from-seq", 5, "--to-seq", 99, "--state-dir", store).json

    backwards = lake.rows("select change, seq from run_diff('job', 99, 5) where entity = 'effect'")
    assert backwards == [{"change": "removed", "seq": 13}]
    assert lake.rows("from run_diff('job', 7, 7)") == []


@needs_corpus
@pytest.mark.parametrize("run", ["deadlock-cycle", "handoff-outcomes", "Team/Alpha:odd.ids_2026-09"])
def test_the_full_diff_agrees_with_the_logs_own_snapshots(corpus_lake, run):
    records = records_of(GRAPHRUN / corpus_lake.value("select path from runs", "--run", run))
    before, after = records[8]["payload"]["state"], states(records)[-1]
    changes = corpus_lake("diff", run, "--from-seq", 9, "--to-seq", 999).json["runlake"]["changes"]
    collections = {"node": "nodeStates", "attempt": "attempts", "handoff": "handoffs", "wait": "waitReasons"}
    for entity, name in collections.items():
        old, new = dict(before[name]), dict(after[name])
        expected = {
            key: [_unlike(new.get(key), old.get(key)), _unlike(old.get(key), new.get(key))]
            for key in old | new
            if old.get(key) != new.get(key)
        }
        found = {it["id"]: [it["after"] or {}, it["before"] or {}] for it in changes if it["entity"] == entity}
        assert _as_doubles(found) == _as_doubles(expected)


def _unlike(entity, other):
    return {field: value for field, value in (entity or {}).items() if (field, value) not in (other or {}).items()}


def _as_doubles(value):
    if isinstance(value, dict | list):
        return {key: _as_doubles(it) for key, it in (value.items() if isinstance(value, dict) else enumerate(value))}
    return float(value) if isinstance(value, int) else value


# `ship` is declared first, so that the order of the definition is no guide to the order of the work.
GRAPH = [Node("ship", ["left", "right"]), Node("left", ["plan"], retry_limit=1), Node("right", ["plan"]), Node("plan")]


def play(store, run_id, order, *, failing=(), spec=b"spec", graph=GRAPH):
    with Recorder(store, run_id, graph, durable=False) as run:
        for step, node in enumerate(order.split()):
            with ExitStack() as stack:
                attempt = stack.enter_context(run.attempt(node, f"{run_id}-agent"))
                if node == "plan":
                    attempt.artifact(f"{run_id}-spec", spec)
                if step in failing:
                    attempt.fail(CANARY)
    return run.path


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    store = folder / "store"
    play(store, "good", "plan left right ship")
    play(store, "reordered", "plan right left left ship", failing=[2])
    play(store, "other-spec", "plan left right ship", spec=b"other")
    play(store, "broken", "plan right", failing=[1], spec=b"other")
    play(store, "both", "plan left left right", failing=[1, 2, 3])
    play(store, "both-reordered", "plan right left left", failing=[1, 2, 3])
    play(store, "larger", "plan left right ship extra", graph=[*GRAPH, Node("extra", ["ship"])])
    edit(play(store, "unsealed", "plan left right ship"), lambda log: update(states(log), status="running"))
    for winner, loser in ("left", "right"), ("right", "left"):

        def race(log, loser=loser):
            update(definitions(log, "ship"), join="race")
            update(node_states(log, loser), status="cancelled")

        edit(play(store, f"{winner}-wins", "plan left right ship"), race)
    edit(play(store, "cyclic", "plan", failing=[0]), lambda log: update(definitions(log, "plan"), dependsOn=["ship"]))
    runlake("ingest", store, "--lake", folder / "lake", expect=0)
    return folder


@pytest.mark.parametrize(
    ("first", "other", "parting"),
    [
        ("good", "good", None),
        ("good", "reordered", None),
        ("left-wins", "right-wins", None),
        ("good", "other-spec", ("plan", "artifacts")),
        ("good", "broken", ("right", "status")),
        ("broken", "good", ("right", "status")),
        ("good", "both", ("left", "status")),
        ("good", "both-reordered", ("left", "status")),
        ("good", "larger", ("extra", "only_in_b")),
        ("good", "unsealed", (None, "status")),
        ("good", "cyclic", ("plan", "status")),
    ],
)
def test_where_two_runs_part(seeds, first, other, parting):
    answer = runlake("diff", first, other, "--lake", seeds / "lake", expect=0).json["runlake"]
    found = answer["first_divergence"]
    assert (found and (found["node_id"], found["difference"])) == parting
    assert answer["equivalent"] == (parting is None)


def test_the_store_and_sql_give_the_same_comparison(seeds):
    answer = runlake("diff", "good", "broken", "--lake", seeds / "lake").json
    assert answer == runlake("diff", "good", "broken", "--state-dir", seeds / "store").json
    query = "from compare_runs('good', 'broken') where node_id is not null"
    assert answer["runlake"]["nodes"] == runlake("sql", query, "--format", "json", "--lake", seeds / "lake").json
    assert answer["runlake"]["b"] == {"run_id": "broken", "status": "cancelled", "through_seq": 9}
    assert CANARY not in str(answer)


def test_a_log_that_has_grown_is_compared_as_it_is_now(lake, store):
    record(store, "done")
    log = record(store, "growing")
    whole = keep_lines(log, 5)
    lake("ingest", store)
    assert not lake("diff", "done", "growing").json["runlake"]["equivalent"]
    assert lake("diff", "done", "growing", "--from-seq", 5).json["runlake"]["equivalent"]
    log.write_bytes(whole)
    assert lake("diff", "done", "growing").json["runlake"]["equivalent"]


def test_bad_arguments(seeds):
    def error(*arguments):
        return runlake(*arguments, "--lake", seeds / "lake", expect=1).stderr

    assert "--to-seq" in error("diff", "good", "--from-seq", 2)
    assert 'Did you mean "broken"' in error("diff", "good", "borken")
    assert "nothing to compare" in error("diff", "good", "broken", "--to-seq", 1)
    assert "sequence number" in error("diff", "good", "broken", "--to-seq", "last")
    assert 'No run "borken"' in error("sql", "from compare_runs('good', 'borken')")
