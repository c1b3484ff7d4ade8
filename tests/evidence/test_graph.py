"""The `graph` commands, where upstream has no answer or a wrong one."""

import base64
import hashlib
import json
import random
import re

import pytest

import runlake
from runlake.render.outline import as_outline
from support.bundles import BUNDLES, edited, event, sample, stored_object, write_bundle
from support.corpus import json_lines, needs_corpus


def pages(ask, cursor_of):
    answers = [ask("")]
    while cursor := cursor_of(answers[-1]).get("next_cursor"):
        answers.append(ask(cursor))
    return answers


@needs_corpus
def test_cursors_page_without_gaps_or_repeats(bundles):
    lake = runlake.open(bundles.path)
    listed = pages(lambda cursor: lake.graph_objects("run-mixed", limit=40, cursor=cursor), lambda it: it)
    assert len(listed) > 1
    assert [it for page in listed for it in page["objects"]] == lake.graph_objects("run-mixed", limit=999)["objects"]

    target = {"tool_call": "tool-08f23abd62bf", "depth": 3}
    walked = pages(lambda cursor: lake.graph_explain(**target, limit=15, cursor=cursor), lambda it: it["query"])
    assert len(walked) > 2
    whole = lake.graph_explain(**target, limit=999)["causality_path"]
    assert [edge for page in walked for edge in page.get("causality_path", [])] == whole


def test_a_page_of_a_walk_is_the_start_of_a_plain_breadth_first_search(lake, store):
    rng = random.Random(6)
    ends = [(f"n{rng.randrange(700)}", f"n{rng.randrange(700)}") for _ in range(1500)]  # more than one pack
    edges = [{"from_id": tail, "to_id": head, "source_event_id": str(place)} for place, (tail, head) in enumerate(ends)]
    lake("ingest", write_bundle(store, graph_edges=edges))
    nodes, met = [ends[0][0]], {}
    for node in nodes:
        for place, pair in enumerate(ends):
            if node in pair:
                met[str(place)] = None
                nodes += [end for end in dict.fromkeys(pair) if end not in nodes]
    for limit in 1, 30, 400, 2000:
        answer = runlake.open(lake.path).graph_explain("run-1", tool_call=nodes[0], depth=99, limit=limit)
        assert [edge["source_event_id"] for edge in answer["causality_path"]] == list(met)[:limit]


@needs_corpus
@pytest.mark.parametrize(
    "command",
    [
        ["diff", "--file", "calculator.py"],
        ["explain", "--attempt", "attempt-40347608e102"],
        ["lens", "--detail", "raw"],
        ["trace"],
        ["trajectories"],
        ["verify"],
    ],
)
def test_content_is_shown_only_when_asked_for_and_changes_no_hash(bundles, bundles_with_content, command):
    arguments = "graph", *command, "--run", "run-bugfix", "--json"
    plain, full = bundles(*arguments), bundles_with_content(*arguments, "--include-content")
    assert bundles_with_content(*arguments).stdout == plain.stdout
    assert not re.search("sed -i|return a|sleep 0|/bugfix/ws", plain.text)
    assert (plain.json["runlake"]["content"], full.json["runlake"]["content"]) == ("withheld", "included")
    assert re.findall("[0-9a-f]{64}", plain.text) == re.findall("[0-9a-f]{64}", full.text)
    assert list(plain.json) == list(full.json)


@needs_corpus
@pytest.mark.parametrize("name", ["fanout", "supplychain"])
def test_materialize_rebuilds_upstreams_objects_byte_for_byte(bundles_with_content, tmp_path, name):
    arguments = "graph", "materialize", "--run", f"run-{name}", "-o", tmp_path / "out", "--json"
    assert "--include-content" in bundles_with_content(*arguments, expect=1).stderr
    answer = bundles_with_content(*arguments, "--include-content").json
    blobs = {base64.b64decode(it["content_b64"]) for it in json.loads(sample(name).read_text())["object_blobs"]}
    assert {path.read_bytes() for path in (tmp_path / "out").rglob("*.json")} == blobs
    assert answer["objects"] + answer["runlake"]["other_objects_from_bundle"] == len(blobs)


