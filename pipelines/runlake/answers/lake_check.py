"""`verify`: check that a lake is all that its commits say."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import msgspec

from runlake.answers.export import is_whole, rebuild_all
from runlake.errors import Unavailable
from runlake.ingest.histories import RunRow
from runlake.ingest.pool import Progress
from runlake.lake.commits import Cleared, Damaged, File, Snapshot, read_records
from runlake.lake.scopes import Scoped, stale_parts
from runlake.notices import counted

_MOST_BYTES_AT_ONCE = 256 * 2**20
_RECORDS_AT_ONCE = 256
_MOST_PROBLEMS_LISTED = 100


class Problem(msgspec.Struct):
    check: Literal["access", "commits", "files", "runs", "results", "rebuild"]
    reason: str


class Verified(msgspec.Struct):
    """What a check of a lake found. It is true only if the status is `ok`."""

    status: Literal["ok", "failed", "unavailable"] = "ok"
    commit: int | None = None
    files: int = 0
    runs: int = 0
    events: int = 0
    rebuilt_runs: int = 0
    problem_count: int = 0
    problems: list[Problem] = []  # the first hundred

    def __bool__(self) -> bool:
        return self.status == "ok"

    def __str__(self) -> str:
        if self:
            return f"OK: {counted(self.runs, 'run')} in {counted(self.files, 'file')}, at commit {self.commit}."
        return f"{self.status.upper()}: {counted(self.problem_count, 'problem')}. {self.problems[0].reason}"

    def add(self, problem: Problem) -> "Verified":
        """Damage stands, whatever else could not be checked."""
        self.status = "unavailable" if problem.check == "access" and self.status != "failed" else "failed"
        self.problem_count += 1
        self.problems += [problem] if len(self.problems) < _MOST_PROBLEMS_LISTED else []
        return self


def verify_lake(read_snapshot: Callable[[], Snapshot], *, deep: bool, progress: Progress) -> Verified:
    found = Verified()
    try:
        snapshot = read_snapshot()
        found.commit, found.files = snapshot.commit, len(snapshot.files)
        found.runs, found.events = (sum(file.rows for file in snapshot.of(table)) for table in ("runs", "events"))
        for problem in _problems(snapshot):
            found.add(problem)
        if deep and found:
            with Scoped(snapshot) as session:
                whole = list(filter(is_whole, (RunRow(**row) for row in session.rows("from raw.runs"))))
            failures = rebuild_all(snapshot, [(row, None) for row in whole], progress)
            found.rebuilt_runs = len(whole) - len(failures)
            for run_id, reason in failures.items():
                found.add(Problem("rebuild", f'Run "{run_id}": {reason}.'))
    except Damaged as error:
        found.add(Problem("commits", str(error)))
    except (Unavailable, Cleared) as error:
        found.add(Problem("access", str(error)))
    except OSError as error:
        found.add(Problem("access", f"{error.filename}: {error.strerror}. Check its permissions and the disk."))
    return found


def _problems(snapshot: Snapshot) -> Iterator[Problem]:
    for first in range(1, snapshot.commit + 1, _RECORDS_AT_ONCE):
        try:
            read_records(snapshot.root, range(first, min(first + _RECORDS_AT_ONCE, snapshot.commit + 1)))
        except Damaged as error:
            yield Problem("commits", str(error))
    stale = stale_parts(snapshot)
    if stale:
        reason = f"The metrics of {counted(len(stale), 'part')} came from another version. Run: runlake compact"
        yield Problem("results", reason)
    are_files_sound = True
    for share in snapshot.in_shares(_MOST_BYTES_AT_ONCE):
        with Scoped(share, content=True) as session:
            damage = list(_damage(session, share.files))
            are_files_sound &= not damage
            yield from damage or _broken_runs(session, is_stale=bool(stale_parts(share)))
    if are_files_sound:
        with Scoped(snapshot) as session:
            yield from _faults(session, "internal.misplaced_runs")


def _damage(session: Scoped, files: Sequence[File]) -> Iterator[Problem]:
    try:
        session.paths(files)
    except Damaged as error:
        if len(files) == 1:
            yield Problem("files", str(error))
        else:  # one by one, to name them all
            yield from (problem for file in files for problem in _damage(session, [file]))


def _broken_runs(session: Scoped, *, is_stale: bool) -> Iterator[Problem]:
    if is_stale:  # that is a problem already, and computing them again would only take long
        session.bind("raw.run_metrics", lambda: "select run_id from raw.runs")
    return _faults(session, "internal.broken_runs")


def _faults(session: Scoped, view: str) -> Iterator[Problem]:
    for run_id, fault in session.execute(f"select run_id, fault from {view} order by all").fetchall():
        yield Problem("runs", f'Run "{run_id}" {fault}. Forget it, and ingest its log again.')
