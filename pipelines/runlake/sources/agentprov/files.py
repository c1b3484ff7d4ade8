"""Tell a bundle by its first bytes, find its signature, and unpack it."""

import gzip
import io
import re
import zlib
from pathlib import Path

import msgspec
import zstandard

from runlake.errors import RunlakeError
from runlake.sources import limits
from runlake.sources.model import Log, file_fingerprint

NAME = "agentprov"
ENVELOPE_SUFFIX = ".dsse.json"
KEY_MARK = " key:"  # in a fingerprint, before the key that the bundle was checked with

_GZIP_MAGIC = b"\x1f\x8b"
_GZIP = 16 + zlib.MAX_WBITS
_HEAD_BYTES = 16 * 1024
_SUFFIXES = re.compile(r"(\.json)?(\.gz|\.zst|\.zstd)?$")
_BUNDLE_NAME = re.compile(r"(\.forensics|^forensics-[0-9a-f]+)\.json(\.gz|\.zstd?)?$")
# Keys are sorted, so the schema's name comes near the end, and a bundle is known by the table that it starts with.
_BUNDLE_START = re.compile(
    rb'\s*\{\s*"(?:agent_context_entries|cost_samples|evidence_events|graph_edges)"\s*:\s*(?:\[|null)'
    rb'|\s*\{.*?"schema_version"\s*:\s*"agentprovenance\.(?:batch_)?forensics_bundle/'
    rb'|\s*\{\s*"bundle_id"\s*:\s*"[^"]*"\s*,\s*"commands"',
    re.DOTALL,
)


class BadBundle(RunlakeError):
    """Why a bundle is refused, in words that quote nothing from it."""


class Checks(msgspec.Struct, frozen=True):
    """What a load knows beyond a bundle's file."""

    key: bytes | None = None  # a raw Ed25519 public key
    signed_before: frozenset[str] = frozenset()  # the digests of bundles whose signatures an earlier load verified
    with_content: bool = True  # False spares the reader from collecting what will not be stored


class Bundle(Log, frozen=True):
    checks: Checks = Checks()

    def checked_by(self, checks: Checks) -> "Bundle":
        mark = KEY_MARK + checks.key.hex() if checks.key else ""
        return msgspec.structs.replace(self, checks=checks, fingerprint=self.fingerprint + mark)


def find(path: Path, head: bytes) -> list[Log]:
    if not (_BUNDLE_NAME.search(path.name) or _BUNDLE_START.match(_unpacked_head(path, head))):
        return []
    status, envelope = path.stat(), envelope_of(path)
    fingerprint = f"{file_fingerprint(status)} {file_fingerprint(envelope.stat()) if envelope.is_file() else 'alone'}"
    return [Bundle(NAME, str(path), status.st_size, fingerprint, group=str(path))]


def envelope_of(bundle: Path) -> Path:
    return bundle.with_name(_SUFFIXES.sub("", bundle.name, count=1) + ENVELOPE_SUFFIX)


def unpacked(path: Path) -> bytes:
    """The bytes that a signature covers."""
    data = limits.read_file(path)
    if data.startswith(zstandard.FRAME_HEADER):
        data, torn = limits.read_zstd(data)
        if torn:
            raise BadBundle("the bundle is truncated: its Zstandard data ends early; copy or export it again")
    return _gunzip(data) if data.startswith(_GZIP_MAGIC) else data


def _gunzip(packed: bytes) -> bytes:
    try:
        return limits.read_stream(lambda: gzip.GzipFile(fileobj=io.BytesIO(packed)))
    except EOFError:
        raise BadBundle("the bundle is truncated: its gzip data ends early; copy or export it again") from None
    except (zlib.error, gzip.BadGzipFile):
        raise BadBundle("its gzip data is damaged; restore it from a good copy") from None


def _unpacked_head(path: Path, head: bytes) -> bytes:
    try:
        if head.startswith(_GZIP_MAGIC):
            return zlib.decompressobj(_GZIP).decompress(head, _HEAD_BYTES)
        if head.startswith(zstandard.FRAME_HEADER):
            with zstandard.open(path, "rb") as stream:  # its first block may be longer than the head
                return bytes(stream.read(_HEAD_BYTES))
    except (zlib.error, zstandard.ZstdError):
        return b""
    return head
