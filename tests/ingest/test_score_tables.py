"""Score tables, as harnesses write them and spreadsheets save them."""

import json

import duckdb
import pytest

from support.logs import CANARY, record

MAP = "--map", "case_id=task", "--map", "seed=trial", "--map", "batch=model", "--map", "success=correct"
CLEAN = f"task,trial,model,correct,f1,answer\na,1,m,1,0.5,{CANARY}\na,2,m,0,1250.25,x\nb,1,m,1,,z\n"
ROWS = [
    {"task": "a", "trial": 1, "model": "m", "correct": True, "f1": 0.5, "answer": CANARY},
    {"task": "a", "trial": 2, "model": "m", "correct": False, "f1": 1250.25, "answer": "x"},
    {"task": "b", "trial": 1, "model": "m", "correct": True, "f1": None, "answer": "z"},
]
EXPECTED = [("m", "a", "1", 1, 0.5), ("m", "a", "2", 0, 1250.25), ("m", "b", "1", 1, None)]


def table(lake):
    query = """
        select batch, case_id, seed, success, value from trials
        left join (from scores where name = 'f1') using (run_id) order by all
    """
    return [tuple(row.values()) for row in lake.rows(query)]


@pytest.fixture
def load(lake, tmp_path):
    def ingest(text, *flags, name="scores.csv", expect=0):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return lake("ingest", tmp_path / name, *flags, expect=expect)

    return ingest


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.csv", CLEAN),
        ("s.tsv", CLEAN.replace(",", "\t")),
        ("s.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("s.csv", CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1250.25", "1.250,25")),
        ("s.csv", CLEAN.replace("1250.25", '"1,250.25"').replace(",,z", ",NaN,z")),
        ("s.CSV", "Results, by task\n\n" + CLEAN.replace("task,trial", " Task ,TRIAL").replace("\nb", "\n,,,,,\n\nb")),
        ("s.csv", "task,trial,model,correct,f1\na,1.0,m,C,.5\na,2.0,m,I,1.25025e3\nb,1.0,m,pass,n/a\n"),
        ("s.csv", "task,trial,model,correct,f1\na,1,m,1.0,0.5\na,2,m,FALSE,1250.25\nb,1,m,true,\n"),
        ("s.json", json.dumps(ROWS, indent=1)),
        ("s.jsonl", "".join(json.dumps(row) + "\n" for row in ROWS).replace("null", "NaN")),
    ],
    ids=range(10),
)
def test_every_spelling_gives_the_clean_files_result(lake, load, name, text):
    load(text, *MAP, name=name)
    assert table(lake) == EXPECTED
    assert CANARY not in str([lake.rows(f"from raw.{it}") for it in ("runs", "events", "labels", "scores")])


def test_other_columns_show_what_a_mark_means_and_accents_have_one_spelling(lake, load):
    load("case_id;f1;tokens\ncafé menu;0,5;1.250\ncafe\u0301\xa0menu;1;15.300\n")
    assert lake.rows("select runs, mean_tokens from case_metrics") == [{"runs": 2, "mean_tokens": 8275}]
    assert "decimals or thousands" in load("case_id;tokens\na;1.250\n", name="bare.csv", expect=1).stderr
    assert "ISO 8601" in load("case_id,f1,started_at\na,1,01/02/2026\n", name="dated.csv", expect=1).stderr


def test_parquet(lake, tmp_path):
    (tmp_path / "s.csv").write_text(CLEAN)
    with duckdb.connect() as connection:
        connection.execute("copy (from 's.csv') to 's.parquet'")
    lake("ingest", "s.parquet", *MAP)
    assert table(lake) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("a,2,m,0", "a,2,m,0.5"), 'line 3: column "correct" gives success, so it must be 0 or 1'),
        (CLEAN.replace("a,2,m,0", "a,2,m,maybe"), "line 3"),
        (CLEAN.replace("0.5", '"1,250"').replace("1250.25", "7"), "decimals or thousands"),
        (CLEAN.replace("0.5", '"0,5"'), "both decimal points and decimal commas"),
        (CLEAN.replace("0.5", "50%"), "not a plain number"),
        (CLEAN + "b,2,m", "line 5: the row has 3 cells"),
        (CLEAN + 'b,2,m,1,1,"cut', "quotes"),
        (CLEAN + ",,,1,,\n", "names no case"),
        (CLEAN + "Total,,,1,,\n", "looks like a total"),
        (CLEAN.replace("correct", "corect"), 'Did you mean "corect"'),
        (CLEAN.replace("answer", "F1"), "2 times"),
        (CLEAN.partition("\n")[0], "no rows"),
        (CLEAN.replace("task", "job"), "its columns are job, trial"),
        (CLEAN.replace("x", "é").encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
    ids=range(15),
)
def test_a_table_that_could_be_misread_is_refused_whole(lake, load, text, message):
    result = load(text, *MAP, expect=1)
    assert message in result.stderr and CANARY not in result.stderr
    assert lake("gate", expect=None).code in (1, 3)


