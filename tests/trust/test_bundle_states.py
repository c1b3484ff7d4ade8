"""A bundle's signature state shows wherever its run is listed or judged."""

import pytest

from support.corpus import SHARED, needs_corpus

BUNDLES = SHARED / "corpus/agentprov"


@needs_corpus
@pytest.mark.parametrize(
    ("flags", "state"), [([], "not_checked"), (["--pub-key", BUNDLES / "attestation.pub"], "signed")]
)
def test_the_state_is_shown(lake, tmp_path, flags, state):
    lake("ingest", BUNDLES / "bugfix.forensics.json", *flags)
    assert state in lake("runs").text
    assert lake("eval", lake.value("select run_id from runs")).json["runlake"]["signature"] == state
    assert lake("gate", expect=None).json["provenance"]["signatures"] == {state: 1}
    lake("report", "-o", "report.html")
    assert f"1 run {state.replace('_', ' ')}" in (tmp_path / "report.html").read_text(encoding="utf-8")
