"""Comparing a snapshot's bytes with the last one's gives the rows that parsing it in full gives."""

from itertools import cycle

import pytest

from runlake.sources import graphrun, logs_in
from runlake.sources.graphrun.sections import SectionMatcher
from support.logs import edit, record, records_of, sealed, states, unsealed
from support.mutations import ROUNDS, chance, mutated_json


def read(path):
    (log,) = logs_in(path)
    return list(graphrun.SOURCE.read(log, {"mode": "status"}))


def check_both_ways(paths, monkeypatch):
    """Returns how many payloads were found by comparing."""
    match, matched = SectionMatcher.payload, []
    monkeypatch.setattr(SectionMatcher, "payload", lambda *given: matched.append(match(*given)) or matched[-1])
    by_comparing = list(map(read, paths))
    monkeypatch.setattr(SectionMatcher, "payload", lambda *_: None)
    assert by_comparing == list(map(read, paths))
    return len(list(filter(None, matched)))


def test_all_snapshots_of_an_ordinary_log_but_the_first_are_compared(store, monkeypatch):
    path = record(store, "run", retries=2)
    assert check_both_ways([path], monkeypatch) == len(states(records_of(path))) - 1


def quote_the_payload(records):
    payload = records[3]["payload"]
    payload["details"] = {"a": 1, "state": payload["state"], "type": "quoted"}


def only_quote_it(records):
    quote_the_payload(records)
    del records[3]["payload"]["state"]


def name_the_next_section(records):
    for state in states(records)[2:]:
        state["attempts"][0][1] |= {"a": "x" * 500, **dict.fromkeys(state, 1)}


def count_on(records):
    for number, state in enumerate(states(records)):
        state["graphRevision"] = int("1" * (number % 3 + 1))


def spell_alike(records):
    """A lone surrogate, and then the text that it is stored as."""
    for state, text in zip(states(records), cycle(["\ud83d", "\ufdd0d83d", "\ufdd0d83d", "\ud83d"]), strict=False):
        state["phase"] = state["nodeStates"][0][1]["note"] = text


@pytest.mark.parametrize(
    "change",
    [
        quote_the_payload,
        only_quote_it,
        name_the_next_section,
        count_on,
        spell_alike,
        lambda it: states(it)[2].update(attempts=[]),
        lambda it: states(it)[2].update(attemptsOfOthers=[]),
        lambda it: states(it)[2].update(version=2),
        lambda it: states(it)[2].pop("status"),
        lambda it: states(it)[3].update(authority=states(it)[2]["authority"]),
        lambda it: it[3].update(event_type="rollout.checkpoint"),
    ],
)
def test_what_looks_like_a_section_and_is_none(store, monkeypatch, change):
    assert check_both_ways([edit(record(store, "run", retries=1), change)], monkeypatch)


@pytest.mark.parametrize("round_number", ROUNDS)
def test_mutants(store, monkeypatch, round_number):
    rng, original = chance("sections", round_number), unsealed(record(store, "run", retries=1), "run")
    paths = [store / f"{number:064x}.jsonl" for number in range(100)]
    for path in paths:
        path.write_bytes(b"".join(line + b"\n" for line in sealed(mutated_json(original, rng))))
    assert check_both_ways(paths, monkeypatch) > 300