def test_a_cut_json_table_is_refused(load):
    cut = json.dumps(ROWS[0]) + '\n{"task": "a", "tri'
    assert "not valid JSON" in load(cut, *MAP, name="s.jsonl", expect=1).stderr


@pytest.mark.parametrize("blank", ["", "NaN"])
def test_no_value_is_neither_a_pass_nor_a_zero(lake, load, blank):
    load(f"case_id,seed,success,f1\na,1,1,1\na,2,{blank},{blank}\n")
    assert lake.column("select success from trials order by seed") == [1, None]
    assert lake.value("select success_rate from batch_metrics") is None
    for thresholds in "{}", '{"success_rate": {"min": 0.1}}', '{"f1": {"min": 0}}', '{"mean_f1": {"min": 0}}':
        assert b"NaN" not in lake("gate", "--thresholds", thresholds, expect=3).stdout


def test_two_rows_for_one_case_and_seed_are_two_runs(lake, load):
    load("case_id,seed,success\na,1,1\na,1,1\n")
    assert lake.value("select runs from case_metrics") == 2


def test_a_copy_adds_nothing_however_it_is_sorted(lake, load):
    header, *rows = CLEAN.splitlines()
    load(CLEAN, *MAP)
    load(CLEAN, *MAP)
    load("\n".join([header, *reversed(rows)]), *MAP, name="copy.csv")
    assert table(lake) == EXPECTED
    assert "1 new run" in load(CLEAN + "a,1,n,1,,\n", *MAP, name="next.csv").stderr


def test_a_corrected_file_replaces_its_rows_and_tomorrows_file_keeps_them(lake, load):
    load(CLEAN, *MAP)
    assert "replaces 1 run" in load(CLEAN.replace("a,2,m,0", "a,2,m,1"), *MAP).stderr
    load(CLEAN.replace(",m,", ",n,"), *MAP)
    assert lake.column("select successes from batch_metrics order by batch") == [3, 2]


def test_the_same_results_on_another_night_are_that_nights(lake, load):
    for night in "monday", "tuesday":
        load("case_id,seed,success\na,1,1\n", "--label", f"batch={night}")
    load("case_id,seed,success\na,1,1\na,1,0\n", "--label", "batch=wednesday")  # this one only grew
    assert [(it["batch"], it["runs"]) for it in lake.rows("from batches")] == [
        ("monday", 1),
        ("tuesday", 1),
        ("wednesday", 1),
    ]


def test_shards_without_seeds_add_up(lake, load):
    load("case_id,success\na,1\nb,1\n", "--label", "batch=x", name="one.csv")
    load("case_id,success\na,1\nb,0\n", "--label", "batch=x", name="two.csv")
    assert lake.column("select runs from case_metrics") == [2, 2]


def test_rows_attach_to_the_runs_that_they_name(lake, load, store):
    record(store, "stored")
    lake("ingest", store)
    record(store, "same-load")
    (store / "scores.csv").write_text("run_id,success,grade,seed\nstored,0,3,7\nsame-load,1,5,8\n")
    lake("ingest", store)
    assert lake.rows("select run_id, success, terminal_success, seed from trials order by 1") == [
        {"run_id": "same-load", "success": 1, "terminal_success": 1, "seed": "8"},
        {"run_id": "stored", "success": 0, "terminal_success": 1, "seed": "7"},
    ]
    assert lake("gate", "--thresholds", '{"grade": {"min": 4}}', expect=2).json["checks"][-1]["runs"] == ["stored"]
    lake("eval", "stored", "--thresholds", '{"grade": {"min": 3}}')
    load("run_id,grade\nstored,4\n", name="regraded.csv")
    lake("gate", "--thresholds", '{"grade": {"min": 4}}')


def test_scores_that_come_before_their_log_wait_for_it(lake, load, store):
    assert "not in the lake" in load("run_id,success\nlate,0\n", name="bare.csv", expect=1).stderr
    load("run_id,case_id,success\nlater,job,0\n")
    for run_id in "late", "later":
        record(store, run_id)
    lake("ingest", store, "bare.csv")
    assert lake.rows("select distinct source, success from runs join run_metrics using (run_id)") == [
        {"source": "graphrun", "success": 0}
    ]
    assert (lake.value("select count(*) from runs"), lake.rows("from rejects")) == (2, [])


def test_a_label_file_beside_the_logs_is_no_score_table(lake, store):
    record(store, "a")
    (store / "runs.csv").write_text("run_id,case_id,seed,model\nz,x,1,big\n")
    lake("ingest", store)
    assert lake.column("select run_id from runs") == ["a"]


def test_a_score_tables_run_can_be_inspected_and_evaluated(lake, load):
    load("run_id,case_id,success,tokens\nr,a,1,50\n")
    assert lake("inspect", "r").json["status"] == "scored"
    assert lake("eval", "r", "--thresholds", '{"total_tokens": {"max": 50}}').json["gate"]["passed"]
    assert lake("eval", "r", "--thresholds", '{"retries": {"max": 9}}', expect=3).json["gate"]["passed"] is False
