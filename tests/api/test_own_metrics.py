"""Users' metric files: what they can do, and what they cannot."""

import hashlib
from datetime import timedelta

import pytest

from runlake.lake import user_metrics
from support.commands import LakeCommands
from support.logs import CANARY, START, record
from support.scores import checks

THRIFT = """
select run_id, tokens / greatest(2, (select count(*) from nodes_at('a-0', 99))) as per_node
from run_metrics -- of ours alone
where run_id <> 'none';
"""


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    for night, batch in enumerate("ab"):
        for seed in range(5):
            record(
                folder / "logs", f"{batch}-{seed}", tokens=1000 + 50 * night + seed, start=START + timedelta(days=night)
            )
    lake = LakeCommands(folder / "lake")
    lake("ingest", folder / "logs", "--include-content")
    return lake


@pytest.fixture
def define(tmp_path):
    def write(sql, worse='per_node = "higher"'):
        (tmp_path / "own.sql").write_text(sql, encoding="utf-8")
        (tmp_path / "runlake.toml").write_text(f'[[metrics]]\nfile = "own.sql"\nworse = {{ {worse} }}')

    return write


def test_it_is_a_metric_like_ours(lake, define, tmp_path):
    define(THRIFT)
    assert lake.value("select per_node from run_metrics where run_id = 'b-0'") == 525
    lake("eval", "a-0", "--thresholds", '{"per_node": {"max": 499}}', expect=2)
    lake("gate", "--thresholds", '{"per_node": {"max": 527}, "mean_per_node": {"min": 526}}')
    gate = lake("gate", "--baseline", "previous", expect=2).json
    assert checks(gate)["regression.per_node"]["status"] == "fail"
    assert gate["provenance"]["metric_files"] == {"own.sql": "sha256:" + hashlib.sha256(THRIFT.encode()).hexdigest()}
    lake("gate", "--baseline", "previous", "--thresholds", '{"per_node": {"tolerance": 30}}')
    lake("report", "-o", "report.html")
    assert "per_node" in (tmp_path / "report.html").read_text(encoding="utf-8").partition('id="spread"')[2]
    define(THRIFT, 'per_node = "lower"')
    lake("gate", "--baseline", "previous")


def test_no_value_never_passes(lake, define):
    define("select run_id, 0 / 0 as per_node from runs where run_id <> 'b-0'")
    lake("gate", "--thresholds", '{"per_node": {"max": 1}}', expect=3)
    lake("gate", "--baseline", "previous", expect=3)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select 'a-0' as run_id, length(content) as per_node from read_text('{tmp}/private.txt')", "disabled"),
        ("select 'a-0' as run_id, count(*) as per_node from glob('{tmp}/*')", "disabled"),
        ("select run_id, 1 as per_node from read_parquet('{lake}/content/*/*/*.parquet')", "disabled"),
        ("select 'a-0' as run_id, count(*) as per_node from read_csv('http://127.0.0.1:9/x.csv')", "own.sql: "),
        ("select run_id, 1 as per_node from raw.content", "does not exist"),
        ("copy (select 1) to '{tmp}/written.csv'", "one SELECT"),
        ("select 1; copy (select 1) to '{tmp}/written.csv'", "one SELECT"),
        ("from query('copy (select 1) to ''{tmp}/written.csv''')", "SELECT"),
        ("from enable_logging(storage = 'file', storage_path = '{tmp}/written.csv')", "own.sql"),
        ("attach '{tmp}/written.duckdb'", "one SELECT"),
        ("load httpfs", "one SELECT"),
        ("install httpfs", "one SELECT"),
        ("set enable_external_access = true", "one SELECT"),
        ("from sqlite_scan('{tmp}/private.txt', 't')", "extension"),
        ("select 'a-0' as run_id, len(range(4000000000)) as per_node", "own.sql"),
        ("select 'a-0' as run_id, 1 as per_nod", 'Did you mean "per_nod"'),
        ("select run_id, 1 as per_node, 2 as more from runs", "which way it is worse"),
        ("select run_id, status as per_node from runs", "VARCHAR"),
        ("select run_id, 1 as per_node from nodes", "several rows"),
    ],
    ids=range(19),
)
def test_what_a_file_cannot_do(lake, define, tmp_path, sql, message):
    (tmp_path / "private.txt").write_text(CANARY)
    define(sql.format(tmp=tmp_path, lake=lake.path))
    result = lake("sql", "from run_metrics", expect=1)
    assert message in result.stderr and CANARY not in result.stderr
    assert list(tmp_path.glob("written*")) == []


def test_it_sees_no_content_even_when_the_query_may(lake, define):
    define("select run_id, count(payload) as per_node from messages group by run_id")
    assert lake.column("select distinct per_node from run_metrics", "--include-content") == [0]


def test_it_cannot_run_for_ever(lake, define, monkeypatch):
    monkeypatch.setattr(user_metrics, "MOST_SECONDS", 2)
    define("select 'a-0' as run_id, sum(hash(a.range + b.range)) as per_node from range(10000000) a, range(10000000) b")
    assert "was stopped" in lake("gate", expect=1).stderr


def test_it_cannot_replace_one_of_ours(lake, define):
    define("select run_id, 1 as success from runs", 'success = "lower"')
    assert "already a metric" in lake("gate", expect=1).stderr
