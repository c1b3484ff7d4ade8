"""Commands that judge a batch."""

import re
from contextlib import ExitStack
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from runlake.cli.common import (
    AtOption,
    BatchOption,
    LakeOption,
    OutputOption,
    SuiteOption,
    completing,
    exit_with,
    not_empty,
    open_lake,
    output,
    pairs,
    progress_bar,
)
from runlake.errors import RunlakeError
from runlake.notices import notice

if TYPE_CHECKING:
    from runlake.api.gating import GateOptions
    from runlake.gates.model import Gate

app = typer.Typer()


class GateFormat(StrEnum):
    json = "json"
    junit = "junit"
    markdown = "markdown"
    cc_suite = "cc-suite"


def _text(metavar: str, help: str, **options: Any) -> Any:
    return typer.Option(metavar=metavar, callback=not_empty, help=help, **options)


Batch = Annotated[
    str | None, _text("NAME", "The batch to judge. Default: the newest.", autocompletion=completing("batch"))
]
Baseline = Annotated[
    str | None,
    _text("BATCH", "Test for a regression from this batch, or from `previous`.", autocompletion=completing("batch")),
]
Thresholds = Annotated[str | None, _text("JSON|@FILE", "Limits on metrics.")]
Cases = Annotated[str | None, _text("A,B,...", "The planned cases.")]
Seeds = Annotated[str | None, _text("N|A,B,...", "How many seeds are planned for each case, or which.")]
Margin = Annotated[float | None, typer.Option(metavar="SHARE", help="Pass only if a drop this large is ruled out.")]
Alpha = Annotated[float | None, typer.Option(metavar="SHARE", help="The false-alarm rate. Default: 0.05.")]
MaxAge = Annotated[str | None, _text("AGE", "Refuse a batch that began longer ago, such as 26h.")]
ExpectCommit = Annotated[str | None, _text("SHA", "Refuse runs with another commit_sha.")]
CheckSkills = Annotated[
    bool | None, typer.Option("--check-skills", help="Fail an executable skill that is not ok or gained a capability.")
]
Sign = Annotated[str | None, _text("KEY", "Sign the JSON with this Ed25519 key, as NAME.dsse.json beside NAME.json.")]
ConfigOption = Annotated[str | None, _text("FILE", "Default: ./runlake.toml, if there is one.")]


