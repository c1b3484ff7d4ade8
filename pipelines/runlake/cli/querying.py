"""Commands that print tables."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runlake.cli.common import BatchOption, LakeOption, OutputOption, ShowContentOption, SuiteOption, open_lake, output
from runlake.render.tables import TableFormat, write_table

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

app = typer.Typer()

FormatOption = Annotated[
    TableFormat | None, typer.Option("--format", help="Default: by the output file's ending, else table.")
]


@app.command()
def runs(
    suite: SuiteOption = None,
    batch: BatchOption = None,
    form: FormatOption = None,
    to: OutputOption = None,
    lake: LakeOption = None,
) -> None:
    """List runs, oldest first. Formats other than the table have every column.

    Example: runlake runs --batch 2026-09-02 --format csv
    """
    result = open_lake(lake).runs(suite=suite, batch=batch)
    if (form or TableFormat.for_file(to)) == TableFormat.table:
        result = result.select("run_id, status, role, suite, batch, case_id, seed, started_at, events, integrity")
    _emit(result, form, to)


@app.command()
def batches(
    suite: SuiteOption = None, form: FormatOption = None, to: OutputOption = None, lake: LakeOption = None
) -> None:
    """List batches, oldest first.

    Example: runlake batches --suite release
    """
    _emit(open_lake(lake).batches(suite=suite), form, to)


@app.command()
def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="DuckDB SQL, or - to read it from stdin.")],
    run: Annotated[list[str] | None, typer.Option(metavar="RUN", help="Only this run. Repeatable.")] = None,
    suite: SuiteOption = None,
    batch: BatchOption = None,
    include_content: ShowContentOption = False,
    form: FormatOption = None,
    to: OutputOption = None,
    lake: LakeOption = None,
) -> None:
    """Query the lake's views. --run, --suite and --batch are much faster than a WHERE.

    Example: runlake sql "select node_id, count(*) from critical_path group by 1 order by 2 desc"
    """
    text = sys.stdin.buffer.read().decode("utf-8-sig") if query == "-" else query
    result = open_lake(lake).sql(text, runs=run or (), suite=suite, batch=batch, include_content=include_content)
    _emit(result, form, to)


@app.command()
def schema(
    view: Annotated[str | None, typer.Argument(metavar="[VIEW]", help="List this view's columns.")] = None,
    form: FormatOption = None,
    to: OutputOption = None,
    lake: LakeOption = None,
) -> None:
    """List the views and macros, or one view's columns, with what they mean.

    Example: runlake schema run_metrics
    """
    _emit(open_lake(lake).schema(view), form, to)


def _emit(result: "DuckDBPyRelation", form: TableFormat | None, to: Path | None) -> None:
    from runlake.lake.queries import explained_errors

    with explained_errors(), output(to) as out:
        write_table(result, form or TableFormat.for_file(to), out)
