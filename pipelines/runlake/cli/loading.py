"""Commands that load and label runs."""

from pathlib import Path
from typing import Annotated

import typer

from runlake.cli.common import (
    BatchOption,
    LakeOption,
    SuiteOption,
    TrustOption,
    not_empty,
    open_lake,
    pairs,
    progress_bar,
)
from runlake.errors import RunlakeError
from runlake.notices import counted, notice

app = typer.Typer()

LabelFileOption = Annotated[
    Path | None, typer.Option("--labels", metavar="FILE.csv", help="A table with run_id and a column for each label.")
]
LabelFromOption = Annotated[
    list[str] | None,
    typer.Option(metavar="run_id=REGEX|path=REGEX", help="Take labels from a pattern's named groups."),
]


@app.command()
def ingest(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or s3:// prefixes.")],
    label: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Label the runs that are new.")] = None,
    labels: LabelFileOption = None,
    fields: Annotated[
        list[str] | None, typer.Option("--map", metavar="LABEL=FIELD", help="Read a label from a field of the log.")
    ] = None,
    label_from: LabelFromOption = None,
    include_content: Annotated[
        bool, typer.Option("--include-content", help="Store payloads, operations and decisions too.")
    ] = False,
    pub_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Check each evidence bundle's signature with this key.")
    ] = None,
    skills: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Store an inventory of these skills with the batch.")
    ] = None,
    trust: TrustOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", callback=not_empty, help="Spread the work over this Dask cluster.")
    ] = None,
    lake: LakeOption = None,
) -> None:
    """Verify and load the logs that are new or have changed.

    The good logs are committed even if others are refused; the exit code is then 1.

    Example: runlake ingest ~/.chainlesschain/app-server/graph-runs --label suite=release
    """
    if not all(paths):
        raise RunlakeError("A path is empty. Is a shell variable unset?")
    with progress_bar() as progress:
        loaded = open_lake(lake).ingest(
            *paths,
            label=pairs("--label", label),
            labels=labels,
            map=pairs("--map", fields),
            label_from=label_from or (),
            include_content=include_content,
            pub_key=pub_key,
            skills=skills or (),
            trust=trust or (),
            scheduler=scheduler,
            progress=progress,
        )
    notice(str(loaded))
    raise typer.Exit(1 if loaded.refused else 0)


@app.command()
def label(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]... [KEY=VALUE]...", help="Runs, and labels to give them.")
    ] = None,
    suite: SuiteOption = None,
    batch: BatchOption = None,
    every: Annotated[bool, typer.Option("--all", help="Every run in the lake.")] = False,
    label: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A label to give them.")] = None,
    unset: Annotated[list[str] | None, typer.Option(metavar="KEY", help="A label to take away.")] = None,
    labels: LabelFileOption = None,
    label_from: LabelFromOption = None,
    lake: LakeOption = None,
) -> None:
    """Correct the labels of stored runs.

    Example: runlake label --batch 2026-09-02 commit_sha=4f1c2e9
    """
    changed = open_lake(lake).label(
        *(argument for argument in arguments or [] if "=" not in argument),
        suite=suite,
        batch=batch,
        all=every,
        label=pairs("--label", [argument for argument in arguments or [] if "=" in argument] + (label or [])),
        labels=labels,
        label_from=label_from or (),
        unset=unset or (),
    )
    notice(f"Changed the labels of {counted(changed, 'run')}.")
