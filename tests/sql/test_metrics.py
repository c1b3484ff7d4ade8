"""Our metrics are right where upstream's mislead."""

import pytest

from runlake import Recorder
from runlake.record import Node
from support.commands import runlake
from support.corpus import GRAPHRUN, needs_corpus
from support.logs import Clock, edit, keep_lines, record, states


def metrics(lake, run):
    (row,) = lake.rows("from run_metrics", "--run", run)
    return row


def path_of(lake, run):
    return lake.column("select node_id from critical_path order by position", "--run", run)


def test_every_try_is_on_the_critical_path(lake, store):
    clock = Clock()
    with Recorder(store, "flaky", [Node("test", retry_limit=2)], clock=clock) as run:
        for ms, error in (100, "no"), (100, "no"), (50, None):
            with run.attempt("test") as attempt:
                clock.advance(ms)
                if error:
                    attempt.fail(error)
    lake("ingest", store)
    got = metrics(lake, "flaky")
    assert (got["critical_path_ms"], got["critical_path_utilization"]) == (100, 0.4)
    assert (got["observed_path_ms"], got["wall_ms"], got["retries"], got["wasted_work_ms"]) == (250, 250, 2, 200)
    assert (got["tokens"], got["llm_calls"], got["cost_usd"]) == (None, None, None)


def test_the_path_follows_what_was_waited_for_and_shows_the_queue(lake, store):
    clock = Clock()
    with Recorder(store, "queued", ["long", "late", Node("merge", ["long", "late"])], clock=clock) as run:
        for node, wait, ms in ("long", 0, 300), ("late", 0, 10), ("merge", 40, 5):
            clock.advance(wait)
            with run.attempt(node):
                clock.advance(ms)
    lake("ingest", store)
    assert lake("inspect", "queued").json["criticalPath"]["nodeIds"] == ["long", "merge"]
    assert lake.rows("select node_id, duration_ms, queued_ms from critical_path order by position") == [
        {"node_id": "late", "duration_ms": 10, "queued_ms": 0},
        {"node_id": "merge", "duration_ms": 5, "queued_ms": 40},
    ]


def test_a_running_attempt_counts_as_work_so_far(lake, store):
    keep_lines(record(store, "going"), 5)
    lake("ingest", store)
    got = metrics(lake, "going")
    assert (got["total_work_ms"], got["work_ms"], got["wall_ms"], got["success"]) == (0, 100, None, None)


def test_time_travel(lake, store):
    record(store, "run-1")
    lake("ingest", store)
    statuses = [lake.column(f"select status from nodes_at('run-1', {seq})") for seq in (1, 2, 4, 7, 99)]
    assert statuses == [[], ["pending"] * 2, ["running", "pending"], ["succeeded", "pending"], ["succeeded"] * 2]


def test_cycles_in_edges_and_parent_links_end(lake, store):
    def tangle(parent):
        def change(records):
            for state in states(records):
                state["definition"]["nodes"][0]["dependsOn"] = ["build", "plan", "ghost"]
                state["parentRunRef"] = {"runId": parent}

        return change

    edit(record(store, "a", ms=0), tangle("b"))
    edit(record(store, "b"), tangle("a"))
    lake("ingest", store)
    assert lake.column("select total_tokens from run_metrics") == [200, 200]
    assert lake("inspect", "a").json["criticalPath"]["nodeIds"]


def test_a_node_waits_for_the_longest_chain_before_it(lake, store):
    """`last` hears from `plan` at once, and from the chain through `build` two steps later."""

    def extend(records):
        state = states(records)[-1]
        node, (_, attempt) = state["definition"]["nodes"][0], state["attempts"][0]
        for name, parents in ("last", ["plan", "plan", "middle"]), ("middle", ["build"]):
            state["definition"]["nodes"].append(node | {"id": name, "dependsOn": parents})
            state["attempts"].append([name, attempt | {"id": name, "nodeId": name}])

    edit(record(store, "a"), extend)
    lake("ingest", store)
    path = lake("inspect", "a").json["criticalPath"]
    assert (path["nodeIds"], path["durationMs"]) == (["plan", "build", "middle", "last"], 1300)


def test_repeated_keys_keep_their_first_place_and_last_value(lake, store):
    def repeat(records):
        agents = states(records)[-1]["agents"]
        agents.append([agents[0][0], agents[0][1] | {"capacity": 9}])

    edit(record(store, "run-1"), repeat)
    lake("ingest", store)
    assert [(it["id"], it["capacity"]) for it in lake("inspect", "run-1").json["agentTree"]] == [
        ("agent", 9),
        ("builder", 1),
    ]


