"""A gate's JSON as a signed statement, so that a forwarded verdict can be trusted."""

import hashlib
from pathlib import Path

import msgspec

from runlake import dsse
from runlake.errors import RunlakeError
from runlake.gates.model import Gate
from runlake.render.gate import rendered

_PREDICATE_TYPE = "urn:runlake:gate:v1"
_SUFFIX = ".dsse.json"


def envelope_path(gate_file: Path) -> Path:
    """`gate.dsse.json` for `gate.json`, as beside an evidence bundle."""
    name = gate_file.name
    return gate_file if name.endswith(_SUFFIX) else gate_file.with_name(name.removesuffix(".json") + _SUFFIX)


def attestation(gate: Gate, key_file: Path) -> bytes:
    """The envelope holds the whole gate, so it can be checked without the JSON file."""
    text = rendered(gate, "json")
    statement = {
        "_type": dsse.STATEMENT_TYPE,
        "subject": [{"name": "gate.json", "digest": {"sha256": hashlib.sha256(text).hexdigest()}}],
        "predicateType": _PREDICATE_TYPE,
        "predicate": msgspec.json.decode(text),
    }
    return dsse.sign(statement, dsse.read_private_key(key_file))


def verified_gate(file: Path, key_file: Path) -> Gate:
    """The gate that this key signed. `file` is the envelope or the gate's JSON; if both exist, they must agree."""
    key, envelope, gate_file = dsse.read_public_key(key_file), envelope_path(file), file
    if envelope == file:
        gate_file = file.with_name(file.name.removesuffix(_SUFFIX) + ".json")
    elif b'"payloadType"' in file.read_bytes()[:100]:
        envelope = file  # an envelope that was saved from stdout under any name
    elif not envelope.exists():
        raise RunlakeError(f"{file} is not signed: no {envelope.name} is beside it. Sign with: runlake gate --sign")
    try:
        statement = dsse.verified_statement(envelope.read_bytes(), key)
        if statement.get("predicateType") != _PREDICATE_TYPE:
            raise dsse.BadEnvelope("it is not about a runlake gate; for a bundle, use: runlake ingest --pub-key")
        gate = msgspec.convert(statement.get("predicate"), Gate)
    except (dsse.BadEnvelope, msgspec.ValidationError) as error:
        raise RunlakeError(f"{envelope} cannot be trusted: {error}.") from None
    has_copy = gate_file != envelope and gate_file.exists()
    if has_copy and hashlib.sha256(gate_file.read_bytes()).hexdigest() != dsse.subject_digest(statement):
        raise RunlakeError(f"{gate_file} changed afterwards: {envelope.name} signs another text. Ask for both again.")
    return gate
