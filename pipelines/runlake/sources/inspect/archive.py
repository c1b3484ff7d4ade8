"""The ZIP of a `.eval` log. `zipfile` lists its members, but before Python 3.14 cannot unpack Zstandard ones."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from runlake.errors import RunlakeError
from runlake.sources.inspect import ZIP_MAGIC
from runlake.sources.limits import check_size, read_zstd
from runlake.sources.model import Log

_STORED, _DEFLATE, _ZSTANDARD = 0, 8, 93
_LOCAL_HEADER = struct.Struct("<4s4xH4xIIIHH")  # magic, method, CRC, both sizes, lengths of name and extra field
_ZIP64_SIZES = struct.Struct("<4xQQ")


class BadMember(RunlakeError):
    def __init__(self) -> None:
        super().__init__("a member of this Inspect log is damaged; restore the log from a good copy")


class Member(NamedTuple):
    offset: int
    method: int
    crc: int
    packed_size: int
    size: int


class Listing(NamedTuple):
    members: dict[str, Member]  # where a name repeats, the last
    torn: bool  # the directory at the end is missing


@lru_cache(maxsize=1)  # a worker reads several pieces of one log
def list_members(log: Log) -> Listing:
    with Path(log.path).open("rb") as file:
        try:
            entries = zipfile.ZipFile(file).infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError, struct.error):
            return Listing(dict(_whole_members(file, log.size)), torn=True)
    members = {
        it.filename: Member(it.header_offset, it.compress_type, it.CRC, it.compress_size, it.file_size)
        for it in entries
    }
    return Listing(members, torn=False)


def _whole_members(file: BinaryIO, end: int) -> Iterator[tuple[str, Member]]:
    """From the start of the file, by each member's own header, up to the first that is cut short."""
    offset = 0
    while file.seek(offset) + _LOCAL_HEADER.size <= end:
        magic, method, crc, packed_size, size, name_size, extra_size = _local_header(file)
        name, extra = file.read(name_size), file.read(extra_size)
        if packed_size == 2**32 - 1 and len(extra) >= _ZIP64_SIZES.size:
            size, packed_size = _ZIP64_SIZES.unpack_from(extra)
        following = file.tell() + packed_size
        if magic != ZIP_MAGIC or not packed_size or following > end:
            return
        yield name.decode(errors="replace"), Member(offset, method, crc, packed_size, size)
        offset = following


def _local_header(file: BinaryIO) -> tuple[bytes, int, int, int, int, int, int]:
    try:
        return _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    except struct.error:
        raise BadMember from None


def unpack(file: BinaryIO, member: Member) -> bytes:
    check_size(max(member.size, member.packed_size))
    if not 0 <= member.offset < 2**62:
        raise BadMember
    file.seek(member.offset)
    *_, name_size, extra_size = _local_header(file)
    file.seek(name_size + extra_size, 1)
    data = file.read(member.packed_size)
    if member.method == _ZSTANDARD:
        data = read_zstd(data).data
    elif member.method == _DEFLATE:
        try:
            data = zlib.decompressobj(wbits=-15).decompress(data, member.size + 1)
        except zlib.error:
            raise BadMember from None
    elif member.method != _STORED:
        raise RunlakeError(
            f"this Inspect log uses ZIP method {member.method}, and only deflate and Zstandard are read; "
            "rewrite it with: inspect log convert --to eval"
        )
    if len(data) != member.size or zlib.crc32(data) != member.crc:
        raise BadMember
    return data
