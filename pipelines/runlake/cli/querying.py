"""Commands that print tables."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runlake.cli.common import (
    AtOption,
    BatchOption,
    LakeOption,
    OutputOption,
    ShowContentOption,
    SuiteOption,
    completing,
    open_lake,
    output,
    pairs,
)
from runlake.errors import RunlakeError
from runlake.notices import notice
from runlake.render.tables import TableFormat, write_stream, write_table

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
    label: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only runs with this label.")] = None,
    status: Annotated[str | None, typer.Option(metavar="NAME", help="Only runs with this status.")] = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Only runs of this format, such as dsh.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Started at or after: ISO (UTC), or like 7d.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Started before.")] = None,
    form: FormatOption = None,
    to: OutputOption = None,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """List runs, oldest first. Formats other than the table have every column.

    Example: runlake runs --status failed --since 7d --format csv
    """
    result = open_lake(lake, at=at).runs(
        suite=suite, batch=batch, label=pairs("--label", label), status=status, source=source, since=since, until=until
    )
    if (form or TableFormat.for_file(to)) == TableFormat.table:
        result = result.select(
            "run_id, status, role, suite, batch, case_id, seed, started_at, events, integrity, signature"
        )
    _emit(result, form, to)


@app.command()
def batches(
    suite: SuiteOption = None,
    form: FormatOption = None,
    to: OutputOption = None,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """List batches, oldest first.

    Example: runlake batches --suite release
    """
    _emit(open_lake(lake, at=at).batches(suite=suite), form, to)


@app.command()
def sql(
    query: Annotated[str | None, typer.Argument(metavar="[QUERY]", help="DuckDB SQL. Default: read stdin.")] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", metavar="FILE", help="Read the query from here.")] = None,
    param: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="The value of $NAME.")] = None,
    run: Annotated[
        list[str] | None,
        typer.Option(metavar="RUN", autocompletion=completing("run_id"), help="Only this run. Repeatable."),
    ] = None,
    suite: SuiteOption = None,
    batch: BatchOption = None,
    include_content: ShowContentOption = False,
    form: FormatOption = None,
    to: OutputOption = None,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """Query the lake's views. --run, --suite and --batch are much faster than a WHERE.

    Example: runlake sql "select node_id, count(*) from critical_path group by 1 order by 2 desc"
    """
    from runlake.lake.queries import explained_errors

    text, parameters = _query_text(query, file), pairs("--param", param)
    opened = open_lake(lake, at=at, run=run or (), suite=suite, batch=batch, include_content=include_content)
    if (form := form or TableFormat.for_file(to)) == TableFormat.parquet:
        _emit(opened.query(text, parameters), form, to)
    else:
        with explained_errors(), output(to) as out:
            write_stream(opened.stream(text, parameters), form, out)


@app.command()
def catalog(
    to: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The database.")] = Path("lake.duckdb"),
    suite: SuiteOption = None,
    batch: BatchOption = None,
    include_content: ShowContentOption = False,
    at: AtOption = None,
    lake: LakeOption = None,
) -> None:
    """Write the views as a DuckDB database. Any SQL client opens it without runlake.

    Example: runlake catalog -o lake.duckdb
    """
    opened = open_lake(lake, at=at)
    opened.catalog(to, suite=suite, batch=batch, include_content=include_content)
    notice(f"Wrote {to}, a snapshot of commit {opened.commit}. Later loads will not be in it.")


@app.command()
def schema(
    view: Annotated[str | None, typer.Argument(metavar="[VIEW]", help="List this view's columns.")] = None,
    form: FormatOption = None,
    to: OutputOption = None,
    lake: LakeOption = None,
) -> None:
    """Explain the views and macros, or one view's columns.

    Example: runlake schema run_metrics
    """
    _emit(open_lake(lake).schema(view), form, to)


def _emit(result: "DuckDBPyRelation", form: TableFormat | None, to: Path | None) -> None:
    from runlake.lake.queries import explained_errors

    with explained_errors(), output(to) as out:
        write_table(result, form or TableFormat.for_file(to), out)


def _query_text(query: str | None, file: Path | None) -> str:
    if file and query:
        raise RunlakeError("Give the query as an argument or with --file, but not both.")
    if query and re.fullmatch(r"@?\S+\.sql", query):
        file = Path(query.removeprefix("@"))
    if query is None and not file and sys.stdin.isatty():
        raise RunlakeError("Give a query, as in: runlake sql 'from runs limit 5'. List the views with: runlake schema")
    if query in (None, "-") or file:
        return (file.read_bytes() if file else sys.stdin.buffer.read()).decode("utf-8-sig")
    return query or ""
