"""The commands of `cc team graph`."""

from typing import Annotated, Any

import typer

from runlake.cli.common import (
    AtOption,
    BatchOption,
    LakeOption,
    ShowContentOption,
    SuiteOption,
    completing,
    exit_with,
    not_empty,
    open_lake,
    output,
)
from runlake.errors import RunlakeError

app = typer.Typer()

RunArgument = Annotated[str, typer.Argument(metavar="RUN", autocompletion=completing("run_id"), help="A run's id.")]
StateDirOption = Annotated[
    str | None,
    typer.Option(metavar="DIR", callback=not_empty, help="Read this GraphRun store, not a lake, and write nothing."),
]
StoreOption = Annotated[str | None, typer.Option(metavar="jsonl|sqlite", help="That store's back end.")]


@app.command()
def inspect(
    run: RunArgument,
    at_seq: Annotated[str | None, typer.Option(metavar="SEQ", help="As the run stood after this event.")] = None,
    blocked_root: Annotated[str | None, typer.Option(metavar="NODE", help="Find why this node is held up.")] = None,
    include_content: ShowContentOption = False,
    state_dir: StateDirOption = None,
    store: StoreOption = None,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """Print a run's graph, attempts, messages and timeline.

    Example: runlake inspect run-41 --at-seq 12
    """
    answer = open_lake(lake, at=at).inspect(
        run, at_seq=at_seq, blocked_root=blocked_root, include_content=include_content, state_dir=state_dir, store=store
    )
    print_answers([answer])


@app.command()
def diff(
    run: RunArgument,
    other: Annotated[str | None, typer.Argument(metavar="[OTHER]", help="A second run, to compare it with.")] = None,
    from_seq: Annotated[str | None, typer.Option(metavar="SEQ", help="The event of RUN to compare from.")] = None,
    to_seq: Annotated[str | None, typer.Option(metavar="SEQ", help="The event to compare to: OTHER's, if any.")] = None,
    state_dir: StateDirOption = None,
    store: StoreOption = None,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """Compare a run at two of its events, or two runs.

    Example: runlake diff run-41 --from-seq 2 --to-seq 12

    Example: runlake diff run-41 run-42
    """
    print_answers(
        [open_lake(lake, at=at).diff(run, other, from_seq=from_seq, to_seq=to_seq, state_dir=state_dir, store=store)]
    )


@app.command("eval")
def evaluate(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="A run's id.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every run, as one JSON line each.")] = False,
    thresholds: Annotated[str | None, typer.Option(metavar="JSON|@FILE", help="Limits on metrics.")] = None,
    suite: SuiteOption = None,
    batch: BatchOption = None,
    state_dir: StateDirOption = None,
    store: StoreOption = None,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """Print a run's metrics, and hold them against thresholds.

    Example: runlake eval run-41 --thresholds '{"terminalSuccess": {"min": 1}, "retries": {"max": 2}}'
    """
    if every and run is None:
        answers, verdict = open_lake(lake, at=at).eval_all(
            thresholds=thresholds, suite=suite, batch=batch, state_dir=state_dir, store=store
        )
    elif run is not None and not (every or suite or batch):
        answers = [open_lake(lake, at=at).eval(run, thresholds=thresholds, state_dir=state_dir, store=store)]
        verdict = answers[0]["runlake"]["verdict"]
    else:
        raise RunlakeError("Name one run, or use --all (which --suite and --batch narrow).")
    print_answers(answers, indent=not every)
    exit_with(verdict)


def print_answers(answers: list[dict[str, Any]], *, indent: bool = True) -> None:
    from runlake.canonical import printed

    with output() as out:
        out.write(b"".join(printed(answer, indent=indent) for answer in answers))
