"""Take the steps that the real kernel took in the corpus, and end where it ended."""

from datetime import datetime

import pytest

from runlake import Recorder
from runlake.record import Loop, Node
from runlake.sources.graphrun.stores import file_name
from support.commands import runlake
from support.corpus import GRAPHRUN, needs_corpus
from support.logs import Clock, records_of, states

pytestmark = needs_corpus

SCENARIOS = """
    cancel-midway cancel-unacknowledged critical-path-ties deadlock-cycle dynamic-append effect-reconciled
    effect-unknown feature-ship handoff-outcomes human-approved human-declined human-expired-cancelled human-waiting
    joins-any-quorum-race lease-expiry loop-exhausted loop-fix-until-green minimal partial-branches retry-flaky
    root-failure subgraph-cancelled subgraph-nested waiting-input
""".split()  # noqa: SIM905
COLLECTIONS = (
    "nodeStates", "attempts", "effects", "artifacts", "messages", "messageConsumers", "handoffs", "humanTasks",
    "loopStates", "iterationFrames", "subgraphRuns", "waitReasons",
)  # fmt: skip
COMPARED = ("status", "participationStatus", "nodeId", "agentId", "fence", "attempt", "iterationPath", "childStatus")


def kernels_records(run_id):
    return [it for it in records_of(GRAPHRUN / "store" / file_name(run_id)) if it["event_type"].startswith("graph.")]


class Replay:
    """Makes the call that each of the kernel's events stands for. Handles go by the kernel's ids."""

    def __init__(self, run, clock):
        self.run, self.clock, self.held = run, clock, {}

    def play(self, records):
        for record in records:
            self.clock.now = datetime.fromisoformat(record["timestamp"])
            self.state, details = record["payload"]["state"], record["payload"]["details"]
            self.key = (record["idempotency_key"] or "").partition(":")[2]
            if step := getattr(self, record["payload"]["type"].replace(".", "_"), None):
                step(details)
            self.run.ready()  # any call notices what has run out

    def entity(self, collection, key):
        return dict(self.state[collection])[key]

    def seconds_left(self, collection, key, deadline="expiresAtMs"):
        return self.entity(collection, key)[deadline] / 1000 - self.clock.now.timestamp()

    def graph_sealed(self, _):
        self.run.seal()

    def graph_revised(self, _):
        known, definition = self.run.nodes(), self.state["definition"]
        nodes = [Node(it["id"], it["dependsOn"]) for it in definition["nodes"] if it["id"] not in known]
        loops = [Loop(it["id"], it["nodeIds"], it["maxIterations"]) for it in definition["loops"]]
        self.run.append(nodes + loops, expected_revision=self.state["graphRevision"] - 1)

    def assignment_started(self, it):
        lease = self.seconds_left("attempts", self.key)
        self.held[self.key] = self.run.attempt(it["nodeId"], it["agentId"], lease=lease)

    def assignment_renewed(self, it):
        self.held[it["attemptId"]].renew(self.seconds_left("attempts", it["attemptId"]))

    def assignment_settled(self, it):
        with self.held[it["attemptId"]] as attempt:
            attempt.use(tokens=(self.entity("attempts", it["attemptId"])["usage"] or {}).get("tokens"))
            if it["outcome"] != "succeeded":
                attempt.fail("as in the corpus", it["outcome"])

    def artifact_recorded(self, it):
        self.held[it["attemptId"]].artifact(it["artifactId"], b"")

    def message_admitted(self, it):
        message = self.entity("messages", it["messageId"])
        self.held[message["fromAttemptId"]].send(it["toAgentId"], message["payload"])

    def message_processed(self, it):
        self.run.receive(it["agentId"])

    def effect_started(self, it):
        key = self.entity("effects", it["effectId"])["baseIdempotencyKey"]
        self.held[it["effectId"]] = self.held[it["attemptId"]].effect(key)

    def effect_settled(self, it):
        if it["outcome"] == "failed":
            self.held[it["effectId"]].fail()
        self.held[it["effectId"]].end(OSError() if it["outcome"] == "unknown" else None)

    def effect_reconciled(self, it):
        node = self.entity("effects", it["effectId"])["nodeId"]
        self.run.reconcile(node, {"committed": "accept", "failed": "retry"}[it["decision"]], "the provider's log")

    def handoff_offered(self, it):
        within = self.seconds_left("handoffs", it["handoffId"])
        self.held[it["handoffId"]] = self.held[it["fromAttemptId"]].offer(it["toAgentId"], within=within)

    def handoff_accepted(self, it):
        self.held[it["handoffId"]].accept()

    def handoff_rejected(self, it):
        self.held[it["handoffId"]].reject(it["reason"])

    def handoff_revoked(self, it):
        self.held[it["handoffId"]].revoke()

    def handoff_committed(self, it):
        self.held[self.entity("handoffs", it["handoffId"])["committedAttemptId"]] = self.held[it["handoffId"]].commit()

    def human_task_created(self, it):
        task, within = self.entity("humanTasks", it["humanTaskId"]), self.seconds_left("humanTasks", it["humanTaskId"])
        self.held[task["id"]] = self.held[it["attemptId"]].ask(task["operation"], quorum=task["quorum"], within=within)

    def human_task_claimed(self, it):
        lease = self.seconds_left("humanTasks", it["humanTaskId"], "claimExpiresAtMs")
        self.held[it["humanTaskId"]].claim(it["actorId"], lease=lease)

    def human_task_decided(self, it):
        decision = self.entity("humanTasks", it["humanTaskId"])["decisions"][-1]["decision"]
        self.held[it["humanTaskId"]].decide(it["actorId"], decision["kind"], reason=decision["reason"])

    def human_task_cancelled(self, it):
        self.held[it["humanTaskId"]].cancel(it["reason"])

    def loop_continued(self, it):
        self.run.repeat(it["regionId"], it["continueLoop"])

    loop_exited = loop_continued

    def wait_updated(self, it):
        why = it["reason"] or {}
        self.run.wait(it["nodeId"], why.get("resourceId"), held_by=why.get("ownerNodeId"), kind=why.get("kind"))

    def subgraph_starting(self, it):
        self.held[it["childRunId"]] = self.run.child(it["nodeId"])

    def subgraph_settled(self, it):
        with self.held[it["childRunId"]] as child:
            Replay(child, self.clock).play(kernels_records(it["childRunId"]))

    def run_cancel_requested(self, it):
        self.run.cancel(it["reason"], wait=True)

    def run_cancelled(self, it):
        self.run.cancel(it["reason"])

    run_cancel_reconciliation = run_cancelled


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    store = tmp_path_factory.mktemp("replayed")
    for run_id in SCENARIOS:
        records, clock = kernels_records(run_id), Clock()
        first, clock.now = records[0]["payload"]["state"], datetime.fromisoformat(records[0]["timestamp"])
        subgraphs = list(first["subgraphDefinitions"].values())
        run = Recorder(
            store, run_id, first["definition"], subgraphs=subgraphs, sealed=False, clock=clock, durable=False
        )
        Replay(run, clock).play(records)
        run.close()
    return store


