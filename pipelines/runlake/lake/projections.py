"""Hash the projections that `sql/compat/cc` makes."""

from collections.abc import Iterator
from contextlib import suppress

from runlake.canonical import canonicalise, digest
from runlake.lake.session import Session

_DOMAIN = "cc.graph.trace-projection/v1"


def projection_digest(projection: str) -> str:
    return digest(canonicalise(projection), _DOMAIN)


def head_digests(session: Session) -> Iterator[tuple[str, str]]:
    """Each run's id and default `projectionDigest`. The session must hold the runs' content.

    A run with a number that no double can hold has none: JavaScript cannot have written or hashed it.
    """
    result = session.execute("select run_id, projection from cc.projections('redacted')")
    while rows := result.fetchmany(64):
        for run_id, projection in rows:
            with suppress(ValueError):
                yield run_id, projection_digest(projection)
