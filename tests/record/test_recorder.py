"""The Recorder writes logs that verify, and that end as the kernel's would."""

import asyncio
import hashlib
import json
import os
import resource
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from runlake import Recorder, RunlakeError
from runlake.record import Budget, BudgetExceeded, InvalidGraph, Node, RevisionConflict, SecondWriter, StaleLease
from support.commands import runlake
from support.logs import CANARY, Clock, corrupt, edit, record, records_of, states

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


def test_asyncio_tasks_share_a_recorder(store):
    async def work(run, node):
        async with run.attempt(node, node) as attempt, attempt.effect(node):
            await asyncio.sleep(0)

    async def hang(run):
        async with run.attempt("slow"):
            await asyncio.sleep(60)

    async def main():
        async with Recorder(store, "r", ["a", "b", "slow"]) as run:
            await asyncio.gather(work(run, "a"), work(run, "b"))
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(hang(run), 0.01)
            return run.nodes()

    assert asyncio.run(main()) == {"a": "succeeded", "b": "succeeded", "slow": "cancelled"}


def test_a_stale_fence_is_refused(store):
    clock = Clock()
    with Recorder(store, "r", ["a"], clock=clock) as run:
        late = run.attempt("a", "slow", lease=1)
        late.use(tokens=5)
        clock.advance(1000)
        with run.attempt("a", "second") as second, second.hand_off("third") as third:
            size = run.path.stat().st_size
            for stale in late, second:
                for act in (partial(stale.artifact, "x", b""), partial(stale.send, "x", 1), partial(stale.effect, "x"),
                            partial(stale.offer, "x"), partial(stale.ask, 1), stale.renew, stale.use):  # fmt: skip
                    with pytest.raises(StaleLease):
                        act()
            with pytest.raises(StaleLease, match="lease ran out"):
                late.end()
            assert (run.path.stat().st_size, third.fence) == (size, 3)
    assert states(records_of(run.path))[-1]["budgetUsed"]["tokens"] == 5
    assert run.status == "succeeded"


def test_one_writer_at_a_time_and_the_next_takes_over(store):
    first = Recorder(store, "r", ["a", "b", "c"])
    first.attempt("a").effect("charge")
    first.attempt("b")
    first.attempt("c").ask("may I?")
    with pytest.raises(SecondWriter):
        Recorder(store, "r", resume=True)
    first.close()
    first.path.write_bytes(first.path.read_bytes().rstrip())  # whole, but for its line feed
    with Recorder(store, "r", resume=True) as run:
        assert run.nodes() == {"a": "reconciliation_required", "b": "pending", "c": "waiting_human"}
        run.reconcile("a", "accept", "the bank has it")
        run.human_tasks()[0].decide("user:1")
        for node in run.ready():
            with run.attempt(node) as attempt:
                assert attempt.has_done("charge")
    got = projection(store)
    assert (got["status"], got["authorityGeneration"]) == ("succeeded", 2)


def test_a_damaged_or_foreign_log_is_not_resumed(store):
    whole = corrupt(path := record(store, "r"))
    with pytest.raises(RunlakeError, match="line 4"):
        Recorder(store, "r", resume=True)
    path.write_bytes(whole)
    edit(path, lambda records: records[0]["payload"]["metadata"].update(originSurface="cli_team"))
    with pytest.raises(RunlakeError, match="Another tool"):
        Recorder(store, "r", resume=True)


def test_nodes_are_appended_under_the_expected_revision_until_the_seal(store):
    with Recorder(store, "r", ["a"], sealed=False) as run:
        run.attempt("a").end()
        assert run.status == "running"
        assert run.append([Node("b", ["a"])], expected_revision=1) == 2
        with pytest.raises(RevisionConflict):
            run.append(["c"], expected_revision=1)
        with pytest.raises(InvalidGraph, match="Two nodes"):
            run.append(["a"], expected_revision=2)
        run.attempt("b").end()
    assert (run.status, run.nodes()) == ("succeeded", {"a": "succeeded", "b": "succeeded"})


def test_an_overrun_is_recorded_in_full_and_stops_the_run(store):
    with Recorder(store, "r", [Node("a", child=["inner"]), "b"], budget=Budget(tokens=100)) as run:
        with pytest.raises(BudgetExceeded), run.child("a") as child, child.attempt("inner") as attempt:
            attempt.use(tokens=101)
        assert (run.status, run.ready()) == ("budget_exhausted", [])
    assert states(records_of(run.path))[-1]["budgetUsed"]["tokens"] == 101
    runlake("audit", "--state-dir", store, expect=0)
    # Owning up excuses no run that then succeeds.
    edit(run.path, lambda records: states(records)[-1].update(status="succeeded"))
    assert "over_budget" in runlake("audit", "r", "--state-dir", store, expect=2).json["counts"]


def test_an_approval_starts_nothing_once_the_budget_is_spent(store):
    with Recorder(store, "r", ["asks", "spends"], budget=Budget(tokens=1)) as run:
        approval = run.attempt("asks").ask("may I?")
        with pytest.raises(BudgetExceeded), run.attempt("spends") as attempt:
            attempt.use(tokens=2)
        approval.decide("user:1")
        assert (run.status, run.ready()) == ("budget_exhausted", [])


def test_owning_up_excuses_no_run_that_goes_on(store):
    def overspend_early(records):
        for it in records[4:]:
            it["payload"]["state"].update(budget={"tokens": 1}, budgetUsed={"tokens": 2})
            it["payload"]["details"]["overBudget"] = ["tokens"]

    edit(record(store, "r", ok=False), overspend_early)
    assert runlake("audit", "r", "--state-dir", store, expect=2).json["counts"] == {"over_budget": 1}


def test_a_message_is_delivered_again_until_it_is_processed(store):
    with Recorder(store, "r", ["a"]) as run:
        with run.attempt("a") as attempt:
            attempt.send("reader", "one")
        with pytest.raises(KeyError), run.inbox("reader"):
            assert run.receive("reader") == []  # another thread's view
            raise KeyError
        assert (run.status, run.receive("reader")) == ("waiting_external", ["one"])
    (message,) = projection(store)["messageGraph"]["messages"]
    assert (message["status"], message["deliveryCount"]) == ("processed", 2)


def test_running_attempts_that_wait_for_each_other_are_a_deadlock(store):
    with Recorder(store, "r", ["a", "b"]) as run, run.attempt("a"), run.attempt("b"):
        run.wait("a", "lock:b", held_by="b")
        assert run.status == "running"
        run.wait("b", "lock:a", held_by="a")
    assert projection(store)["status"] == "deadlocked"


def test_a_full_disk_loses_only_the_step_that_met_it(store):
    with Recorder(store, "r", ["a"]) as run, run.attempt("a") as attempt:
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (run.path.stat().st_size + 100, limits[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                attempt.artifact("lost", b"")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        attempt.artifact("kept", b"")
    assert [it["id"] for it in projection(store)["artifactGraph"]["artifacts"]] == ["kept"]


def test_each_call_syncs_its_records_and_reads_none_back(store, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_size))
    with Recorder(store, "r", ["a"]) as run:
        run.path.write_bytes(b"?" * run.path.stat().st_size)  # which no reader would accept
        attempt = run.attempt("a")
        for act in partial(attempt.send, "x", 1), partial(run.receive, "x"), attempt.end:
            assert synced[-1] == run.path.stat().st_size
            act()
    assert (synced[-1], run.status) == (run.path.stat().st_size, "succeeded")
