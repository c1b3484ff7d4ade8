"""The Recorder writes logs that verify, and that end as the kernel's would."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from runlake import Recorder, RunlakeError
from runlake.record import Node
from support.commands import runlake
from support.corpus import GRAPHRUN, needs_corpus
from support.logs import CANARY, Clock, record, records_of, states

CHAIN = [Node("a"), Node("b", ["a"]), Node("c", ["b"])]


def projection(store, run_id="r"):
    return runlake("inspect", run_id, "--state-dir", store, expect=0).json


def test_the_chain_verifies_by_the_standard_library_alone(store):
    path = record(store, "r", retries=1)
    assert path.name == hashlib.sha256(b"r").hexdigest() + ".jsonl"
    previous = None
    for seq, it in enumerate(records_of(path), 1):
        claimed = it.pop("hash")
        text = json.dumps(it, sort_keys=True, separators=(",", ":"))
        assert (it["event_seq"], it["prev_hash"], claimed) == (
            seq,
            previous,
            "sha256:" + hashlib.sha256(text.encode()).hexdigest(),
        )
        previous = claimed


def test_the_same_steps_give_the_same_bytes(tmp_path):
    assert record(tmp_path / "1", "r").read_bytes() == record(tmp_path / "2", "r").read_bytes()


@needs_corpus
def test_its_entities_have_the_kernels_fields(store):
    (kernels,) = (it for it in (GRAPHRUN / "store").iterdir() if b'"thread_id":"feature-ship"' in it.read_bytes()[:200])
    theirs, ours = (states(records_of(path))[-1] for path in (kernels, record(store, "r")))
    for collection in "nodeStates", "attempts", "agents", "artifacts", "effects", "messages", "messageConsumers":
        assert ours[collection][0][1].keys() == theirs[collection][0][1].keys(), collection


@pytest.mark.parametrize(
    ("failing", "status", "roots"), [("a", "failed", ["a", "a", "b"]), ("b", "partial", [None, "b", "b"])]
)
def test_a_failure_rules_out_what_waits_for_it(store, failing, status, roots):
    with pytest.raises(KeyError), Recorder(store, "r", CHAIN) as run:
        for node in "abc":
            with run.attempt(node):
                if node == failing:
                    raise KeyError(CANARY)
    got = projection(store)
    assert (got["status"], [node["blockedRoot"] for node in got["taskGraph"]["nodes"]]) == (status, roots)
    assert got["attempts"][-1]["error"] == "KeyError"


def test_leaving_early_cancels(store):
    with Recorder(store, "r", CHAIN) as run, run.attempt("a"):
        pass
    assert [node["status"] for node in projection(store)["taskGraph"]["nodes"]] == [
        "succeeded",
        "cancelled",
        "cancelled",
    ]
    with pytest.raises(RunlakeError, match="has ended"):
        run.cancel("again")


def test_a_run_waits_for_its_messages(store):
    with Recorder(store, "r", ["a"]) as run:
        with run.attempt("a") as attempt:
            attempt.send("reader", {"2": "\ud83d", "n": 1e21})
        assert run.status == "waiting_external"
        assert run.receive("reader") == [{"2": "\ud83d", "n": 1e21}]
    assert projection(store)["status"] == "succeeded"


def test_an_effect_is_on_disk_before_it_happens_and_is_not_repeated(store):
    with Recorder(store, "r", [Node("pay", retry_limit=2)]) as run:
        with run.attempt("pay") as attempt:
            with attempt.effect("card") as effect:
                assert projection(store)["effects"][0]["status"] == "started"
                effect.fail()
            attempt.fail("declined")
        with run.attempt("pay") as attempt:
            with attempt.effect("card"):
                pass
            with pytest.raises(RunlakeError, match="must not be repeated"), attempt.effect("card"):
                pass
    assert [effect["status"] for effect in projection(store)["effects"]] == ["failed", "committed"]


def test_threads_share_a_recorder(store):
    def work(node):
        with run.attempt(node, "pool") as attempt:
            attempt.artifact(node, b"")
            attempt.use(tokens=1)

    with (
        Recorder(store, "r", [f"n{index}" for index in range(12)], durable=False) as run,
        ThreadPoolExecutor(4) as pool,
    ):
        list(pool.map(work, run.ready()))
    ours = runlake("eval", "r", "--state-dir", store, expect=0).json["runlake"]
    assert (ours["status"], ours["metrics"]["tokens"]) == ("succeeded", 12)


@pytest.mark.parametrize(
    ("run_id", "nodes", "message"),
    [
        ("no spaces", ["a"], "cannot name a run"),
        ("r", [], "at least one node"),
        ("r", ["a", "a"], "Two nodes"),
        ("r", ["build", Node("b", ["biuld"])], 'Did you mean "build"'),
        ("r", [Node("a", ["b"]), Node("b", ["a"])], "in a circle"),
    ],
)
def test_a_bad_graph_writes_nothing(store, run_id, nodes, message):
    with pytest.raises(RunlakeError, match=message):
        Recorder(store, run_id, nodes)
    assert list(store.iterdir()) == []


def test_steps_out_of_order_are_refused_and_spoil_nothing(store):
    with Recorder(store, "r", CHAIN, clock=Clock()) as run:
        with pytest.raises(RunlakeError, match="already has a run"):
            Recorder(store, "r", CHAIN)
        with pytest.raises(RunlakeError, match="waits for a dependency"), run.attempt("b"):
            pass
        with run.attempt("a") as attempt, pytest.raises(RunlakeError, match="not JSON"):
            attempt.send("x", {1, 2})
        with pytest.raises(RunlakeError, match="has ended"):
            attempt.artifact("late", b"")
    assert projection(store)["messageGraph"]["messages"] == []
