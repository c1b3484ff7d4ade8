"""Traces from real instrumentations, against the counts that were recorded with them."""

import json

import pytest

from support.commands import LakeCommands
from support.corpus import SHARED, needs_corpus

pytestmark = needs_corpus
OTLP = SHARED / "corpus/otlp"

COUNTS = """
    with spans as (
        select
            run_id,
            count(*) filter (where (details ->> 'parent_span_id') is null) as root_spans,
            max((details ->> 'end_ns')::bigint) - min((details ->> 'start_ns')::bigint) as duration_ns
        from events group by run_id
    ), drawn as (
        select
            run_id,
            count(*) filter (where status = 'failed') as error_spans,
            count(*) filter (where parent_node_id is null) as tops
        from nodes group by run_id
    ), failed as (
        select run_id, count(*) filter (where status = 'error') as failed_llm_calls from llm_calls group by run_id
    )
    select
        run_id, events as spans, llm_calls, failed_llm_calls, tool_calls, tool_errors as failed_tool_calls, error_spans,
        input_tokens, output_tokens, cached_input_tokens, duration_ns, root_spans,
        tops - root_spans as spans_with_missing_parent, status = 'failed' as root_has_error_status, wall_ms, success
    from runs join run_metrics using (run_id) join spans using (run_id) join drawn using (run_id)
    join failed using (run_id)
"""


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    lake = LakeCommands(tmp_path_factory.mktemp("otlp") / "lake")
    lake("ingest", OTLP)
    return lake


def test_every_trace_has_its_recorded_counts(traces):
    expected = {}
    for path in OTLP.glob("*/expected.json"):
        expected |= json.loads(path.read_text())["traces"]
    found = {row.pop("run_id"): row for row in traces.rows(COUNTS)}
    assert len(expected) == 16
    assert found.keys() == expected.keys()
    for run_id, row in found.items():
        assert row.pop("wall_ms") == pytest.approx(row["duration_ns"] / 1e6, abs=1)
        assert row.pop("success") == (0 if row["root_has_error_status"] else None)
        assert row == {name: expected[run_id][name] for name in row}, run_id


def test_a_delegated_failure_is_traced_to_its_model_call(traces):
    run_id = "bec6a5d190b45e3e7b87248142942c3e"
    query = "select n.kind from root_causes c join nodes n on n.node_id = c.chain[-1] where c.node_id is null"
    assert traces.column(query, "--run", run_id) == ["model"]


def test_no_content_is_stored(traces):
    stored = json.dumps([traces.rows(f"from raw.{table}") for table in ("events", "labels", "run_metrics")])
    assert "check_stock" in stored
    for private in "CANARY-", "admin@kagent.dev", "127.0.0.1", "Helm releases", "Traceback":
        assert private not in stored
    assert not (traces.path / "content").exists()
