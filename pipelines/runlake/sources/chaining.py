"""Hashes for logs that have none of their own."""

import hashlib
from collections.abc import Iterable, Iterator


def chained(start: str, records: Iterable[str]) -> Iterator[str]:
    """For each record, a hash of it and of all before it. They tell histories apart and prove nothing, so are short."""
    state = hashlib.sha256(start.encode())
    for record in records:
        state.update(record.encode())
        yield state.hexdigest()[:16]
