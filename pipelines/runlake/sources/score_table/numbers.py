"""Read a column of scores, however people and spreadsheets spell them. What could mean two things is refused."""

import math
import re
from collections.abc import Collection, Mapping

from runlake.sources.delimited import BadTable

_WORDS = dict.fromkeys(("true", "pass", "passed", "c", "correct", "yes", "success", "succeeded"), 1.0) | dict.fromkeys(
    ("false", "fail", "failed", "i", "incorrect", "no", "failure"), 0.0
)
_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_NUMBER_LIKE = re.compile(r"[(+−$€£-]*\s?\d[\d.,'’\s]*(e[+-]?\d+)?\s?[%$€£)-]?|[+-]?inf(inity)?")  # noqa: RUF001
_MAY_BE_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def _folded(cell: str) -> str:
    return cell.strip("\"'").casefold().replace("−", "-")


def is_numeric(cells: Mapping[str, int]) -> bool:
    """Whether a column holds scores rather than text: half its distinct values decide."""
    filled = [text for text in map(_folded, cells) if text not in _NO_VALUE]
    numeric = sum(text in _WORDS or bool(_PLAIN.fullmatch(text) or _NUMBER_LIKE.fullmatch(text)) for text in filled)
    return 2 * numeric >= len(filled) > 0


def numbers(
    column: str, cells: Mapping[str, int], table_marks: Collection[str], delimiter: str
) -> dict[str, float | None]:
    """The value of each distinct cell of a column. `cells` has the first line of each, for messages."""
    decimal_mark = _decimal_mark(column, cells, table_marks, delimiter)
    values: dict[str, float | None] = {}
    for cell, line in cells.items():
        text = _folded(cell)
        if text in _NO_VALUE or text in _WORDS:
            values[cell] = _WORDS.get(text)
        elif _PLAIN.fullmatch(plain := _ungrouped(text, decimal_mark)) and math.isfinite(float(plain)):
            values[cell] = float(plain)
        else:
            reason = f'column "{column}" holds scores, but this cell is not a plain number; mend or empty it'
            raise BadTable(reason, line)
    return values


def proven_marks(cells: Mapping[str, int]) -> dict[str, int]:
    """The decimal marks that cells prove, each with a line that does: 0,5 and 1.250.000 do, and 1,250 does not."""
    marks = {}
    for cell, line in cells.items():
        text = _folded(cell)
        found = re.findall("[.,]", text)
        if found and _NUMBER_LIKE.fullmatch(text) and not _MAY_BE_GROUPED.fullmatch(text):
            is_repeated = found.count(found[-1]) > 1
            marks[",.".replace(found[-1], "") if is_repeated else found[-1]] = line
    return marks


def _decimal_mark(column: str, cells: Mapping[str, int], table_marks: Collection[str], delimiter: str) -> str:
    """The mark that the column proves, else the one that its table does."""
    marks = proven_marks(cells)
    if len(marks) > 1:
        raise BadTable(f'column "{column}" has both decimal points and decimal commas; use one', max(marks.values()))
    if marks or len(table_marks) == 1:
        return next(iter(marks or table_marks))
    # Semicolons come from the places where a point groups thousands.
    for cell, line in cells.items():
        if _MAY_BE_GROUPED.fullmatch(_folded(cell)) and ("," in cell or delimiter == ";"):
            reason = f'in column "{column}" a mark could mean decimals or thousands; save it with commas between cells'
            raise BadTable(f"{reason}, a decimal point and no grouping", line)
    return "."


def _ungrouped(text: str, decimal_mark: str) -> str:
    whole, mark, fraction = text.partition(decimal_mark)
    if re.fullmatch(r"[+-]?\d{1,3}([.,'’\s]\d{3})+", whole):  # noqa: RUF001
        whole = re.sub(r"[^\d+-]", "", whole)
    elif "." in whole:
        return ""  # a point that neither groups digits nor is this column's decimal mark
    return whole + ("." if mark else "") + fraction
