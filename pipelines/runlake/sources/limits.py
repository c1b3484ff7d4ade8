"""Limits on what one log may unpack to, far above real logs, and readers that keep to them."""

from array import array
from itertools import accumulate
from typing import NamedTuple

import zstandard

from runlake.errors import RunlakeError

MOST_DECOMPRESSED_BYTES = 2**30  # of one file, or one member of an archive
MOST_NESTING = 500  # arrays and objects inside one another

_PIECE_BYTES = 2**20
_MOST_UNMEASURED_PIECES = 64
_MAGIC = zstandard.FRAME_HEADER
# The decoder does not tell whether its input ended inside a frame. If it did not, a frame put after it comes out whole.
_END_MARK = b"\0the last frame was whole\0"
_END_FRAME = zstandard.compress(_END_MARK)

_BRACKETS_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_ALL_BUT_BRACKETS_AND_QUOTES = bytes(set(range(256)) - set(b'[]{}"'))


class TooLarge(RunlakeError):
    def __init__(self) -> None:
        super().__init__(
            f"it unpacks to more than the limit of {MOST_DECOMPRESSED_BYTES >> 30} GiB; "
            "check that it is a log, or move it out of the folder"
        )


class TooDeep(RunlakeError):
    def __init__(self) -> None:
        super().__init__(
            f"its JSON is nested deeper than the limit of {MOST_NESTING} levels; "
            "check that it is a log, or move it out of the folder"
        )


class BadZstd(RunlakeError):
    def __init__(self) -> None:
        super().__init__("its Zstandard data is damaged; restore it from a good copy")


class Unpacked(NamedTuple):
    data: bytes
    torn: bool  # the last frame was cut short, and `data` ends with what could be had of it


def check_size(decompressed_bytes: int) -> None:
    if decompressed_bytes > MOST_DECOMPRESSED_BYTES:
        raise TooLarge


def check_nesting(json_text: bytes) -> None:
    """Exact, but about as slow as parsing. A parser's own `RecursionError` means `TooDeep` too, at no cost."""
    unescaped = json_text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(_BRACKETS_AS_STEPS, _ALL_BUT_BRACKETS_AND_QUOTES).replace(b'""', b"")
    steps = array("b", b"".join(marks.split(b'"')[::2]))
    if max(accumulate(steps), default=0) > MOST_NESTING:
        raise TooDeep


def read_zstd(packed: bytes) -> Unpacked:
    """All of any number of concatenated frames. Raises `TooLarge` or `BadZstd`."""
    try:
        data = _decompress(packed + _END_FRAME)
        if data.endswith(_END_MARK):
            return Unpacked(data.removesuffix(_END_MARK), torn=False)
    except BadZstd:
        pass  # a torn frame takes the end frame for its own rest
    data = _decompress(packed)
    if _has_unread_frame(packed, data):
        raise BadZstd
    return Unpacked(data, torn=True)


def _decompress(packed: bytes) -> bytes:
    """Large output is measured before it is kept, so that refusing it takes little time and memory."""
    decompressor = zstandard.ZstdDecompressor()
    try:
        reader = decompressor.stream_reader(packed, read_across_frames=True)
        pieces: list[bytes] = []
        size = 0
        while piece := reader.read(_PIECE_BYTES):
            size += len(piece)
            check_size(size)
            if len(pieces) <= _MOST_UNMEASURED_PIECES:
                pieces.append(piece)
        if len(pieces) <= _MOST_UNMEASURED_PIECES:
            return b"".join(pieces)
        pieces.clear()
        return decompressor.stream_reader(packed, read_across_frames=True).read(size)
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
