"""Why nodes and runs have not succeeded."""

import shutil

import pytest

from runlake.record import Node, Recorder
from support.commands import runlake
from support.corpus import GRAPHRUN, needs_corpus
from support.logs import CANARY, edit, keep_lines, record, states
from support.snapshots import definitions, entities, node_states, update, waiting

STORE = GRAPHRUN / "store"
FAILED_CHILD = "subgraph-d7e92d0fdf1c78bfeb9ea696cd2cbdc2"

# The kind, node and detail of each run of the corpus that did not succeed.
RUN_CAUSES = {
    "cancel-midway": ("cancelled", None, None),
    "cancel-unacknowledged": ("unknown_effect", "deploy", None),
    "compensation-failed": ("failed_attempt", "release-stock", "compensation"),
    "compensation-rollback": ("failed_attempt", "smoke-test", "failed"),
    "deadlock-cycle": ("wait_cycle", "migrate-billing", None),
    "effect-unknown": ("unknown_effect", "charge-card", None),
    "empty-graph": ("cancelled", None, None),
    "human-declined": ("human_task", "approve-drop-table", "decline"),
    "human-expired-cancelled": ("human_task", "ask-design", "cancelled"),
    "human-waiting": ("human_task", "finance-signoff", "claimed"),
    "joins-any-quorum-race": ("failed_attempt", "judge-b", "failed"),
    "livelock": ("livelock", "fix-lint", None),
    "loop-exhausted": ("loop_limit", "tune-prompt", None),
    "loop-failed-compensated": ("failed_attempt", "verify-health", "failed"),
    "messages-pending": ("pending_message", None, "read"),
    "partial-branches": ("failed_attempt", "test-windows", "timed_out"),
    "root-failure": ("failed_attempt", "checkout", "failed"),
    "running-snapshot": ("running", "implement", "handoff"),
    "subgraph-ab1dbc56c21a3380b887cef1ad59a413": ("cancelled", None, None),
    "subgraph-cancelled": ("cancelled", None, None),
    FAILED_CHILD: ("failed_attempt", "sign", "failed"),
    "subgraph-nested": ("child_run", "Release-iOS", "failed"),
    "waiting-input": ("human_task", "confirm-window", "decline"),
}


def causes_of(lake):
    return {(row["run_id"], row["node_id"]): row for row in lake.rows("from root_causes")}


@pytest.fixture(scope="module")
def causes(corpus_lake):
    return causes_of(corpus_lake)


@needs_corpus
def test_each_run_that_did_not_succeed_has_its_cause(causes):
    found = {run: (it["kind"], it["cause_node_id"], it["detail"]) for (run, node), it in causes.items() if node is None}
    assert found == RUN_CAUSES


@needs_corpus
def test_each_node_that_did_not_succeed_has_one_row(corpus_lake):
    listed = "select run_id, node_id from {} order by all"
    assert corpus_lake.rows(listed.format("root_causes where node_id is not null")) == corpus_lake.rows(
        listed.format("nodes where status <> 'succeeded'")
    )


@needs_corpus
@pytest.mark.parametrize(
    ("run", "kind", "since_seq", "chain"),
    [
        ("root-failure", "failed_attempt", 9, ["package", "unit-test", "build", "checkout"]),
        ("human-declined", "human_task", 11, ["verify", "drop-table", "approve-drop-table"]),
        ("human-expired-cancelled", "human_task", 19, ["harden", "ask-security"]),
        ("deadlock-cycle", "wait_cycle", 13, ["migrate-users", "migrate-orders", "migrate-billing"]),
        ("effect-unknown", "unknown_attempt", 11, ["sync-ledger"]),
        ("running-snapshot", "handoff", 15, ["research"]),
        ("loop-exhausted", "loop_limit", 40, ["publish", "tune-prompt"]),
        ("partial-branches", "skipped", 12, ["bisect-linux"]),
        ("subgraph-cancelled", "cancelled", 9, ["backfill"]),
        ("subgraph-nested", "child_run", 12, ["announce", "Release-iOS", f"run:{FAILED_CHILD}", "notarise", "sign"]),
    ],
)
def test_a_node_is_traced_to_its_cause(causes, run, kind, since_seq, chain):
    cause = causes[run, chain[0]]
    assert (cause["kind"], cause["since_seq"], cause["chain"]) == (kind, since_seq, chain)


@needs_corpus
def test_a_cause_names_its_entity(causes, corpus_lake):
    effect = corpus_lake.value("select effect_id from effects where run_id = 'effect-unknown' and status = 'unknown'")
    assert causes["effect-unknown", None]["cause_id"] == effect
    assert causes["deadlock-cycle", "verify"]["members"] == ["migrate-billing", "migrate-orders", "migrate-users"]
    nested, child = causes["subgraph-nested", None], causes[FAILED_CHILD, None]
    assert (nested["cause_id"], nested["root_run_id"]) == (FAILED_CHILD, FAILED_CHILD)
    assert (nested["root_kind"], nested["root_cause_id"]) == ("failed_attempt", child["cause_id"])


def blocked(run, node, *flags):
    return runlake("inspect", run, "--blocked-root", node, *flags, expect=0)


@needs_corpus
@pytest.mark.parametrize(("seq", "kind"), [(11, "running"), (99, "failed_attempt")])
def test_inspect_follows_a_child_as_it_stood_then(corpus_lake, seq, kind):
    asked = "subgraph-nested", "Release-iOS", "--at-seq", seq
    answer = blocked(*asked, "--lake", corpus_lake.path).json
    assert list(answer) == ["projection", "blockedRoot", "runlake"]
    assert answer["runlake"] == blocked(*asked, "--state-dir", STORE).json["runlake"]
    cause = answer["runlake"]["root_cause"]
    assert (cause["kind"], cause["root_run_id"]) == ("child_run", FAILED_CHILD)
    assert cause["root_kind"] == kind


