"""Hash the projections that `sql/compat/cc` makes."""

from collections.abc import Iterator

from runlake.canonical import canonicalise, digest
from runlake.lake.session import Session

_DOMAIN = "cc.graph.trace-projection/v1"


def projection_digest(projection: str) -> str:
    return digest(canonicalise(projection), _DOMAIN)


def head_digests(session: Session) -> Iterator[tuple[str, str]]:
    """Each run's id and default `projectionDigest`. The session must hold the runs' content."""
    result = session.execute("select run_id, projection from cc.projections('redacted')")
    while rows := result.fetchmany(64):
        yield from ((run_id, projection_digest(projection)) for run_id, projection in rows)
