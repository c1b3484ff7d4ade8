"""A lake of many nights. One is recorded and loaded; the others are copies of its stored rows, one commit each."""

import random

from runlake import Lake
from runlake.lake.parquet import write_file
from runlake.lake.storage import unique_name
from runlake.lake.writing import transact
from support.logs import record

PATTERN = r"run_id=(?P<batch>.+)/(?P<case_id>.+)/(?P<seed>.+)"


def build(folder, nights, cases=100):
    """Each night has ten seeds of each case. Returns the lake's path."""
    chance, lake = random.Random(1), Lake(folder / "lake")
    for case in range(cases):
        for seed in range(10):
            varied = {"ok": chance.random() < 0.8, "tokens": chance.randint(1000, 9000), "retries": seed % 3}
            record(folder / "logs", f"night-0/{case}/{seed}", ms=chance.randint(1000, 90_000), **varied)
    lake.ingest(folder / "logs", label_from=[PATTERN], include_content=True)
    first = lake.snapshot().files
    for night in range(1, nights):
        transact(lake.path, "ingest", lambda transaction, night=night: _copy_night(transaction, first, night))
    return lake.path


def _copy_night(transaction, first, night):
    def renamed(*columns):
        return ", ".join(f"replace({column}, 'night-0', 'night-{night}') as {column}" for column in columns)

    session, parts = transaction.session, {file.part: unique_name() for file in first}
    for file in first:
        changed = {
            "runs": f"{renamed('run_id', 'source_run_id')}, '{parts[file.part]}' as part, "
            f"started_at + to_days({night}) as started_at, path || '{night}' as path",
            "labels": renamed("run_id", "value"),
            "logs": f"{renamed('run_id')}, '{night}' || path as path",
        }
        query = f"select * replace ({changed.get(file.table, renamed('run_id'))}) from {session.scan([file])}"
        if file.part:
            facts = {"part": parts[file.part], "source": file.source, "sql_version": file.sql_version}
            transaction.files += write_file(session, transaction.snapshot.root, file.folder, query, **facts)
        else:
            transaction.replace_rows(file.table, ["run_id"], [], session.execute(query).fetchall())
    transaction.merge_small_parts()
