"""Tell a table's labels from its scores."""

import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from runlake.errors import suggestion
from runlake.sources.delimited import BadTable, Table, column_name, seed_text
from runlake.sources.score_table.files import cells_of, key_columns
from runlake.sources.score_table.numbers import is_numeric, numbers, proven_marks

_LABELS = ("suite", "batch", "case_id", "seed", "mode", "fault", "commit_sha")
_FLAGS = ("success", "errored")
_OTHER_ROLES = ("run_id", "started_at")
ROLES = _FLAGS + _OTHER_ROLES  # what `--map` can name besides labels
_BESIDE_A_LOG = re.compile(r"[0-9a-f]{64}\.scores\.json")  # as the Recorder names its tables
_TOTALS = {"total", "totals", "sum", "mean", "average", "grand total"}


class ScoreRow(NamedTuple):
    line: int
    run_id: str | None
    started_at: str | None
    errored: bool
    labels: dict[str, str]
    scores: dict[str, float | None]


def read(path: Path, fields: Mapping[str, str]) -> list[ScoreRow] | None:
    """A table's rows; None if it holds no scores after all. Text in other columns may be content, and is dropped."""
    fields = {} if _BESIDE_A_LOG.fullmatch(path.name) else fields  # those are meant for the log
    table = cells_of(path, key_columns(fields))
    if table is None or not key_columns(fields).intersection(table.columns):
        return None
    roles = _roles(table, fields)
    values = _scores(table, roles)
    if not table.rows:
        raise BadTable("the table has a header and no rows; did the harness finish?", 1)
    if not values:
        return None
    labels = {label: column for label, column in roles.items() if label not in ROLES}
    rows = []
    for line, cells in table.rows:
        scores = {name: known[cells.get(column, "")] for name, (column, known) in values.items()}
        run_id, started_at = (cells.get(roles.get(role, "")) or None for role in _OTHER_ROLES)
        given = {label: text for label, column in labels.items() if (text := cells.get(column))}
        if "seed" in given:
            given["seed"] = seed_text(given["seed"])
        if not run_id and "case_id" not in given:
            raise BadTable("the row names no case and no run; fill that in, or delete the row if it is a total", line)
        if given.get("case_id", "").casefold() in _TOTALS and any(label not in given for label in labels):
            raise BadTable("the row looks like a total, not a run; delete it", line)
        if started_at:
            _check_time(started_at, line)
        errored = bool(scores.pop("errored", None))
        rows.append(ScoreRow(line, run_id, started_at, errored, given, scores | ({"success": 0.0} if errored else {})))
    return rows


def _roles(table: Table, fields: Mapping[str, str]) -> dict[str, str]:
    """The column that plays each role or gives each label."""
    mapped = {label: column_name(field) for label, field in fields.items()}
    if mapped.get("success") == "completed" and "completed" not in table.columns:
        del mapped["success"]  # meant for the logs beside this table
    for label, column in mapped.items():
        if column not in table.columns:
            hint = suggestion(column, table.columns).removesuffix("?")
            raise BadTable(f"--map {label}={fields[label]} names no column of the table{'.' + hint if hint else ''}", 1)
    named = (role for role in _LABELS + ROLES if role in table.columns and role not in mapped.values())
    return {role: role for role in named} | mapped


def _scores(table: Table, roles: Mapping[str, str]) -> dict[str, tuple[str, dict[str, float | None]]]:
    """For each score, its column and the value of each cell there."""
    flags = {name: roles[name] for name in _FLAGS if name in roles}
    others = {column: column for column in table.columns if column not in roles.values() and column not in flags}
    numeric = {}
    for name, column in (flags | others).items():
        cells: dict[str, int] = {}
        for line, row in table.rows:
            cells.setdefault(row.get(column, ""), line)
        if name in flags or is_numeric(cells):
            numeric[name] = column, cells
    marks = {mark for _, cells in numeric.values() for mark in proven_marks(cells)}
    scores = {}
    for name, (column, cells) in numeric.items():
        values = numbers(column, cells, marks, table.delimiter)
        for cell, value in values.items() if name in flags else ():
            if value not in (None, 0, 1):
                reason = f'column "{column}" gives {name}, so it must be 0 or 1; a graded score needs its own column'
                raise BadTable(reason, cells[cell])
        scores[name] = column, values
    return scores


def _check_time(text: str, line: int) -> None:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        raise BadTable("started_at is not an ISO 8601 time; write it like 2026-03-01T02:00:00Z", line) from None
