"""The release report. Its verdict, checks and grid come from the gate alone; the lake only adds detail."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from runlake.gates import statistics
from runlake.gates.evidence import Arm, narrow_to_batches
from runlake.gates.gate import provenance
from runlake.gates.model import Case, Cell, Gate
from runlake.lake import library
from runlake.lake.commits import Cleared, Snapshot
from runlake.lake.scopes import Scoped
from runlake.lake.session import Row, literal
from runlake.notices import notice
from runlake.render import failures
from runlake.render.templates import render

_TREND_BATCHES = 30
_MOST_GRID_CELLS = 12_000
_MOST_SEED_COLUMNS = 25
_MOST_DISTRIBUTIONS = 9


class Table(NamedTuple):
    rows: list[Row]
    sql: str  # the query, and the definition of what it reads


class Grid(NamedTuple):
    seeds: list[str] | None  # None if the runs do not line up by seed
    rows: list[tuple[Case, list[list[Cell]]]]  # each case's cells, by column
    cases_left_out: int


def release_report(gate: Gate, snapshot: Snapshot | None) -> bytes:
    """`snapshot` is the commit that the gate judged. Without it, the report has only what the gate holds."""
    baseline = gate.baseline if gate.baseline_metrics else None
    try:
        with Scoped(snapshot) as session:
            tables = _tables(gate, session, baseline) if snapshot and gate.metrics.batch else None
            failed = failures.from_lake(gate, session, baseline) if tables else failures.from_gate(gate)
    except Cleared:
        return release_report(gate, None)
    if tables is None and gate.metrics.batch:
        notice("This lake does not hold the runs that the gate judged, so the report has no causes, spread or trend.")
    key = [gate.suite, gate.batch]
    sql = {
        "grid": _shown(_call("internal.cells", *key, gate.baseline), "internal.cells"),
        "failures": _shown(_call("report.failures", *key, baseline), "report.failures"),
        "pass_k": _shown("from pass_k where suite = {} and batch = {}".format(*map(_literal, key)), "pass_k"),
    }
    values = {"gate": gate, "grid": _grid(gate.cases), "tables": tables, "failures": failed, "sql": sql}
    return render("release/report.html", **values, wilson=statistics.wilson, scale=_Scale)


def _tables(gate: Gate, session: Scoped, baseline: str | None) -> dict[str, Table] | None:
    suite, batch = gate.suite, gate.batch
    session.tabulate("internal.memberships")
    history = session.column("select batch from internal.batch_order where suite = ? order by place", [suite])
    if batch not in history:
        return None
    shown = [*history[: history.index(batch) + 1][-_TREND_BATCHES:], *filter(None, [baseline])]
    narrow_to_batches(session, suite, shown)
    session.tabulate("runs", "run_metrics", "trials")
    arms = [Arm(session, suite, {"batch": name}, None) for name in (batch, baseline)]
    if provenance(session, arms[0], arms[1] if baseline else None).runs_digest != gate.provenance.runs_digest:
        return None

    def table(macro: str, *arguments: Any) -> Table:
        query = _call(macro, *arguments)
        return Table(session.rows(query), _shown(query, macro))

    own = session.project().directions
    compared = [shift.metric for shift in gate.comparison.shifts] if gate.comparison else []
    scores = session.column("select distinct name from scores where name not in ('success', 'tokens', 'cost_usd')")
    metrics = list(dict.fromkeys(["wall_ms", "total_tokens", "total_cost_usd", *own, *compared, *sorted(scores)]))
    has_calls = bool(session.column("select 1 from run_metrics where llm_calls > 0 or tool_calls > 0 limit 1"))
    both = [name for name in (baseline, batch) if name]
    return {
        "distributions": table("report.distributions", suite, both, metrics[:_MOST_DISTRIBUTIONS]),
        "models": table("report.models", suite, batch, baseline) if has_calls else Table([], ""),
        "tools": table("report.tools", suite, batch, baseline) if has_calls else Table([], ""),
        "arms": table("report.arms", suite, batch),
        "slices": table("report.slices", suite, batch, baseline),
        "trend": table("report.trend", suite, list(dict.fromkeys(shown))),
    }


def _literal(value: str | Sequence[str] | None) -> str:
    if value is None or isinstance(value, str):
        return "null::varchar" if value is None else literal(value)
    return f"[{', '.join(map(literal, value))}]"


def _call(macro: str, *arguments: str | Sequence[str] | None) -> str:
    return f"from {macro}({', '.join(map(_literal, arguments))})"


def _shown(query: str, name: str) -> str:
    definition = library.definitions()[name]
    body = f"as\n{definition.body}" if definition.kind == "view" else definition.body
    return f"{query};\n\n-- {definition.comment}\n-- It is defined as:\ncreate {definition.kind} {name} {body};"


def _grid(cases: list[Case]) -> Grid:
    shown: list[Case] = []
    cells = 0
    for case in cases:
        if (cells := cells + max(len(case.cells), 10)) > _MOST_GRID_CELLS and shown:
            break
        shown.append(case)
    # A missing run of a plan that only counts seeds has none, and goes in a column of its own.
    present = [cell.seed for case in shown for cell in case.cells if cell.seed or cell.outcome != "missing"]
    seeds = sorted(
        {seed or "" for seed in present}, key=lambda seed: (not seed.isdecimal(), len(seed) * seed.isdecimal(), seed)
    )
    if "" in seeds or not 0 < len(seeds) <= _MOST_SEED_COLUMNS or max(map(len, seeds)) > 6:
        return Grid(None, [(case, [case.cells[:_MOST_GRID_CELLS]]) for case in shown], len(cases) - len(shown))
    return Grid(seeds, [(case, _by_seed(case.cells, seeds)) for case in shown], len(cases) - len(shown))


def _by_seed(cells: list[Cell], seeds: list[str]) -> list[list[Cell]]:
    columns = [[cell for cell in cells if cell.seed == seed] for seed in seeds]
    for cell in (cell for cell in cells if cell.seed is None):
        next((column for column in columns if not column), columns[-1]).append(cell)
    return columns


class _Scale:
    """Places values along a bar, in percent. Values that span orders of magnitude get a log scale."""

    def __init__(self, values: Sequence[float]) -> None:
        self.low, self.high = min(values), max(values)
        self.is_log = self.low > 0 and self.high / self.low > 50

    def at(self, value: float) -> float:
        low, high, value = (math.log(it) if self.is_log else it for it in (self.low, self.high, value))
        return round(100 * (value - low) / (high - low), 2) if high > low else 50
