"""A run together with the runs below it."""

from collections.abc import Iterator
from contextlib import contextmanager

from runlake.answers.subject import open_subject
from runlake.lake.commits import Snapshot
from runlake.lake.scopes import Cut, Scoped
from runlake.notices import notice
from runlake.sources.graphrun.stores import Store


@contextmanager
def family(origin: Snapshot | Store, name: str, with_content: bool) -> Iterator[tuple[Scoped, list[str]]]:
    """A session scoped to a run and its descendants, and their ids, the run's own first."""
    with open_subject(origin, name, with_descendants=True) as subject:
        session, run = subject.session, subject.run
        below = """
            select descendant_id from internal.descendants as below
            join raw.runs as child on descendant_id = child.run_id
            where below.run_id = $1 order by parent_source_id <> $2, started_at, descendant_id
        """
        run_ids = [run.run_id, *session.column(below, [run.run_id, run.source_run_id])]
        session.narrow([Cut(run_id) for run_id in run_ids])
        if not with_content:
            session.withhold_content()  # a subject's session may read it, and no view must let any into a page
        elif run.content_seq < run.head_seq:
            notice(f'The lake lacks content for "{run.run_id}". Add it with: runlake ingest --include-content PATH')
        yield session, run_ids
