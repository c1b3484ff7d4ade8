"""The one run that a command is about, wherever it is read from."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from runlake.errors import RunlakeError
from runlake.ingest import live
from runlake.ingest.histories import RunRow
from runlake.ingest.parts import in_memory
from runlake.lake.commits import Snapshot
from runlake.lake.scopes import Scoped
from runlake.notices import notice
from runlake.sources.graphrun.stores import Store


class Subject(NamedTuple):
    session: Scoped  # it may read content, for digests; an answer must not show any unless asked to
    run: RunRow

    @property
    def is_stored(self) -> bool:
        return self.session.snapshot is not None


@contextmanager
def open_subject(origin: Snapshot | Store, name: str, *, with_descendants: bool = False) -> Iterator[Subject]:
    """From a store, or from a log that has outgrown the lake, the run is read into memory."""
    if isinstance(origin, Store):
        store, read = origin, live.from_store(origin, name)
    else:
        with Scoped(origin, content=True) as session:
            stored = RunRow(**session.find_run(name))
            grown = None if origin.is_earlier else live.if_grown(stored)
            if grown is None:
                _say_if_torn(stored)
                yield Subject(session, stored)
                return
        store, read = live.store_of(stored), grown
    _say_if_torn(read[0])
    family = [read]
    while True:
        with in_memory(family) as session:
            if isinstance(origin, Snapshot):
                session.project = origin.project
            children = _unread_children(session, store, family) if with_descendants else []
            if not children:
                yield Subject(session, read[0])
                return
        family += children


def _unread_children(session: Scoped, store: Store, family: list[live.ReadRun]) -> list[live.ReadRun]:
    children = []
    called = session.column("select distinct child_source_id from child_calls where child_source_id is not null")
    for child_id in sorted(set(called) - {row.source_run_id for row, _ in family}):
        try:
            children.append(live.from_store(store, child_id))
        except RunlakeError:
            continue  # the totals that need it are null
    return children


def _say_if_torn(run: RunRow) -> None:
    if run.integrity != "ok":
        notice(f'The log of "{run.run_id}" ends in a torn line, so this answer stops at record {run.head_seq}.')