@needs_corpus
@pytest.mark.parametrize("command", ["refs", "log", "trace"])
def test_text_commands_name_all_that_upstream_names(bundles_with_content, command):
    cases = json_lines(BUNDLES / "cases.jsonl.gz")
    chosen = [it for it in cases if it["args"][1] == command and it["store"] == "imported" and not it["exit"]][::3]
    ids = re.compile(r"\b(?:evt|evidence|proc|tool|attempt|rollout|dec|snap|bind)-[0-9a-f]{12}\b").findall
    assert chosen
    for case in chosen:
        assert set(ids(case["stdout"])) <= set(ids(bundles_with_content(*case["args"], "--include-content").text))


def test_a_streamed_trace_is_the_answer_that_the_api_gives(lake, store):
    names = ["plain", "", "two words", 'a"b', "a\\b", "line\nbreak\x1b[2J", "{é\u202e", "'); --"] * 300
    edges = [{"id": str(number), "from_id": name, "to_id": "x"} for number, name in enumerate(names)]
    lake("ingest", write_bundle(store, graph_edges=edges, events=[event(1, "execve", 7, command="ls")]))
    answer = runlake.open(lake.path).graph_trace("run-1")
    assert [edge["from_id"] for edge in answer["graph_edges"]] == names
    assert lake("graph", "trace", "--run", "run-1", "--json").json == answer
    assert lake("graph", "trace", "--run", "run-1").stdout == b"".join(as_outline(answer))


@needs_corpus
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["objects", "--run", "run-bugfix", "--cursor", "bad"], "Invalid objects cursor"),
        (["explain", "--attempt", "attempt-40347608e102", "--cursor", "e30"], "Invalid explain cursor"),
        (["blame", "--run", "run-bugfix", "--file", "a/../../x"], "escapes the workspace"),
        (["diff", "--run", "run-bugfix", "--file", "/etc/x"], "workspace-relative"),
        (["explain", "--file", "x"], "--run"),
        (["explain", "--run", "run-bugfix"], "exactly one"),
        (["trace", "--attempt", "attempt-none"], "No attempt"),
        (["replay", "--run", "run-falco"], "no rollouts"),
        (["lens", "--run", "run-bugfx"], 'Did you mean "run-bugfix"'),
    ],
)
def test_bad_input_names_its_cause(bundles, arguments, cause):
    assert cause in bundles("graph", *arguments, expect=1).stderr


@needs_corpus
def test_a_fan_out_without_objects_is_unknown_and_still_verifies(lake, store):
    lake("ingest", edited(store, "fanout", lambda it: it.update(provenance_objects=None, object_blobs=None)))
    entries = lake("graph", "blame", "--run", "run-fanout", "--file", "calculator.py", "--json").json["entries"]
    assert {(it["changed"], it["reason"], it["sha256"]) for it in entries} == {(None, "unknown", "unknown")}
    answer = lake("graph", "verify", "--run", "run-fanout", "--json").json
    assert answer["runlake"]["rows_compared"] == 0 < answer["runlake"]["rows_without_object"]


def recording(number, base_text):
    ids = {"rollout_id": f"r{number}", "tool_call_id": f"t{number}", "snapshot_id": f"s{number}"}
    content = base64.b64encode(base_text.encode()).decode()
    return {
        "rollouts": {"id": f"r{number}", "base_snapshot_id": f"s{number}", "status": "completed"},
        "fork_attempts": ids | {"id": f"a{number}", "strategy": "zero-sdk-record", "workspace_path": "/ws"},
        "snapshots": {"id": f"s{number}", "file_count": 1},
        "snapshot_files": {"snapshot_id": f"s{number}", "name": "f", "content_b64": content},
        "events": event(number, "file_write", 7, path="f") | ids | {"source": "record_file_diff"},
    }


