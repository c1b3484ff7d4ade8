"""Each rule of the audit, against a log that breaks it and the same log left alone."""

import copy

import pytest

import runlake as api
from support.commands import runlake
from support.corpus import GRAPHRUN, needs_corpus, unpack
from support.logs import CANARY, corrupt, edit, keep_lines, record, states
from support.snapshots import definitions, entities, node_states, update

BREACHES = {}


def breach(rule, seq):
    """Register an edit of `record(retries=1)`, with the one rule that it breaks and the first event that does."""

    def register(change):
        BREACHES[change.__name__] = rule, seq, change
        return change

    return register


def first_try(records, **matching):
    return entities(records, "attempts", nodeId="build", attempt=1, **matching)


def second_try(records, **matching):
    return entities(records, "attempts", nodeId="build", attempt=2, **matching)


@breach("fence_regressed", 13)
def a_fence_is_issued_twice(records):
    update(second_try(records) + entities(records, "effects"), fence=1)


@breach("fence_regressed", 16)
def a_counter_falls(records):
    states(records)[-1]["fenceCounters"] = [["plan", 1], ["build", 1]]


@breach("fence_regressed", 16)
def a_producer_reuses_its_fence(records):
    for number, state in enumerate(states(records)[-2:], 1):
        lease = {"producerId": "planner", "fence": 1, "status": "released"}
        state["producerLeases"] = [[f"lease-{it}", lease] for it in range(number)]


@breach("stale_lease", 16)
def a_result_comes_after_the_lease(records):
    update(second_try(records, status="accepted"), updatedAt="2027-01-01T00:00:00.000Z")


@breach("stale_lease", 16)
def an_expired_attempt_is_accepted(records):
    records.insert(-1, copy.deepcopy(records[-2]))
    update(second_try(records[-2:-1]), status="expired")
    del records[-3]


@breach("stale_lease", 16)
def a_fenced_off_attempt_is_accepted(records):
    update(first_try(records), status="active", participationStatus="active")
    update(first_try(records[-1:]), status="accepted", terminalEvidence={"commit": "abc"})
    update(second_try(records[-1:]), status="cancelled")


@breach("stale_lease", 5)
def an_artifact_shows_another_lease(records):
    update(entities(records, "artifacts"), producerLeaseId="stolen")


@breach("stale_lease", 15)
def an_effect_is_committed_late(records):
    update(entities(records, "effects", status="committed"), updatedAt="2027-01-01T00:00:00.000Z")


@breach("double_accept", 16)
def two_attempts_are_accepted(records):
    update(first_try(records, status="rejected"), status="accepted", terminalEvidence={"artifactIds": ["spec"]})


@breach("duplicate_effect", 16)
def two_effects_share_a_key(records):
    effects = states(records)[-1]["effects"]
    effects.append(["again", effects[0][1] | {"id": "again", "attemptId": None}])


@breach("early_start", 4)
def a_node_starts_before_its_dependency(records):
    update(definitions(records, "build"), dependsOn=[])
    update(definitions(records, "plan"), dependsOn=["build"])


@breach("early_start", 11)
def a_failure_edge_is_followed_after_success(records):
    for state in states(records):
        state["definition"]["edges"] = [
            {"id": "e", "from": "plan", "to": "build", "kind": "control", "when": "failure"}
        ]


@breach("over_budget", 16)
def the_run_overspends(records):
    update(states(records), budget={"tokens": 99})


@breach("over_budget", 16)
def attempts_overspend_and_the_total_hides_it(records):
    update(states(records), budget={"costUsd": 0.05}, budgetUsed={"costUsd": 0})


@breach("over_budget", 13)
def a_loop_passes_its_limit(records):
    update(second_try(records), iterationPath=[1])
    for state in states(records):
        state["definition"]["loops"] = [{"id": "again", "nodeIds": ["build"], "maxIterations": 1}]


@breach("unsettled_success", 16)
def success_without_a_seal(records):
    update(states(records), phase="open")


@breach("unsettled_success", 16)
def success_with_an_unknown_effect(records):
    update(entities(records, "effects", status="committed"), status="unknown")


@breach("unsettled_success", 16)
def success_with_a_message_unprocessed(records):
    update(entities(records, "messages", status="processed"), status="read")


@breach("unsettled_success", 16)
def success_with_a_failed_node(records):
    update(node_states(records[-1:], "plan"), status="failed")


@breach("missing_evidence", 16)
def acceptance_without_evidence(records):
    update(second_try(records, status="accepted"), terminalEvidence={"outputDigest": "", "artifactIds": []})


@breach("missing_evidence", 16)
def success_without_an_accepted_attempt(records):
    update(second_try(records, status="accepted"), status="cancelled")


@breach("forbidden_sink", 6)
def a_message_goes_to_the_wrong_agent(records):
    update(entities(records, "messages"), dataPolicy={"allowedSinks": ["agent:build", "agent:review*"]})


@breach("forbidden_sink", 11)
def an_artifact_goes_to_the_wrong_agent(records):
    update(entities(records, "artifacts"), dataPolicy={"allowedSinks": []})


@breach("writer_conflict", 16)
def two_writers_share_a_generation(records):
    update([states(records)[-1]["authority"], records[-1]["payload"]["authority"]], writerId="intruder")


