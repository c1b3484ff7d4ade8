"""runlake.toml, waivers, validation and the whole night."""

import json
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest

from runlake.nightly import pipeline
from runlake.quality import validate
from support.commands import runlake
from support.logs import corrupt, edit, record, states
from support.scores import checks, load_rows, load_successes, statuses

CONFIG = r"""
suite = "release"
[ingest]
paths = ["logs"]
label_from = ['path=(?P<batch>night-\d)/(?P<case_id>\w+)/(?P<seed>\d)/']
[plan]
cases = ["a", "b"]
seeds = 5
[gate]
baseline = "previous"
[thresholds]
retries = { max = 0 }
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/runlake.toml").write_text(CONFIG)
    return tmp_path / "project"


def write_night(project, night, *, hours_ago, broken=None):
    start = datetime.now(UTC) - timedelta(hours=hours_ago)
    return [
        record(project / f"logs/night-{night}/{case}/{seed}", f"{case}-{seed}", ok=case != broken, start=start)
        for case in "ab"
        for seed in range(5)
    ]


def night(project, *flags, expect):
    runlake("nightly", project / "runlake.toml", *flags, expect=expect)
    assert {path.name for path in (project / "out").iterdir()} == {
        "gate.json",
        "junit.xml",
        "summary.md",
        "report.html",
    }
    gate = json.loads((project / "out/gate.json").read_text())
    assert f'data-verdict="{gate["verdict"]}"' in (project / "out/report.html").read_text(encoding="utf-8")
    assert gate["verdict"].upper() in (project / "out/summary.md").read_text(encoding="utf-8")
    junit = ElementTree.parse(project / "out/junit.xml").getroot()
    counted = int(junit.get("failures")), int(junit.get("errors"))
    assert counted == (len(statuses(gate, "fail")), len(statuses(gate, "inconclusive")))
    return gate


def test_night_after_night(project, monkeypatch):
    assert statuses(night(project, expect=3), "inconclusive") >= {"logs", "runs"}
    write_night(project, 1, hours_ago=50)
    assert statuses(night(project, expect=3), "inconclusive") == {"baseline", "max_age"}
    write_night(project, 2, hours_ago=24)
    assert night(project, expect=0)["quality"]

    monkeypatch.setattr(pipeline, "_LONGEST_SINCE_LOAD", timedelta(0))  # as if the next night had come
    assert statuses(night(project, expect=3), "inconclusive") == {"tonight"}
    monkeypatch.undo()

    write_night(project, 3, hours_ago=1, broken="b")
    gate = night(project, expect=2)
    assert (gate["batch"], gate["baseline"], gate["comparison"]["regressed_cases"]) == ("night-3", "night-2", ["b"])
    monkeypatch.chdir(project)
    assert runlake("gate", expect=2).json["comparison"] == gate["comparison"]


def test_a_refused_log_and_a_pinned_baseline_with_no_candidate(project):
    write_night(project, 1, hours_ago=3)
    assert "runs" in statuses(night(project, "--baseline", "night-1", expect=3), "inconclusive")
    corrupt(write_night(project, 2, hours_ago=1)[0])
    assert statuses(night(project, "--baseline", "night-1", expect=3), "inconclusive") == {"refused"}


def test_a_failed_blocking_expectation_makes_the_night_inconclusive(project):
    own = {"type": "expect_column_values_to_be_between", "kwargs": {"column": "tokens", "min_value": 500}}
    (project / "own.json").write_text(json.dumps({"expectations": [own | {"meta": {"name": "thrifty"}}]}))
    (project / "runlake.toml").write_text(CONFIG + '[validate]\nexpectations = ["own.json"]\n')
    write_night(project, 1, hours_ago=3)
    write_night(project, 2, hours_ago=1)
    assert statuses(night(project, expect=3), "inconclusive") == {"quality"}
    assert "min_value=500" in (project / "out/report.html").read_text(encoding="utf-8")
    with (project / "runlake.toml").open("a") as config:
        config.write('warn_only = ["thrifty"]\n')
    night(project, expect=0)


def test_an_error_leaves_no_old_verdict_behind(project):
    night(project, expect=3)
    runlake("nightly", project / "runlake.toml", "--max-age", "soon", expect=1)
    assert list((project / "out").iterdir()) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('suit = "x"', 'unknown key "suit". Did you mean "suite"?'),
        ('[gate]\nbasline = "x"', 'unknown key "basline" in [gate]. Did you mean "baseline"?'),
        ('baseline = "x"', "It belongs in [gate]"),
        ("[thresholds]\ntokens = { maxx = 1 }", 'Did you mean "max"'),
        ('[plan]\nseeds = "five"', "plan.seeds"),
        ('[[waivers]]\ncheck = "success"\nreason = "x"\nexpires = 2099-01-01', "either a run or a case"),
        ('[[waivers]]\ncheck = "success"\ncase = "x"\nreason = "x"', "expires"),
        ('[[waivers]]\ncheck = "sucess"\ncase = "x"\nreason = "x"\nexpires = 2099-01-01', 'Did you mean "success"'),
        ('[ingest]\nlabel_from = ["path=\\d"]', "single quotes"),
    ],
)
def test_mistakes_in_the_file(lake, tmp_path, text, message):
    load_successes(lake, 1, a=[1])
    (tmp_path / "runlake.toml").write_text(text)
    assert message in lake("gate", expect=1).stderr


@pytest.mark.parametrize(("expires", "state", "code"), [("2099-01-01", "applied", 0), ('"2020-01-01"', "expired", 2)])
def test_a_waiver_holds_until_it_expires(lake, tmp_path, expires, state, code):
    load_successes(lake, 5, a={"x": 5, "y": 5}, b={"x": 0, "y": 5})
    waivers = [
        f'[[waivers]]\ncase = "x"\ncheck = "{it}"\nreason = "API is down"\nexpires = {expires}\n'
        for it in ("regression", "success")
    ]
    (tmp_path / "runlake.toml").write_text("".join(waivers))
    gate = lake("gate", "--baseline", "a", expect=code).json
    assert (gate["waivers"][0]["state"], gate["metrics"]["success_rate"]) == (state, 0.5)
    assert checks(lake("gate", expect=code).json)["success"]["status"] == ("waived" if code == 0 else "fail")
    lake("report", "-o", "report.html")
    assert "API is down" in (tmp_path / "report.html").read_text(encoding="utf-8").partition("<nav")[0]


def unmet(result):
    return {it["name"]: it for it in result.json["expectations"] if not it["success"]}


def test_validate_finds_what_is_wrong(lake, store):
    def spoil(records):
        records[5]["timestamp"] = "2020-01-01T00:00:00.000Z"
        states(records)[-1]["status"] = "dreaming"
        states(records)[-1]["attempts"][-1][1]["usage"]["tokens"] = -5

    record(store, "good.s1")
    lake("ingest", store, "--label-from", r"run_id=s(?P<seed>\d)")
    assert unmet(lake("validate")) == {}
    edit(record(store, "bad"), spoil)
    lake("ingest", store)
    found = unmet(lake("validate", expect=2))
    assert found.keys() == {"amounts", "run_statuses", "event_clock", "seed_labels"}
    assert all(it["runs"] == ["bad"] for it in found.values())


def test_validate_in_pieces_and_against_earlier_batches(lake, tmp_path, monkeypatch):
    load_rows(lake, [{"batch": "ab"[index // 20], "case_id": index % 20, "f1": index} for index in range(24)])
    monkeypatch.setattr(validate, "FRAME_ROWS", 7)
    assert unmet(lake("validate", "--batch", "b", expect=2)).keys() == {"volume"}

    def own(name, kind, **arguments):
        return {"type": f"expect_column_{kind}", "kwargs": arguments, "meta": {"name": name}}

    expectations = [
        own("mostly", "values_to_be_between", column="value", max_value=17, mostly=0.9),
        own("nearly", "values_to_be_between", column="value", max_value=16, mostly=0.9),
        own("mean", "mean_to_be_between", column="value", min_value=9.5, max_value=9.5),
        own("raises", "values_to_be_between", column="name", min_value=1),
    ]
    (tmp_path / "own.json").write_text(json.dumps({"meta": {"table": "scores"}, "expectations": expectations}))
    found = unmet(lake("validate", "--batch", "a", "--expectations", "own.json", expect=2))
    assert (found.keys(), found["nearly"]["unexpected"]) == ({"nearly", "raises"}, 3)


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        ({"type": "expect_column_values_to_be_betwen"}, 'Did you mean "expect_column_values_to_be_between"'),
        ({"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "token"}}, 'Did you mean "tokens"'),
        ({"type": "expect_column_values_to_not_be_null", "kwargs": {}}, "expectation 1"),
        ({"type": "expect_column_to_exist", "kwargs": {"column": "x"}, "meta": {"table": "run; drop"}}, "no view"),
    ],
)
def test_mistakes_in_a_suite_file(lake, tmp_path, expectation, message):
    load_successes(lake, 1, a=[1])
    (tmp_path / "own.json").write_text(json.dumps({"expectations": [expectation]}))
    assert message in lake("validate", "--expectations", "own.json", expect=1).stderr


def test_the_demo_catches_its_regression_and_overwrites_nothing_else(tmp_path):
    runlake("demo", "demo", expect=0)
    gate = json.loads((tmp_path / "demo/gate.json").read_text())
    assert [(it["case_id"], it["change"]) for it in gate["cases"][:2]] == [
        ("migrate-schema", "regressed"),
        ("fix-flaky-test", "flaky"),
    ]
    runlake("label", "--all", "mine=1", "--lake", "demo/lake", expect=0)
    assert "new or empty folder" in runlake("demo", "demo", expect=1).stderr
