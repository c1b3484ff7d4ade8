"""Limits on what one log may hold, far above real logs, and readers that keep to them. See docs/limits.md.

What is large is measured before it is kept, so that refusing it takes little time and memory.
"""

import threading
from array import array
from collections.abc import Callable
from functools import partial
from io import BufferedIOBase
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, NamedTuple

import zstandard

from runlake.errors import RunlakeError

MOST_LINE_BYTES = 2**28
MOST_DECOMPRESSED_BYTES = 2**30  # of a file that is read whole, or one member of an archive
MOST_NESTING = 256  # arrays and objects inside one another
MOST_RUNS = 2_000_000  # rows of one table, or samples that one log plans

_PIECE_BYTES = 2**20
_MOST_UNMEASURED_BYTES = 32 * _PIECE_BYTES
_MAGIC = zstandard.FRAME_HEADER
# The decoder does not tell whether its input ended inside a frame. If it did not, a frame put after it comes out whole.
_END_MARK = b"\0the last frame was whole\0"
_END_FRAME = zstandard.compress(_END_MARK)

_BRACKETS_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_ALL_BUT_BRACKETS_AND_QUOTES = bytes(set(range(256)) - set(b'[]{}"'))


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.zstd = zstandard.ZstdDecompressor()  # a new one would map its buffers anew for each log


_per_thread = _PerThread()


class OverLimit(RunlakeError):
    def __init__(self, cause: str, next_step: str = "check that it is a log, or move it out of the folder") -> None:
        super().__init__(f"{cause}; {next_step}")


class TooLong(OverLimit):
    def __init__(self) -> None:
        super().__init__(f"a line is longer than the limit of {MOST_LINE_BYTES >> 20} MiB")


class TooLarge(OverLimit):
    def __init__(self) -> None:
        super().__init__(f"it unpacks to more than the limit of {MOST_DECOMPRESSED_BYTES >> 30} GiB")


class TooDeep(OverLimit):
    def __init__(self) -> None:
        super().__init__(f"its JSON is nested deeper than the limit of {MOST_NESTING} levels")


class BadZstd(RunlakeError):
    def __init__(self) -> None:
        super().__init__("its Zstandard data is damaged; restore it from a good copy")


class Unpacked(NamedTuple):
    data: bytes
    torn: bool  # the last frame was cut short, and `data` ends with what could be had of it


def check_size(decompressed_bytes: int) -> None:
    if decompressed_bytes > MOST_DECOMPRESSED_BYTES:
        raise TooLarge


def check_runs(count: int) -> None:
    if count > MOST_RUNS:
        raise OverLimit(f"it lists more than the limit of {MOST_RUNS:,} runs", "split it")


def check_nesting(json_text: bytes) -> None:
    """Exact, but about as slow as parsing. A parser's own `RecursionError` means `TooDeep` too, at no cost."""
    if len(json_text) <= MOST_NESTING or json_text.count(b"[") + json_text.count(b"{") <= MOST_NESTING:
        return
    unescaped = json_text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(_BRACKETS_AS_STEPS, _ALL_BUT_BRACKETS_AND_QUOTES).replace(b'""', b"")
    steps = array("b", b"".join(marks.split(b'"')[::2]))
    if max(accumulate(steps), default=0) > MOST_NESTING:
        raise TooDeep


def read_line(file: BinaryIO) -> bytes:
    """The next line. Raises `TooLong`."""
    piece = file.readline(_MOST_UNMEASURED_BYTES)
    if (size := len(piece)) < _MOST_UNMEASURED_BYTES:
        return piece
    while piece and not piece.endswith(b"\n"):
        piece = file.readline(_PIECE_BYTES)
        if (size := size + len(piece)) > MOST_LINE_BYTES:
            raise TooLong
    file.seek(-size, 1)
    return file.read(size)


def read_file(path: Path, *, of_lines: bool = False) -> bytes:
    """A whole file. Raises `TooLarge` and, for a format `of_lines`, `TooLong`."""
    check_size(size := path.stat().st_size)
    return read_stream(lambda: path.open("rb"), of_lines=of_lines) if size > MOST_LINE_BYTES else path.read_bytes()


def read_stream(open_stream: Callable[[], BinaryIO | BufferedIOBase], *, of_lines: bool = False) -> bytes:
    """All of a stream whose size is not known. Raises as `read_file` does."""
    pieces: list[bytes] = []
    size = line_start = 0
    with open_stream() as stream:
        while piece := stream.read(_PIECE_BYTES):
            if of_lines:
                first_end = piece.find(b"\n") + 1
                if size + (first_end or len(piece)) - line_start > MOST_LINE_BYTES:
                    raise TooLong
                line_start = size + piece.rfind(b"\n") + 1 if first_end else line_start
            check_size(size := size + len(piece))
            if size <= _MOST_UNMEASURED_BYTES:
                pieces.append(piece)
    if size <= _MOST_UNMEASURED_BYTES:
        return b"".join(pieces)
    pieces.clear()
    with open_stream() as stream:
        return stream.read(size)


def read_zstd(packed: bytes, *, of_lines: bool = False) -> Unpacked:
    """All of any number of concatenated frames. Raises `BadZstd`, or as `read_file` does."""
    try:
        data = _decompress(packed + _END_FRAME, of_lines=of_lines)
        if data.endswith(_END_MARK):
            return Unpacked(data.removesuffix(_END_MARK), torn=False)
    except BadZstd:
        pass  # a torn frame takes the end frame for its own rest
    data = _decompress(packed, of_lines=of_lines)
    if _has_unread_frame(packed, data):
        raise BadZstd
    return Unpacked(data, torn=True)


def _decompress(packed: bytes, *, of_lines: bool = False) -> bytes:
    open_stream = partial(_per_thread.zstd.stream_reader, packed, read_across_frames=True)
    try:
        return read_stream(open_stream, of_lines=of_lines)
    except zstandard.ZstdError:
        raise BadZstd from None


def _has_unread_frame(packed: bytes, data: bytes) -> bool:
    """A damaged length makes a frame swallow all later ones and look torn. Then the last one is whole, but unread."""
    start = packed.rfind(_MAGIC)
    if start <= 0:
        return False
    try:
        last = _decompress(packed[start:] + _END_FRAME)
    except BadZstd:
        return False
    return last.endswith(_END_MARK) and not data.endswith(last.removesuffix(_END_MARK))
