"""ChainlessChain skill folders: would the host agree to run each one? No handler is ever run or kept."""

import base64
import hashlib
import json
import os
import re
import stat
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from runlake import dsse
from runlake.canonical import number_text
from runlake.errors import RunlakeError

State = Literal[
    "ok", "prompt_only", "unreadable", "unsafe", "unsigned", "bad_lock", "drifted", "bad_signature", "untrusted",
    "no_capabilities",
]  # fmt: skip

_DESCRIPTION, _LOCK = "SKILL.md", ".skill-lock.json"
_MOST_BYTES = {"description": 256 * 1024, "handler": 1024 * 1024, "lock": 64 * 1024}
_MOST_CAPABILITIES, _MOST_FILES_LISTED = 64, 200
_CAPABILITY = re.compile(r"[a-z][a-z0-9-]*(:[a-z][a-z0-9-]*)+")
_FRONT_MATTER = re.compile(r"---[ \t]*(\w*)[ \t]*\r?\n(.*?)^---", re.DOTALL | re.MULTILINE)


class Skill(msgspec.Struct):
    name: str
    folder: str
    state: State = "unreadable"
    version: str | None = None
    digest: str | None = None  # of the manifest, which covers SKILL.md and the handler
    description_sha256: str | None = None  # of SKILL.md, which steers the agent even where there is no handler
    capabilities: list[str] = []
    signer: str | None = None  # the fingerprint of the key whose signature holds
    unsigned_files: list[str] = []
    shadowed: bool = False  # a later root has a skill of the same name
    finding: str | None = None


class _Stop(Exception):
    def __init__(self, state: State, finding: str) -> None:
        self.state, self.finding = state, finding


def fingerprint(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).hexdigest()


def read_skills(roots: Sequence[Path], trust: Iterable[str]) -> list[Skill]:
    """The skills under each root, lowest priority first. Each of `trust` is a public key's file, or its fingerprint."""
    trusted = {
        it.strip().lower()
        if re.fullmatch(r"\s*[0-9a-fA-F]{64}\s*", it)
        else fingerprint(dsse.read_public_key(Path(it)))
        for it in trust
    }
    skills: list[Skill] = []
    for root in roots:
        candidates = [root] if os.path.lexists(root / _DESCRIPTION) else sorted(root.iterdir())
        found = [_read_skill(folder, trusted) for folder in candidates if os.path.lexists(folder / _DESCRIPTION)]
        if not found:
            raise RunlakeError(f"No folder in {root} holds a {_DESCRIPTION}. Name the folder that the skills are in.")
        for earlier in skills:
            earlier.shadowed |= any(skill.name == earlier.name for skill in found)
        skills += found
    return skills


def _read_skill(folder: Path, trusted: Collection[str]) -> Skill:
    name = _text(folder.resolve().name if folder.name in ("", "..") else folder.name)
    skill = Skill(name, name)
    try:
        _judge(skill, folder, trusted)
    except _Stop as stop:
        skill.state, skill.finding = stop.state, stop.finding
    return skill


