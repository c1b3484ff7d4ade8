"""Which logs stand for the trials that nightly executed, and how they are labelled.

Each trial is one run: the one that its command wrote or, failing that, the record of its execution.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from runlake.ingest.discovery import NothingToLoad
from runlake.ingest.labels import LabelRules, Labels, Named
from runlake.ingest.load import load
from runlake.lake.commits import read_snapshot
from runlake.lake.scopes import Scoped
from runlake.lake.storage import Root
from runlake.nightly.suite import Trial
from runlake.notices import notice, some
from runlake.record.scores import table_path, write_table
from runlake.record.tasks.outcome import Outcome


class TrialLabels(LabelRules):
    """Whatever lies in a trial's folder has that trial's labels, whatever it says of itself."""

    def __init__(self, trials: Iterable[Trial], *rules: Any) -> None:
        super().__init__(*rules)
        self._by_folder = {trial.folder: trial for trial in trials}

    def matched(self, run: Named) -> Labels:
        trial = _trial_at(run.path, self._by_folder)
        return super().matched(run) | (trial.labels if trial else {})


def trials_in_lake(root: Root, trials: list[Trial]) -> set[Trial]:
    """A lake may outlive the folder of the trials, as it does in CI."""
    if not (snapshot := read_snapshot(root)).of("runs"):
        return set()
    with Scoped(snapshot) as session:
        query = "select case_id, seed, mode from runs where role = 'root' and suite = ? and batch = ?"
        stored = set(session.execute(query, [trials[0].suite, trials[0].batch]).fetchall())
    stored |= {(case_id, seed, None) for case_id, seed, _ in stored}
    return {trial for trial in trials if (trial.case_id, trial.seed, trial.mode) in stored}


def logs_of(outcomes: Mapping[Trial, Outcome], fields: Mapping[str, str]) -> list[Path]:
    writers = {trial for trial in outcomes if any(path.is_file() for path in trial.out.rglob("*"))}
    to_amend = [trial for trial in outcomes if trial in writers and _amendments(outcomes[trial])]
    sound = _sound_runs(to_amend, fields) if to_amend else {}
    paths, silent = [], []
    for trial, outcome in outcomes.items():
        has_succeeded = outcome.status == "succeeded"
        if trial in sound:
            table = table_path(trial.folder / ("0" * 64))  # named as the Recorder names one, after no log
            write_table(table, [{"run_id": sound[trial], **_amendments(outcome)}])
            paths += [trial.out, table]
        elif has_succeeded and trial in writers:
            paths.append(trial.out)
        elif has_succeeded and writers and not outcome.scores:
            silent.append(trial.name)
        else:
            log = Path(str(outcome.log))
            paths += [path for path in (log, table_path(log)) if path.exists()]
    if silent:
        notice(
            f"These exited 0 but, unlike others, wrote nothing in $RUNLAKE_OUT, so they are missing: {some(silent)}."
        )
    return paths


def _amendments(outcome: Outcome) -> dict[str, float]:
    """What a command's exit code and result file add to its own log."""
    columns = {"tokens": "tokens", "costUsd": "cost_usd"}
    usage = {column: outcome.usage[field] for field, column in columns.items() if field in outcome.usage}
    return usage | outcome.scores | ({} if outcome.status == "succeeded" else {"success": 0})


def _sound_runs(trials: list[Trial], fields: Mapping[str, str]) -> dict[Trial, str]:
    """The id of each trial's own run, where it wrote just one and wrote it to its end."""
    by_folder = {trial.folder: trial for trial in trials}
    query = """
        select path, source_run_id, finished and integrity = 'ok' and source <> 'score_table'
        from runs
        where role = 'root'
        union all
        select path, null, false from raw.rejects
    """
    with tempfile.TemporaryDirectory() as scratch:
        try:
            outs = [trial.out for trial in trials]
            load(Path(scratch), outs, LabelRules(), fields, with_content=False, progress=lambda read, total: None)
        except NothingToLoad:
            return {}
        with Scoped(read_snapshot(Path(scratch))) as session:
            rows = session.execute(query).fetchall()
    found = defaultdict(list)
    for path, run_id, is_whole in rows:
        found[_trial_at(path, by_folder)].append(run_id if is_whole else None)
    return {trial: ids[0] for trial in trials if len(ids := found[trial]) == 1 and ids[0]}


def _trial_at(path: str, by_folder: Mapping[Path, Trial]) -> Trial | None:
    return next((by_folder[folder] for folder in Path(path).parents if folder in by_folder), None)
