"""Put runs that were just read into DuckDB, derive their digests and metrics there, and write them as parts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

import msgspec

from runlake.ingest.histories import RunRow
from runlake.lake import library
from runlake.lake.commits import File
from runlake.lake.parquet import PART_ORDER, write_file
from runlake.lake.projections import head_digests
from runlake.lake.scopes import Scoped
from runlake.lake.storage import Root, unique_name
from runlake.sources import graphrun
from runlake.sources.model import Run

Placed = Sequence[tuple[RunRow, Run]]


def in_memory(runs: Placed, threads: int | None = None) -> Scoped:
    """A session that holds these runs, with all their content, as a lake would."""
    session = Scoped(content=True, sources={row.source for row, _ in runs}, threads=threads)
    session.insert("raw.runs", [msgspec.structs.astuple(row) for row, _ in runs])
    for table in "events", "changes", "content":
        lists = [getattr(run, table) for _, run in runs]
        run_ids = chain.from_iterable(map(repeat, (row.run_id for row, _ in runs), map(len, lists)))
        sources = chain.from_iterable(map(repeat, (row.source for row, _ in runs), map(len, lists)))
        session.insert_columns(f"raw.{table}", [list(run_ids), list(sources), *zip(*chain(*lists), strict=True)])
    return session


def derive(session: Scoped) -> None:
    """Compute what a lake stores beside a run's rows: its metrics and its projection digest."""
    if graphrun.SOURCE.name not in session.sources:  # upstream has a digest for no other source
        session.tabulate("raw.run_metrics")
        return
    session.tabulate("raw.run_metrics", "cc.parts")
    if digests := dict(head_digests(session)):
        session.execute(
            "update raw.runs set projection_digest = digest from (select unnest(?) as id, unnest(?) as digest) "
            "where run_id = id and source = ?",
            [list(digests), list(digests.values()), graphrun.SOURCE.name],
        )


def write_parts(root: Root, runs: Placed, threads: int | None) -> Iterator[File]:
    """Write one part for each source and month among the runs, which are left without their rows."""
    parts: defaultdict[tuple[str, str], str] = defaultdict(unique_name)
    for row, _ in runs:
        row.part = parts[row.source, f"{row.started_at or row.loaded_at:%Y-%m}"]
    with in_memory(sorted(runs, key=lambda placed: placed[0].run_id), threads) as session:
        for _, run in runs:
            run.events, run.changes, run.content = [], [], []  # DuckDB has them now, and needs the room
        derive(session)
        for (source, month), part in parts.items():
            in_part = f"run_id in (select run_id from raw.runs where part = '{part}')"
            asked_for = "seq <= (select content_seq from raw.runs as run where run.run_id = content.run_id)"
            conditions = dict.fromkeys(PART_ORDER, in_part) | {"content": f"{in_part} and {asked_for}"}
            if not any(row.content_seq for row, _ in runs):
                del conditions["content"]
            for table, condition in conditions.items():
                query = f"from raw.{table} where {condition} order by {PART_ORDER[table]}"
                version = library.metrics_version(source) if table == "run_metrics" else ""
                folder = f"{table}/source={source}/month={month}"
                yield from write_file(session, root, folder, query, part=part, source=source, sql_version=version)