def _judge(skill: Skill, folder: Path, trusted: Collection[str]) -> None:
    """Fill the skill in. The checks come in the host's order, and the first that fails decides."""
    if folder.is_symlink() and folder.resolve().parent != folder.parent.resolve():
        raise _Stop("unsafe", "the folder is a link that leaves its root")
    description = _read_file(folder / _DESCRIPTION, "description", "unsafe")
    skill.description_sha256 = hashlib.sha256(description).hexdigest()
    fields = _front_matter(description)
    skill.name, skill.version = _text(fields.get("name") or skill.name), _text(fields.get("version") or "1.0.0")
    has_lock = os.path.lexists(folder / _LOCK)
    if not fields.get("handler"):
        skill.state = "prompt_only"
        skill.finding = "it has a lock but no handler, so nothing checks the lock" if has_lock else None
        return
    handler = _handler_path(folder, fields["handler"])
    skill.capabilities = _capabilities(fields)
    files = {_DESCRIPTION: description, handler: _read_file(folder / handler, "handler", "unsafe")}
    manifest = _canonical(
        {
            "schema": "chainlesschain.skill-execution-manifest/v1",
            "skillId": skill.name,
            "version": skill.version,
            "handler": handler,
            "executionCapabilities": skill.capabilities,
            "files": [
                {"path": path, "bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
                for path, data in files.items()
            ],
        }
    )
    skill.digest = hashlib.sha256(manifest).hexdigest()
    present = (Path(top, name).relative_to(folder).as_posix() for top, _, names in os.walk(folder) for name in names)
    skill.unsigned_files = sorted(_text(path) for path in present if path not in (*files, _LOCK))[:_MOST_FILES_LISTED]
    if not has_lock:
        raise _Stop("unsigned", f"it has a handler and no {_LOCK}")
    skill.signer = _signer(_read_file(folder / _LOCK, "lock", "bad_lock"), manifest)
    if skill.signer not in trusted:
        raise _Stop("untrusted", "its signer is not among the keys given with --trust")
    if not skill.capabilities:
        raise _Stop("no_capabilities", "it declares no valid list of capabilities")
    skill.state = "ok"


def _read_file(path: Path, role: str, state: State) -> bytes:
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_nlink != 1:
            raise _Stop(state, f"its {role} is a link, or not a regular file")
        if status.st_size > _MOST_BYTES[role]:
            raise _Stop(state, f"its {role} is over {_MOST_BYTES[role] // 1024} KiB")
        return path.read_bytes()
    except OSError as error:
        raise _Stop(state, f"its {role} cannot be read ({error.strerror})") from None


def _front_matter(description: bytes) -> dict[Any, Any]:
    try:
        text = description.decode("utf-8-sig")
        match = _FRONT_MATTER.match(text)
        if not text.startswith("---"):
            return {}
        fields = YAML(typ="safe", pure=True).load(match[2]) or {} if match and match[1] in ("", "yaml") else None
    except (ValueError, TypeError, YAMLError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or any(isinstance(fields.get(key), list | dict) for key in ("name", "version")):
        raise _Stop("unreadable", f"the front matter of its {_DESCRIPTION} is not plain YAML in UTF-8")
    return fields


def _text(value: Any) -> str:
    """As JavaScript turns a value into text, after YAML has read it: an unquoted 1.10 is 1.1."""
    if isinstance(value, float) and abs(value) < float("inf"):
        return number_text(value)
    return (str(value).lower() if isinstance(value, bool) else str(value)).encode(errors="replace").decode()


def _capabilities(fields: dict[Any, Any]) -> list[str]:
    """Their normal form; none if anything about the declaration is invalid."""
    declared = [value for key, value in fields.items() if key in ("execution-capabilities", "executionCapabilities")]
    entries = declared[-1] if declared else None
    if not isinstance(entries, list) or len(entries) > _MOST_CAPABILITIES:
        return []
    valid = all(isinstance(entry, str) and _CAPABILITY.fullmatch(entry.strip()) for entry in entries)
    return sorted({entry.strip() for entry in entries}) if valid else []


def _handler_path(folder: Path, written: Any) -> str:
    is_script = isinstance(written, str) and written.isprintable() and written.lower().endswith((".js", ".cjs"))
    if not is_script or not written.startswith("./"):
        raise _Stop("unsafe", "its handler's path does not start with ./ and end in .js or .cjs")
    path = Path(os.path.normpath(written))
    inside, resolved = Path(os.path.realpath(folder)), Path(os.path.realpath(folder / path))
    if path.parts[0] == ".." or not resolved.is_relative_to(inside):
        raise _Stop("unsafe", "its handler's path leaves the folder")
    if (folder / path).is_symlink():
        raise _Stop("unsafe", "its handler is a link, or not a regular file")
    return resolved.relative_to(inside).as_posix()


def _canonical(manifest: Any) -> bytes:
    return json.dumps(manifest, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode(errors="replace")


def _signer(lock_text: bytes, manifest: bytes) -> str:
    try:
        lock = json.loads(lock_text.decode())
        is_known = lock["lockVersion"] == 1 and lock["lockVersion"] is not True and lock["algorithm"] == "ed25519"
    except (ValueError, KeyError, TypeError, RecursionError):
        is_known = False
    if not is_known:
        raise _Stop("bad_lock", "its lock is not JSON of version 1 for ed25519")
    if _canonical(lock.get("manifest")) != manifest:
        raise _Stop("drifted", "its files changed after they were signed; converted line endings do that too")
    try:
        key, signature = dsse.public_key_of_pem(lock["publicKeyPem"]), base64.b64decode(lock["signatureBase64"])
    except (AttributeError, KeyError, TypeError, ValueError):
        key = None
    if key is None or not dsse.signs(key, signature, manifest):
        raise _Stop("bad_signature", "its lock's signature does not verify with the lock's key")
    return fingerprint(key)
