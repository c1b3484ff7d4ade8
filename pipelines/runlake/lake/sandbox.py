"""Run one untrusted SELECT against a database, as a process of its own: `sandbox.py DATABASE MEMORY_MB`.

The query comes on stdin, and its result or its error goes to stdout as JSON. The database is read-only, and DuckDB
may open no other file, address or extension. This file imports nothing of runlake.
"""

import json
import sys
from typing import Any

import duckdb

_ROOM_FOR_DUCKDB_MB = 1024


def answer(database: str, memory_mb: int, query: str) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "memory_limit": f"{memory_mb}MiB",
        "temp_directory": "",  # it would spill there past the limit, and queries may touch that folder
        "threads": 2,
    }
    with duckdb.connect(database, read_only=True, config=settings) as connection:
        connection.execute(
            "set timezone = 'UTC'; set enable_progress_bar = false; "
            "set enable_external_access = false; set lock_configuration = true"
        )
        statements = connection.extract_statements(query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            return {"error": "it must be one SELECT, and nothing else"}
        (runs,) = connection.execute("select runs from internal.sandbox").fetchall()[0]
        result = connection.execute(statements[0].query)
        columns = [(column[0], str(column[1])) for column in result.description]
        return {"columns": columns, "rows": result.fetchmany(runs + 1)}


def main() -> None:
    database, memory_mb = sys.argv[1], int(sys.argv[2])
    if sys.platform == "linux":
        import resource

        # DuckDB's own limit does not cover single values, such as a list of a billion numbers.
        most_bytes = (memory_mb + _ROOM_FOR_DUCKDB_MB) * 2**20
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
    try:
        result = answer(database, memory_mb, sys.stdin.buffer.read().decode())
    except (duckdb.OutOfMemoryException, MemoryError):
        sys.exit(1)
    except duckdb.Error as error:
        result = {"error": str(error)}
    json.dump(result, sys.stdout, default=str)


if __name__ == "__main__":
    main()
