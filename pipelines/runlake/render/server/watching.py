"""Keep watched logs loaded in a lake of the server's own, which stays small and goes when the server does."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from runlake.errors import RunlakeError
from runlake.lake.commits import Snapshot, read_snapshot
from runlake.notices import notice

POLL_SECONDS = 0.1
_SNAPSHOTS_KEPT = 8  # for requests that are still reading an earlier one
_RECORDS_KEPT = 48  # enough to reach back from each of those to a record that lists every file
_LONGEST_LAG_SECONDS = 10.0
_QUIET_SECONDS = 0.7


def stamp(path: str) -> tuple[int, ...]:
    """Differs after any write to a log. A database is written through the file beside it."""
    marks: list[int] = []
    for name in path, f"{path}-wal":
        with suppress(OSError):
            status = Path(name).stat()
            marks += status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return tuple(marks)


class Watcher:
    def __init__(self, paths: Sequence[Path], root: Path, *, with_content: bool) -> None:
        self.paths, self.root = paths, root
        self.snapshot = Snapshot(root)
        self.notices: list[str] = []  # what the last load had to say
        self.list_readers = 0  # pages that show the run list, which only a load can bring up to date
        self.run_readers: set[object] = set()  # reads under way, which a load would slow
        self.stopping = threading.Event()
        self._flags = ["--include-content"] if with_content else []
        self._recent: deque[Snapshot] = deque(maxlen=_SNAPSHOTS_KEPT)
        self._loaded: dict[str, tuple[int, ...]] = {}

    def follow(self) -> None:
        """An open run is read straight from its log. So loading a log that only grew can wait for a pause."""
        seen, changed_at, loaded_at = self._loaded, 0.0, time.monotonic()
        pause = POLL_SECONDS
        while not self.stopping.wait(pause):
            began = time.monotonic()
            stamps = self._stamps()
            pause = max(POLL_SECONDS, 5 * (time.monotonic() - began))
            if stamps != seen:
                seen, changed_at = stamps, began
            is_calm = began - changed_at > _QUIET_SECONDS and not self.run_readers
            is_due = is_calm or began - loaded_at > _LONGEST_LAG_SECONDS
            if stamps != self._loaded and (is_due or self.list_readers or stamps.keys() != self._loaded.keys()):
                try:
                    self.load()
                except (OSError, RunlakeError) as error:
                    self.notices = [f"The watched logs could not be loaded: {error}"]
                loaded_at = time.monotonic()

    def load(self) -> None:
        """In a process of its own: a load forks workers, which a server's threads would not survive."""
        self._loaded = self._stamps()
        command = [sys.executable, "-m", "runlake", "ingest", *map(str, self.paths), "--lake", str(self.root)]
        done = subprocess.run([*command, *self._flags], capture_output=True, text=True, errors="replace")
        said = [line.removeprefix("error: ") for line in done.stderr.splitlines() if not line.startswith("Loaded ")]
        for line in said:
            if line not in self.notices and not self.stopping.is_set():
                notice(line)
        newest = read_snapshot(self.root)
        if newest not in self._recent:
            self._recent.append(newest)
        kept = {self.root / file.path for snapshot in self._recent for file in snapshot.files}
        old_records = sorted(self.root.glob("commits/*.json"))[:-_RECORDS_KEPT]
        for path in [*old_records, *(set(self.root.rglob("*.parquet")) - kept)]:
            path.unlink()
        self.notices, self.snapshot = said, newest

    def _stamps(self) -> dict[str, tuple[int, ...]]:
        stamps, visited = {}, {os.path.realpath(self.root)}
        for path in self.paths:
            if not path.is_dir():
                stamps[str(path)] = stamp(str(path))
            for folder, subfolders, names in os.walk(path, followlinks=True):
                if (real := os.path.realpath(folder)) in visited or Path(folder).name in (
                    ".git",
                    ".venv",
                    "node_modules",
                ):
                    subfolders.clear()
                    continue
                visited.add(real)
                logs = (f"{folder}{os.sep}{name}" for name in names if not name.endswith((".lock", "-shm", "-wal")))
                stamps |= {log: stamp(log) for log in logs}
        return stamps


@contextmanager
def watching(paths: Sequence[Path], *, with_content: bool) -> Iterator[Watcher]:
    for path in paths:
        if not path.exists():
            raise RunlakeError(f"There is no file or folder {path} to watch. Check the path, or create the folder.")
    with tempfile.TemporaryDirectory(prefix="runlake-watch-") as folder:
        watcher = Watcher(paths, Path(folder), with_content=with_content)
        watcher.load()
        thread = threading.Thread(target=watcher.follow, daemon=True)
        thread.start()
        try:
            yield watcher
        finally:
            watcher.stopping.set()
            thread.join()
