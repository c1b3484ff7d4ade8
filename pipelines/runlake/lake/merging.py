"""Merge small parts, so that many small loads read as fast as one large one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from runlake.lake.commits import File
from runlake.lake.parquet import PART_ORDER, write_file
from runlake.lake.scopes import Scoped
from runlake.lake.storage import unique_name

MOST_PART_BYTES = 16 * 2**20  # reading one run checks the hash of its whole part
_MOST_SPARE_PARTS = 16  # before a load stops to merge


class _Part(NamedTuple):
    size: int
    name: str
    files: list[File]


def full_merges(files: Iterable[File]) -> Iterator[list[File]]:
    """The files of each set of parts that fits into one."""
    for parts in _parts_by_folder(files):
        while len(fitting := _smallest_that_fit(parts)) > 1:
            yield [file for part in fitting for file in part.files]
            parts = parts[len(fitting) :]


def cheap_merges(files: Iterable[File]) -> list[list[File]]:
    """For a load to do in passing. A part is rewritten only if that makes it half as large again, so seldom."""
    chosen = []
    for parts in map(_smallest_that_fit, _parts_by_folder(files)):
        while parts and parts[-1].size > 2 * sum(part.size for part in parts[:-1]):
            parts.pop()
        chosen.append(parts)
    if sum(len(parts) - 1 for parts in chosen if parts) < _MOST_SPARE_PARTS:
        return []
    return [[file for part in parts for file in part.files] for parts in chosen if parts]


def merge(session: Scoped, files: list[File]) -> Iterator[File]:
    """Write the rows of these parts as one."""
    assert session.snapshot
    part = unique_name()
    for table, order in PART_ORDER.items():
        if sources := [file for file in files if file.table == table]:
            columns = f"* replace ('{part}' as part)" if table == "runs" else "*"
            query = f"select {columns} from {session.scan(sources)} order by {order}"
            facts = {"part": part, "source": sources[0].source, "sql_version": sources[0].sql_version}
            yield from write_file(session, session.snapshot.root, sources[0].folder, query, **facts)


def _parts_by_folder(files: Iterable[File]) -> list[list[_Part]]:
    """Smallest first. Parts go together only if they share their source, month and the SQL behind their metrics."""
    by_part = defaultdict(list)
    for file in files:
        if file.part:
            by_part[file.part].append(file)
    alike = defaultdict(list)
    for name, own in by_part.items():
        key = own[0].folder.partition("/")[2], max(file.sql_version for file in own)
        alike[key].append(_Part(sum(file.size for file in own), name, own))
    return [sorted(parts) for parts in alike.values()]


def _smallest_that_fit(parts: list[_Part]) -> list[_Part]:
    totals = accumulate(part.size for part in parts)
    return [part for part, total in zip(parts, totals, strict=True) if total <= MOST_PART_BYTES]
