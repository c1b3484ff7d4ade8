"""Upstream's own `--json` answers. By default every eleventh is compared; SOAK=1 compares them all."""

import json

import pytest

from support.bundles import BUNDLES
from support.corpus import json_lines, needs_corpus
from support.soak import SOAK

pytestmark = needs_corpus

STRIDE = 1 if SOAK else 11
COMMANDS = ["blame", "diff", "explain", "lens", "objects", "replay", "trajectories", "verify"]
# Upstream reads these from the recording machine's disk, so they are right only there.
FROM_ORIGIN = {"blame", "diff", "replay", "trajectories", "verify"}
EDGE_LISTS = {"query", "causality_path"}
UNKNOWN_RUN = ["verify", "--run", "run-unknown"]  # which upstream passes
# What the bundle cannot tell, by the case's bundle and file.
UNKNOWABLE = {
    ("oddfiles", "blob.bin"): {"file_sha256", "sha256", "unified_diff"},  # a binary file's bytes are not exported
    ("oddfiles", None): {"next_sha256", "unified_diff"},
}


def cases_of(command):
    cases = [it for it in json_lines(BUNDLES / "cases.jsonl.gz") if it["args"][1] == command and "--json" in it["args"]]
    cases = [it for it in cases if not it["bundle"].startswith("tampered") and it["args"][1:4] != UNKNOWN_RUN]
    at_origin = {(it["bundle"], *it["args"]): it for it in cases if it["store"] == "origin"}

    def best(case):
        origin = at_origin.get((case["bundle"], *case["args"]))
        if origin and command == "explain" and "--file" in case["args"] and not origin["exit"]:
            # Edges that tie are in the order of writing there, which a bundle does not keep.
            walk = {key: value for key, value in json.loads(case["stdout"]).items() if key in EDGE_LISTS}
            return origin | {"stdout": json.dumps(json.loads(origin["stdout"]) | walk)}
        return origin if origin and command in FROM_ORIGIN else case

    return [best(it) for it in cases if it["store"] == "imported"]


def comparable(value, ignored):
    """Members in their order, without local paths and what upstream varies from call to call."""
    if isinstance(value, list):
        return [comparable(item, ignored) for item in value]
    if not isinstance(value, dict):
        return value
    skipped = ignored | ({"path"} if "manifest_hash" in value or "parent_hashes" in value else set())
    if str(value.get("id")).startswith("runtime_process/tgid/"):
        skipped |= {"label", "data"}  # a thread group is named after any one of its threads
    return [
        (key, sorted(item) if key == "evidence_refs" else comparable(item, ignored))
        for key, item in value.items()
        if key not in skipped
    ]


@pytest.mark.parametrize("command", COMMANDS)
def test_answers_agree_with_upstream(bundles_with_content, command):
    cases = cases_of(command)[::STRIDE]
    assert cases
    for case in cases:
        arguments = case["args"]
        result = bundles_with_content(*arguments, "--include-content", expect=case["exit"])
        if case["exit"]:
            assert result.stderr.startswith("error: ")
            continue
        file = arguments[arguments.index("--file") + 1] if "--file" in arguments else None
        ignored = {"runlake", "drilldown_focus"} | ({"page_hash"} if command == "objects" else set())
        if file or command == "trajectories":
            ignored |= UNKNOWABLE.get((case["bundle"].split(".")[0], file), set())
        if case["store"] == "imported":  # where upstream looks for files that are gone
            ignored |= {"artifact_digest", "file_diff", "file_blame"}
        assert comparable(result.json, ignored) == comparable(json.loads(case["stdout"]), ignored), arguments
