"""What holds for every file and view in sql/."""

import duckdb
import pytest

from runlake.lake import library
from runlake.lake.queries import public_names, public_views
from support.commands import runlake
from support.corpus import ROOT, needs_corpus


def test_the_sql_runs_as_it_stands_in_duckdb():
    """Statement by statement, with nothing of ours in between; those that come too early get another turn."""
    with duckdb.connect(config={"python_enable_replacements": False}) as connection:
        texts = (path.read_text(encoding="utf-8") for path in sorted((ROOT / "sql").rglob("*.sql")))
        waiting = [statement.query for text in texts for statement in connection.extract_statements(text)]
        while waiting:
            failed = {}
            for statement in waiting:
                try:
                    connection.execute(statement)
                except duckdb.CatalogException as error:
                    failed[statement] = error
            assert len(failed) < len(waiting), next(iter(failed.values()))
            waiting = list(failed)
        assert connection.execute("select count(*) from batch_metrics").fetchall() == [(0,)]


def test_every_file_opens_with_its_grain():
    without_rows = {"base.sql", "javascript.sql", "macros.sql", "raw.sql"}  # renamings, scalar macros, declarations
    openings = {path: path.read_text(encoding="utf-8").partition("\ncreate")[0] for path in ROOT.glob("sql/**/*.sql")}
    assert [path for path, text in openings.items() if "row" not in text and path.name not in without_rows] == []


def test_every_public_object_says_what_it_is():
    assert [name for name in public_names() if not library.definitions()[name].comment] == []


def test_every_column_has_a_comment(lake, store):
    (store / "s.csv").write_text("case_id,success\na,1\n")
    lake("ingest", store)
    columns = lake.rows(
        "select table_name, column_name, comment from duckdb_columns() where schema_name = 'main' and not internal"
    )
    assert {it["table_name"] for it in columns} == set(public_views())
    assert [(it["table_name"], it["column_name"]) for it in columns if not it["comment"]] == []


def test_schema_needs_no_lake():
    assert "nodes_at(of_run, at_seq)" in runlake("schema", expect=0).text
    assert "Attempts that repeat" in runlake("schema", "run_metrics", expect=0).text
    assert 'Did you mean "attempts"' in runlake("schema", "attemps", expect=1).stderr


@needs_corpus
@pytest.mark.parametrize(
    ("view", "key"),
    [
        ("runs", "run_id"),
        ("run_metrics", "run_id"),
        ("events", "run_id, seq"),
        ("nodes", "run_id, node_id"),
        ("node_history", "run_id, node_id, from_seq"),
        ("edges", "run_id, position"),
        ("attempts", "run_id, attempt_id"),
        ("artifacts", "run_id, artifact_id"),
        ("effects", "run_id, effect_id"),
        ("messages", "run_id, message_id"),
        ("handoffs", "run_id, handoff_id"),
        ("human_tasks", "run_id, human_task_id"),
        ("agents", "run_id, agent_id"),
        ("loops", "run_id, loop_id"),
        ("critical_path", "run_id, node_id"),
    ],
)
def test_a_view_has_its_grain_and_a_scope_changes_no_row(corpus_lake, view, key):
    rows = corpus_lake.rows(f"from {view} order by {key}")
    assert len({tuple(row[column] for column in key.split(", ")) for row in rows}) == len(rows) > 0
    run = rows[len(rows) // 2]["run_id"]
    assert corpus_lake.rows(f"from {view} order by {key}", "--run", run) == [it for it in rows if it["run_id"] == run]
