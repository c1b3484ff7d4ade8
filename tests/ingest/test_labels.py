"""Labels, and the batches and cases that follow from them."""

from datetime import timedelta

import pytest

from support.logs import CANARY, START, edit, keep_lines, record, states


def labels(lake, columns):
    return {row.pop("run_id"): tuple(row.values()) for row in lake.rows(f"select run_id, {columns} from runs")}


def test_a_growing_folder_without_labels_has_a_batch_each_night(lake, store):
    for night in range(2):
        for case in "build", "deploy":
            record(store, f"{case}-{night}", case=case, ok=night == 0, start=START + timedelta(days=night))
        lake("ingest", store)
    batches = lake("batches", "--format", "json").json
    assert [(it["suite"], it["batch"], it["cases"], it["success_rate"]) for it in batches] == [
        ("default", "2026-03-01", 2, 1),
        ("default", "2026-03-02", 2, 0),
    ]
    assert lake("gate", expect=2).json["batch"] == "2026-03-02"


def test_team_runs_of_one_graph_are_one_case(lake, store):
    def rename_a_node(records):
        for state in states(records):
            state["definition"]["nodes"][1]["id"] = "ship"

    for run_id in "a", "b", "c":
        path = record(store, run_id, case=f"team-definition:{run_id}")
    edit(path, rename_a_node)
    lake("ingest", store)
    cases = labels(lake, "case_id")
    assert cases["a"] == cases["b"] != cases["c"]


def test_a_label_applies_to_new_runs_only(lake, store):
    path = record(store, "monday")
    whole = keep_lines(path, 5)
    lake("ingest", store, "--label", "commit_sha=abc")
    path.write_bytes(whole)
    record(store, "tuesday")
    lake("ingest", store, "--label", "commit_sha=def", "--label", "team=x")
    assert labels(lake, "batch, labels['team']") == {"monday": ("abc", None), "tuesday": ("def", "x")}
    assert "runlake label" in lake("ingest", store, "--label", "commit_sha=ghi").stderr


def test_labels_from_fields_ids_paths_and_files(lake, tmp_path):
    record(tmp_path / "night-7", "fix.s3", metadata={"model": "small", "task.name": 4.0, "prompt": CANARY})
    record(tmp_path / "night-7", "odd")
    (tmp_path / "runs.csv").write_text("\ufeffExported today\n\nRun ID;Seed;Fault\nodd;9,0;slow disk\nghost;1;\n;;\n")
    result = lake(
        "ingest",
        tmp_path / "night-7",
        *("--map", "model=definition.metadata.model", "--map", "case_id=definition.metadata.task.name"),
        *("--map", "nothing=no.such.field"),
        *("--label-from", r"run_id=\.s(?<seed>\d+)$", "--label-from", r"path=(?P<batch>night-\d+)/"),
        *("--labels", tmp_path / "runs.csv"),
    )
    assert labels(lake, "batch, case_id, seed, fault, labels['model']") == {
        "fix.s3": ("night-7", "4", "3", None, "small"),
        "odd": ("night-7", "job", "9", "slow disk", None),
    }
    assert "ghost" in result.stderr and "no.such.field" in result.stderr


def test_rules_that_come_later_fill_gaps_but_undo_no_correction(lake, store):
    record(store, "fix.s3", metadata={"model": "small"})
    lake("ingest", store)
    lake("label", "fix.s3", "case_id=corrected")
    pattern = r"run_id=(?P<case_id>\w+)\.s(?P<seed>\d+)"
    lake("ingest", store, "--label-from", pattern, "--map", "model=definition.metadata.model")
    assert labels(lake, "case_id, seed, labels['model']") == {"fix.s3": ("corrected", "3", "small")}


def test_a_label_file_means_the_run_of_its_own_load(lake, tmp_path):
    for night in 0, 1:
        folder = record(tmp_path / f"night-{night}", "run-1", start=START + timedelta(days=1 - night)).parent
        (folder / "runs.csv").write_text(f"run_id,seed\nrun-1,{night}\n")
        lake("ingest", folder, "--labels", folder / "runs.csv")
    assert lake.column("select seed from runs order by loaded_at") == ["0", "1"]


def test_correcting_labels(lake, store):
    for run_id in "a", "b":
        record(store, run_id)
    lake("ingest", store, "--label", "seed=1")
    assert "--all" in lake("label", "batch=v1", expect=1).stderr
    assert "2 runs" in lake("label", "--batch", "2026-03-01", "--label", "batch=v1").stderr
    lake("label", "a", "--unset", "seed", "suite=it's")
    assert labels(lake, "suite, batch, seed") == {"a": ("it's", "v1", None), "b": ("default", "v1", "1")}
    assert "--suite" in lake("gate", expect=1).stderr
    lake("gate", "--suite", "it's")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--label", "batch="], "shell variable"),
        (["--label", "batch"], "KEY=VALUE"),
        (["--label", "seed=1", "--map", "seed=x"], "Keep one"),
        (["--label-from", "name=(?P<a>.)"], "run_id="),
        (["--label-from", "run_id=(?P<a>"], "not a regular expression"),
        (["--label-from", "run_id=(.)"], "no named group"),
        (["--labels", "absent.csv"], "absent.csv"),
        (["--labels", "twice.csv"], "line 3"),
        (["--labels", "headless.csv"], "run_id"),
    ],
)
def test_bad_label_flags_load_nothing(lake, store, tmp_path, flags, message):
    record(store, "a")
    (tmp_path / "twice.csv").write_text("run_id,seed\na,1\na,2\n")
    (tmp_path / "headless.csv").write_text("a,1\n")
    assert message in lake("ingest", store, *flags, expect=1).stderr
    assert not lake.path.exists()