def test_an_older_writers_snapshot(lake, store):
    def age(records):
        for record_, state in zip(records[1:], states(records), strict=True):
            del record_["payload"]["authority"], state["authority"], state["compensation"]
            del state["loopStates"], state["subgraphRuns"]
            for _, entity in state["attempts"] + state["nodeStates"]:
                entity.pop("attempt", None)
                del entity["iterationPath"]
            for _, agent in state["agents"]:
                del agent["resident"]

    edit(record(store, "old"), age)
    lake("ingest", store)
    projection = lake("inspect", "old").json
    assert (projection["writerId"], projection["compensation"], projection["criticalPath"]["durationMs"]) == (
        None,
        None,
        1100,
    )
    assert list(projection["agentTree"][0]) == ["id", "status", "capacity", "assignments"]
    assert [(it["iterationPath"], it["attempt"]) for it in projection["iterationGraph"]["attempts"]] == [([], 1)] * 2
    assert lake("eval", "old").json["report"]["projectionDigest"] == projection["projectionDigest"]


@needs_corpus
@pytest.mark.parametrize(
    ("run", "duplicates", "retries"),
    [
        ("loop-exhausted", 11, 0),
        ("loop-fix-until-green", 5, 1),
        ("handoff-outcomes", 2, 0),
        ("human-approved", 2, 0),
        ("retry-flaky", 4, 4),
        ("lease-expiry", 2, 2),
    ],
)
def test_only_repeats_of_what_went_wrong_are_retries(corpus_lake, run, duplicates, retries):
    got = metrics(corpus_lake, run)
    assert (got["duplicate_attempts"], got["retries"]) == (duplicates, retries)


@needs_corpus
def test_an_unknown_effect_counts_whatever_the_status(lake, store):
    (source,) = (
        it for it in (GRAPHRUN / "store").iterdir() if b'"thread_id":"effect-unknown"' in it.read_bytes()[:200]
    )
    (store / "log.jsonl").write_bytes(source.read_bytes())
    edit(store / "log.jsonl", lambda it: states(it)[-1].update(status="running"))
    lake("ingest", store)
    got = metrics(lake, "effect-unknown")
    assert (got["reconciliation_required"], got["unknown_effects"]) == (0, 1)


@needs_corpus
def test_waiting_is_not_work(corpus_lake):
    approved = metrics(corpus_lake, "human-approved")
    assert approved["human_wait_ms"] > 900_000 > 100_000 > approved["work_ms"]
    assert approved["work_ms"] + approved["human_wait_ms"] == pytest.approx(approved["total_work_ms"], abs=100)
    lapsed = "select work_ms from attempts where outcome = 'expired'"
    assert corpus_lake.column(lapsed, "--run", "lease-expiry") == [60_000, 60_000]
    assert all(corpus_lake.column("select work_ms from attempts where status = 'unknown'", "--run", "effect-unknown"))
    assert metrics(corpus_lake, "human-declined")["wall_ms"] > 0  # its log has no end time


@needs_corpus
def test_the_path_crosses_loops_and_child_runs(corpus_lake):
    assert path_of(corpus_lake, "subgraph-nested") == ["plan", "release-web"]
    assert path_of(corpus_lake, "loop-fix-until-green") == ["reproduce", "patch", "run-tests", "review"]
    got = metrics(corpus_lake, "loop-fix-until-green")
    assert got["observed_path_ms"] + got["queued_ms"] == pytest.approx(got["wall_ms"], abs=200)
    assert corpus_lake.value("select count(*) from run_metrics where observed_path_ms > wall_ms") == 0


def test_an_any_join_waits_for_its_first_success(lake, store):
    clock = Clock()
    with Recorder(store, "race", ["fast", "slow", Node("pick", ["fast", "slow"])], clock=clock) as run:
        for node, ms in ("fast", 100), ("slow", 200), ("pick", 100):
            with run.attempt(node):
                clock.advance(ms)
    edit(run.path, lambda it: [state["definition"]["nodes"][2].update(join="any") for state in states(it)])
    lake("ingest", store)
    assert (metrics(lake, "race")["critical_path_ms"], path_of(lake, "race")) == (300, ["fast", "pick"])


@needs_corpus
def test_totals_add_descendants_from_a_lake_and_from_a_store(corpus_lake):
    got = metrics(corpus_lake, "subgraph-nested")
    used = corpus_lake.value("select tokens from budget_history where to_seq is null", "--run", "subgraph-nested")
    assert got["tokens"] < got["total_tokens"] == used
    from_store = runlake("eval", "subgraph-nested", "--state-dir", GRAPHRUN / "store", expect=0)
    assert from_store.stdout == corpus_lake("eval", "subgraph-nested").stdout
    roles = corpus_lake.rows("select role, count(*) as runs from runs group by 1 order by 1")
    assert [tuple(it.values()) for it in roles] == [("child", 4), ("root", 33), ("shadow", 1)]
