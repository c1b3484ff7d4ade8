"""Inspect logs: scores, plans, retries, older releases and bad input."""

import json

import pytest

from runlake.sources.inspect import reader
from support.evals import DEFLATE, at, header, members, model_event, sample, tool_event, write_log, write_zip

OUTCOMES = "select batch || ' ' || case_id || ' ' || outcome from trials order by 1"


def gate(lake, *flags, expect):
    verdict = lake("gate", "--format", "json", *flags, expect=expect).json
    return verdict["metrics"]["outcomes"], {check["name"]: check for check in verdict["checks"]}


def test_every_container_gives_the_same_runs(lake, store, monkeypatch):
    monkeypatch.setattr(reader, "PIECE_BYTES", 400)
    samples = [sample(1, metadata={"odd": "\ud83d", "loss": float("nan")}), sample("b/é", "I")]
    write_log(store / "zstd.eval", header(task_id="a"), samples)
    write_log(store / "deflate.eval", header(task_id="b"), samples, DEFLATE)
    (store / "sorted.json").write_text(json.dumps(header(task_id="c") | {"samples": samples}, sort_keys=True))
    write_log(store / "repeated.eval", header(task_id="d"), [sample(1, error="OSError"), *samples])
    chunked = [(f"samples/1_epoch_1/events/{start}.json", [samples[0]["events"][start]]) for start in (1, 0)]
    chunked += [("samples/1_epoch_1/sample.json", samples[0] | {"events": []}), ("samples/1_epoch_1/skeleton.json", {})]
    write_zip(store / "chunked.eval", [*members(header(task_id="e"), samples[1:]), *chunked])
    lake("ingest", store)
    query = "select distinct suite, case_id, seed, outcome, tokens, tool_calls, count(*) from trials group by all"
    assert [tuple(row.values()) for row in lake.rows(query + " order by 2")] == [
        ("support", "1", "1", "passed", 110, 1, 5),
        ("support", "b/é", "1", "failed", 110, 1, 5),
    ]


def test_scores_and_success(lake, store):
    values = ["C", "P", "N", True, "no", "0.25", 7, float("nan"), "maybe", [1], {"safe": "C"}]
    samples = [sample(number, value) for number, value in enumerate(values)]
    samples.append(sample(11, scores={"second": {"value": "C"}}))
    samples.append(sample(12, error="OSError", scores={"match": {"value": "C"}}))
    log = write_log(store / "a.eval", header(range(13), scorers=["pkg/match", "second"]), samples)
    lake("ingest", log)
    graded = "select value from trials left join scores on trials.run_id = scores.run_id and name = 'match'"
    order = " order by case_id::int"
    assert lake.column(graded + order) == [1, 0.5, 0, 1, 0, 0.25, 7, *[None] * 5, 1]
    assert lake.column("select success from trials" + order) == [1, 0, 0, 1, 0, 0, *[None] * 6, 0]
    lake("ingest", log, "--map", "success=match.safe")
    assert lake.column("select case_id from trials where success = 1") == ["10"]
    assert "no run has a score" in lake("ingest", log, "--map", "success=mach").stderr


def test_labels_come_from_the_sample_and_the_log(lake, store):
    write_log(store / "a.json", header([1]), [sample(1, "I", metadata={"topic": "billing"})])
    lake("ingest", store, "--map", "topic=metadata.topic", "--map", "batch=eval.model", "--map", "success=completed")
    assert lake.rows("select batch, labels['topic'] as topic, success from runs join run_metrics using (run_id)") == [
        {"batch": "acme/m-1", "topic": "billing", "success": 1}
    ]


def test_absent_samples_are_missing_until_a_retry_runs_them(lake, store):
    done = [sample(1), sample(2, error="RuntimeError")]
    lake("ingest", write_log(store / "night.eval", header([1, 2, 3], 2, status="error"), done))
    lenient = "--thresholds", '{"success_rate": {"min": 0.1}}'
    for plan in [], ["--seeds", "2"]:
        outcomes, checks = gate(lake, *lenient, *plan, expect=3)
        assert outcomes == {"errored": 1, "missing": 4, "passed": 1}
        assert checks["missing"]["message"].startswith("4 runs missing")

    rest = [sample(case, epoch=epoch, start=60) for case in (1, 2, 3) for epoch in (1, 2)][1:]
    said = lake("ingest", write_log(store / "retry.eval", header([1, 2, 3], 2), [done[0], *rest])).stderr
    assert "4 new runs, 1 updated, 1 unchanged" in said
    assert 'its batch is "night"' in said
    assert gate(lake, expect=0)[0] == {"passed": 6}
    (store / "night.eval").touch()
    assert "6 unchanged" in lake("ingest", store).stderr


def test_a_killed_eval_passes_no_night_and_is_no_baseline(lake, store, tmp_path):
    write_log(store / "killed.eval", header(status="started"), [sample(1)])
    (tmp_path / "runlake.toml").write_text('[ingest]\npaths = ["store"]\n[gate]\nmax_age = "off"')
    assert "missing" in lake("nightly", expect=3).stderr
    lake("ingest", write_log(store / "whole.eval", header(task_id="b"), [sample(1, start=9), sample(2, start=9)]))
    assert gate(lake, "--baseline", "killed", expect=3)[1]["baseline"]["status"] == "inconclusive"


