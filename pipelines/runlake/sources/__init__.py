"""The formats that runlake reads: each finds its logs, verifies them and yields rows."""

import importlib
from functools import cache
from pathlib import Path

from runlake.sources.model import Log, Source, head_of

# The first source to claim a file reads it. Score tables are tried after these.
_NAMES = ("graphrun", "dsh", "otlp", "inspect", "agentprov")


@cache
def source(name: str) -> Source:
    """A source, imported only when a file gets as far as it."""
    found: Source = importlib.import_module(f"{__name__}.{name}").SOURCE
    return found


def logs_in(path: Path) -> list[Log]:
    """The logs in one file, recognised by its content; none if it is in no known format."""
    head = head_of(path)
    return next(filter(None, (source(name).find(path, head) for name in _NAMES)), [])


def companions_of(name: str) -> list[str]:
    """The names of the files beside a log that its reader may open too: a database's WAL, a bundle's signature."""
    from runlake.sources.agentprov.files import envelope_of

    return [f"{name}-wal", envelope_of(Path("/", name.strip(".") or "_")).name]
