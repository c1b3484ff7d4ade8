"""Two laws, for any log that the Recorder can write. The logs come from seeded random orders of its operations."""

import random

import pytest

from support.commands import LakeCommands
from support.lakes import bytes_in, rows_of
from support.random_runs import record_random_run
from support.soak import SOAK


@pytest.fixture(scope="module", params=range(20 if SOAK else 1))
def logs(request, tmp_path_factory):
    store = tmp_path_factory.mktemp("random")
    for seed in range(25):
        record_random_run(store, 25 * request.param + seed)
    return store


def test_export_after_ingest_is_the_identity(logs, lake, tmp_path):
    lake("ingest", logs, "--include-content")
    lake("export", "-o", "out")
    assert len(bytes_in(logs)) >= 25
    assert bytes_in(tmp_path / "out") == bytes_in(logs)


@pytest.mark.parametrize("flags", [[], ["--include-content"]])
def test_loading_in_pieces_equals_loading_at_once(logs, lake, store, tmp_path, flags):
    """Each log is seen at random lengths, mostly inside a record, and not always longer than the time before."""
    whole, chance = bytes_in(logs), random.Random(len(flags))
    for piece in range(4):
        for name, data in whole.items():
            end = chance.randint(data.index(b"\n") + 1, len(data))
            (store / name).write_bytes(data[: data.rindex(b"\n", 0, end) + 1 if chance.random() < 0.3 else end])
        lake("ingest", store, *flags)
        if piece == 2:
            lake("compact", "--grace", "0")
    for name, data in whole.items():
        (store / name).write_bytes(data)
    lake("ingest", store, *flags)

    at_once = LakeCommands(tmp_path / "at-once")
    at_once("ingest", store, *flags)
    assert rows_of(lake, include_content=bool(flags)) == rows_of(at_once, include_content=bool(flags))
    lake("verify")