def test_a_log_that_names_no_samples_is_held_to_its_total(lake, store):
    write_log(store / "old.json", header(None) | {"results": {"total_samples": 3}}, [sample(1)])
    stopped = {"results": {"early_stopping": {"early_stops": [{"id": 2, "epoch": 1}]}}}
    write_log(store / "stopped.json", header(task_id="b") | stopped, [sample(1)])
    lake("ingest", store)
    assert gate(lake, "--batch", "old", expect=3)[0] == {"missing": 2, "passed": 1}
    assert gate(lake, "--batch", "stopped", expect=0)[0] == {"passed": 1}


def test_logs_with_one_name_are_different_batches(lake, store):
    for night, task_id in ("1", "first"), ("2", "second"):
        write_log(store / night / "log.eval", header([1], task_id=task_id), [sample(1)])
    lake("ingest", store)
    write_log(store / "1/log.eval", header([1], task_id="third"), [sample(1, "I")])
    assert 'its batch is "log~third"' in lake("ingest", store).stderr
    assert lake.column(OUTCOMES) == ["log 1 passed", "log~second 1 passed", "log~third 1 failed"]


def test_scoring_again_replaces_the_score_and_keeps_content(lake, store):
    lake("ingest", write_log(store / "a.eval", header([1]), [sample(1, "I")]))
    assert "1 updated" in lake("ingest", store, "--include-content").stderr
    rescored = sample(1, "C")
    rescored["events"].append({"event": "score", "timestamp": at(99)})
    lake("ingest", write_log(store / "a-scored.eval", header([1]), [rescored]))
    assert lake.column(OUTCOMES) == ["a 1 passed"]
    assert lake.value("select count(*) from raw.content where body like '%CANARY-%'", "--include-content") == 3


def test_older_releases_and_usage(lake, store):
    def step(action, kind, seconds):
        return {"event": "step", "action": action, "type": kind, "name": kind, "timestamp": at(seconds)}

    cached = {"input_tokens": 100, "output_tokens": 10, "input_tokens_cache_read": 40}
    inner = [model_event(1, cached | {"total_tokens": 110}), tool_event(2, "inner", error={"type": "timeout"})]
    events = [step("begin", "solver", 0), model_event(0, cached | {"total_tokens": 150}), tool_event(1, events=inner)]
    events += [model_event(3, cache="read"), {"event": "novel", "output": [1], "error": 5, "events": {"a": 1}}]
    events += [step("end", "solver", 4), step("begin", "scorer", 4), model_event(4), step("end", "scorer", 5)]
    bare = sample(2, events=[], model_usage={"acme/m-1": cached | {"total_tokens": 150, "total_cost": 0.5}})
    lake("ingest", write_log(store / "a.eval", header(), [sample(1, events=events), bare]))
    calls = lake.column("select purpose || input_tokens from llm_calls order by started_at")
    assert calls == ["agent140", "agent100", "agent0", "grader100"]
    tools = lake.rows("select tool, status, parent_call_id from tool_calls order by started_at")
    assert [tuple(it.values()) for it in tools] == [("search", "ok", None), ("inner", "error", "event-3")]
    assert lake.rows("select llm_calls, tokens, cost_usd from trials where case_id = '2'") == [
        {"llm_calls": None, "tokens": 150, "cost_usd": 0.5}
    ]


@pytest.mark.parametrize("name", ["a.eval", "a.json"])
def test_a_cut_log_loads_its_whole_samples(lake, store, name):
    whole = write_log(store / name, header([1, 2, 3]), [sample(1), sample(2), sample(3)]).read_bytes()
    (store / name).write_bytes(whole[: whole.index(b"samples/3" if name == "a.eval" else b'"id": 3') + 60])
    assert "Torn" in lake("ingest", store).stderr
    outcomes, checks = gate(lake, expect=3)
    assert outcomes == {"missing": 1, "passed": 2}
    assert checks["torn"]["status"] == "inconclusive"
    (store / name).write_bytes(whole)
    lake("ingest", store)
    assert gate(lake, expect=0)[0] == {"passed": 3}


def test_bad_logs_are_refused_by_name(lake, store):
    good = write_log(store / "good.eval", header([1], task_id="good"), [sample(1)]).read_bytes()
    flipped = bytearray(good)
    flipped[good.index(b"samples/1") + 80] ^= 0xFF
    (store / "flipped.eval").write_bytes(flipped)
    (store / "empty.eval").touch()
    (store / "stub.eval").write_bytes(good[:50])
    (store / "garbled.json").write_text(json.dumps(header() | {"samples": [sample(1)]}).replace('"input":', "?"))
    write_log(store / "future.json", header(version=3) | {"eval": "CANARY-"}, [])
    write_log(store / "none.eval", header(), [])
    write_log(store / "shape.eval", header(), [sample(1, scores={"CANARY-KEY": 5})])
    (store / "logs.json").write_text(json.dumps({"good.eval": header()}))
    said = lake("ingest", store, expect=1).stderr
    reasons = {
        "flipped": "damaged", "empty": "damaged", "stub": "no header", "garbled": "damaged", "future": "version 3",
        "none": "no samples", "shape": "malformed",
    }  # fmt: skip
    refused = {
        row["name"]: row["reason"] for row in lake.rows("select parse_filename(path, true) as name, * from rejects")
    }
    assert refused.keys() == reasons.keys()
    assert [name for name, reason in reasons.items() if reason not in refused[name]] == []
    assert "CANARY" not in said
    assert lake.column(OUTCOMES) == ["good 1 passed"]
    lake("gate", "--suite", "support", "--batch", "flipped", expect=3)
