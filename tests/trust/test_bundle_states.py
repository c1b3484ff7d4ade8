"""A bundle's signature state shows wherever its run is listed or judged."""

import pytest

from support.bundles import KEY, sample
from support.corpus import needs_corpus


@needs_corpus
@pytest.mark.parametrize(("flags", "state"), [([], "not_checked"), (["--pub-key", KEY], "signed")])
def test_the_state_is_shown(lake, tmp_path, flags, state):
    lake("ingest", sample("bugfix"), *flags)
    assert state in lake("runs").text
    for command in "eval", "inspect", "inspect --blocked-root x", "diff --from-seq 1 --to-seq 2":
        assert lake(*command.split(), "run-bugfix").json["runlake"]["signature"] == state
    assert lake("gate", expect=None).json["provenance"]["signatures"] == {state: 1}
    lake("report", "-o", "report.html")
    assert f"1 run {state.replace('_', ' ')}" in (tmp_path / "report.html").read_text(encoding="utf-8")