def test_recordings_in_one_folder_are_each_compared_with_their_own_base(lake, store):
    recordings = [recording(1, "one\n"), recording(2, "two\n"), recording(3, "three\n")]
    chunk = stored_object("text_chunk", "c", {"content": "three\n"})
    text = stored_object("text_content", "t", {"text_manifest": {"chunks": [{"ref": chunk[0]["hash"]}]}})
    captured = {"path": "f", "content_ref": text[0]["hash"], "sha256": hashlib.sha256(b"three\n").hexdigest()}
    objects = [
        stored_object("artifact", "workspace_file/f", {"content": "two\n", "size": 4}, "r1"),
        stored_object("artifact_capture", "record/r2/artifact_capture", {"files": [captured]}),  # as newer versions do
        chunk,
        text,
    ]
    rows, blobs = zip(*objects, strict=True)
    tables = {table: [it[table] for it in recordings] for table in recordings[0]}
    lake("ingest", write_bundle(store, **tables, provenance_objects=rows, object_blobs=blobs), "--include-content")
    attempts = lake("graph", "diff", "--run", "run-1", "--file", "f", "--json", "--include-content").json["attempts"]
    assert [it.get("unified_diff") for it in attempts] == [["-one", "+two"], ["-two", "+three"], None]
    # The third file was deleted or too large to keep, and nothing tells which.
    assert (attempts[2]["changed"], attempts[2]["file_exists"], attempts[2]["file_sha256"]) == (True, None, "unknown")


def test_a_file_that_the_export_left_out_exists_with_an_unknown_hash(lake, store):
    tables = {table: [row] for table, row in recording(1, "one").items()}
    tables["snapshots"][0]["file_count"] = 2
    lake(
        "ingest", write_bundle(store, **tables, omitted_content=[{"kind": "snapshot_file", "ref": "s1", "name": "big"}])
    )
    for file, expected in ("big", (True, "unknown")), ("absent", (False, "missing")):
        answer = lake("graph", "diff", "--run", "run-1", "--file", file, "--json").json
        assert (answer["base_exists"], answer["base_sha256"]) == expected


def test_taint_follows_children_and_reaches_public_addresses(lake, store):
    events = [
        event(1, "network_connect", 10, host="203.0.113.9"),  # before the secret was read
        event(2, "secret_path", 10, path="/home/a/.ssh/id"),
        event(3, "network_connect", 10, host="203.0.113.9:443"),
        event(4, "network_connect", 11, 10, host="10.0.0.5"),
        event(5, "network_connect", 12, 11, host="example.org"),
        event(6, "network_connect", 11, 10, host="[::1]:53"),
        event(7, "network_connect", 20, host="10.0.0.5"),  # no relation
        event(8, "network_connect", 10, host="192.168.0.2"),
    ]
    lake("ingest", write_bundle(store, events=events))
    answer = lake("graph", "lens", "--run", "run-1", "--lens", "data-flow-taint", "--detail", "raw", "--json").json
    assert [(it["to_id"][-1], it["derivation_rule"]) for it in answer["runlake"]["flows"]] == [
        ("3", "runlake.same_process.secret_to_public.v1"),
        ("4", "runlake.parent_to_child.secret_to_network.v1"),
        ("5", "runlake.parent_to_child.secret_to_public.v1"),
    ]
    assert ([it["to_id"] for it in answer["derived_edges"]], answer["edges"]) == (["runtime_event/evt-8"], [])


def test_verify_checks_again_and_is_unavailable_when_the_lake_is_damaged(lake, store):
    lake("ingest", write_bundle(store, events=[event(1, "execve", 7, command="ls")]))
    verify = "graph", "verify", "--run", "run-1", "--json"
    assert lake(*verify).json["status"] == "ok"
    next(lake.path.glob("events/**/*.parquet")).write_bytes(b"damaged")
    assert lake(*verify, expect=1).json["status"] == "unavailable"