@app.command()
def gate(
    context: typer.Context,
    suite: SuiteOption = None,
    batch: Batch = None,
    baseline: Baseline = None,
    thresholds: Thresholds = None,
    cases: Cases = None,
    seeds: Seeds = None,
    margin: Margin = None,
    alpha: Alpha = None,
    max_age: MaxAge = None,
    expect_commit: ExpectCommit = None,
    check_skills: CheckSkills = None,
    form: Annotated[GateFormat, typer.Option("--format")] = GateFormat.json,
    to: OutputOption = None,
    sign: Sign = None,
    config: ConfigOption = None,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """Judge a batch. It exits 0 if it passes, 2 if it fails, 3 if the evidence cannot tell.

    With no baseline and no thresholds, every run must succeed.

    Example: runlake gate --baseline previous --thresholds '{"success_rate": {"min": 0.8}}'
    """
    from runlake.canonical import printed
    from runlake.render.gate import rendered

    if sign and form != GateFormat.json:
        raise RunlakeError("--sign signs the gate's JSON. Leave out --format.")
    if form == GateFormat.cc_suite:
        report, judged = open_lake(lake, config, at=at).suite_report(**_options(context))
        data = printed(report)
    else:
        judged = open_lake(lake, config, at=at).gate(**_options(context))
        data = rendered(judged, form)
    files = {to: data} | (_signed(judged, sign, to) if sign else {})
    for path, text in files.items():
        with output(path) as out:
            out.write(text)
    notice(repr(judged))
    exit_with(judged.verdict)


@app.command()
def report(
    context: typer.Context,
    to: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The HTML file.")] = Path("report.html"),
    gate: Annotated[str | None, _text("gate.json", "Render this verdict as it stands.")] = None,
    suite: SuiteOption = None,
    batch: Batch = None,
    baseline: Baseline = None,
    thresholds: Thresholds = None,
    cases: Cases = None,
    seeds: Seeds = None,
    margin: Margin = None,
    alpha: Alpha = None,
    max_age: MaxAge = None,
    expect_commit: ExpectCommit = None,
    check_skills: CheckSkills = None,
    config: ConfigOption = None,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """Write the release report, one HTML file that needs no network. It exits 0 whatever the verdict.

    Example: runlake report --gate gate.json -o report.html
    """
    notice(repr(open_lake(lake, config, at=at).report(to, gate=gate, **_options(context))))
    notice(f"Wrote {to}")


@app.command()
def validate(
    suite: SuiteOption = None,
    batch: BatchOption = None,
    expectations: Annotated[
        list[Path] | None, typer.Option(metavar="FILE.json", help="A Great Expectations suite of your own.")
    ] = None,
    config: ConfigOption = None,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """Check the data's quality, and print the results as JSON. It exits 2 if a blocking expectation is not met.

    Example: runlake validate --batch 2026-09-02
    """
    from runlake.render.json_text import indented

    results = open_lake(lake, config, at=at).validate(suite=suite, batch=batch, expectations=expectations or ())
    success = all(result.success for result in results if result.blocking)
    answer = {"schema": "runlake.validate/v1", "success": success, "expectations": results}
    with output() as out:
        out.write(indented(answer))
    for result in results:
        if not result.success:
            notice(f"{'Not met' if result.blocking else 'Warning'}: {result.description}.")
    exit_with("pass" if success else "fail")


@app.command()
def nightly(
    context: typer.Context,
    config: Annotated[str | None, typer.Argument(metavar="[runlake.toml]", help="What to run, load and judge.")] = None,
    batch: Annotated[str | None, _text("NAME", "Label tonight's new runs with this batch, and judge it.")] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Label tonight's new runs.")] = None,
    baseline: Baseline = None,
    max_age: Annotated[str | None, _text("AGE", "Refuse a batch that began longer ago. Default: 26h.")] = None,
    expect_commit: ExpectCommit = None,
    check_skills: CheckSkills = None,
    sign: Sign = None,
    lake: LakeOption = None,
) -> None:
    """Run the suite (if configured), ingest, validate and gate. It writes its reports whatever the verdict.

    Example: runlake nightly --label commit_sha="$GITHUB_SHA" --expect-commit "$GITHUB_SHA"
    """
    opened = open_lake(lake, config)
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(progress_bar()))  # not shown while the suite runs

        def progress(read: int, total: int) -> None:
            bar()(read, total)

        judged = opened.nightly(label=pairs("--label", label), sign=sign, progress=progress, **_options(context))
    notice(repr(judged))
    notice(f"Report: {opened.config.outputs.html}")
    exit_with(judged.verdict)


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="A new or empty folder.")] = Path("runlake-demo"),
) -> None:
    """Record a small simulated suite, gate it and write its report.

    Example: runlake demo
    """
    from runlake import api

    notice(repr(api.demo(folder)))
    notice(f"\nThe demo's last night breaks one case on purpose, so its gate fails. Open {folder / 'report.html'}")
    notice(f"Then try: cd {folder} && runlake batches")


def _options(context: typer.Context) -> "GateOptions":
    """The command's flags that describe a gate."""
    from runlake.api.gating import GateOptions

    given = {name: value for name, value in context.params.items() if name in GateOptions.__annotations__}
    for name in "cases", "seeds":
        if (text := given.get(name)) is not None:
            given[name] = [item.strip() for item in text.split(",") if item.strip()]
            if not given[name]:
                raise RunlakeError(f"--{name} lists nothing. Separate its items with commas.")
            if name == "seeds" and re.fullmatch(r"\s*[0-9]+\s*", text):
                given[name] = int(text)
    return given  # type: ignore[return-value]


def _signed(judged: "Gate", key: str, json_file: Path | None) -> dict[Path | None, bytes]:
    """The attestation, and where it goes: beside the JSON or, on stdout, in its place."""
    from runlake.api.trust import Trust
    from runlake.render.attestation import envelope_path

    return {envelope_path(json_file) if json_file and str(json_file) != "-" else json_file: Trust.sign(judged, key)}
