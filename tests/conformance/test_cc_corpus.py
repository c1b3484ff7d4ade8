"""Upstream's suite report, the benchmark runs, and a lossless, leak-free lake."""

import json

import duckdb
import pytest

from support.corpus import GRAPHRUN, json_lines, needs_corpus, unpack
from support.lakes import bytes_in
from support.logs import CANARY

pytestmark = needs_corpus


@pytest.fixture
def suite(lake, tmp_path):
    expected = json.loads((GRAPHRUN / "suite/expected.json").read_text())
    labels = "--label", f"suite={expected['suiteId']}", "--label", f"commit_sha={expected['commitSha']}"
    store = unpack(GRAPHRUN / "suite/store.tar.xz", tmp_path / "suite")
    lake("ingest", store, "--labels", GRAPHRUN / "suite/runs.csv", *labels)
    return expected


def test_the_suite_report_is_upstreams_byte_for_byte(lake, suite):
    result = lake("gate", "--format", "cc-suite", "--thresholds", json.dumps(suite["thresholds"]), expect=2)
    assert result.stdout == (GRAPHRUN / "suite/expected.json").read_bytes()


def test_our_gate_counts_the_suites_controls_apart(lake, suite, tmp_path):
    gate = lake("gate", expect=2).json
    assert (gate["metrics"]["runs"], gate["metrics"]["control_runs"], gate["metrics"]["success_rate"]) == (20, 20, 0.8)
    assert lake.rows("select runs, cases, success_rate from batch_metrics") == [
        {"runs": 20, "cases": 4, "success_rate": suite["metrics"]["successRate"]}
    ]
    lake("report", "-o", "report.html")
    assert "14/20" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_all_401_benchmark_reports(lake, tmp_path):
    logs = tmp_path / "logs"
    try:
        for name in "bench-nightly", "bench-long":
            unpack(GRAPHRUN / f"{name}.tar.zst", logs)
        lake("ingest", logs)
    finally:
        for path in logs.glob("*/*.jsonl"):
            path.unlink()  # a gigabyte that pytest would keep
    reports = [json.loads(line)["report"] for line in lake("eval", "--all").stdout.splitlines()]
    expected = json_lines(GRAPHRUN / "bench-eval.jsonl.gz")
    assert len(expected) == 401
    assert sorted(map(json.dumps, reports)) == sorted(map(json.dumps, expected))
    # With no labels at all, each night is a batch of the ten pipelines.
    assert lake.value("select count(*) from batches where runs >= 10 and cases >= 10") == 40


def test_every_log_is_exported_byte_for_byte(corpus_lake_with_content, tmp_path):
    corpus_lake_with_content("export", "-o", tmp_path / "out")
    assert len(bytes_in(GRAPHRUN / "store")) == 38
    assert bytes_in(tmp_path / "out") == bytes_in(GRAPHRUN / "store")


def parquet_text(lake):
    with duckdb.connect() as connection:
        files = lake.path.rglob("*.parquet")
        return "".join(str(connection.execute("from read_parquet(?)", [str(file)]).fetchall()) for file in files)


def test_no_parquet_file_holds_content_by_default(corpus_lake, corpus_lake_with_content):
    assert CANARY in parquet_text(corpus_lake_with_content)
    assert CANARY not in parquet_text(corpus_lake)


def test_no_view_shows_stored_content_until_it_is_asked_for(corpus_lake_with_content):
    lake = corpus_lake_with_content
    for view in (
        "messages",
        "human_tasks",
        "message_history",
        "human_task_history",
        "events",
        "raw.changes",
        "raw.events",
    ):
        assert CANARY not in lake("sql", f"from {view}", "--format", "json").text
    assert "--include-content" in lake("sql", "from raw.content", expect=1).stderr
    for query in "select payload from messages", "select operation from human_tasks":
        assert CANARY in lake("sql", query, "--include-content").text


def test_no_verdict_or_report_shows_content(corpus_lake_with_content, tmp_path):
    lake = corpus_lake_with_content
    batch = "--batch", lake.value("select batch from runs where run_id = 'human-approved'")
    outputs = [lake("gate", *batch, "--format", form, expect=None).text for form in ("json", "junit", "markdown")]
    lake("report", *batch, "-o", tmp_path / "report.html")
    outputs += [(tmp_path / "report.html").read_text(encoding="utf-8"), lake("eval", "--all").text]
    assert all(text and CANARY not in text for text in outputs)
