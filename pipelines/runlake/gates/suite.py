"""The suite report of upstream's `runGraphEvalSuite`: each candidate against the control of its case and seed."""

import re
from typing import Any

import msgspec

from runlake.canonical import canonical, digest
from runlake.errors import RunlakeError
from runlake.gates.evidence import Arm
from runlake.gates.model import Check
from runlake.gates.settings import Settings
from runlake.lake.session import Row
from runlake.notices import counted, some

_PARTIAL_DATA = {"runs", "refused", "torn", "missing", "controls"}


def pairing_checks(batch: Arm) -> list[Check]:
    paired = {result["control_run_id"] for result in batch.suite_results}
    alone = [result["run_id"] for result in batch.suite_results if not result["control_run_id"]]
    alone += [trial["run_id"] for trial in batch.trials if trial["is_control"] and trial["run_id"] not in paired]
    message = f"{counted(len(alone), 'run')} without exactly one partner of the same case and seed: {some(alone, 3)}."
    return [Check("controls", "evidence", "inconclusive", message, runs=alone)] if alone else []


def suite_report(batch: Arm, suite: str | None, settings: Settings, checks: list[Check]) -> dict[str, Any]:
    """Upstream's report, key for key. It has no way to say "inconclusive", so partial data shows as not passed."""
    if not any(result["control_run_id"] for result in batch.suite_results):
        raise RunlakeError(
            "The cc-suite report pairs each run with a control, and this batch has no such pair. "
            "Label the controls mode=single_agent_control, with the case_id and seed of their candidates."
        )
    commits = {log["commit_sha"] or "" for log in batch.logs if log["role"] == "root"}
    if len(commits) > 1 or not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", min(commits)):
        raise RunlakeError(
            "The cc-suite report needs one commit of 40 or 64 hex digits for the whole batch. "
            f"Set it with: runlake label --batch {batch.name} commit_sha=SHA"
        )
    metrics, failures = batch.suite_metrics, []
    for name, bounds in settings.thresholds.items():
        actual = metrics.get(name)
        if actual is None:
            failures.append({"metric": name, "actual": None, "reason": "metric_missing"})
        else:
            failures += [{"metric": name, "actual": actual, "expected": limit} for limit in bounds.broken_by(actual)]
    is_partial = any(check.name in _PARTIAL_DATA and check.status == "inconclusive" for check in checks)
    report = {
        "schema": "chainlesschain.graph-eval-suite/v1",
        "suiteId": "graph-eval" if suite == "default" else suite,
        "commitSha": min(commits),
        "thresholds": msgspec.to_builtins(settings.thresholds),
        "metrics": metrics,
        "gate": {"passed": not failures and not is_partial, "failures": failures},
        "results": [_result(result) for result in batch.suite_results],
    }
    return report | {"reportDigest": digest(canonical(report), "cc.graph.eval-suite/v1")}


def _result(result: Row) -> dict[str, Any]:
    seed = result["seed"] or "0"
    return {
        "caseId": result["case_id"],
        "seed": int(seed) if re.fullmatch(r"-?[0-9]{1,15}", seed) else seed,
        "fault": result["fault"],
        "controlProjectionDigest": result["control_digest"],
        "candidateProjectionDigest": result["candidate_digest"],
        "scheduleEquivalent": result["equivalent"],
        "metrics": result["metrics"],
        "controlMetrics": result["control_metrics"],
    }
