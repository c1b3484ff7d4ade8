"""The Python API as an analyst meets it, and the catalog as another client does."""

import subprocess
import sys
from datetime import timedelta

import duckdb
import ibis
import pytest

import runlake
from runlake.lake.queries import public_views
from support.logs import CANARY, START, keep_lines, record


@pytest.fixture
def opened(lake, store):
    for night in range(2):
        record(store, f"run-{night}", tokens=100 + night, start=START + timedelta(days=night))
    lake("ingest", store, "--include-content")
    return runlake.open(lake.path)


def test_tables_are_ibis_and_lead_to_pandas_polars_and_arrow(opened):
    runs, metrics = opened.table("runs"), opened.table("run_metrics")
    joined = runs.join(metrics, "run_id").order_by("batch").select("batch", "tokens", "labels")
    assert isinstance(joined, ibis.Table)
    assert list(joined.to_pandas().tokens) == joined.to_polars()["tokens"].to_list() == [100, 101]
    assert joined.to_pyarrow()["tokens"].to_pylist() == [100, 101]
    half_read = opened.table("events").to_pyarrow_batches(chunk_size=1)
    half_read.read_next_batch()
    assert opened.sql("from nodes_at($run, 4)", {"run": "run-1"}).count().execute() == 2
    consumers = opened.table("artifacts").consumer_node_ids.map(lambda node: node.upper())
    assert consumers.execute()[0] == ["BUILD"]
    with pytest.raises(runlake.RunlakeError, match='Did you mean "attempts"'):
        opened.table("atempts")


def test_the_connection_has_every_view(opened):
    names = opened.connection.execute(
        "select view_name from duckdb_views() where schema_name = 'main' and not internal"
    )
    assert set(public_views()) <= {name for (name,) in names.fetchall()}
    assert opened.connection.execute("select count(payload) from messages").fetchall() == [(0,)]
    assert opened.table("runs").count().execute() == 2


def test_open_takes_a_scope_and_content(opened):
    narrow = runlake.open(opened.path, batch="2026-03-02", include_content=True)
    assert narrow.table("nodes").run_id.nunique().execute() == 1
    assert CANARY in str(narrow.sql("select payload from messages").execute())
    assert narrow.query("select run_id from runs").fetchall() == [("run-1",)]


def test_an_open_lake_is_one_commit_until_it_is_refreshed(opened, lake, store):
    growing = record(store, "run-2", ok=False, start=START + timedelta(days=2))
    whole = keep_lines(growing, 5)
    lake("ingest", store)
    assert (opened.table("runs").count().execute(), opened.gate().verdict, opened.commit) == (2, "pass", 1)
    assert opened.refresh().table("runs").count().execute() == 3
    growing.write_bytes(whole)
    opened.ingest(store)  # its own changes show at once
    assert (opened.gate().verdict, opened.commit) == ("fail", 3)
    assert "FAIL" in repr(opened.gate()) and "commit 3" in repr(opened)

    earlier = runlake.open(lake.path, at=2)
    assert earlier.eval("run-2")["runlake"]["status"] == "running"  # though the log has grown since
    with pytest.raises(runlake.RunlakeError, match="commit 2"):
        earlier.ingest(store)
    assert lake("gate", "--at", 1).json["batch"] == "2026-03-02"
    assert len(lake("runs", "--at", 1, "--format", "json").json) == 2
    assert "from 1 to 3" in lake("runs", "--at", 9, expect=1).stderr


def test_a_catalog_stands_alone(opened, lake, tmp_path):
    lake("catalog", "-o", "plain.duckdb")
    lake("catalog", "-o", "whole.duckdb", "--include-content", "--batch", "2026-03-01")
    lake.path.rename(tmp_path / "gone")
    program = """
import duckdb
c = duckdb.connect("plain.duckdb", read_only=True, config={"enable_external_access": False})
rows = lambda query: c.execute(query).fetchall()
views = rows("select view_name from duckdb_views() where schema_name = 'main' and not internal")
print(len(views), sum(len(rows(f"from {view}")) > 0 for (view,) in views))
print(rows("select sum(tokens), (select count(*) from nodes_at('run-0', 4)), (from about) from run_metrics"))
print(rows("select comment from duckdb_columns() where table_name = 'attempts' and column_name = 'fence'"))
"""
    printed = subprocess.check_output([sys.executable, "-I", "-c", program], text=True)
    views, with_rows = map(int, printed.split()[:2])
    assert views == len(public_views()) + 1 and with_rows > 15
    assert "(201, 2, 'A snapshot of commit 1" in printed and "fencing number" in printed
    with (
        duckdb.connect("plain.duckdb", read_only=True) as plain,
        duckdb.connect("whole.duckdb", read_only=True) as whole,
    ):
        tables = plain.execute("select schema_name, table_name from duckdb_tables()").fetchall()
        assert CANARY not in str([plain.execute(f"from {schema}.{table}").fetchall() for schema, table in tables])
        assert CANARY in str(whole.execute("select payload from messages").fetchall())
        everything = whole.execute("select schema_name, table_name from duckdb_tables()").fetchall()
        assert "run-1" not in str([whole.execute(f"from {schema}.{table}").fetchall() for schema, table in everything])


def test_queries_from_a_file_and_stdin_with_parameters(opened, lake, tmp_path):
    query = "select run_id from run_metrics where tokens > $least and run_id <> $name; -- é"
    flags = "--param", "least=100", "--param", "name=' or 1=1 --", "--format", "csv"
    (tmp_path / "q.sql").write_text(query, encoding="utf-8-sig")
    assert lake("sql", "-f", "q.sql", *flags).text.split() == ["run_id", "run-1"]
    command = [sys.executable, "-m", "runlake", "sql", *flags, "--lake", lake.path]
    assert subprocess.check_output(command, input=query.encode()).split() == [b"run_id", b"run-1"]
    assert "least" in lake("sql", query, expect=1).stderr
    assert "tokens" in lake("sql", "select token from run_metrics", expect=1).stderr


@pytest.mark.parametrize(
    ("flags", "found"),
    [
        (["--status", "succeeded", "--source", "graphrun", "--label", "case_id=job"], ["run-0", "run-1"]),
        (["--label", "batch=2026-03-02"], ["run-1"]),
        (["--label", "team=x"], []),
        (["--since", "2026-03-02"], ["run-1"]),
        (["--until", "2026-03-02T03:00+02:00"], ["run-0"]),
        (["--since", "1h"], []),
    ],
)
def test_runs_can_be_filtered(opened, lake, flags, found):
    assert [run["run_id"] for run in lake("runs", *flags, "--format", "json").json] == found


def test_the_shell_completes_commands_and_batches(opened, lake, monkeypatch):
    def complete(words):
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(len(words.split()) - 1))
        return subprocess.check_output([sys.executable, "-m", "runlake"], text=True).split()

    monkeypatch.setenv("_RUNLAKE_COMPLETE", "complete_bash")
    assert complete("runlake ing") == ["ingest"]
    assert complete(f"runlake runs --lake {lake.path} --batch 2026") == ["2026-03-02", "2026-03-01"]