@pytest.mark.parametrize("run_id", SCENARIOS)
def test_it_ends_in_the_same_statuses_with_the_same_fields(replayed, run_id):
    theirs, ours = states(kernels_records(run_id))[-1], states(records_of(replayed / file_name(run_id)))[-1]
    assert ours.keys() == theirs.keys()
    for state in ours, theirs:
        state["nodeStates"].sort(key=lambda pair: pair[0])
    for name in "status", "phase", "graphRevision", "cancellationRequested":
        assert ours[name] == theirs[name], name
    assert ours["budgetUsed"]["tokens"] == theirs["budgetUsed"]["tokens"]
    for collection in COLLECTIONS:
        for (key, mine), (_, kernels) in zip(ours[collection], theirs[collection], strict=True):
            # We always have these two, which the kernel leaves out after a handoff and after a cancelled call.
            assert kernels.keys() <= mine.keys() <= kernels.keys() | {"error", "childStatus"}, (collection, key)
            compared = [name for name in COMPARED if name in kernels]
            assert [mine[name] for name in compared] == [kernels[name] for name in compared], (collection, key)
    for (node, mine), (_, kernels) in zip(ours["nodeStates"], theirs["nodeStates"], strict=True):
        if kernels["blockedRoot"] in (None, *dict(theirs["nodeStates"])):  # other ids are random
            assert mine["blockedRoot"] == kernels["blockedRoot"], node


def test_the_audit_finds_nothing_in_them(replayed):
    audit = runlake("audit", "--state-dir", replayed, expect=0).json
    assert (audit["violations"], audit["runs_audited"]) == ([], len(SCENARIOS) + 4)