@breach("writer_conflict", 16)
def a_result_crosses_a_takeover(records):
    update([states(records)[-1]["authority"], records[-1]["payload"]["authority"]], authorityGeneration=2)


@breach("writer_conflict", 8)
def a_record_is_by_another_writer(records):
    records[7]["payload"]["authority"]["writerId"] = "intruder"


def within_every_limit(records):
    """Edits that come close to a rule without breaking it."""
    update(states(records), budget={"tokens": 100, "costUsd": 0.1})
    update(entities(records, "messages"), dataPolicy={"allowedSinks": ["agent:bui*"]})
    update(entities(records, "artifacts"), dataPolicy={"allowedSinks": ["node:build"]})
    update(definitions(records, "build"), join="any", dependsOn=["plan", "build"], budget={"tokens": 1})


def from_an_older_writer(records):
    for item in [*states(records), *(it["payload"] for it in records[1:])]:
        del item["authority"]
    for attempt in entities(records, "attempts"):
        del attempt["writerId"], attempt["authorityGeneration"], attempt["iterationPath"]


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("breaches")
    changes = [change for _, _, change in BREACHES.values()] + [within_every_limit, from_an_older_writer]
    for change in changes:
        edit(record(folder / "store", change.__name__, retries=1), change)
    record(folder / "store", "sound", retries=1)
    runlake("ingest", folder / "store", "--include-content", "--lake", folder / "lake", expect=0)
    return folder, runlake("audit", "--lake", folder / "lake", expect=2)


@pytest.mark.parametrize("name", BREACHES)
def test_a_breach_is_found_under_its_rule_alone(audited, name):
    found = [it for it in audited[1].json["violations"] if it["run_id"] == name]
    assert {(it["rule"], it["seq"]) for it in found} == {BREACHES[name][:2]}
    assert all(it["message"] and it["entity_id"] for it in found)


def test_sound_runs_have_no_findings_and_no_content_shows(audited):
    answer = audited[1].json
    assert {it["run_id"] for it in answer["violations"]} == set(BREACHES)
    assert (answer["verdict"], answer["runs_audited"]) == ("fail", len(BREACHES) + 3)
    assert CANARY not in audited[1].text


def test_one_run_from_the_lake_the_store_or_sql(audited):
    folder, name = audited[0], "two_attempts_are_accepted"
    from_lake = runlake("audit", name, "--lake", folder / "lake", expect=2).json
    assert from_lake == runlake("audit", name, "--state-dir", folder / "store", expect=2).json
    assert from_lake["counts"] == {"double_accept": 1}
    lake = api.open(folder / "lake")
    assert api.open(folder / "lake", run=name).query("select rule from violations").fetchall() == [("double_accept",)]
    assert lake.audit("sound")["verdict"] == "pass"


def test_selectors_keep_other_batches_out(lake, store):
    lake("ingest", edit(record(store, "bad", retries=1), the_run_overspends), "--label", "batch=old")
    lake("ingest", record(store, "good"), "--label", "batch=new")
    assert lake("audit", "--batch", "new").json["runs"] == 1
    assert "No batch" in lake("audit", "--batch", "nwe", expect=1).stderr
    assert "not both" in lake("audit", "good", "--batch", "new", expect=1).stderr
    assert 'Did you mean "good"' in lake("audit", "god", expect=1).stderr


@pytest.mark.parametrize(
    ("damage", "gap"),
    [
        (corrupt, "refused"),
        (lambda log: keep_lines(log, 5, torn=True), "torn"),
        (lambda log: keep_lines(log, 1), "snapshot"),
    ],
)
def test_what_cannot_be_read_is_never_a_pass(lake, store, damage, gap):
    record(store, "good")
    damage(record(store, "bad"))
    lake("ingest", store, expect=None)
    answer = lake("audit", expect=3).json
    assert answer["verdict"] == "inconclusive"
    assert gap in answer["gaps"][0]
    assert lake("audit", "bad", expect=None).code == (1 if gap == "refused" else 3)


def test_a_finding_stands_beside_a_gap(store):
    edit(record(store, "bad", retries=1), the_run_overspends)
    corrupt(record(store, "broken"))
    assert runlake("audit", "--state-dir", store, expect=2).json["gaps"]


def test_no_runs_is_never_a_pass(store):
    assert runlake("audit", "--state-dir", store, expect=3).json["runs"] == 0
    corrupt(record(store, "only"))
    assert len(runlake("audit", "--state-dir", store, expect=3).json["gaps"]) == 2


def test_a_source_without_a_kernel_breaks_no_rule(lake, tmp_path):
    (tmp_path / "scores.csv").write_text("case_id,seed,success\na,1,1\na,2,0\n")
    lake("ingest", tmp_path / "scores.csv")
    answer = lake("audit").json
    assert (answer["runs_audited"], answer["runs_not_applicable"]) == (0, 2)


@needs_corpus
def test_the_real_kernel_keeps_its_contract(corpus_lake, tmp_path):
    assert corpus_lake("audit").json["runs_audited"] == 38
    suite = unpack(GRAPHRUN / "suite/store.tar.xz", tmp_path) / "store"
    assert runlake("audit", "--state-dir", suite, expect=0).json["runs_audited"] == 40
