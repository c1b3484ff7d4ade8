"""Check the lake's views against expectations. Great Expectations reads only pandas, so it gets bounded frames."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from runlake.errors import RunlakeError, suggestion
from runlake.gates.model import Expectation
from runlake.lake import library
from runlake.lake.queries import public_views
from runlake.lake.scopes import Scoped
from runlake.lake.session import literal
from runlake.quality.suites import Wanted, read_suites

FRAME_ROWS = 250_000
_MOST_ROWS_AT_ONCE = 2_000_000
_MOST_RUNS_NAMED = 20
_ACROSS_ROWS = ("unique", "increasing", "decreasing", "z_score")  # these judge a row by the others


def validate(
    session: Scoped, files: Sequence[Path], warn_only: Sequence[str], suite: str | None, batch: str | None
) -> list[Expectation]:
    wanted = read_suites(files, warn_only)
    for table in {it.table for it in wanted} - set(public_views()):
        if not (table.startswith("quality.") and table in library.definitions()):
            raise RunlakeError(f'An expectation checks "{table}", which is no view.{suggestion(table, public_views())}')
    # A batch's volume is judged by the batches before it, so it is read before the scope narrows.
    chosen = "suite = coalesce(?, suite) and batch = coalesce(?, batch)"
    session.execute(f"create or replace temp table volumes as from quality.volume where {chosen}", [suite, batch])
    session.select(suite=suite, batch=batch)
    session.bind("quality.volume", lambda: "select *, batch as run_id from volumes")

    frames = _Frames()
    groups = defaultdict(list)
    for index, it in enumerate(wanted):
        groups[it.table, _is_row_by_row(it)].append(index)
    results: dict[int, Expectation] = {}
    for (table, in_pieces), indices in groups.items():
        checked = _check(session, frames, table, [wanted[index] for index in indices], in_pieces=in_pieces)
        results |= zip(indices, checked, strict=True)
    return [results[index] for index in range(len(wanted))]


class _Frames:
    """Great Expectations, set up to check one frame after another and to keep nothing."""

    def __init__(self) -> None:
        import great_expectations as gx

        logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
        context: Any = gx.get_context(mode="ephemeral")
        context.variables.progress_bars = {"globally": False}
        asset = context.data_sources.add_pandas("lake").add_dataframe_asset("frame")
        self._definition = asset.add_batch_definition_whole_dataframe("whole")

    def check(self, frame: Any, wanted: list[Wanted]) -> Iterator[Any]:
        batch = self._definition.get_batch({"dataframe": frame})
        return (batch.validate(it.expectation, result_format="SUMMARY") for it in wanted)


def _is_row_by_row(wanted: Wanted) -> bool:
    expectation = wanted.expectation
    return hasattr(expectation, "map_metric") and not any(word in expectation.expectation_type for word in _ACROSS_ROWS)


def _check(session: Scoped, frames: _Frames, table: str, wanted: list[Wanted], *, in_pieces: bool) -> list[Expectation]:
    known = session.column(f"describe from {table}")
    for column in (column for it in wanted for column in it.columns if column not in known):
        raise RunlakeError(f'An expectation checks "{column}", which "{table}" lacks.{suggestion(column, known)}')
    needs_all = any(not it.columns or getattr(it.expectation, "row_condition", None) for it in wanted)
    columns = [name for name in known if needs_all or name == "run_id" or any(name in it.columns for it in wanted)]
    query = f"select columns([{', '.join(map(literal, columns))}]) from {table}"
    if not in_pieces and session.column(f"select count(*) from {table}")[0] > _MOST_ROWS_AT_ONCE:
        raise RunlakeError(
            f'"{wanted[0].description}" needs all of "{table}" at once, which is over {_MOST_ROWS_AT_ONCE:,} rows. '
            "Narrow it with --suite or --batch."
        )
    reader: Any = session.relation(query + (" order by run_id" if "run_id" in known else "")).to_arrow_reader(
        FRAME_ROWS
    )
    results = [Expectation(it.name, table, it.description, it.blocking, success=True, rows=0) for it in wanted]
    judged = [0] * len(wanted)
    for piece in reader if in_pieces else [reader.read_all()]:
        frame = piece.to_pandas()
        for index, outcome in enumerate(frames.check(frame, wanted)):
            result, found = results[index], outcome.result
            result.rows += len(frame)
            result.unexpected += found.get("unexpected_count") or 0
            judged[index] += (found.get("element_count") or 0) - (found.get("missing_count") or 0)
            # With no result at all the expectation raised, which must not read as a pass.
            result.success &= bool(found) if in_pieces else bool(outcome.success)
            if "run_id" in frame:
                at_fault = frame["run_id"].loc[found.get("partial_unexpected_index_list") or []]
                result.runs = sorted({*result.runs, *at_fault.dropna()})[:_MOST_RUNS_NAMED]
    for result, it, rows in zip(results, wanted, judged, strict=True) if in_pieces else ():
        result.success &= not result.unexpected or (rows - result.unexpected) / rows >= it.expectation.mostly
    return results
