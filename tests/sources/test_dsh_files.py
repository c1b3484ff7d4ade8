"""DeepSeek Harness files as they grow, get upgraded, tear and rot; and what of them is stored."""

import json

import duckdb
import pytest

from runlake.lake.commits import read_snapshot
from runlake.lake.scopes import Cut, Scoped
from runlake.sources import limits
from support.dsh import Session, busy_session, frames


def test_a_growing_log_stays_one_run_and_a_shorter_copy_changes_nothing(lake, store, tmp_path):
    log = busy_session(version=0)
    lines = log.lines()
    in_a_stream = next(index for index, line in enumerate(lines) if b"text-chunks" in line) + 1
    for length in 1, in_a_stream, len(lines):
        log.write(store, packed=True, lines=lines[:length])
        lake("ingest", store)
    shorter = log.write(tmp_path / "copy", lines=lines[:in_a_stream])
    assert "0 new runs, 1 unchanged" in lake("ingest", shorter).stderr
    assert lake.rows("select run_id, status, events from runs") == [
        {"run_id": "s", "status": "completed", "events": log.seq}
    ]


def test_another_history_under_one_id_is_another_run(lake, store, tmp_path):
    Session().turn("one").answer().write(store)
    Session().turn("two").answer().write(tmp_path / "other")
    lake("ingest", store, tmp_path / "other")
    assert lake.value("select count(*) from runs where source_run_id = 's'") == 2


def test_the_highest_version_replaces_an_earlier_load(lake, store, tmp_path):
    old = Session(version=0).turn().answer()
    old.write(store)
    lake("ingest", store, "--label", "suite=kept")
    busy_session(version=3).write(store, packed=True)
    lake("ingest", store, old.write(tmp_path / "stale"))
    assert lake.rows("select run_id, suite, version, turns from runs join dsh.tasks using (run_id)") == [
        {"run_id": "s", "suite": "kept", "version": 3, "turns": 2}
    ]


def test_a_later_version_is_refused_by_name_and_its_stale_copy_is_not_read(lake, store):
    Session(version=3).turn().answer().write(store)
    Session(version=12).write(store, packed=True)
    Session("sound").turn().answer().write(store)
    assert "DSH format version 12, and runlake reads versions 0 to 4" in lake("ingest", store, expect=1).stderr
    assert lake.column("select run_id from runs") == ["sound"]


def test_a_torn_tail_loads_what_precedes_it_until_it_is_mended(lake, store):
    logs = {packed: Session(f"packed-{packed}").turn().answer().turn().step() for packed in (False, True)}
    for packed, log in logs.items():
        path = log.write(store, packed=packed)
        path.write_bytes(path.read_bytes()[:-20])
    assert "Torn" in lake("ingest", store).stderr
    query = "select distinct integrity, tokens from runs join run_metrics using (run_id)"
    assert lake.rows(query) == [{"integrity": "torn", "tokens": 11}]
    for packed, log in logs.items():
        log.reply().end_step().end_turn().write(store, packed=packed)
    assert "2 updated" in lake("ingest", store).stderr
    assert lake.rows(query) == [{"integrity": "ok", "tokens": 11}]


def test_every_cut_of_a_frame_is_torn_and_no_flipped_bit_passes_unnoticed():
    parts = list(frames(Session().turn().answer().turn().answer().lines()))
    packed, last_start = b"".join(parts), sum(map(len, parts[:-1]))
    whole, before_last = limits.read_zstd(packed), limits.read_zstd(packed[:last_start])
    assert not whole.torn
    for end in range(last_start + 1, len(packed)):
        cut = limits.read_zstd(packed[:end])
        assert cut.torn and cut.data.startswith(before_last.data) and whole.data.startswith(cut.data)
    for place in range(last_start):
        try:
            read = limits.read_zstd(packed[:place] + bytes([packed[place] ^ 0x10]) + packed[place + 1 :])
        except limits.BadZstd:
            continue
        assert read == whole  # a bit that the format does not use


def damaged_logs():
    lines = busy_session(version=0).lines()
    packed = b"".join(frames(lines))

    def with_line(line):
        return b"".join([*lines[:3], line, *lines[4:]])

    def with_fields(**fields):
        return with_line(json.dumps(json.loads(lines[3]) | fields).encode() + b"\n")

    return {
        "line 1: the log has no whole line": b"",
        "line 1: the first line is not a DSH session header": b"".join(lines[1:]),
        "line 4: the line is not valid JSON": with_line(lines[3][:-9] + b"\n"),
        "line 4: the line is not valid UTF-8": with_line(lines[3].replace(b"CANARY", b"\xff")),
        "line 4: the line is not a DSH event": with_fields(time="CANARY-soon"),
        "line 4: the event lacks a field": with_fields(type="tool/call"),
        "line 4: events are missing before this line": with_line(b""),
        "Zstandard data is damaged": packed[:300] + b"\0\0\0\0" + packed[304:],
    }


