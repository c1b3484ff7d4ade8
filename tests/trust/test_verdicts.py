"""Signed gates."""

import base64
import hashlib
import json

import pytest

from support.commands import runlake
from support.corpus import SHARED, needs_corpus
from support.scores import load_rows


@pytest.fixture
def signed(lake, key):
    load_rows(lake, [{"suite": "release", "commit_sha": "4f1c2e9", "case_id": "a", "success": 0}])
    lake("gate", "--sign", "ci.key", "-o", "gate.json", expect=2)
    return lake


def verify(file, *flags, key="ci.pub", expect):
    return runlake("verify", file, "--pub-key", key, *flags, expect=expect)


def test_the_envelope_is_standard_and_either_file_verifies(signed, key, tmp_path):
    envelope = json.loads((tmp_path / "gate.dsse.json").read_text())
    payload = base64.b64decode(envelope["payload"])
    message = b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload)
    key.public_key().verify(base64.b64decode(envelope["signatures"][0]["sig"]), message)
    digest = hashlib.sha256((tmp_path / "gate.json").read_bytes()).hexdigest()
    assert json.loads(payload)["subject"][0]["digest"]["sha256"] == digest
    for file in "gate.json", "gate.dsse.json":
        told = verify(file, expect=0).json
        assert (told["verdict"], told["suite"], told["commit_shas"]) == ("fail", "release", ["4f1c2e9"])
        verify(file, "--require-pass", expect=2)


def test_an_envelope_from_stdout_stands_alone(signed, tmp_path):
    passing = signed("gate", "--sign", "other.key", "--thresholds", '{"runs": {"min": 1}}')
    (tmp_path / "forwarded.txt").write_bytes(passing.stdout)
    verify("forwarded.txt", "--require-pass", key="other.pub", expect=0)


def test_what_was_altered_or_signed_by_another_is_refused(signed, tmp_path):
    assert "does not verify with this key" in verify("gate.json", key="other.pub", expect=1).stderr
    assert "public half" in verify("gate.json", key="ci.key", expect=1).stderr
    assert "private key" in signed("gate", "--sign", "ci.pub", "-o", "new.json", expect=1).stderr
    assert not (tmp_path / "new.json").exists()

    gate, envelope = tmp_path / "gate.json", tmp_path / "gate.dsse.json"
    gate.write_text(gate.read_text().replace('"fail"', '"pass"'))
    for file in gate, envelope:
        assert "changed afterwards" in verify(file, expect=1).stderr
    fields = json.loads(envelope.read_text())
    fields["payload"] = base64.b64encode(base64.b64decode(fields["payload"]).replace(b'"fail"', b'"pass"')).decode()
    envelope.write_text(json.dumps(fields))
    assert "does not verify" in verify(envelope, expect=1).stderr
    envelope.write_text("{}")
    assert "not a DSSE envelope" in verify(gate, expect=1).stderr
    envelope.unlink()
    assert "not signed" in verify(gate, expect=1).stderr


@needs_corpus
def test_another_kind_of_statement_is_no_verdict():
    corpus = SHARED / "corpus/agentprov"
    result = verify(corpus / "llm.forensics.dsse.json", key=corpus / "attestation.pub", expect=1)
    assert "not about a runlake gate" in result.stderr
