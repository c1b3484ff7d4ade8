import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat


@pytest.fixture
def key(tmp_path):
    """Writes ci.key and ci.pub, and other.key and other.pub as hex."""
    ours, other = (Ed25519PrivateKey.from_private_bytes(bytes([byte]) * 32) for byte in (1, 2))
    (tmp_path / "ci.key").write_bytes(ours.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    (tmp_path / "ci.pub").write_bytes(ours.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    (tmp_path / "other.key").write_text(other.private_bytes_raw().hex())
    (tmp_path / "other.pub").write_text(other.public_key().public_bytes_raw().hex() + "\r\n", encoding="utf-8-sig")
    return ours
