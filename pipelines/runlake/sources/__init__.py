"""The formats that runlake reads: each finds its logs, verifies them and yields rows."""

from pathlib import Path

from runlake.sources import graphrun
from runlake.sources.model import Log, Source, head_of

# The first source to claim a file reads it.
SOURCES: dict[str, Source] = {
    source.name: source
    for source in [
        graphrun.SOURCE,
    ]
}


def logs_in(path: Path) -> list[Log]:
    """The logs in one file, recognised by its content; none if it is in no known format."""
    head = head_of(path)
    return next(filter(None, (source.find(path, head) for source in SOURCES.values())), [])
