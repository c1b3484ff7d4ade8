"""Users' own metrics. Their files arrive in pull requests, so each runs in a sandbox, on a copy of its views."""

import json
import math
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from runlake.errors import RunlakeError, suggestion
from runlake.lake import library
from runlake.lake.project import MetricFile
from runlake.lake.session import Session, literal

MOST_SECONDS = 60
MOST_MEMORY_MB = 2048

_NUMERIC = re.compile(r"U?[A-Z]*INT(EGER)?|DOUBLE|FLOAT|BOOLEAN|DECIMAL\(.*\)")

Values = dict[str, float | None]  # by run


def measure(session: Session, files: Iterable[MetricFile]) -> dict[str, Values]:
    """Each column of each file. The session's own views must not include users' metrics."""
    files = list(files)
    taken = {"labels", *session.column("describe from trials")}
    for file in files:
        for column in file.worse:
            if column in taken:
                raise RunlakeError(f'{file.name}: "{column}" is already a metric or a label. Give it another name.')
            taken.add(column)
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "views.duckdb")
        _copy_views(
            session, [name for file in files for name in library.mentions(file.sql) if "." not in name], database
        )
        return {column: values for file in files for column, values in _values(file, _run(file, database)).items()}


def _copy_views(session: Session, names: list[str], database: Path) -> None:
    """Views become tables, so the sandbox needs no file of the lake. Macros stay macros, over such tables."""
    known = library.definitions()
    needed = library.in_dependency_order(
        names, lambda name: library.references(known[name].body) if known[name].kind == "macro" else []
    )
    tables = [name for name in needed if known[name].kind != "macro"]
    session.tabulate(*tables, "base.runs")
    schemas = {"internal", *(name.rpartition(".")[0] for name in needed)} - {""}
    statements = [
        f"attach {literal(str(database))} as copied",
        *(f"create schema copied.{schema}" for schema in schemas),
        "create table copied.internal.sandbox as select count(*) as runs from base.runs",
        *(f"create table copied.{name} as from memory.{name}" for name in tables),
        "use copied",
        *(f"create macro {name} {known[name].body}" for name in needed if name not in tables),
        "use memory",
        "detach copied",
    ]
    session.connection.execute(";\n".join(statements))


def _run(file: MetricFile, database: Path) -> dict[str, Any]:
    # -P keeps the script's folder, and so our own modules, off the import path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("sandbox.py")), str(database), str(MOST_MEMORY_MB)]
    try:
        done = subprocess.run(command, input=file.sql.encode(), capture_output=True, timeout=MOST_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise RunlakeError(f"{file.name} ran for over {MOST_SECONDS} s and was stopped. Simplify it.") from None
    if done.returncode:
        raise RunlakeError(f"{file.name} was stopped, most likely at its limit of {MOST_MEMORY_MB} MB. Simplify it.")
    result: dict[str, Any] = json.loads(done.stdout)
    if "error" in result:
        raise RunlakeError(f"{file.name}: {result['error']}\nA metric file is one SELECT that reads only the views.")
    return result


def _values(file: MetricFile, result: dict[str, Any]) -> dict[str, Values]:
    names = [name for name, _ in result["columns"]]
    for name in "run_id", *file.worse:
        if names.count(name) != 1:
            raise RunlakeError(f'{file.name} must return one column "{name}".{suggestion(name, set(names) - {name})}')
    for name, kind in result["columns"]:
        if name != "run_id" and name not in file.worse:
            raise RunlakeError(f'{file.name} returns "{name}". Say in runlake.toml which way it is worse, or drop it.')
        if kind != "VARCHAR" if name == "run_id" else not _NUMERIC.fullmatch(kind):
            raise RunlakeError(f'{file.name} returns "{name}" as {kind}. run_id must be text, and the rest numbers.')
    columns = {name: [row[index] for row in result["rows"]] for index, name in enumerate(names)}
    for run_id, times in Counter(columns["run_id"]).most_common(1):
        if times > 1:
            raise RunlakeError(f'{file.name} returns several rows for run "{run_id}". Group it by run_id.')
    return {name: dict(zip(columns["run_id"], map(_finite, columns[name]), strict=True)) for name in file.worse}


def _finite(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(float(value)) else None
