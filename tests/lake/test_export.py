"""A lake with content can stand in for its GraphRun logs."""

import json
import stat

from runlake import Lake
from support.commands import runlake
from support.lakes import bytes_in
from support.logs import edit, keep_lines, record, records_of, states


def test_logs_come_back_byte_for_byte_and_private(lake, store, tmp_path):
    record(store, "plain")
    record(store, "a/b:c", ok=False, retries=2, metadata={"9": 1e21, "10": "\ud800 \ufdd0d800 \u2028", "é": 1e-7})
    lake("ingest", store, "--include-content")
    assert "Exported 2 runs" in lake("export", "-o", "out").stderr
    assert bytes_in(tmp_path / "out") == bytes_in(store)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "out").iterdir()} == {0o600}
    assert list(Lake(lake.path).export("plain", output="one")) == ["plain"]


def test_a_log_that_was_spelt_otherwise_keeps_its_records_and_hashes(lake, store, tmp_path):
    def make_odd(records):
        records[2] |= {"added_later": {"b": 1, "a": [2.5]}, "timestamp": ""}
        states(records)[3] |= {"timers": None, "unheardOf": [1], "messages": [["m", {}], ["m", {"id": "m"}]]}
        del states(records)[4]["agents"]

    log = edit(record(store, "odd"), make_odd)
    originals = records_of(log)
    log.write_text("\ufeff" + "".join(json.dumps(dict(reversed(it.items()))) + "\r\n" for it in originals))
    lake("ingest", store, "--include-content")
    lake("export", "-o", "out")
    assert records_of(tmp_path / "out" / log.name) == originals


def test_runs_that_share_an_id_go_to_separate_folders(lake, tmp_path):
    logs = [record(tmp_path / "logs" / str(tokens), "run-1", tokens=tokens) for tokens in (1, 2)]
    record(tmp_path / "logs", "alone")
    lake("ingest", "logs", "--include-content")
    paths = Lake(lake.path).export(output=tmp_path / "out")
    assert paths.pop("alone").parent == tmp_path / "out"
    assert {path.read_bytes() for path in paths.values()} == {log.read_bytes() for log in logs}
    for path in paths.values():
        runlake("inspect", "run-1", "--state-dir", path.parent, expect=0)


def test_without_all_its_content_nothing_is_written(lake, store, tmp_path):
    log = record(store, "grown")
    whole = keep_lines(log, 5)
    lake("ingest", store, "--include-content")
    log.write_bytes(whole)
    record(store, "bare")
    lake("ingest", store)
    refusal = lake("export", "-o", "out", expect=1).stderr
    assert "lacks for 2 runs: bare, grown" in refusal
    assert "--include-content" in refusal
    assert not (tmp_path / "out").exists()


def test_no_other_file_is_overwritten(lake, store):
    log = record(store, "r")
    lake("ingest", store, "--include-content")
    lake("export", "-o", store)
    log.write_bytes(b"something else")
    assert "exists with other contents" in lake("export", "-o", store, expect=1).stderr
    assert list(bytes_in(store).values()) == [b"something else"]


def test_what_cannot_be_exported_is_said(lake, store):
    keep_lines(record(store, "torn"), 5, torn=True)
    (store / "scores.csv").write_text("run_id,case_id,success\nscored,a,1\n")
    lake("ingest", store, "--include-content")
    said = lake("export", "-o", "out").stderr
    assert "Left out 1 run" in said
    assert "half a record" in said
    assert "Only GraphRun" in lake("export", "scored", "-o", "out", expect=1).stderr