def test_damaged_logs_are_refused_by_name_and_the_rest_load(lake, store):
    busy_session("sound").write(store)
    (store / "notes.txt").write_text("not a log")
    (store / "session.jsonl").write_text('{"type": "session", "id": "of-another-tool", "version": 3}\n')
    damaged = damaged_logs()
    for index, stored in enumerate(damaged.values()):
        Session(f"damaged-{index}", version=0).write(store).write_bytes(stored)
    report = lake("ingest", store, expect=1).stderr
    for index, reason in enumerate(damaged):
        assert reason in next(line for line in report.splitlines() if f"damaged-{index}" in line)
    assert "Skipped 2 files" in report and "CANARY" not in report
    assert lake.column("select run_id from runs") == ["sound"]
    assert lake.value("select count(*) from rejects") == len(damaged)
    assert lake.value("select count(*) from rejects where run_id = 's' and batch is not null") == len(damaged) - 2


def test_a_repeated_seq_is_kept_in_file_order_and_reported(lake, store):
    log = Session().turn().step()
    log.seq -= 2
    log.reply().end_step().end_turn().write(store)
    assert "line 5: seq repeats or steps back" in lake("ingest", store).stderr
    assert lake.column("select source_seq from events order by seq") == [None, 0, 1, 2, 1, 2, 3]


def test_odd_text_and_shapes_from_before_the_first_release_load(lake, store):
    log = Session(version=0).turn("nul \0, separator \u2028, half a pair \ud83d").step()
    log.event("assistant/message", {"content": [], "usage": {"inputTokens": 3, "outputTokens": 4}})
    call = log.call("tool-\udc00", {})
    log.event("tool/result", {"callId": call, "content": [{"type": "chart", "content": {}}], "isError": True})
    path = log.end_step().end_turn().write(store)
    path.write_bytes(path.read_bytes().replace(b"\\u2028", "\u2028".encode()).replace(b"\n", b"\r\n"))
    lake("ingest", path.rename(store / "renamed.txt"), "--include-content")
    assert lake.rows("select tokens, tool_errors from run_metrics") == [{"tokens": 7, "tool_errors": 1}]
    assert lake.value("select title from dsh.titles", "--include-content").startswith("nul \0, separator \u2028")


def test_a_run_cut_at_any_seq_is_the_run_as_its_log_then_stood(lake, store):
    lines = busy_session().lines()
    for seq in range(len(lines)):
        log = Session(str(seq))
        log.write(store, lines=log.lines() + lines[1 : seq + 1])
    lake("ingest", store)
    whole = str(len(lines) - 1)
    states = """
        select run_id, (node_id, status, is_key, started_at, ended_at)::varchar from nodes
        union all select run_id, (attempt_id, outcome, tokens, work_ms)::varchar from attempts
        union all select run_id, edge_id from edges
        order by all
    """
    travelled = f"""
        select seq::varchar, node_id, status, is_key from node_history, range({len(lines)}) as seqs (seq)
        where run_id = '{whole}' and from_seq <= seq and seq < coalesce(to_seq, seq + 1) order by all
    """
    with Scoped(read_snapshot(lake.path), sources=["dsh"]) as session:
        as_logged = session.rows(states)
        heads = session.execute("select run_id, node_id, status, is_key from nodes order by all").fetchall()
        assert session.execute(travelled).fetchall() == heads
        session.narrow([Cut(whole, seq, str(seq)) for seq in range(len(lines))])
        assert session.rows(states) == as_logged


def test_content_is_neither_stored_nor_shown_unless_asked_for(lake, store):
    for version in 0, 4:
        busy_session(f"v{version}", version).write(store, packed=True)
    outputs = [lake("ingest", store), lake("inspect", "v0"), lake("eval", "--all"), lake("runs", "--format", "json")]
    stored = [duckdb.read_parquet(str(path)).fetchall() for path in lake.path.rglob("*.parquet")]
    assert stored and "CANARY" not in str([stored, outputs])

    lake("ingest", store, "--include-content")
    texts = "select part, list(distinct text order by text)[1] as text from dsh.texts group by part"
    assert lake.rows(texts) == []
    assert {row["part"]: row["text"] for row in lake.rows(texts, "--include-content")} == {
        "title": "CANARY-title", "prompt": "CANARY-prompt", "reply": "CANARY-reply",
        "output": "CANARY-log\n[exit code: 1]",
        "input": '{"code": "CANARY-code"}', "todos": '[{"content":"CANARY-todo","status":"pending"}]',
    }  # fmt: skip


@pytest.mark.parametrize("sign", ["name", "variable", "credentials", None])
def test_of_a_home_only_the_sessions_are_opened(lake, store, monkeypatch, sign):
    home = store / (".dsh" if sign == "name" else "kept")
    Session("inside").turn().answer().write(home)
    Session("outside").turn().answer().write(home / "backup")
    monkeypatch.setenv("DSH_HOME", str(home) if sign == "variable" else " ")
    if sign == "credentials":
        (home / ".credentials.yaml").write_text("key: CANARY")
    said = lake("ingest", store).stderr
    assert lake.column("select run_id from runs order by 1") == (["inside"] if sign else ["inside", "outside"])
    assert ("is a DSH home" in said) == bool(sign) and "credentials" not in said
