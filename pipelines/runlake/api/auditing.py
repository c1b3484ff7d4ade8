"""The call that checks runs against their kernel's contract."""

from runlake.api.answers import Answer, Origins
from runlake.api.base import PathLike
from runlake.errors import RunlakeError
from runlake.lake.scopes import Cut, Scoped


class Auditing(Origins):
    def audit(
        self,
        run: str | None = None,
        *,
        suite: str | None = None,
        batch: str | None = None,
        state_dir: PathLike | None = None,
        store: str | None = None,
    ) -> Answer:
        """The breaches of the kernel's contract in one run, or in all that the selectors match, and a verdict."""
        from runlake.answers.audit import audit
        from runlake.answers.subject import open_subject
        from runlake.ingest.discovery import NothingToLoad

        if run is not None and (suite or batch):
            raise RunlakeError("Name one run, or choose several with --suite and --batch, but not both.")
        origin = self._origin(state_dir, store)
        if run is not None:
            with open_subject(origin, run) as subject:
                subject.session.narrow([Cut(subject.run.run_id)])
                return audit(subject.session, [])
        try:
            with self._as_lake(origin) as snapshot, Scoped(snapshot) as session:
                session.select(suite=suite, batch=batch)
                query = "select path from internal.rejects_against(?, ?)"
                return audit(session, session.column(query, [suite, batch]) if snapshot.of("rejects") else [])
        except NothingToLoad:
            with Scoped(sources=()) as empty:
                return audit(empty, [])
