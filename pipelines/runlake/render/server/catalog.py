"""The runs that a server knows: the lake's and the watched logs'. Where both have a run, the watched one is newer."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, NamedTuple

from runlake.errors import RunlakeError, suggestion
from runlake.lake.commits import Snapshot, newest_commit, read_snapshot
from runlake.lake.project import Project
from runlake.lake.scopes import Scoped
from runlake.lake.session import Row
from runlake.lake.storage import Root
from runlake.render.debugger.page import documents
from runlake.render.debugger.tables import Document, read_events, tidy
from runlake.render.server.watching import Watcher, stamp


class NotFound(RunlakeError):
    """There is no such run, event or batch."""


class Readers(NamedTuple):
    """The work that needs the sources, the gate or runlake.toml, which `api` hands in."""

    family: Callable[[Snapshot, str, bool], AbstractContextManager[tuple[Scoped, list[str]]]]
    verify: Callable[[Snapshot, str], dict[str, Any]]
    report: Callable[[Root, str | None, str | None, str | None], bytes]
    project: Callable[[], Project]


class Entry(NamedTuple):
    heading: Row
    snapshot: Snapshot
    name: str  # `<id>~<hex>`, which means this run even where others share its id
    path: str


class Catalog:
    def __init__(self, lake: Root, watcher: Watcher | None, readers: Readers, *, with_content: bool) -> None:
        self.watcher, self.with_content = watcher, with_content
        self._lake, self._readers = lake, readers
        self._lake_at = lru_cache(1)(lambda _: read_snapshot(lake))
        self._entries_of = lru_cache(3)(_entries)
        self._document_at = lru_cache(4)(self._read_document)

    def snapshots(self) -> list[Snapshot]:
        stored = self._lake_at(newest_commit(self._lake))
        both = stored, self.watcher and self.watcher.snapshot
        return [it.with_project(self._readers.project) for it in both if it and it.of("runs")]

    def runs(self, text: str = "", **wanted: str) -> list[Row]:
        """Newest first. `text` may be any part of an id or a label."""
        entries = {run_id: entry for it in self.snapshots() for run_id, entry in self._entries_of(it).items()}
        found = [
            run
            for run in (entry.heading for entry in entries.values())
            if all(run.get(name) == value for name, value in wanted.items())
            and text.lower()
            in " ".join([run["run_id"], run["case_id"], run["source"], *run["labels"].values()]).lower()
        ]
        return sorted(found, key=lambda run: (run.get("started_at", ""), run["run_id"]), reverse=True)

    def find(self, run_id: str) -> Entry:
        for snapshot in reversed(self.snapshots()):
            if entry := self._entries_of(snapshot).get(run_id):
                return entry
        nearest = suggestion(run_id[:200], (run["run_id"] for run in self.runs()[:2000]))
        raise NotFound(f'No run "{run_id}".{nearest} They are listed at / and /api/runs.')

    def document(self, run_id: str) -> Document:
        """The run as its log has it now."""
        entry = self.find(run_id)
        under_way, this = self.watcher.run_readers if self.watcher else set(), object()
        under_way.add(this)
        try:
            return self._document_at(entry.snapshot, entry.name, stamp(entry.path))
        finally:
            under_way.remove(this)

    def events(self, run_id: str, first: int, limit: int) -> list[Row]:
        entry = self.find(run_id)
        with self._readers.family(entry.snapshot, entry.name, self.with_content) as (session, run_ids):
            return read_events(session, run_ids[0], first, limit, with_content=self.with_content)

    def verify(self, run_id: str) -> dict[str, Any]:
        return self._readers.verify(self.find(run_id).snapshot, run_id)

    def report(self, suite: str | None, batch: str | None, baseline: str | None) -> bytes:
        """From the lake if it has the batch, since its labels, scores and history are there."""
        for snapshot in self.snapshots():
            runs = (entry.heading for entry in self._entries_of(snapshot).values())
            if any(suite in (None, run["suite"]) and batch in (None, run["batch"]) for run in runs):
                return self._readers.report(snapshot.root, suite, batch, baseline)
        raise NotFound("No run is in that suite and batch. The batches are listed at /.")

    def _read_document(self, snapshot: Snapshot, name: str, _log_stamp: tuple[int, ...]) -> Document:
        with self._readers.family(snapshot, name, self.with_content) as (session, run_ids):
            return documents(session, run_ids[:1], with_content=self.with_content)[run_ids[0]]


def _entries(snapshot: Snapshot) -> dict[str, Entry]:
    query = """
        select * from debugger.headings
        join (select run_id, source_run_id || '~' || history as name, path from raw.runs) using (run_id)
    """
    entries = {}
    with Scoped(snapshot) as session:
        for row in session.rows(query):
            name, path = row.pop("name"), row.pop("path")
            entries[row["run_id"]] = Entry(tidy(row), snapshot, name, path)
    return entries
