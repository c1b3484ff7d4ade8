"""How often the gate cries wolf, and how often it catches one broken case.

Each comparison goes through `judge`, the whole of the gate but for reading the lake, which would take a second each.
One test holds that stand-in against the real command.
"""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from runlake.gates.evidence import Choice
from runlake.gates.gate import judge
from runlake.gates.model import Case, Cell
from runlake.gates.settings import Settings
from runlake.lake.project import Project
from support.scores import load_successes


def arm(name, successes, seeds, tokens=None):
    cases, trials, values = {}, [], defaultdict(dict)
    for index, passed in enumerate(map(int, successes)):
        case = f"case-{index}"
        cells = [Cell(f"{name}/{case}/{it}", str(it), "passed" if it < passed else "failed") for it in range(seeds)]
        cases[case] = Case(case, seeds, passed, seeds - passed, cells)
        for seed, cell in enumerate(cells):
            health = {"finished": True, "integrity": "ok", "partial_descendants": 0, "missing_descendants": 0}
            trials.append({"run_id": cell.run_id, "case_id": case, **health})
            values["success"][cell.run_id] = float(cell.outcome == "passed")
            if tokens is not None:
                values["total_tokens"][cell.run_id] = tokens[index][seed]
    rates = {"rate": sum(successes) / seeds / len(successes), "se": None}
    nothing = {"rejects": [], "orphans": [], "logs": [], "pass_k": [], "order": None}
    return SimpleNamespace(
        name=name, cases=cases, case_ids=set(cases), trials=trials, candidates=trials, rates=rates,
        values=values.__getitem__, **nothing,
    )  # fmt: skip


def gate(before, after):
    no_lake = SimpleNamespace(snapshot=None, project=Project)
    return judge(no_lake, Settings(baseline="a"), Choice("default", None, None, []), (after, before))


def test_the_stand_in_for_the_lake_gives_the_commands_checks(lake):
    before, after = [5, 5, 4, 3, 5, 2], [0, 5, 5, 3, 5, 3]
    load_successes(lake, 5, a=before, b=after)
    real = lake("gate", "--baseline", "a", expect=2).json["checks"]
    simulated = gate(arm("a", before, 5), arm("b", after, 5)).checks
    assert [(it.name, it.status, it.p) for it in simulated] == [(it["name"], it["status"], it.get("p")) for it in real]


@pytest.mark.parametrize(
    ("cases", "seeds", "shape"), [(4, 3, (2, 2)), (10, 10, (0.4, 0.4)), (20, 5, (8, 2)), (50, 3, (2, 2))]
)
def test_at_most_5_percent_false_alarms(cases, seeds, shape, record_property):
    random, rounds = np.random.default_rng(cases), 600
    alarms = 0
    for _ in range(rounds):
        rates = random.beta(*shape, cases)
        alarms += gate(*(arm(name, random.binomial(seeds, rates), seeds) for name in "ab")).verdict == "fail"
    record_property("false_alarms", alarms / rounds)
    assert alarms / rounds <= 0.05


def test_noisy_tokens_add_no_false_alarms(record_property):
    random, rounds = np.random.default_rng(1), 300
    alarms = 0
    for _ in range(rounds):
        rates, sizes = random.beta(2, 2, 10), random.normal(8, 1, (10, 1))
        arms = (arm(name, random.binomial(5, rates), 5, random.lognormal(sizes, 0.8, (10, 5))) for name in "ab")
        alarms += gate(*arms).verdict == "fail"
    record_property("false_alarms", alarms / rounds)
    assert alarms / rounds <= 0.05


def test_one_broken_case_in_20_is_caught_85_times_in_100(record_property):
    random, rounds = np.random.default_rng(2), 600
    caught = 0
    for _ in range(rounds):
        rates = random.beta(8, 2, 19)
        before, after = (random.binomial(5, [broken, *rates]) for broken in (0.98, 0))
        judged = gate(arm("a", before, 5), arm("b", after, 5))
        caught += judged.verdict == "fail" and "case-0" in judged.comparison.regressed_cases
    record_property("caught", caught / rounds)
    assert caught / rounds >= 0.85
