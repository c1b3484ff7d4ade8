"""Loading bundles: signatures, tampering, content, other generations and bad input."""

import base64
import gzip
import json
import re
import shutil

import duckdb
import pytest
import zstandard

from support.bundles import BUNDLES, KEY, edited, event, sample, write_bundle
from support.corpus import json_lines, needs_corpus


def copy_with_envelope(name, folder):
    for path in BUNDLES.glob(f"{name}.forensics.*"):
        shutil.copy(path, folder)


def kinds_of(answer):
    return {issue["kind"] for issue in (answer["issues"] or []) + answer["runlake"]["issues"]}


@needs_corpus
def test_the_key_refuses_all_four_tampered_bundles(lake):
    stderr = lake("ingest", *BUNDLES.glob("tampered-*.forensics.json"), "--pub-key", KEY, expect=1).stderr
    reasons = lake.column("select reason from rejects order by path")
    assert ["altered after signing" in reason for reason in reasons] == [True, True, True, False]
    assert "does not verify with this key" in stderr
    assert lake.value("select count(*) from runs") == 0


@needs_corpus
def test_without_the_key_a_changed_object_is_refused(lake):
    assert "does not match its hash" in lake("ingest", sample("tampered-object"), expect=1).stderr
    answer = lake("graph", "verify", "--run", "run-bugfix", "--json", expect=1).json
    assert (answer["status"], kinds_of(answer)) == ("failed", {"unknown_run"})


@needs_corpus
@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("tampered-edge", {"missing_runtime_tool_call_event_edge", "dangling_edge"}),
        ("tampered-rows", {"row_object_mismatch", "object_without_row", "dangling_edge"}),
    ],
)
def test_without_the_key_edited_rows_load_and_fail_verify(lake, name, kinds):
    lake("ingest", sample(name))
    arguments = ["graph", "verify", "--run", "run-supplychain", "--json"]
    answer = lake(*arguments, expect=1).json
    assert (answer["status"], answer["runlake"]["signature"]) == ("failed", "not_checked")
    assert kinds <= kinds_of(answer)
    cases = json_lines(BUNDLES / "cases.jsonl.gz")
    (case,) = (it for it in cases if it["bundle"] == sample(name).name and it["args"] == arguments)
    assert answer["issues"] == json.loads(case["stdout"])["issues"]


@needs_corpus
def test_a_key_raises_a_stored_run_and_nothing_lowers_it(lake, store):
    def signature():
        return lake.value("select signature from runs")

    shutil.copy(sample("bugfix"), store)
    lake("ingest", store)
    assert signature() == "unsigned"
    copy_with_envelope("bugfix", store)
    assert "dsse" not in lake("ingest", store).stderr
    assert signature() == "not_checked"
    lake("ingest", store, "--pub-key", KEY)
    assert signature() == "signed"
    copy_with_envelope("bugfix", store)
    lake("ingest", store)
    lake("ingest", store, "--include-content")
    assert signature() == "signed"
    assert "sed -i" in lake("graph", "log", "--run", "run-bugfix", "--include-content").text


@needs_corpus
def test_a_wrong_key_is_named_and_the_right_one_clears_the_refusal(lake, tmp_path):
    (tmp_path / "other.pub").write_text("d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a")
    assert "--pub-key" in lake("ingest", sample("llm"), "--pub-key", tmp_path / "other.pub", expect=1).stderr
    lake("ingest", sample("llm"), "--pub-key", KEY)
    assert lake.value("select count(*) from rejects") == 0


@needs_corpus
@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".zst", zstandard.compress)])
def test_a_signature_covers_the_unpacked_bytes(lake, store, suffix, pack):
    packed = pack(sample("falco").read_bytes())
    (store / f"falco.forensics.json{suffix}").write_bytes(packed)
    (store / f"cut.forensics.json{suffix}").write_bytes(packed[:-40])
    shutil.copy(BUNDLES / "falco.forensics.dsse.json", store)
    assert "truncated" in lake("ingest", store, "--pub-key", KEY, expect=1).stderr
    assert lake.value("select signature from runs") == "signed"


