"""Load batches that are given as numbers."""

import csv


def load_rows(lake, rows, name="scores.csv"):
    path = lake.path.with_name(name)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, dict.fromkeys(key for row in rows for key in row))
        writer.writeheader()
        writer.writerows(rows)
    lake("ingest", path)


def rows_of(batch, successes, seeds):
    """A batch with this many successes in each case."""
    cases = successes if isinstance(successes, dict) else {f"case-{index}": it for index, it in enumerate(successes)}
    return [
        {"batch": batch, "case_id": case, "seed": seed, "success": int(seed < passed)}
        for case, passed in cases.items()
        for seed in range(seeds)
    ]


def load_successes(lake, seeds, **batches):
    load_rows(lake, [row for batch, successes in batches.items() for row in rows_of(batch, successes, seeds)])


def checks(gate):
    return {check["name"]: check for check in gate["checks"]}


def statuses(gate, *wanted):
    return {check["name"] for check in gate["checks"] if check["status"] in wanted}
