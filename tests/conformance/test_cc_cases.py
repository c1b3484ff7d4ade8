"""The 508 answers of `cc team graph`, through each way of reading a run.

A default lake is asked all of them. The other ways run the same SQL, so they are asked all that a default lake cannot
answer in full, and of the rest one of each kind for each run. `SOAK=1` asks them all everywhere.
"""

import copy
from functools import cache

import pytest

from runlake.canonical import printed
from support.commands import runlake
from support.corpus import GRAPHRUN, json_lines, needs_corpus, upstream_checker
from support.soak import SOAK

pytestmark = needs_corpus
SHARES = 4  # so that parallel workers can divide the cases


@cache
def all_cases():
    cases = json_lines(GRAPHRUN / "cases.jsonl.gz")
    assert len(cases) == 508
    return cases


@pytest.fixture(params=range(SHARES))
def cases(request):
    return copy.deepcopy(all_cases()[request.param :: SHARES])


@pytest.fixture(params=range(SHARES))
def distinct_cases(request):
    kinds = {}
    for number, case in enumerate(all_cases()):
        command, run, *flags = case["args"]
        has_withheld_digest = command != "eval" and run in runs_with_human_tasks()
        stands_alone = SOAK or case["exit"] == 1 or "--include-content" in flags or has_withheld_digest
        kinds[number if stands_alone else (run, command, "--blocked-root" in flags)] = case
    return copy.deepcopy(list(kinds.values())[request.param :: SHARES])


@cache
def runs_with_human_tasks():
    return {case["args"][1] for case in all_cases() if (case["stdout"] or {}).get("humanTasks")}


@pytest.fixture(scope="module")
def fault():
    checker = upstream_checker()

    def find(case, result):
        want = case["stdout"]
        if result.code != case["exit"]:
            return f"exit {result.code}: {result.stderr}"
        if want is None:
            return None if not result.stdout and "error: " in result.stderr else "no clean error"
        if "--include-content" not in case["args"]:
            checker["withhold"](want)
            if "SECRET-CANARY" in result.text + result.stderr:
                return "leaked content"
        got = result.json
        got.pop("runlake", None)
        return checker["first_difference"](got, want)

    return find


def faults(cases, fault, *flags):
    found = [(case["args"], fault(case, runlake(*case["args"], *flags))) for case in cases]
    return [item for item in found if item[1]]


def test_from_the_store(distinct_cases, fault):
    assert faults(distinct_cases, fault, "--state-dir", GRAPHRUN / "store") == []


def test_from_a_lake_with_content(distinct_cases, fault, corpus_lake_with_content):
    assert faults(distinct_cases, fault, "--lake", corpus_lake_with_content.path) == []


def test_from_a_default_lake(cases, fault, corpus_lake):
    first_human_task = {
        row["run_id"]: (row["seq"], row["last"])
        for row in corpus_lake.rows(
            "select run_id, min(from_seq) as seq, max(seq) as last from human_task_history join events using (run_id)"
            "where type not like 'thread.%' and type not like 'rollout.%' group by run_id"
        )
    }
    for case in cases:
        result = corpus_lake(*case["args"], expect=None)
        if "--include-content" in case["args"]:
            assert (result.code, result.stdout) == (1, b"")
            assert "runlake ingest --include-content" in result.stderr
            continue
        want = case["stdout"] or {}
        since, head = first_human_task.get(case["args"][1], (0, 0))
        for projection in want, want.get("projection"), want.get("from"), want.get("to"):
            if projection and since <= projection.get("throughSeq", -1) < head:
                projection["projectionDigest"] = None
                assert "--include-content" in result.stderr
        assert fault(case, result) is None, case["args"]


@pytest.mark.parametrize("run", ["feature-ship", "human-declined", "Team/Alpha:odd.ids_2026-09"])
def test_the_sqlite_store_gives_the_same_bytes(run):
    flags = "inspect", run, "--include-content", "--state-dir"
    from_database = runlake(*flags, GRAPHRUN / "sqlite", "--store", "sqlite", expect=0)
    assert from_database.stdout == runlake(*flags, GRAPHRUN / "store", expect=0).stdout


def test_numbers_and_strings_are_spelt_as_javascript_spells_them():
    text = runlake("inspect", "Team/Alpha:odd.ids_2026-09", "--state-dir", GRAPHRUN / "store", expect=0).text
    for spelling in "1e+21,", "0.000001,", "100000000000000000000,", "5e-324,", r"\u001b[31m", r'💥\ud83d"':
        assert spelling in text
    assert printed({"a": [], "b": {}}) == b'{\n  "a": [],\n  "b": {}\n}\n'
