"""Which lake is meant, and which of its commits."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from runlake.errors import RunlakeError, Unavailable
from runlake.lake.commits import Snapshot, newest_commit, read_snapshot
from runlake.lake.project import Project
from runlake.lake.storage import root_of

if TYPE_CHECKING:
    from runlake.nightly.config import Config

PathLike = str | os.PathLike[str]


class LakeBase:
    def __init__(self, path: PathLike | None = None, *, at: int | None = None, config: PathLike | None = None) -> None:
        here = Path("runlake.toml")
        self.config_file = Path(config).absolute() if config else here.absolute() if here.is_file() else None
        named = path or os.environ.get("RUNLAKE_LAKE") or (self.config_file and self.config.lake)
        self._is_named = bool(named) or at is not None
        self._at = at
        self.path = root_of(named or "lake")
        self.commit = at or 0
        with suppress(Unavailable, OSError):  # the first call that needs the lake says why
            self.commit = newest_commit(self.path) if at is None else at

    def __repr__(self) -> str:
        return f"Lake({str(self.path)!r}, {f'at commit {self.commit}' if self.commit else 'empty'})"

    @cached_property
    def config(self) -> "Config":
        """What `runlake.toml` says; the defaults if there is none."""
        from runlake.nightly.config import Config, read_config

        return read_config(self.config_file) if self.config_file else Config()

    def refresh(self) -> Self:
        """Move on to the newest commit, and read `runlake.toml` again. Tables that were handed out stay as they are."""
        self._at, self.commit = None, newest_commit(self.path)
        for name in [name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)]:
            delattr(self, name)
        return self

    def snapshot(self) -> Snapshot:
        """The commit that this lake is open at."""
        if not self.commit and self._at is None:
            self.commit = newest_commit(self.path)
        if not newest_commit(self.path):
            raise Unavailable(f"There is no lake at {self.path}. Make one with `runlake ingest PATH`, or use --lake.")
        return read_snapshot(self.path, self.commit, is_earlier=self._at is not None).with_project(self._read_project)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """A change applies to the newest commit, and the lake is then open at its result."""
        if self._at is not None:
            raise RunlakeError(f"The lake is open at commit {self._at}, which cannot change. Call refresh() first.")
        try:
            yield
        finally:
            self.refresh()

    def _read_project(self) -> Project:
        return self._project

    @cached_property
    def _project(self) -> Project:
        if not self.config_file:
            return Project()
        from runlake.nightly.config import read_project

        return read_project(self.config, self.config_file.parent)
