"""The debugger, as a file and as a server."""

from pathlib import Path
from typing import Annotated

import typer

from runlake.cli.answers import RunArgument, StateDirOption, StoreOption
from runlake.cli.common import AtOption, LakeOption, not_empty, open_lake, output

app = typer.Typer()

ContentOption = Annotated[bool, typer.Option("--include-content", help="Show content, error texts and whole events.")]


@app.command()
def view(
    run: RunArgument,
    file: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The page to write; - for stdout.")],
    include_content: ContentOption = False,
    state_dir: StateDirOption = None,
    store: StoreOption = None,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """Write a run's debugger as one offline page.

    Example: runlake view run-41 -o run-41.html
    """
    page = open_lake(lake, at=at).view(run, include_content=include_content, state_dir=state_dir, store=store)
    with output(file) as out:
        out.write(page)


@app.command()
def serve(
    watch: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Follow the logs here as they are written. Repeatable.")
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", callback=not_empty, help="Any but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8765,
    token: Annotated[
        str | None, typer.Option(metavar="TEXT", callback=not_empty, help="Require it. Default: $RUNLAKE_TOKEN.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also answer to this host name. Repeatable.")
    ] = None,
    include_content: ContentOption = False,
    lake: LakeOption = None,
) -> None:
    """Serve runs, reports, the debugger and a JSON API, read-only.

    Example: runlake serve --watch logs/
    """
    open_lake(lake).serve(
        watch=watch or [],
        host=host,
        port=port,
        token=token,
        allow_host=allow_host or [],
        include_content=include_content,
    )
