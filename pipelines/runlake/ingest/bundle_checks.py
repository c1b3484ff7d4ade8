"""What a load tells the reader of evidence bundles: the key to check them with, and what the lake has of them."""

from pathlib import Path

from runlake.ingest.task import Task
from runlake.lake.scopes import Scoped
from runlake.sources.agentprov.files import NAME as BUNDLES
from runlake.sources.agentprov.files import Checks


def raw_key(path: Path) -> bytes:
    from runlake.dsse import read_public_key

    return read_public_key(path).public_bytes_raw()


def bundle_checks(task: Task, key: bytes | None) -> Checks:
    """A stored bundle that is written again keeps its signature and its content, whatever this load was given."""
    if not any(file.source == BUNDLES for file in task.snapshot.of("runs")):
        return Checks(key, with_content=task.with_content)
    has_content = any(file.source == BUNDLES for file in task.snapshot.of("content"))
    with Scoped(task.snapshot) as session:
        query = "select first_hash from raw.runs where internal.signature_of(source, first_hash, head_hash) = 'signed'"
        signed = session.column(query) if task.with_content else []
    return Checks(key, frozenset(signed), with_content=task.with_content or has_content)
