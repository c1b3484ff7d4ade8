"""Cut an OTLP file into its records: lines, or documents that span lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from runlake.sources.limits import check_size, read_line
from runlake.sources.loose_json import BYTE_ORDER_MARK
from runlake.sources.model import Piece, head_of

_BETWEEN_DOCUMENTS = re.compile(rb"\n\}\s*(?=\{)")


def has_lines(path: Path) -> bool:
    """In a document that spans lines, the first line ends by opening something."""
    first, line_end, _ = head_of(path).removeprefix(BYTE_ORDER_MARK).lstrip().partition(b"\n")
    return not (line_end and first.rstrip().endswith((b"{", b"[", b",", b":")))


def records(piece: Piece) -> Iterator[tuple[int, bytes]]:
    """The records that begin in a piece, each with its offset. What was written after the log was found is left."""
    path, size = Path(piece.log.path), piece.log.size
    with path.open("rb", buffering=2**20) as file:
        if has_lines(path):
            yield from _lines(file, size * piece.number // piece.of, size * (piece.number + 1) // piece.of)
            return
        check_size(size)
        text, start = file.read(size), 0
    for end in [*(match.end() for match in _BETWEEN_DOCUMENTS.finditer(text)), len(text)]:
        yield start, text[start:end]
        start = end


def _lines(file: BinaryIO, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    if start:
        file.seek(start - 1)
        start += len(file.readline(end - start + 1)) - 1
    while start < end and (line := read_line(file)):
        if not line.isspace():
            yield start, line
        start += len(line)


def is_last(piece: Piece, end: int) -> bool:
    """Whether nothing but blanks follows an offset."""
    with Path(piece.log.path).open("rb") as file:
        file.seek(end)
        return not file.read(min(max(piece.log.size - end, 0), 2**16)).strip()


def line_at(path: Path, offset: int) -> int:
    with path.open("rb") as file:
        return 1 + sum(file.read(min(2**20, offset - start)).count(b"\n") for start in range(0, offset, 2**20))
