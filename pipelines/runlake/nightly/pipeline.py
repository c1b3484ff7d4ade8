"""One night: run the suite, ingest, validate, gate, and write every output, whatever the verdict."""

import glob
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from itertools import takewhile
from pathlib import Path

import msgspec

from runlake.errors import RunlakeError
from runlake.gates.evidence import Choice, choose
from runlake.gates.gate import judge, open_arms
from runlake.gates.model import Check, Gate
from runlake.gates.settings import Settings
from runlake.ingest.discovery import NothingToLoad
from runlake.ingest.labels import LabelRules
from runlake.ingest.load import load
from runlake.ingest.pool import Progress
from runlake.ingest.summary import report_load
from runlake.lake.commits import read_snapshot
from runlake.lake.scopes import Scoped
from runlake.lake.storage import Root, root_of
from runlake.nightly.config import Config, read_project
from runlake.nightly.suite import Trial, only_firing, planned_trials, run_suite
from runlake.nightly.trial_logs import TrialLabels, logs_of, trials_in_lake
from runlake.notices import notice
from runlake.record.tasks.workplace import FOLDER
from runlake.render.attestation import attestation, envelope_path
from runlake.render.files import write_file
from runlake.render.gate import rendered
from runlake.render.report import release_report

DEFAULT_MAX_AGE = "26h"
# Last night's batch is younger than the default age when tonight's gate runs, so that limit alone would let it in.
_LONGEST_SINCE_LOAD = timedelta(hours=12)


def clear_outputs(config: Config) -> None:
    """If tonight ends in an error, last night's verdict must not be lying there to be published again."""
    for path in [*map(Path, msgspec.structs.astuple(config.outputs)), envelope_path(Path(config.outputs.json))]:
        if path.is_file():
            path.unlink()


def run_night(
    root: Root, config: Config, folder: Path, settings: Settings, label: Mapping[str, object], progress: Progress
) -> Gate:
    """`folder` is that of runlake.toml, where the suite's commands run."""
    if not (config.ingest.paths or config.run):
        raise RunlakeError(
            'runlake.toml names no logs and nothing to run. Add either, as in: [ingest] paths = ["logs"]'
        )
    given = {**config.ingest.label, **label}
    if config.run:
        _check_apart(Path(config.run.state_dir), config.ingest.paths)
        suite = str(given.get("suite") or settings.suite or "default")
        batch = str(settings.batch or given.get("batch") or given.get("commit_sha") or datetime.now(UTC).date())
        settings = msgspec.structs.replace(settings, suite=suite, batch=batch)
        trials = planned_trials(config.run, settings.plan, suite, batch)
        rules = _label_rules(config, settings, given, trials)
        with only_firing(config.run, suite, batch):
            outcomes = run_suite(config.run, trials, trials_in_lake(root, trials), folder)
            checks = list(_ingest(root, config, logs_of(outcomes, config.ingest.map), rules, progress))
    else:
        checks = list(_ingest(root, config, [], _label_rules(config, settings, given, []), progress))
    snapshot = read_snapshot(root).with_project(cache(partial(read_project, config, folder)))
    has_default_age = settings.max_age is None
    settings = msgspec.structs.replace(settings, max_age=settings.max_age or DEFAULT_MAX_AGE)
    with Scoped(snapshot) as session:
        choice = choose(session, settings, may_be_empty=True)
        checks += _loaded_tonight(choice) if has_default_age else []
        quality = None
        if choice.batch:
            from runlake.quality.validate import validate

            suites = [Path(path) for path in config.validate.expectations]
            with Scoped(snapshot) as other:
                quality = validate(other, suites, config.validate.warn_only, choice.suite, choice.batch["batch"])
        gate = judge(
            session, settings, choice, open_arms(session, settings, choice), given_checks=checks, quality=quality
        )
    for form in "json", "junit", "markdown":
        write_file(Path(getattr(config.outputs, form)), rendered(gate, form))
    write_file(Path(config.outputs.html), release_report(gate, snapshot))
    return gate


def write_attestation(config: Config, gate: Gate, key: Path) -> None:
    write_file(envelope_path(Path(config.outputs.json)), attestation(gate, key))


def _check_apart(state_dir: Path, patterns: list[str]) -> None:
    """A trial's folder has the record of its execution beside the command's own log, and only one of them counts."""
    for pattern in patterns:
        inside = state_dir.resolve()
        above = takewhile(lambda it: it.name != FOLDER, [inside, *inside.parents])
        if Path(pattern).resolve() in above:
            raise RunlakeError("[ingest] paths takes in the state_dir of [run], which nightly loads itself. Part them.")


def _label_rules(config: Config, settings: Settings, given: Mapping[str, object], trials: list[Trial]) -> LabelRules:
    asked, chosen = config.ingest, {"suite": settings.suite, "batch": settings.batch}
    fixed = {key: value for key, value in chosen.items() if value and key not in asked.map}
    return TrialLabels(trials, {**fixed, **given}, asked.label_from, Path(asked.labels) if asked.labels else None)


def _ingest(
    root: Root, config: Config, trial_logs: list[Path], rules: LabelRules, progress: Progress
) -> Iterator[Check]:
    """Load what is there. What is not there is a reason for the verdict, not an error."""
    asked = config.ingest
    paths: list[Root] = [*trial_logs]
    for pattern in asked.paths:
        if "://" in pattern:
            paths.append(root_of(pattern))
            continue
        matches = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
        paths += map(Path, matches)
        if not matches:
            yield Check("logs", "evidence", "inconclusive", f'Nothing is at the log path "{Path(pattern).name}".')
    if not paths:
        return
    try:
        loaded = load(root, paths, rules, asked.map, with_content=asked.include_content, progress=progress)
    except NothingToLoad as error:
        notice(str(error))
        yield Check("logs", "evidence", "inconclusive", "The log paths hold no logs.")
    else:
        report_load(loaded, asked.map)
        notice(str(loaded))


def _loaded_tonight(choice: Choice) -> list[Check]:
    if choice.batch and datetime.now(UTC).replace(tzinfo=None) - choice.batch["last_loaded_at"] > _LONGEST_SINCE_LOAD:
        since = choice.batch["last_loaded_at"]
        message = f"No run has joined this batch since {since:%Y-%m-%d %H:%M} UTC: tonight wrote none."
        return [Check("tonight", "evidence", "inconclusive", message)]
    return []
