"""Write a lake's Parquet files."""

import os
import re

import duckdb

from runlake.lake.commits import File, file_hash
from runlake.lake.session import Session, literal
from runlake.lake.storage import Root, storage, unique_name

# The tables of a part, each with the order of its rows.
PART_ORDER = {
    "runs": "run_id",
    "events": "run_id, seq",
    "changes": "run_id, seq, kind, id",
    "content": "run_id, seq, kind, id",
    "run_metrics": "run_id",
}
LAKE_WIDE_TABLES = ("labels", "scores", "skills", "rejects", "logs")
# Row groups are small, so that reading one run unpacks little else.
_OPTIONS = "format parquet, compression zstd, compression_level 1, row_group_size 8192"
_ERRNO = re.compile(r'"errno":"(\d+)"')  # DuckDB buries it in the JSON of another error


def write_file(session: Session, root: Root, folder: str, query: str, **facts: str) -> list[File]:
    """Write a query's rows as a new file, which nobody sees until it is committed. No rows, no file."""
    name = f"{folder}/{unique_name()}.parquet"
    with storage(root).writing(name) as path:
        try:
            (rows,) = session.column(f"copy ({query}) to {literal(str(path))} ({_OPTIONS})")
        except duckdb.IOException as error:
            if not (code := _ERRNO.search(str(error))):
                raise
            raise OSError(int(code[1]), os.strerror(int(code[1])), str(path)) from None
        if not rows:
            path.unlink()
            return []
        return [File(folder.partition("/")[0], name, file_hash(path), rows, path.stat().st_size, **facts)]
