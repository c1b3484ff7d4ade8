"""The calls that judge a batch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from runlake.api.base import LakeBase, PathLike
from runlake.errors import RunlakeError
from runlake.lake.commits import newest_commit, read_snapshot
from runlake.lake.scopes import Scoped
from runlake.notices import notice

if TYPE_CHECKING:
    from runlake.gates.evidence import Arm
    from runlake.gates.model import Expectation, Gate
    from runlake.gates.settings import Settings
    from runlake.gates.thresholds import ThresholdsInput
    from runlake.ingest.pool import Progress


class GateOptions(TypedDict, total=False):
    """The flags of `runlake gate`. What is left out or None comes from runlake.toml."""

    suite: str | None
    batch: str | None
    baseline: str | None
    thresholds: "ThresholdsInput | None"
    cases: list[str] | None
    seeds: int | list[str | int] | None
    margin: float | None
    alpha: float | None
    max_age: str | None
    expect_commit: str | None
    check_skills: bool | None


class Gating(LakeBase):
    def gate(self, **options: Unpack[GateOptions]) -> "Gate":
        """Judge a batch, by default the newest."""
        with self._judging(options) as (judge, _, _, _):
            return judge()

    def suite_report(self, **options: Unpack[GateOptions]) -> "tuple[dict[str, Any], Gate]":
        """Upstream's suite report for a batch with controls, and our own verdict on that batch."""
        from runlake.gates.suite import pairing_checks, suite_report

        with self._judging(options) as (judge, batch, suite, settings):
            gate = judge(given_checks=pairing_checks(batch), upstream_suite=True)
            return suite_report(batch, suite, settings, gate.checks), gate

    def report(
        self, output: PathLike, *, gate: "Gate | PathLike | None" = None, **options: Unpack[GateOptions]
    ) -> "Gate":
        """Write the release report, of a gate that was already judged or of the one that the options describe."""
        from runlake.gates.model import Gate
        from runlake.render.files import write_file
        from runlake.render.gate import read_gate
        from runlake.render.report import release_report

        if gate is not None and any(value is not None for value in options.values()):
            raise RunlakeError("--gate renders a verdict as it stands. Leave out the flags that would judge anew.")
        judged = self.gate(**options) if gate is None else gate if isinstance(gate, Gate) else read_gate(Path(gate))
        commit = judged.provenance.lake_commit
        is_here = 0 < commit <= newest_commit(self.path)
        snapshot = read_snapshot(self.path, commit).with_project(self._read_project) if is_here else None
        write_file(Path(output), release_report(judged, snapshot))
        return judged

    def validate(
        self, *, suite: str | None = None, batch: str | None = None, expectations: Sequence[PathLike] = ()
    ) -> "list[Expectation]":
        """Check the lake, or a part of it, against the built-in expectations, runlake.toml's and these files'."""
        snapshot = self.snapshot()
        from runlake.quality.validate import validate

        asked = self.config.validate
        files = [Path(path) for path in (*asked.expectations, *expectations)]
        with Scoped(snapshot) as session:
            return validate(session, files, asked.warn_only, suite, batch)

    def nightly(
        self,
        *,
        label: Mapping[str, object] | None = None,
        sign: PathLike | None = None,
        progress: "Progress" = lambda read, total: None,
        **options: Unpack[GateOptions],
    ) -> "Gate":
        """Run the suite, ingest, validate, gate and write the outputs, as far as runlake.toml describes."""
        from runlake.nightly.pipeline import clear_outputs, run_night, write_attestation

        if not self.config_file:
            raise RunlakeError("There is no runlake.toml here. Name one, or see docs/nightly.md for what goes in it.")
        clear_outputs(self.config)
        with self._changing():
            settings = self.config.settings(**options)
            gate = run_night(self.path, self.config, self.config_file.parent, settings, label or {}, progress)
        if sign:
            write_attestation(self.config, gate, Path(sign))
        return gate

    @contextmanager
    def _judging(self, options: GateOptions) -> "Iterator[tuple[Callable[..., Gate], Arm, str | None, Settings]]":
        """The judge of the batch that the options choose; that batch, its suite and the settings."""
        from runlake.gates.evidence import choose
        from runlake.gates.gate import judge, open_arms

        settings = self._settings(options)
        with Scoped(self.snapshot()) as session:
            choice = choose(session, settings)
            arms = open_arms(session, settings, choice)
            yield partial(judge, session, settings, choice, arms), arms[0], choice.suite, settings

    def _settings(self, options: GateOptions) -> "Settings":
        from runlake.nightly.config import Config

        config, suite = self.config, options.get("suite")
        if suite and config.suite not in (None, suite):
            notice(f'runlake.toml describes suite "{config.suite}", so its plan, thresholds and waivers do not apply.')
            config = Config()
        return config.settings(**options)