@needs_corpus
def test_a_missing_child_ends_the_chain_with_a_notice(corpus_lake, store):
    shutil.copy(corpus_lake.value("select path from runs where run_id = 'subgraph-nested'"), store)
    result = blocked("subgraph-nested", "announce", "--state-dir", store)
    assert result.json["runlake"]["root_cause"]["chain"] == ["announce", "Release-iOS"]
    assert FAILED_CHILD in result.stderr


@needs_corpus
def test_an_earlier_seq_has_the_cause_of_its_time(corpus_lake):
    def cause(run, node, seq):
        return blocked(run, node, "--at-seq", seq, "--lake", corpus_lake.path).json["runlake"]

    expired = corpus_lake.value(
        "select min(from_seq) from attempt_history where outcome = 'expired'", "--run", "lease-expiry"
    )
    assert cause("lease-expiry", "verify-index", expired)["root_cause"]["kind"] == "expired_lease"
    assert cause("loop-exhausted", "publish", 6)["run_root_cause"]["kind"] == "loop_condition"
    assert cause("human-declined", "verify", 9)["root_cause"]["detail"] == "open"


def test_a_node_that_succeeded_or_is_unknown_has_no_cause(store):
    record(store, "job", ok=False)
    answer = blocked("job", "plan", "--state-dir", store)
    assert answer.json["runlake"]["root_cause"] is None
    assert answer.json["runlake"]["run_root_cause"]["chain"] == ["build"]
    assert CANARY not in answer.text
    assert 'Did you mean "build"' in blocked("job", "biuld", "--state-dir", store).stderr


def pending_graph(store, run_id, nodes, change):
    """A sealed graph that nobody has started, with an edit of its records."""
    with Recorder(store, run_id, nodes, durable=False) as run:
        pass
    keep_lines(run.path, 3)
    edit(run.path, change)


def test_odd_graphs(lake, store):
    def dependency_cycle(records):
        update(definitions(records, "a"), dependsOn=["b"])

    def blame_cycle(records):
        update(node_states(records, "a"), status="upstream_failed", blockedRoot="b")
        update(node_states(records, "b"), status="upstream_failed", blockedRoot="a")

    def stuck_beside_busy(records):
        update(node_states(records, "a"), status="running")
        update(node_states(records, "x"), status="failed", blockedRoot="x")

    chain = [Node("a"), Node("b", ["a"]), Node("c", ["b"])]
    pending_graph(store, "edges", chain, dependency_cycle)
    pending_graph(store, "blame", chain, blame_cycle)
    pending_graph(store, "mixed", chain, lambda records: waiting(states(records)[-1], "a", owner="b"))
    pending_graph(store, "itself", chain, lambda records: waiting(states(records)[-1], "a", owner="a"))
    pending_graph(store, "input", chain, lambda records: waiting(states(records)[-1], "a", kind="input"))
    pending_graph(store, "gravest", [*chain[:2], Node("x"), Node("y", ["x"]), Node("c", ["b", "y"])], stuck_beside_busy)
    lapsed = record(store, "lapsed")
    keep_lines(lapsed, 5)
    edit(lapsed, lambda records: update(entities(records, "attempts"), expiresAt="2026-03-01T02:00:00.050Z"))
    keep_lines(record(store, "retrying", retries=1), 12)
    lake("ingest", store)
    causes = causes_of(lake)

    for run in "edges", "blame", "mixed":
        assert (causes[run, "c"]["kind"], causes[run, "c"]["members"]) == ("wait_cycle", ["a", "b"])
        assert causes[run, None]["kind"] == "wait_cycle"
    assert causes["itself", "c"]["members"] == ["a"]
    assert causes["input", None]["kind"] == "pending_input"
    assert causes["gravest", "c"]["chain"] == ["c", "y", "x"]
    assert (causes["lapsed", None]["kind"], causes["lapsed", "build"]["chain"]) == ("expired_lease", ["build", "plan"])
    assert causes["retrying", "build"]["detail"] == "retry_pending"


def test_runs_that_call_each_other_end_the_search(lake, store):
    def calling(other):
        def change(records):
            update(states(records), parentRunRef={"runId": other})
            states(records)[-1]["subgraphRuns"] = [["a", {"nodeId": "a", "childRunId": other, "status": "running"}]]

        return change

    pending_graph(store, "hen", ["a"], calling("egg"))
    pending_graph(store, "egg", ["a"], calling("hen"))
    lake("ingest", store)
    cause = lake("inspect", "hen", "--blocked-root", "a").json["runlake"]["root_cause"]
    assert (cause["kind"], cause["cause_id"], cause["root_run_id"]) == ("child_run", "egg", "hen")


def test_a_run_known_only_by_its_score(lake, tmp_path):
    (tmp_path / "scores.csv").write_text("run_id,case_id,success\ngood,a,1\nbad,a,0\n")
    lake("ingest", tmp_path / "scores.csv")
    assert lake.rows("select run_id, kind, chain from root_causes") == [
        {"run_id": "bad", "kind": "failed_score", "chain": []}
    ]
    assert lake("inspect", "bad", "--blocked-root", "x").json["runlake"]["run_root_cause"]["kind"] == "failed_score"
