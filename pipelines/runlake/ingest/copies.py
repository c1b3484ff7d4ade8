"""Give a reader a log as a local file, wherever the log is."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec

from runlake.lake.storage import is_address
from runlake.sources.model import Log


class Copies(ExitStack):
    """A database holds many logs, so its copy is kept until this is closed. Any other goes as soon as it is read."""

    def __init__(self) -> None:
        super().__init__()
        self._databases: dict[str, Path] = {}

    @contextmanager
    def local(self, log: Log) -> Iterator[Log]:
        if not is_address(log.path):
            yield log
            return
        from runlake.ingest.remote import copy_of

        if log.member and log.path not in self._databases:
            self._databases[log.path] = self.enter_context(copy_of(log.path))
        with ExitStack() as own:
            path = self._databases.get(log.path) or own.enter_context(copy_of(log.path))
            yield msgspec.structs.replace(log, path=str(path))
