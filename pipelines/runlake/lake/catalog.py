"""Write the views and macros into a DuckDB database that any client opens without runlake."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path
from shutil import copyfileobj
from typing import BinaryIO

from runlake.lake.queries import create_with_comments, public_names
from runlake.lake.scopes import Cut, Scoped
from runlake.lake.session import Session, literal

_OF_THESE_RUNS = "semi join base.runs using (run_id)"
_OF_THESE_BATCHES = "semi join runs using (suite, batch)"
# Each table that is copied, and where its rows come from. `base.content` is empty unless content is asked for.
_TABLES = {
    "raw.runs": "from base.runs",
    "raw.events": "from base.events",
    "raw.changes": "from base.changes",
    "raw.content": "from base.content",
    "raw.run_metrics": f"from raw.run_metrics {_OF_THESE_RUNS}",
    "raw.labels": f"from raw.labels {_OF_THESE_RUNS}",
    "raw.scores": f"from raw.scores {_OF_THESE_RUNS}",
    "raw.skills": f"from raw.skills {_OF_THESE_BATCHES}",
    "raw.rejects": "from raw.rejects semi join internal.rejects_against($suite, $batch) using (path, loaded_at)",
    "internal.prices": "from internal.prices",
}


def write_catalog(lake: Scoped, suite: str | None, batch: str | None, out: BinaryIO) -> None:
    """Every public object over a copy of the rows, so that the file stands alone and never changes."""
    if (chosen := lake.select(suite=suite, batch=batch)) is not None:
        below = lake.column(f"select descendant_id from internal.descendants {_OF_THESE_RUNS}")  # for the totals
        lake.narrow([Cut(run_id) for run_id in {*chosen, *below}])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "catalog.duckdb")
        lake.connection.execute(f"attach {literal(str(path))} as saved")
        lake.connection.execute("create schema saved.raw; create schema saved.internal")
        for name, rows in _TABLES.items():
            lake.execute(
                f"create table saved.{name} as {rows}", {"suite": suite, "batch": batch} if "$" in rows else ()
            )
        run_metrics = lake.with_own_metrics()
        if lake.project().metric_files:
            lake.connection.execute("create table saved.own_metrics as from own_metrics")
        lake.connection.execute("detach saved")

        with Session(lake.sources, database=path) as catalog:
            catalog.adopt(_TABLES)
            catalog.bind("run_metrics", lambda: run_metrics)
            create_with_comments(catalog, public_names())
            about = literal(_about(lake))
            catalog.connection.execute(f"create view about as select {about} as note; comment on view about is {about}")
        with path.open("rb") as file:
            copyfileobj(file, out)


def _about(lake: Scoped) -> str:
    assert lake.snapshot
    return (
        f"A snapshot of commit {lake.snapshot.commit} of a runlake lake, taken {datetime.now(UTC):%Y-%m-%d %H:%M} UTC. "
        "Later loads are not in it. Write it again with: runlake catalog"
    )
