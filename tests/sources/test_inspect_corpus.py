"""Logs that Inspect wrote, against the numbers that Inspect gave for them."""

import json

import pytest

from support.commands import LakeCommands
from support.corpus import SHARED, needs_corpus

pytestmark = needs_corpus
FOLDERS = [SHARED / "corpus/evals" / name for name in ("inspect-mock", "inspect-public")]


@pytest.fixture(scope="module")
def expected():
    logs = (json.loads((folder / "expected.json").read_text()) for folder in FOLDERS)
    return {name.rpartition(".")[0]: facts for log in logs for name, facts in log.items()}


@pytest.fixture(scope="module")
def evals(tmp_path_factory):
    lake = LakeCommands(tmp_path_factory.mktemp("inspect") / "lake")
    lake("ingest", *FOLDERS)
    return lake


def test_counts_and_tokens(evals, expected):
    query = """
        select
            batch, count(*) as sample_records, count(*) filter (where completed = 0) as errored,
            sum(events)::int as events, sum(llm_calls)::int as model_events, sum(tool_calls)::int as tool_events,
            sum(tool_errors)::int as tool_errors, sum(output_tokens)::int as header_output_tokens,
            sum(input_tokens - coalesce(cached_input_tokens, 0))::int as header_input_tokens,
            coalesce(sum(cached_input_tokens), 0)::int as header_cache_read_tokens
        from runs join run_metrics using (run_id) group by batch
    """
    found = {row.pop("batch"): row for row in evals.rows(query)}
    assert found.keys() == expected.keys()
    for batch, row in found.items():
        assert row == {name: expected[batch][name] for name in row}, batch


def test_accuracy_and_stderr_are_inspects(evals, expected):
    summaries = {(row["batch"], row["metric"]): row for row in evals.rows("from batch_summaries")}
    two_tries = {row["batch"]: row for row in evals.rows("from pass_k where k = 2")}
    rates = {row["batch"]: row for row in evals.rows("from batch_metrics")}
    checked = 0
    for batch, facts in expected.items():
        for metric in facts["inspect_metrics"] or ():
            mean = pytest.approx(metric.get("accuracy", metric.get("mean")))
            checked += 1
            if column := {"pass_at_2": "pass_any", "pass_k_2": "pass_all"}.get(metric["reducer"]):
                assert two_tries[batch][column] == mean
                continue
            name = ".".join(dict.fromkeys([metric["scorer"], metric["name"]]))
            assert summaries[batch, name]["mean"] == mean
            if name != "by_topic":  # its error is clustered
                assert summaries[batch, name]["se"] == pytest.approx(metric["stderr"])
            if not facts["errored"]:
                assert rates[batch]["success_rate"] == mean
                assert rates[batch]["success_se"] == pytest.approx(metric["stderr"])
    assert checked == 17
    assert rates["errors-and-limits"]["errored"] == 6
    assert rates["unscored"]["success_rate"] is None


@pytest.mark.parametrize(("batch", "code"), [("rerun-unchanged", 0), ("candidate-regressed", 2)])
def test_gate_against_the_baseline(evals, batch, code):
    result = evals("gate", "--batch", batch, "--baseline", "baseline", "--format", "json", expect=code)
    assert "CANARY-" not in result.text


def test_graders_and_sub_agents(evals):
    by_purpose = evals.rows("select purpose, count(*) as n from llm_calls group by 1", "--batch", "security-guide")
    assert {row["purpose"]: row["n"] for row in by_purpose} == {"agent": 16, "grader": 16}
    query = """
        select distinct outer_call.tool || '>' || inner_call.tool from tool_calls as inner_call
        join tool_calls as outer_call
            on inner_call.run_id = outer_call.run_id and inner_call.parent_call_id = outer_call.call_id
    """
    assert evals.column(query, "--batch", "subagent") == ["researcher>lookup_order"]


def test_no_content_is_stored(evals):
    stored = json.dumps([evals.rows(f"from raw.{it}") for it in ("events", "changes", "labels", "scores")])
    assert "lookup_order" in stored
    for private in "CANARY-", "SQL Injection", "provider returned", "Traceback", "billing":
        assert private not in stored
    assert not (evals.path / "content").exists()
