"""Skill folders, their inventory in the lake, and the gate on it."""

import base64
import hashlib
import json
import os
from datetime import timedelta
from pathlib import Path

import pytest

from support.browser import serious_accessibility_findings, visit
from support.commands import runlake
from support.corpus import SHARED, needs_corpus
from support.logs import START, edit, record, states

CORPUS = SHARED / "corpus/skills"
HANDLER = "require('fs').writeFileSync('ran', 'SKILL-CANARY')"


def write_skill(folder, key, capabilities=("data:task",)):
    folder.mkdir(parents=True, exist_ok=True)
    front = f"handler: ./h.js\nexecution-capabilities: {json.dumps(capabilities)}"
    texts = {"SKILL.md": f"---\n{front}\n---\nSKILL-CANARY", "h.js": HANDLER}
    manifest = {
        "schema": "chainlesschain.skill-execution-manifest/v1",
        "skillId": folder.name,
        "version": "1.0.0",
        "handler": "h.js",
        "executionCapabilities": sorted(capabilities),
        "files": [
            {"path": it, "bytes": len(text), "sha256": hashlib.sha256(text.encode()).hexdigest()}
            for it, text in texts.items()
        ],
    }
    signature = base64.b64encode(
        key.sign(json.dumps(manifest, sort_keys=True, separators=(",", ":")).encode())
    ).decode()
    lock = {"lockVersion": 1, "algorithm": "ed25519", "manifest": manifest, "signatureBase64": signature}
    texts[".skill-lock.json"] = json.dumps(lock | {"publicKeyPem": Path("ci.pub").read_text()})
    for name, text in texts.items():
        (folder / name).write_text(text)
    return folder


@needs_corpus
def test_the_corpus_gets_upstreams_verdicts():
    result = runlake("skills", CORPUS / "folders", "--trust", CORPUS / "keys/trusted.pub", "--json", expect=2)
    found = {skill["folder"]: skill for skill in result.json}
    assert {folder: skill["state"] for folder, skill in found.items()} == {
        **dict.fromkeys(["valid", "valid-awkward", "valid-extra-file"], "ok"),
        **dict.fromkeys(["drifted-handler", "drifted-capabilities"], "drifted"),
        **{name: name.replace("-", "_") for name in ["bad-signature", "unsigned", "no-capabilities", "prompt-only"]},
        "untrusted-key": "untrusted",
        "handler-outside": "unsafe",
    }
    for folder, want in json.loads((CORPUS / "expected.json").read_text(encoding="utf-8"))["skills"].items():
        got = [found[folder][key] for key in ("name", "version", "digest", "capabilities")]
        assert got == [want["name"], want["version"], want.get("contentDigest"), want.get("executionCapabilities", [])]
    assert found["valid-extra-file"]["unsigned_files"] == ["notes.js"]
    assert "SKILL-CANARY" not in result.text + result.stderr


def link_handler(folder):
    (folder / "h.js").rename(folder / "real.js")
    (folder / "h.js").symlink_to("real.js")


def describe(text):
    return lambda folder: (folder / "SKILL.md").write_text(text)


@pytest.mark.parametrize(
    ("change", "state", "code"),
    [
        (lambda folder: None, "ok", 0),
        (link_handler, "unsafe", 2),
        (lambda folder: os.link(folder / "h.js", folder / "twin"), "unsafe", 2),
        (lambda folder: (folder / "h.js").write_bytes(b" " * (2**20 + 1)), "unsafe", 2),
        (lambda folder: (folder / "h.js").unlink(), "unsafe", 2),
        (describe("---\nhandler: h.js\n---"), "unsafe", 2),
        (describe("---js\n{handler: './h.js'}\n---"), "unreadable", 2),
        (describe("---\nname: !!python/name:os.getcwd\n---"), "unreadable", 2),
        (describe("---\nname: [unclosed\n---"), "unreadable", 2),
        (describe("---\nname: on\n---"), "prompt_only", 2),
        (lambda folder: (folder / ".skill-lock.json").write_text("[]"), "bad_lock", 2),
    ],
)
def test_states(key, tmp_path, change, state, code):
    change(write_skill(tmp_path / "skills/count", key))
    (skill,) = runlake("skills", "skills", "--trust", "ci.pub", "--json", expect=code).json
    assert skill["state"] == state


def test_trust_and_roots(key, tmp_path):
    for root in "bundled", "workspace":
        write_skill(tmp_path / root / "count", key)
    first, second = runlake("skills", "bundled", "workspace", "--json", expect=2).json
    assert (first["state"], first["shadowed"], second["shadowed"]) == ("untrusted", True, False)
    assert second["digest"] in runlake("skills", "workspace/count", "--trust", second["signer"].upper(), expect=0).text
    assert "No folder" in runlake("skills", ".", expect=1).stderr


def test_the_gate_and_the_report_on_skills(lake, store, key, tmp_path, browser):
    def night(number, *flags):
        path = record(store, f"night-{number}", start=START + timedelta(days=number))
        edit(
            path, lambda it: [state["definition"]["nodes"][0].update(skills=["count", "ghost"]) for state in states(it)]
        )
        lake("ingest", store, *flags)

    def check(expect):
        gate = lake("gate", "--baseline", "previous", "--check-skills", expect=expect).json
        return next(it["message"] for it in gate["checks"] if it["name"] == "skills")

    inventory = "--skills", "skills", "--trust", "ci.pub"
    write_skill(tmp_path / "skills/count", key)
    night(0)
    night(1)
    assert "batch has no inventory" in check(3)
    lake("ingest", store, *inventory)
    assert "baseline has no inventory" in check(3)
    night(2, *inventory)
    check(0)
    assert lake.rows("select name, state from run_skills order by 1", "--run", "night-2") == [
        {"name": "count", "state": "ok"},
        {"name": "ghost", "state": None},
    ]

    write_skill(tmp_path / "skills/count", key, ["data:task", "process:execute"])
    assert "not stored" in lake("ingest", store, *inventory).stderr
    night(3, *inventory)
    assert check(2) == "Skill count gained process:execute."
    lake("gate", "--baseline", "previous")
    lake("report", "--baseline", "previous", "-o", "report.html")
    with visit(browser, (tmp_path / "report.html").as_uri()) as page:
        assert "changed; gained process:execute" in page.inner_text("#skills")
        assert serious_accessibility_findings(page) == []

    (tmp_path / "skills/count/h.js").write_text("changed")
    night(4, *inventory)
    assert check(2) == "Skill count is drifted."
    assert "SKILL-CANARY" not in str(lake.rows("from raw.skills")) and not (tmp_path / "ran").exists()


@needs_corpus
def test_a_called_skill_is_listed(lake):
    lake("ingest", SHARED / "corpus/dsh/home", expect=None)
    assert {"name": "changelog", "usage": "called"} in lake.rows("select name, usage from run_skills")
