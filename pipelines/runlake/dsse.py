"""Ed25519 keys, and in-toto statements in DSSE envelopes (github.com/secure-systems-lab/dsse)."""

import base64
import hashlib
import json
import re
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from runlake.errors import RunlakeError

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"

_MOST_KEY_BYTES = 16 * 1024


class BadEnvelope(RunlakeError):
    """Why an envelope proves nothing, in words that quote nothing from it."""


def read_public_key(path: Path) -> Ed25519PublicKey:
    """A key as 64 hex digits, as AgentProvenance writes it, or as PEM."""
    text = _key_text(path)
    if re.fullmatch("[0-9a-fA-F]{64}", text):
        return Ed25519PublicKey.from_public_bytes(bytes.fromhex(text))
    if key := public_key_of_pem(text):
        return key
    hint = " This is a private key; give its public half." if "PRIVATE KEY" in text else " Ask the signer for it."
    raise RunlakeError(f"{path} is not an Ed25519 public key, as PEM or as 64 hex digits.{hint}")


def public_key_of_pem(text: str) -> Ed25519PublicKey | None:
    try:
        key = serialization.load_pem_public_key(text.encode())
    except (ValueError, UnsupportedAlgorithm):
        return None
    return key if isinstance(key, Ed25519PublicKey) else None


def read_private_key(path: Path) -> Ed25519PrivateKey:
    """A key as unencrypted PEM, or as hex: the 32-byte seed, alone or followed by the public key."""
    text = _key_text(path)
    if re.fullmatch("(?:[0-9a-fA-F]{64}){1,2}", text):
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(text[:64]))
    try:
        key = serialization.load_pem_private_key(text.encode(), password=None)
    except (TypeError, ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise RunlakeError(
            f"{path} is not an unencrypted Ed25519 private key. Make one with: openssl genpkey -algorithm ed25519"
        )
    return key


def key_id(key: Ed25519PublicKey) -> str:
    """Only a hint of who signed: an envelope is checked with the key that the user supplies."""
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


def sign(statement: dict[str, Any], key: Ed25519PrivateKey) -> bytes:
    """The envelope, as JSON text."""
    payload = json.dumps(statement, separators=(",", ":")).encode()
    signature = base64.b64encode(key.sign(_signed_message(PAYLOAD_TYPE, payload))).decode()
    envelope = {
        "payloadType": PAYLOAD_TYPE,
        "payload": base64.b64encode(payload).decode(),
        "signatures": [{"keyid": key_id(key.public_key()), "sig": signature}],
    }
    return json.dumps(envelope, indent=2).encode() + b"\n"


def verified_statement(envelope: bytes, key: Ed25519PublicKey) -> dict[str, Any]:
    """The statement in an envelope that this key signed."""
    try:
        fields = json.loads(envelope)
        payload = _decoded(fields["payload"])
        message = _signed_message(fields["payloadType"], payload)
        is_signed = any(signs(key, _decoded(entry["sig"]), message) for entry in fields["signatures"])
        statement = json.loads(payload) if is_signed else {}
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise BadEnvelope("it is not a DSSE envelope") from None
    if not is_signed:
        raise BadEnvelope("its signature does not verify with this key: the key is another's, or the file was altered")
    if not isinstance(statement, dict):
        raise BadEnvelope("its payload is not an in-toto statement")
    return statement


def subject_digest(statement: dict[str, Any]) -> str | None:
    """The SHA-256, in hex, of the file that a statement is about."""
    match statement:
        case {"subject": [{"digest": {"sha256": str(digest)}}, *_]}:
            return digest.lower()
    return None


def signs(key: Ed25519PublicKey, signature: bytes, message: bytes) -> bool:
    try:
        key.verify(signature, message)
    except InvalidSignature:
        return False
    return True


def _signed_message(payload_type: str, payload: bytes) -> bytes:
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def _decoded(text: str) -> bytes:
    return base64.b64decode(text, altchars=b"-_")  # the standard allows either alphabet


def _key_text(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(_MOST_KEY_BYTES).decode("utf-8-sig", errors="replace").strip()
