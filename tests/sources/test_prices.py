"""`cost_usd`: the log's, else the user's price, else null."""

from pathlib import Path

import pytest

import runlake
from support.evals import header, sample, write_log
from support.traces import chat, span, trace_id, write_traces

PRICES = """
[prices]
"m-*" = { input = 1000, output = 1000 }
"m-1" = { input = 2, output = 10, cached_input = 1, cache_write = 3 }
"ACME/big-*" = { input = 5, output = 5 }
"""


def price(text=PRICES):
    Path("runlake.toml").write_text(text)


def test_the_cost_of_calls_and_runs(lake, store):
    million = 10**6
    cached = {"cache_read.input_tokens": million, "cache_creation.input_tokens": million}
    traces = {
        "exact name, with caching": ([chat(3 * million, million, **cached)], 16),
        "patterns": (
            [chat(million, 0, "m-2"), chat(million, million, "big-2026", **{"cache_read.input_tokens": 9})],
            1010,
        ),
        "the log's cost first": ([chat(million, 0, cost=0.25), chat(million, 0)], 2.25),
        "one model has no price": ([chat(million, 0, cost=0.25), chat(million, 0), chat(1, 1, "other")], None),
        "one call has no usage": ([chat(million, 0), chat()], None),
        "a failed call has no usage": ([chat(million, 0), chat() | {"error.type": "timeout"}], 2),
    }
    batches = [
        [span(1, trace=number)]
        + [span(place, 1, call, trace=number, error="error.type" in call) for place, call in enumerate(calls, 2)]
        for number, (calls, _) in enumerate(traces.values(), 1)
    ]
    lake("ingest", write_traces(store / "t.jsonl", *batches))
    assert lake.column("select cost_usd from run_metrics") == [None] * 6
    price()
    for column in "cost_usd", "total_cost_usd":
        costs = lake.column(f"select {column} from run_metrics order by run_id")
        assert dict(zip(traces, costs, strict=True)) == {name: cost for name, (_, cost) in traces.items()}
    assert lake.column("select cost_usd from llm_calls order by call_id", "--run", trace_id(4)) == [0.25, 2, None]


def test_every_command_uses_the_prices(lake, store, tmp_path):
    write_log(store / "a.eval", header([1]), [sample(1)])
    lake("ingest", store)
    limit = "--thresholds", '{"cost_usd": {"max": 1}}'
    lake("gate", *limit, expect=3)
    price('[prices]\n"m-1" = { input = 10000, output = 23000 }\n[ingest]\npaths = ["store"]\n[gate]\nmax_age = "off"')
    lake("gate", *limit, expect=2)
    price(Path("runlake.toml").read_text() + "\n[thresholds]\ncost_usd = { max = 1 }")
    lake("nightly", expect=2)
    assert "1.23" in Path("out/report.html").read_text()
    assert "1.23" in lake("eval", lake.value("select run_id from runs")).text

    (tmp_path / "other.toml").write_text(PRICES)
    dear, cheap = runlake.open(lake.path), runlake.open(lake.path, config="other.toml")
    costs = [it.query("select cost_usd from run_metrics").fetchall()[0][0] for it in (dear, cheap, dear)]
    assert costs == pytest.approx([1.23, 0.0003, 1.23])


def test_a_bad_price_is_named(lake, store):
    lake("ingest", write_log(store / "a.eval", header([1]), [sample(1)]))
    for entry in ".5 = { input = 1, output = 1 }", " = { input = -1, output = 1 }", " = { input = 1 }", " = 3":
        price(f"[prices]\nm-1{entry}")
        assert 'the price of "m-1"' in lake("sql", "from llm_calls", expect=1).stderr
