"""The audit finds nothing in any log that we write: in any order of operations, and killed at any step."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import runlake
from runlake.canonical import digest
from runlake.record.log import canonical_json, read_history
from runlake.sources.graphrun.stores import file_name
from support import killing
from support.logs import records_of
from support.random_runs import record_random_run
from support.soak import SOAK


def test_random_orders_of_operations(lake, store):
    seeds = range(5000 if SOAK else 150)
    for seed in seeds:
        record_random_run(store, seed)
    lake("ingest", store)
    audit = lake("audit").json
    assert (audit["violations"], audit["gaps"]) == ([], [])
    assert audit["runs_audited"] > len(seeds)
    # The orders are worth something only if they reach every kind of step and ending.
    assert len(lake.column("select distinct type from events")) >= 36
    endings = {
        "succeeded",
        "partial",
        "failed",
        "cancelled",
        "deadlocked",
        "budget_exhausted",
        "reconciliation_required",
    }
    assert endings <= set(lake.column("select status from runs"))


def test_hashes_hold_over_parsed_values_and_keys_are_unique(store):
    """Our reader trusts a line's own spelling. `cc team graph` parses it and spells it again."""
    for seed in range(200 if SOAK else 8):
        records = records_of(record_random_run(store, seed))
        for it in records:
            claimed = it.pop("hash")
            assert digest(canonical_json(it)) == claimed
        keys = [it["idempotency_key"] for it in records if it["idempotency_key"]]
        assert len(keys) == len(set(keys))


def task(key, *depends_on, then="true", **members):
    note = f'echo {key} >> "calls-$RUNLAKE_RUN_ID"; cp result.json "$RUNLAKE_RESULT"'
    return {"key": key, "command": f"{note}; {then}", "dependsOn": depends_on, **members}


@pytest.mark.parametrize(("teammates", "again_at"), [(1, 0), *[(2, step) for step in range(16) if SOAK]])
def test_a_kill_at_every_step_and_then_resume(lake, store, teammates, again_at):
    tasks = [task("safe", retrySafe=True), task("pay", "safe"), task("broken", then="false"), task("last", "pay")]
    Path("tasks.json").write_text(json.dumps(tasks))
    Path("result.json").write_text('{"usage": {"tokens": 10}, "artifacts": ["tasks.json"]}')
    script = [sys.executable, killing.__file__, "tasks.json", store, str(teammates), str(again_at)]
    steps = int(subprocess.run(script, capture_output=True, check=True).stdout)
    assert steps > 40

    decided = 0
    for step in range(1, steps + 1):
        run_id, notes = f"step-{step}", Path(f"calls-step-{step}")
        notes.touch()
        before = read_history(store / file_name(run_id)).snapshot
        was_safe_done = before and dict(before["nodeStates"])["safe"]["status"] == "succeeded"
        calls_before = notes.read_text().split()
        outcome = runlake.run("tasks.json", store, run_id=run_id, exec=True, resume=True)
        for key in outcome.undecided:
            assert (outcome.status, key != "safe") == ("reconciliation_required", True)
            has_run = key in notes.read_text().split()
            runlake.reconcile(run_id, store, task=key, decision="accept" if has_run else "retry", reason="looked")
            decided += 1
        final = runlake.run("tasks.json", store, run_id=run_id, exec=True, resume=True)
        calls = notes.read_text().split()
        assert [calls.count(key) for key in ("pay", "broken", "last")] == [1, 1, 1], step
        assert not was_safe_done or calls.count("safe") == calls_before.count("safe"), step
        assert {final.tasks[key] for key in ("safe", "pay", "last")} == {"succeeded"}, step
        if "broken" not in outcome.undecided:
            assert (final.status, final.tasks["broken"]) == ("partial", "failed"), step
        if not outcome.undecided:
            assert final.usage["tokens"] == 40, step
    assert decided >= 9

    lake("ingest", store)
    audit = lake("audit").json
    assert (audit["violations"], audit["gaps"], audit["runs_audited"]) == ([], [], steps)
