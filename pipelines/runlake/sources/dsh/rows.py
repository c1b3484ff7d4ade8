"""Turn a session file into its header and rows, or say what is wrong with it."""

import codecs
import io
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from runlake import canonical
from runlake.errors import RunlakeError
from runlake.sources import limits
from runlake.sources.dsh.files import ZSTD_MAGIC
from runlake.sources.dsh.payloads import LATEST_VERSION, Header, Row

NOT_UTF8 = "the line is not valid UTF-8"
_RESTORE = "restore the log from a good copy"
_rows = msgspec.json.Decoder(Row, strict=False)


class BadLog(RunlakeError):
    def __init__(self, cause: str, line: int, next_step: str = _RESTORE) -> None:
        super().__init__(f"{cause}; {next_step}")
        self.line = line


class SessionText:
    """The whole lines of a file. What follows the last line feed was still being written."""

    def __init__(self, stored: bytes) -> None:
        is_packed = stored.startswith(ZSTD_MAGIC)
        text, torn_frame = limits.read_zstd(stored, of_lines=True) if is_packed else (stored, False)
        self._text = text.removeprefix(codecs.BOM_UTF8)
        self._start, self._end = self._text.find(b"\n") + 1, self._text.rfind(b"\n") + 1
        self.torn = torn_frame or bool(self._text[self._end :].strip())

    def header(self) -> tuple[Header, dict[str, Any]]:
        """The header, and all its fields."""
        if not self._start:
            raise BadLog("the log has no whole line", 1, f"ingest it again once DSH has written to it, or {_RESTORE}")
        try:
            fields = msgspec.json.decode(canonical.escape(self._text[: self._start]))
            version = fields.get("version") if isinstance(fields, dict) else None
            if isinstance(version, int) and version > LATEST_VERSION:
                known = f"runlake reads versions 0 to {LATEST_VERSION}"
                raise BadLog(f"it is in DSH format version {version}, and {known}", 1, "upgrade runlake")
            header = msgspec.convert(fields, Header, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError):
            header = None
        if header is None or header.type != "session":
            raise BadLog("the first line is not a DSH session header", 1)
        return header, fields

    def rows(self) -> list[Row]:
        if not canonical.holds_escape(self._text):
            try:
                return _rows.decode_lines(memoryview(self._text)[self._start : self._end])
            except (msgspec.DecodeError, UnicodeDecodeError):
                pass  # a lone surrogate, or damage whose line must be named
        return [_row(line, number) for number, line in self._lines()]

    def line_of(self, row_index: int) -> int:
        return next(islice(self._lines(), row_index, None))[0]

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        lines = io.BytesIO(self._text[self._start : self._end])
        return ((number, line) for number, line in enumerate(lines, 2) if not line.isspace())


def _row(line: bytes, number: int) -> Row:
    try:
        return _rows.decode(canonical.escape(line))
    except UnicodeDecodeError:
        raise BadLog(NOT_UTF8, number) from None
    except msgspec.ValidationError:
        raise BadLog("the line is not a DSH event", number) from None
    except msgspec.DecodeError:
        raise BadLog("the line is not valid JSON", number) from None
