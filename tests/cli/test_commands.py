"""The command line's manners."""

import json
import os
import pty
import subprocess
import sys

import duckdb
import pytest
import typer

from runlake import Lake
from runlake.cli import app
from support.commands import runlake
from support.logs import record

COMMANDS = typer.main.get_command(app).commands


@pytest.fixture
def loaded(lake, store):
    record(store, "run-41")
    lake("ingest", store)
    return lake


@pytest.mark.parametrize("command", [*COMMANDS, *(f"graph {name}" for name in COMMANDS["graph"].commands)])
def test_help_has_an_example(command):
    assert f"Example: runlake {command}" in " ".join(runlake(*command.split(), "--help", expect=0).text.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evel"], "eval"),
        (["eval"], "--all"),
        (["eval", "run-14"], 'Did you mean "run-41"'),
        (["inspect", "\udcff"], "UTF-8"),
        (["diff", "run-41", "--from-seq", "2"], "--to-seq"),
        (["inspect", "run-41", "--at-seq", "abc"], "not a sequence number"),
        (["inspect", "run-41", "--at-seq", "-1"], "from 2 to 14"),
        (["inspect", "run-14", "--state-dir", "store"], 'Did you mean "run-41"'),
        (["inspect", "run-41", "--state-dir", "nowhere"], "no store"),
        (["inspect", "run-41", "--state-dir", "store", "--store", "csv"], "jsonl or sqlite"),
        (["ingest", "nowhere"], "no file or folder"),
        (["ingest", ""], "shell variable"),
        (["sql", "from run"], 'Did you mean "runs"'),
        (["sql", "selec 1"], "syntax error"),
        (["sql", "select status::int from runs"], "Conversion"),
        (["sql", " "], "empty"),
        (["sql", "select 1 as a, 2 as a", "--format", "json"], "same name"),
        (["runs", "--format", "xml"], "parquet"),
        (["runs", "--suite", "defalt"], 'Did you mean "default"'),
        (["runs", "-o", "store"], "is a folder"),
        (["nightly"], "no runlake.toml"),
    ],
)
def test_a_mistake_exits_1_and_says_what_to_do(loaded, arguments, message):
    result = loaded(*arguments, expect=1)
    assert message in result.stderr and result.stderr.startswith("error: ") and not result.stdout


@pytest.mark.parametrize(("seq", "through"), [("2.9", 2), ("0x3", 3), ("1e9", 14), ("Infinity", 14), ("", 14)])
def test_a_seq_is_read_as_javascript_reads_it(loaded, seq, through):
    assert loaded("inspect", "run-41", "--at-seq", seq).json["throughSeq"] == through


def test_which_lake_or_store_is_meant(tmp_path, monkeypatch):
    record(tmp_path / "cc-home/app-server/graph-runs", "upstream")
    assert runlake("eval", "upstream", expect=0).json["report"]["runId"] == "upstream"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cc-home"]
    runlake("ingest", "cc-home", expect=0)
    (tmp_path / "runlake.toml").write_text('lake = "configured"')
    runlake("ingest", "cc-home", expect=0)
    monkeypatch.setenv("RUNLAKE_LAKE", "from-env")
    runlake("ingest", "cc-home", expect=0)
    assert sorted(path.parent.name for path in tmp_path.glob("*/commits")) == ["configured", "from-env", "lake"]
    assert "no lake" in runlake("eval", "upstream", "--lake", "mistyped", expect=1).stderr


def test_table_formats(loaded, tmp_path):
    query = "select run_id, -1 as n, '-2' as t, null as nothing, 'nan'::double as x, '{\"a\":1}'::json as j from runs"
    assert loaded.rows(query) == [{"run_id": "run-41", "n": -1, "t": "-2", "nothing": None, "x": None, "j": {"a": 1}}]
    assert loaded("sql", query, "--format", "csv").text.splitlines()[1].startswith("run-41,-1,-2,,")
    assert loaded("sql", query).text.split()[6:10] == ["run-41", "-1", "-2", "-"]
    assert loaded.rows("from runs where false") == []
    loaded("runs", "-o", "out/runs.parquet")
    assert duckdb.execute("select run_id from 'out/runs.parquet'").fetchall() == [("run-41",)]


def test_a_failed_query_leaves_the_old_file(loaded, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    loaded("sql", "select status::int from runs", "-o", "out.csv", expect=1)
    assert [path.read_text() for path in tmp_path.glob("*out.csv*")] == ["old"]


def test_the_api_gives_what_the_commands_print(loaded):
    lake = Lake(loaded.path)
    assert lake.inspect("run-41", at_seq=5) == loaded("inspect", "run-41", "--at-seq", "5").json
    assert (
        lake.diff("run-41", from_seq=2, to_seq=9) == loaded("diff", "run-41", "--from-seq", "2", "--to-seq", "9").json
    )
    assert lake.eval_all().answers == [lake.eval("run-41")] == [json.loads(loaded("eval", "--all").stdout)]
    assert lake.query("select tokens from run_metrics where run_id = ?", ["run-41"]).fetchall() == [(100,)]


def test_a_closed_pipe_is_no_error(loaded):
    command = [sys.executable, "-m", "runlake", "sql", "from range(500000)", "--lake", loaded.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_terminal_gets_a_progress_bar(store):
    record(store, "run-1")
    screen, terminal = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "CI"} | {"TERM": "xterm"}
    subprocess.run([sys.executable, "-m", "runlake", "ingest", store], stderr=terminal, env=environment, check=True)
    assert b"Reading logs" in os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
