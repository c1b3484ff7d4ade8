"""The same analysis over a source whose nodes contain one another, and that has no kernel."""

import pytest

from support.commands import LakeCommands
from support.corpus import SHARED, needs_corpus

pytestmark = needs_corpus

FAILS_LATE = "session-3689bb6b-b27e-4c23-87bf-5b5dc0a23634"
ITS_TWIN = "session-b7931c7b-d51e-452f-a4d0-d0e0bc20b421"
FAILS_AT_ONCE = "session-4284480a-90b5-4c4f-826a-a9aadaebf4af"


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    lake = LakeCommands(tmp_path_factory.mktemp("sessions") / "lake")
    home = SHARED / "corpus/dsh/home"
    lake("ingest", *(next(home.rglob(name)) for name in (FAILS_LATE, ITS_TWIN, FAILS_AT_ONCE)))
    return lake


def test_a_failure_is_traced_to_the_part_that_failed(sessions):
    cause = sessions("inspect", FAILS_LATE, "--blocked-root", "task").json["runlake"]["run_root_cause"]
    assert (cause["kind"], cause["chain"]) == ("failed_attempt", ["task", "phase-4", "step-4-1"])


def test_sessions_align_by_their_paths_of_names(sessions):
    assert sessions("diff", FAILS_LATE, ITS_TWIN).json["runlake"]["equivalent"]
    parting = sessions("diff", FAILS_LATE, FAILS_AT_ONCE).json["runlake"]["first_divergence"]
    assert (parting["node_id"], parting["status_a"], parting["status_b"]) == ("step-1-1", "succeeded", "failed")


def test_the_full_diff_comes_from_the_core_views(sessions):
    changes = sessions("diff", FAILS_AT_ONCE, "--from-seq", 1, "--to-seq", 99).json["runlake"]["changes"]
    after = {(it["entity"], it["id"]): it["after"].get("status") for it in changes}
    assert after["run", None] == after["node", "step-1-1"] == "failed"
    assert ("attempt", "step-1-1#1") in after


def test_no_rule_of_the_kernel_applies(sessions):
    answer = sessions("audit").json
    assert (answer["violations"], answer["runs_not_applicable"]) == ([], 3)
