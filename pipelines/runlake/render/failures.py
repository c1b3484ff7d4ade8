"""What the release report says about failures: their causes, where flaky seeds part, and a panel for each run."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import chain, zip_longest
from typing import NamedTuple, TypeVar

from runlake.gates.model import Case, Cell, Gate
from runlake.lake.scopes import Cut, Scoped
from runlake.lake.session import Row

# These keep the page under 2 MB when every run of 50 cases × 10 seeds fails.
_MOST_PANELS = 500
_MOST_NODE_ROWS = 5000
_MOST_NODES_PER_PANEL = 40

_Key = TypeVar("_Key", bound=Hashable)


class Panel(NamedTuple):
    anchor: str
    case_id: str
    cell: Cell
    commands: list[str]
    failure: Row | None = None  # None without the lake
    parting: Row | None = None
    nodes: tuple[Row, ...] = ()


class Cause(NamedTuple):
    kind: str | None
    detail: str | None
    runs: int
    cases: int
    baseline_runs: int
    places: list[tuple[str | None, list[Row]]]  # each node and the runs that failed there, the commonest first


class Parting(NamedTuple):
    """The failing seeds of a case that part from a passing one in the same way."""

    case_id: str
    where: Row | None  # None if no node differs
    panels: list[Panel]


class Failures(NamedTuple):
    panels: dict[str, Panel]  # by run id
    causes: list[Cause]
    partings: list[Parting]
    runs_without_panel: int


def from_gate(gate: Gate) -> Failures:
    """All that can be said without the lake: which runs failed, and how to open them."""
    # Each case's first failure comes before any case's second, so that a large batch loses no case.
    failing = list(filter(None, chain.from_iterable(zip_longest(*map(_failing_cells, gate.cases)))))
    panels = {
        run_id: Panel(f"run-{number}", case_id, cell, [_command("view", run_id) + " -o run.html"])
        for number, (run_id, case_id, cell) in enumerate(failing[:_MOST_PANELS], 1)
    }
    return Failures(panels, [], [], len(failing) - len(panels))


def from_lake(gate: Gate, session: Scoped, baseline: str | None) -> Failures:
    """The session must hold both batches. It is left narrowed to the runs that explain their failures."""
    bare, batches = from_gate(gate), [gate.suite, gate.batch, baseline]
    failing = session.rows("from report.failing_trials(?, ?, ?::varchar)", batches)
    if not failing:
        return bare
    _narrow_to_failures(session, failing, bare.panels)
    # Created together, they share what they read; named here too, the slow-to-bind `root_causes` becomes a table.
    session.create(["root_causes", "report.failures", "report.partings", "report.run_nodes"], tabulate=True)
    rows = session.rows("from report.failures(?, ?, ?::varchar)", batches)
    panels = bare.panels | _detailed(session, [row for row in rows if row["run_id"] in bare.panels], bare.panels)
    return Failures(panels, _causes(rows), _partings(panels.values()), bare.runs_without_panel)


def _failing_cells(case: Case) -> list[tuple[str, str, Cell]]:
    failing = (cell for cell in case.cells if cell.outcome in ("failed", "errored", "unfinished"))
    return [(cell.run_id, case.case_id, cell) for cell in failing if cell.run_id]


def _command(name: str, *run_ids: str) -> str:
    """An id that looks like a flag gets a space before it, which runlake trims."""
    return shlex.join(["runlake", name, *(f" {it}" if it.startswith("-") else it for it in run_ids)])


def _narrow_to_failures(session: Scoped, failing: list[Row], panels: dict[str, Panel]) -> None:
    run_ids = [row["run_id"] for row in failing]
    below = "select descendant_id from internal.descendants where run_id in (select unnest(?))"
    partners = (row["partner_id"] for row in failing if row["run_id"] in panels and row["partner_id"])
    session.narrow([Cut(run_id) for run_id in {*run_ids, *partners, *session.column(below, [run_ids])}])


def _detailed(session: Scoped, rows: list[Row], panels: dict[str, Panel]) -> dict[str, Panel]:
    if not rows:
        return {}
    at_most = min(_MOST_NODES_PER_PANEL, _MOST_NODE_ROWS // len(rows))
    listed = session.rows(
        "from report.run_nodes(?, ?::varchar[], ?)",
        [[row["run_id"] for row in rows], [row["cause_node_id"] for row in rows], at_most],
    )
    nodes = _grouped(listed, lambda node: node["run_id"])
    paired = [row for row in rows if row["partner_id"] and row["run_id"] in nodes]
    sides = [[row[side] for row in paired] for side in ("run_id", "partner_id")]
    partings = {row["run_id"]: row for row in session.rows("from report.partings(?, ?)", sides)} if paired else {}
    full_names = dict(session.execute("from report.full_names").fetchall())

    def detailed(row: Row) -> Panel:
        run_id = row["run_id"]
        name = full_names.get(run_id) or run_id
        partner = full_names.get(row["partner_id"], row["partner_id"])
        commands = [_command("view", name) + " -o run.html"]
        if partner and run_id in nodes:
            commands.append(_command("diff", name, partner))
        own = tuple(nodes.get(run_id, ()))
        return panels[run_id]._replace(commands=commands, failure=row, parting=partings.get(run_id), nodes=own)

    return {row["run_id"]: detailed(row) for row in rows}


def _causes(rows: list[Row]) -> list[Cause]:
    """The commonest first. A cause that only the baseline had comes last, as one that has gone."""

    def cause_of(row: Row) -> tuple[str | None, str | None]:
        return row["root_kind"], row["root_detail"] if row["root_detail"] in ("timed_out", "compensation") else None

    before = Counter(cause_of(row) for row in rows if not row["is_now"])
    now = _grouped((row for row in rows if row["is_now"]), cause_of)
    causes = []
    for key in dict.fromkeys([*now, *before]):
        runs = now.get(key, [])
        places = sorted(_grouped(runs, lambda row: row["root_node"]).items(), key=lambda place: -len(place[1]))
        causes.append(Cause(*key, len(runs), len({row["case_id"] for row in runs}), before[key], places))
    return sorted(causes, key=lambda cause: (-cause.runs, -cause.baseline_runs))


def _partings(panels: Iterable[Panel]) -> list[Parting]:
    """In the order of the grid's cases."""
    cases: dict[str, dict[Hashable, Parting]] = defaultdict(dict)
    for panel in panels:
        if panel.failure and panel.failure["partner_id"] and panel.nodes:
            way = tuple(value for name, value in (panel.parting or {}).items() if name != "run_id")
            cases[panel.case_id].setdefault(way, Parting(panel.case_id, panel.parting, [])).panels.append(panel)
    return [parting for ways in cases.values() for parting in sorted(ways.values(), key=lambda it: -len(it.panels))]


def _grouped(rows: Iterable[Row], key: Callable[[Row], _Key]) -> dict[_Key, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)
