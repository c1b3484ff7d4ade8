"""The command that checks runs against their kernel's contract."""

from typing import Annotated

import typer

from runlake.cli.answers import StateDirOption, StoreOption, print_answers
from runlake.cli.common import AtOption, BatchOption, LakeOption, SuiteOption, exit_with, open_lake
from runlake.notices import counted, notice

app = typer.Typer()


@app.command()
def audit(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="A run's id. Default: every run.")] = None,
    suite: SuiteOption = None,
    batch: BatchOption = None,
    state_dir: StateDirOption = None,
    store: StoreOption = None,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """Check each run's history against the kernel's contract.

    That covers leases, fences, effects, budgets and writers. It exits 2 on a finding.

    Example: runlake audit --batch 2026-09-02
    """
    answer = open_lake(lake, at=at).audit(run, suite=suite, batch=batch, state_dir=state_dir, store=store)
    print_answers([answer])
    found, audited = counted(len(answer["violations"]), "violation"), counted(answer["runs_audited"], "run")
    notice(f"{answer['verdict'].upper()}: {found} in {audited}.")
    exit_with(answer["verdict"])
