"""Tables of delimited text, as programs and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from runlake.errors import RunlakeError
from runlake.sources import limits

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 20


class BadTable(RunlakeError):
    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


class Table(NamedTuple):
    columns: list[str]
    rows: list[tuple[int, dict[str, str]]]  # line number, and cells by column
    delimiter: str


def column_name(heading: str) -> str:
    """`Case ID`, `case-id` and `case_id` are one column."""
    return re.sub(r"[\s-]+", "_", cell_text(heading).casefold())


def cell_text(text: str) -> str:
    """Cells that look the same are the same, however an accent or a space was typed."""
    return (text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")).strip()


def seed_text(cell: str) -> str:
    """A column of whole numbers that has an empty cell is often saved as decimals."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell)


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> tuple[int, str, list[str]] | None:
    """The line, delimiter and columns of the first line that passes for the header. Title lines may precede it."""
    for index, line in enumerate(islice(io.StringIO(text, newline=None), _MOST_TITLE_LINES)):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])
            if is_header(columns := [column_name(cell) for cell in cells]):
                return index, delimiter, columns
    return None


def read_table(path: Path, is_header: Callable[[list[str]], bool]) -> Table | None:
    """The table under the header; None if no line passes for one."""
    try:
        data = limits.read_file(path, of_lines=True)
        limits.check_runs(data.count(b"\n") - 1)
        text = data.decode("utf-8-sig")
    except limits.OverLimit as error:
        raise BadTable(str(error)) from None
    except UnicodeDecodeError:
        raise BadTable('the file is not UTF-8; save it as "CSV UTF-8"') from None
    header = find_header(text, is_header)
    if header is None:
        return None
    index, delimiter, columns = header
    for column, times in Counter(filter(None, columns)).items():
        if times > 1:
            raise BadTable(f'the header names the column "{column}" {times} times; rename one', index + 1)
    return Table([column for column in columns if column], list(_rows(text, index, delimiter, columns)), delimiter)


def _rows(text: str, header_index: int, delimiter: str, columns: list[str]) -> Iterator[tuple[int, dict[str, str]]]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    lines = islice(io.StringIO(text, newline=None), header_index + 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    named = max(position for position, column in enumerate(columns) if column) + 1
    try:
        for raw_cells in reader:
            line = header_index + 1 + reader.line_num
            cells = [cell_text(cell) for cell in raw_cells]
            # Files joined end to end repeat their header.
            if not any(cells) or (column_name(cells[0]) == columns[0] and list(map(column_name, cells)) == columns):
                continue
            if len(cells) < named or any(cells[len(columns) :]):
                reason = f"the row has {len(cells)} cells and the header has {len(columns)}; mend or delete the row"
                raise BadTable(reason, line)
            yield line, {column: cell for column, cell in zip(columns, cells, strict=False) if column}
    except csv.Error as error:
        raise BadTable(f"the row's quotes do not pair up ({error})", header_index + 1 + reader.line_num) from None
