"""Look into lakes and folders, to compare them."""

import duckdb

from runlake import Lake

_STORED = {
    "raw.runs": "* exclude (part, loaded_at, path, fingerprint)",
    "raw.events": "*",
    "raw.changes": "*",
    "raw.labels": "*",
    "raw.scores": "*",
    "raw.run_metrics": "*",
}


def rows_of(lake, **options):
    """All that a lake says of its runs, apart from where and when they were loaded."""
    opened = Lake(getattr(lake, "path", lake), **options)
    tables = _STORED | ({"raw.content": "*"} if options.get("include_content") else {})
    return {name: opened.query(f"select {it} from {name} order by all").fetchall() for name, it in tables.items()}


def bytes_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def text_in(folder):
    """Every value in every file, whether or not a commit names it."""
    with duckdb.connect() as connection:
        return "".join(
            str(connection.read_parquet(str(path)).fetchall()) if path.suffix == ".parquet" else path.read_text()
            for path in folder.rglob("*")
            if path.is_file()
        )


def uncommitted_files(lake):
    committed = {file.path for file in Lake(lake.path).snapshot().files}
    names = {str(name) for name in bytes_in(lake.path)}
    return {name for name in names - committed if not name.endswith((".json", ".done"))}
