"""Check the DSSE envelope beside a bundle."""

from pathlib import Path

from runlake.sources import limits
from runlake.sources.agentprov.files import BadBundle, Checks, envelope_of


class NotWhatWasSigned(BadBundle):
    def __init__(self, signed_digest: str) -> None:
        super().__init__(
            "its SHA-256 is not the digest that was signed, so it was altered after signing; get the original bundle"
        )
        self.signed_digest = signed_digest


def signature_steps(path: Path, digest: str, checks: Checks) -> list[str]:
    """What is known of the signature, as the run's last events.

    Each state extends the one before, so a load with the key adds to a stored run, and a plain one is a shorter copy.
    """
    envelope = envelope_of(path)
    if checks.key and envelope.is_file():
        _verify(envelope, digest, checks.key)
    elif digest not in checks.signed_before:
        return ["signature.found"] if envelope.is_file() else []
    return ["signature.found", "signature.verified"]


def _verify(envelope: Path, digest: str, key: bytes) -> None:
    # Late: a load without a key need not import cryptography.
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    from runlake import dsse

    try:
        statement = dsse.verified_statement(limits.read_file(envelope), Ed25519PublicKey.from_public_bytes(key))
    except dsse.BadEnvelope as error:
        raise BadBundle(f"{envelope.name} proves nothing, as {error}; check --pub-key and that file") from None
    if (signed := f"sha256:{dsse.subject_digest(statement)}") != digest:
        raise NotWhatWasSigned(signed)