def test_bad_bundles_are_refused_with_their_cause(lake, store):
    whole = write_bundle(store, "cut", events=[event(1, "execve", 7, command="ls")])
    whole.write_bytes(whole.read_bytes()[:150])
    batch = {"bundle_id": "b", "commands": [], "schema_version": "agentprovenance.batch_forensics_bundle/v1"}
    (store / "batch.json").write_text(json.dumps(batch))
    write_bundle(store, "climbs", snapshot_files=[{"snapshot_id": "s", "name": "a/../../x", "content_b64": ""}])
    write_bundle(store, "typed", events=[{"id": "e", "pid": "seven"}])
    write_bundle(store, "")
    lake("ingest", store, expect=1)
    causes = ["no run_id", "batch bundle", '".."', "truncated", "pid has the wrong type"]
    reasons = lake.column("select reason from rejects order by path")
    assert [cause in reason for cause, reason in zip(causes, reasons, strict=True)] == [True] * 5


@needs_corpus
def test_by_default_the_lake_holds_no_content(bundles):
    stored = " ".join(
        str(duckdb.execute("from read_parquet(?)", [str(path)]).fetchall()) for path in bundles.path.rglob("*.parquet")
    )
    assert "/home/agent/.aws/credentials" in stored  # observed, so evidence
    file_text = base64.b64encode(b'"""Tiny calcu').decode()[:16]
    for secret in "sed -i", "pysnake-helper", "Tiny calculator", file_text, "HTTP/1.1", "fixed add", "/bugfix/ws":
        assert secret not in stored


@needs_corpus
def test_a_bundle_from_before_v0_4_loads_and_verifies(lake, store):
    def as_early(bundle):
        later = "leases execution_context_bindings rollouts tool_calls fork_attempts signals external_effects"
        for key in [*later.split(), "object_blobs", "snapshot_files", "omitted_content"]:
            del bundle[key]
        for row in bundle["processes"]:
            del row["tool_call_id"]

    lake("ingest", edited(store, "supplychain", as_early))
    answer = lake("graph", "verify", "--run", "run-supplychain", "--json").json
    assert kinds_of(answer) == {"object_not_exported"}
    assert lake.rows("select high_risks, tool_calls from run_metrics") == [{"high_risks": 4, "tool_calls": None}]


def test_unknown_tables_columns_and_odd_payloads_are_accepted(lake, store):
    odd = [event(1, "execve", 7, command="\ud800"), event(2, "x", 7) | {"payload": "[", "new": 1, "session_id": None}]
    write_bundle(store, events=odd, agents=[{"id": "a", "name": "\ud800"}])
    lake("ingest", store)
    assert lake.column("select type from events order by seq") == ["execve", "x", "bundle.exported"]


@needs_corpus
def test_a_gate_can_refuse_high_risks(lake):
    limit = "--thresholds", '{"high_risks": {"max": 0}}'
    lake("ingest", sample("bugfix"))
    lake("gate", *limit)
    lake("ingest", sample("supplychain"))
    assert "high_risks" in lake("gate", *limit, "--format", "json", expect=2).text


@needs_corpus
def test_attempts_calls_and_file_changes_join_the_core_views(bundles):
    joined = """
        select attempts.outcome, exit_code = 0 as exited_well, change
        from attempts join tool_calls using (run_id, node_id) left join file_changes using (run_id, call_id)
        order by attempts.position
    """
    assert [tuple(row.values()) for row in bundles.rows(joined, "--run", "run-attempts")] == [
        ("failed", False, "modified"),
        ("failed", False, None),
        ("succeeded", True, "modified"),
        ("failed", False, "deleted"),
    ]


@needs_corpus
def test_inspect_travels_through_an_evidence_run(bundles):
    def statuses(*flags):
        return re.findall(r'"kind": "attempt",\s+"status": "(\w+)"', bundles("inspect", "run-attempts", *flags).text)

    assert set(statuses("--at-seq", 1)) == {"running"}
    assert set(statuses()) == {"failed", "succeeded"}
