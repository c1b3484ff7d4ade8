"""Read stored runs back into the rows that their reader gave."""

from runlake.ingest.histories import RunRow
from runlake.lake.scopes import Cut, Scoped
from runlake.sources.model import Change, Content, Event, Run


def read_back(lake: Scoped, rows: list[RunRow]) -> dict[str, Run]:
    runs = {
        row.run_id: Run(
            row.source_run_id,
            started_at=row.started_at.isoformat(timespec="microseconds") if row.started_at else None,
            integrity=row.integrity,
            log_bytes=row.log_bytes,
        )
        for row in rows
    }
    if runs:
        lake.narrow([Cut(run_id) for run_id in runs])
        for table, shape in ("events", Event), ("changes", Change), ("content", Content):
            query = f"select run_id, {', '.join(shape._fields)} from base.{table} order by run_id, seq"
            for row in lake.execute(query).fetchall():
                getattr(runs[row[0]], table).append(shape._make(row[1:]))
    return runs
