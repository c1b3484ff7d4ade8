"""The subcommands of `agentprov graph`, over evidence bundles."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from runlake.cli.common import LakeOption, open_lake, output
from runlake.errors import RunlakeError
from runlake.notices import counted

app = typer.Typer()
graph = typer.Typer(
    help="Ask an AgentProvenance bundle what its agent did.\n\nExample: runlake graph lens --run run-1 --lens security"
)
app.add_typer(graph, name="graph")

Run = Annotated[str, typer.Option("--run", metavar="RUN", help="The run's id.")]
AnyRun = Annotated[str | None, typer.Option("--run", metavar="RUN", help="The run's id. Default: the target's run.")]
File = Annotated[str, typer.Option(metavar="PATH", help="A file, from the workspace's root.")]
Artifact = Annotated[str | None, typer.Option(metavar="PATH", help="An attempt's result file.")]
Attempt = Annotated[str | None, typer.Option(metavar="ID", help="An attempt.")]
ToolCall = Annotated[str | None, typer.Option(metavar="ID", help="A tool call.")]
Process = Annotated[str | None, typer.Option(metavar="ID", help="A process.")]
Limit = Annotated[int, typer.Option(metavar="N", help="The most objects or edges to show.")]
Cursor = Annotated[str, typer.Option(metavar="TEXT", help="The next_cursor of the page before.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Content = Annotated[bool, typer.Option("--include-content", help="Show commands, payloads and file text.")]


def _show(answer: dict[str, Any], as_json: bool) -> None:
    from runlake.render.outline import as_json_text, as_outline

    with output() as out:
        out.writelines((as_json_text if as_json else as_outline)(answer))


@graph.command()
def trace(
    run: AnyRun = None,
    artifact: Artifact = None,
    attempt: Attempt = None,
    tool_call: ToolCall = None,
    process: Process = None,
    as_json: Json = False,
    content: Content = False,
    lake: LakeOption = None,
) -> None:
    """List the rows of a run, or those related to one thing in it.

    Example: runlake graph trace --run run-1
    """
    open_lake(lake).graph_trace(
        run, artifact=artifact, attempt=attempt, tool_call=tool_call, process=process, include_content=content,
        consume=partial(_show, as_json=as_json),
    )  # fmt: skip


@graph.command()
def refs(run: Run, as_json: Json = False, content: Content = False, lake: LakeOption = None) -> None:
    """List the names that point into a run.

    Example: runlake graph refs --run run-1
    """
    _show(open_lake(lake).graph_refs(run, include_content=content), as_json)


@graph.command()
def log(run: Run, as_json: Json = False, content: Content = False, lake: LakeOption = None) -> None:
    """List what happened in a run, in the order of time.

    Example: runlake graph log --run run-1
    """
    _show(open_lake(lake).graph_log(run, include_content=content), as_json)


@graph.command()
def materialize(
    run: Run,
    folder: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Write the objects here.")],
    as_json: Json = False,
    content: Content = False,
    lake: LakeOption = None,
) -> None:
    """Write a run's content-addressed objects into a folder. It needs a lake with content.

    Example: runlake graph materialize --run run-1 -o objects --include-content
    """
    _show(open_lake(lake).graph_materialize(run, folder, include_content=content), as_json)


@graph.command()
def objects(
    run: Run,
    limit: Limit = 100,
    cursor: Cursor = "",
    as_json: Json = False,
    content: Content = False,
    lake: LakeOption = None,
) -> None:
    """List one page of the objects in a run's bundle.

    Example: runlake graph objects --run run-1 --limit 20 --json
    """
    _show(open_lake(lake).graph_objects(run, limit=limit, cursor=cursor, include_content=content), as_json)


@graph.command()
def verify(run: Run, as_json: Json = False, content: Content = False, lake: LakeOption = None) -> None:
    """Check that a run's rows, edges and objects agree. It exits 1 unless the status is ok.

    Example: runlake graph verify --run run-1
    """
    answer = open_lake(lake).graph_verify(run, include_content=content)
    _show(answer, as_json)
    if answer["status"] == "unavailable":
        raise RunlakeError(f"graph verify could not finish. {answer['error']}")
    if errors := [it for it in (answer["issues"] or []) + answer["runlake"]["issues"] if it["severity"] == "error"]:
        first = "{kind} of {id}: {message}".format_map(errors[0])
        raise RunlakeError(f"graph verify failed with {counted(len(errors), 'error')}. The first is {first}.")


@graph.command()
def replay(
    run: AnyRun = None,
    attempt: Attempt = None,
    as_json: Json = False,
    content: Content = False,
    lake: LakeOption = None,
) -> None:
    """Show the plan for running a run, or one attempt, again. Nothing is run.

    Example: runlake graph replay --run run-1 --json
    """
    _show(open_lake(lake).graph_replay(run, attempt=attempt, include_content=content), as_json)


@graph.command()
def trajectories(run: Run, as_json: Json = False, content: Content = False, lake: LakeOption = None) -> None:
    """Show each attempt of a run, with the files that it changed.

    Example: runlake graph trajectories --run run-1 --json
    """
    _show(open_lake(lake).graph_trajectories(run, include_content=content), as_json)


@graph.command("lens")
def through_lens(
    run: Run,
    lens: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="default, security, process, file-artifact, network-egress, data-flow-taint, agent-intent, "
            "trust-origin, sandbox-boundary, orchestration, intent or substrate.",
        ),
    ] = "default",
    detail: Annotated[str, typer.Option(metavar="LEVEL", help="summary, expanded or raw.")] = "summary",
    focus: Annotated[str, typer.Option(metavar="NODE", help="Only edges with an end that contains this.")] = "",
    overlay: Annotated[list[str] | None, typer.Option(metavar="NAME", help="risk or trust. Repeatable.")] = None,
    limit: Limit = 500,
    as_json: Json = False,
    content: Content = False,
    lake: LakeOption = None,
) -> None:
    """Show a run's graph through one lens.

    Example: runlake graph lens --run run-1 --lens data-flow-taint --detail expanded
    """
    answer = open_lake(lake).graph_lens(
        run, lens=lens, detail=detail, focus=focus, overlay=overlay or (), limit=limit, include_content=content
    )
    _show(answer, as_json)


@graph.command()
def diff(run: Run, file: File, as_json: Json = False, content: Content = False, lake: LakeOption = None) -> None:
    """Compare one file before and after each attempt.

    Example: runlake graph diff --run run-1 --file calculator.py --include-content
    """
    _show(open_lake(lake).graph_diff(run, file, include_content=content), as_json)


@graph.command()
def blame(run: Run, file: File, as_json: Json = False, content: Content = False, lake: LakeOption = None) -> None:
    """Show which attempts created, modified or deleted one file.

    Example: runlake graph blame --run run-1 --file calculator.py
    """
    _show(open_lake(lake).graph_blame(run, file, include_content=content), as_json)


@graph.command()
def explain(
    run: AnyRun = None,
    file: Annotated[str | None, typer.Option(metavar="PATH", help="A file of the workspace. It needs --run.")] = None,
    artifact: Artifact = None,
    attempt: Attempt = None,
    tool_call: ToolCall = None,
    process: Process = None,
    event: Annotated[str | None, typer.Option(metavar="ID", help="An event.")] = None,
    risk: Annotated[str | None, typer.Option(metavar="ID", help="A policy decision.")] = None,
    depth: Annotated[int, typer.Option(metavar="N", help="How many edges away to look.")] = 2,
    limit: Limit = 100,
    cursor: Cursor = "",
    as_json: Json = False,
    content: Content = False,
    lake: LakeOption = None,
) -> None:
    """Show all that a bundle says about one thing. A page of the graph around it follows.

    Example: runlake graph explain --run run-1 --file calculator.py --json
    """
    answer = open_lake(lake).graph_explain(
        run, file=file, artifact=artifact, attempt=attempt, tool_call=tool_call, process=process, event=event,
        risk=risk, depth=depth, limit=limit, cursor=cursor, include_content=content,
    )  # fmt: skip
    _show(answer, as_json)
