"""Options and output that commands share."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from runlake.errors import RunlakeError

if TYPE_CHECKING:
    from runlake.api import Lake


def not_empty(parameter: typer.CallbackParam, value: str | None) -> str | None:
    """An unset shell variable must not quietly mean "the default"."""
    if value is not None and not value.strip():
        raise RunlakeError(f"{parameter.opts[0]} is empty. Is a shell variable unset?")
    return value


LakeOption = Annotated[
    str | None,
    typer.Option(
        metavar="PATH",
        callback=not_empty,
        help="A folder or s3://BUCKET/PREFIX. Default: $RUNLAKE_LAKE, else runlake.toml's, else ./lake.",
    ),
]


def completing(column: str) -> Callable[[typer.Context, str], list[str]]:
    """Shell completion from the lake: the values of a column of `runs`, newest first."""

    def complete(context: typer.Context, incomplete: str) -> list[str]:
        query = f"select {column} from runs where starts_with({column}, ?) group by 1"
        query += " order by max(started_at) desc limit 200"
        try:
            return [value for (value,) in open_lake(context.params.get("lake")).query(query, [incomplete]).fetchall()]
        except (OSError, RunlakeError):
            return []

    return complete


SuiteOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", callback=not_empty, autocompletion=completing("suite"), help="Only this suite."),
]
BatchOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", callback=not_empty, autocompletion=completing("batch"), help="Only this batch."),
]
AtOption = Annotated[int | None, typer.Option(metavar="COMMIT", help="Answer from this earlier commit of the lake.")]
OutputOption = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")]
TrustOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY", help="A trusted signer of skills: a public key's file, or its fingerprint. Repeatable."
    ),
]
ShowContentOption = Annotated[
    bool, typer.Option("--include-content", help="Show message payloads, operations and decisions.")
]


def open_lake(path: str | None, config: str | None = None, **options: Any) -> "Lake":
    from runlake.api import Lake  # late, so that --help does not wait for DuckDB

    return Lake(path, config=config, **options)


def pairs(flag: str, values: list[str] | None) -> dict[str, str]:
    """The `KEY=VALUE` arguments of a repeatable flag."""
    found: dict[str, str] = {}
    for text in values or []:
        key, _, value = (part.strip() for part in text.partition("="))
        if not key or not value:
            raise RunlakeError(f'{flag} takes KEY=VALUE, but got "{text}". Is a shell variable unset?')
        if found.setdefault(key, value) != value:
            raise RunlakeError(f'{flag} gives "{key}" two values. Keep one.')
    return found


@contextmanager
def output(path: Path | None = None) -> Iterator[BinaryIO]:
    """A file or stdout. A reader that leaves early, as `head` does, is no error and does not change the exit code."""
    if path and str(path) != "-":
        from runlake.render.files import replacing

        with replacing(path) as file:
            yield file
        return
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def exit_with(verdict: str) -> None:
    from runlake.gates.verdict import EXIT_CODES

    raise typer.Exit(EXIT_CODES[verdict])


@contextmanager
def progress_bar(title: str = "Reading logs") -> Iterator[Callable[[int, int], None]]:
    """A bar of bytes read, on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda read, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    columns = title, BarColumn(), DownloadColumn(), TimeRemainingColumn()
    # No refreshing thread: workers are forked, and one could inherit a lock that it holds.
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task, percent_shown = bar.add_task("", total=None), -1

        def advance(read: int, total: int) -> None:
            nonlocal percent_shown
            if (percent := 100 * read // max(total, 1)) != percent_shown:
                percent_shown = percent
                bar.update(task, completed=read, total=total, refresh=True)

        yield advance
