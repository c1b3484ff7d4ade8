"""Find GraphRun logs in JSON Lines files and SQLite databases, and read their lines."""

import codecs
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from runlake.errors import RunlakeError
from runlake.sources import limits
from runlake.sources.model import Log, file_log, head_of

if TYPE_CHECKING:
    from sqlite3 import Connection

NAME = "graphrun"

_DATABASE_NAME = "rollouts.sqlite"
_SCHEMA = re.compile(rb'"schema"\s*:\s*"chainlesschain\.rollout-event\\?/')
_STORE_FILE_NAME = re.compile(r"[0-9a-f]{64}\.jsonl")
_THREAD_ID = re.compile(rb'"thread_id"\s*:\s*"((?:[\w.:/-]|\\/){1,160})"')


class Store:
    """A folder of runs, chosen as `cc team graph` chooses it."""

    def __init__(self, folder: Path | None = None, backend: str | None = None) -> None:
        home = os.environ.get("CHAINLESSCHAIN_HOME") or os.environ.get("CLAUDE_CONFIG_DIR", "").strip()
        self.folder = folder or Path(home or Path.home() / ".chainlesschain", "app-server", "graph-runs")
        self._backend = (backend or os.environ.get("CHAINLESSCHAIN_ROLLOUT_STORE", "")).strip().lower()
        if self._backend not in ("", "jsonl", "sqlite"):
            raise RunlakeError(f'There is no store back end "{self._backend}". Use jsonl or sqlite.')

    def files(self) -> list[Path]:
        """The back end's files. Where none was chosen, the database comes after the JSON Lines files."""
        if not self.folder.is_dir():
            raise RunlakeError(f"There is no store at {self.folder}. Name one with --state-dir, or a lake with --lake.")
        texts = sorted(self.folder.glob("*.jsonl")) if self._backend != "sqlite" else []
        databases = [self.folder / _DATABASE_NAME] if self._backend != "jsonl" else []
        return [path for path in texts + databases if path.is_file()]

    def logs(self) -> Iterator[Log]:
        return (log for path in self.files() for log in find(path, head_of(path)))

    def logs_of(self, run_id: str) -> Iterator[Log]:
        """The file named after the run; failing that, any log that holds it."""
        named = self.folder / file_name(run_id)
        if self._backend != "sqlite" and named.is_file():
            yield file_log(NAME, named, run_id)
        yield from (log for log in self.logs() if log.group == run_id)


def file_name(run_id: str) -> str:
    return hashlib.sha256(run_id.encode(errors="replace")).hexdigest() + ".jsonl"


def thread_id_in(text: bytes) -> str | None:
    """The run's id, found without parsing, since the text may be cut or damaged."""
    match = _THREAD_ID.search(text)
    return match[1].replace(b"\\", b"").decode() if match else None


def find(path: Path, head: bytes) -> list[Log]:
    if head.startswith(b"SQLite format 3\0"):
        return _threads(path)
    first_line = head.removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")[0]
    # A damaged log must be claimed too, or it would drop out of its batch unnoticed.
    claimed = (
        (first_line.startswith(b"{") and _SCHEMA.search(first_line))
        or (path.suffix == ".jsonl" and _SCHEMA.search(head))
        or _STORE_FILE_NAME.fullmatch(path.name)
    )
    return [file_log(NAME, path, thread_id_in(head) or "")] if claimed else []


def lines(log: Log) -> Iterator[bytes]:
    if log.member:
        query = """
            select cast(coalesce(event_json, 'null') as blob) from cc_rollout_events
            where thread_id = ? order by event_seq
        """
        with _database(Path(log.path)) as database:
            yield from (text + b"\n" for (text,) in database.execute(query, [log.member]))
    else:
        with Path(log.path).open("rb", buffering=1 << 20) as file:
            if first := limits.read_line(file):
                yield first.removeprefix(codecs.BOM_UTF8)
            yield from iter(partial(limits.read_line, file), b"")


def _threads(path: Path) -> list[Log]:
    with _database(path) as database:
        tables = "select name from sqlite_master where type = 'table' and name like 'cc_rollout_%'"
        if ("cc_rollout_events",) not in (names := database.execute(tables).fetchall()):
            return []
        version = "select value from cc_rollout_meta where key = 'schema_version'"
        if ("cc_rollout_meta",) not in names or database.execute(version).fetchall() != [("1",)]:
            raise RunlakeError("this rollout database is not of schema version 1; upgrade runlake")
        heads = database.execute("select thread_id, count(*), max(event_seq) from cc_rollout_events group by 1")
        return [_thread(database, path, *head) for head in heads]


def _thread(database: "Connection", path: Path, thread: object, records: int, head_seq: object) -> Log:
    if not (thread and isinstance(thread, str)):
        raise RunlakeError("a record of this rollout database names no thread; restore it from a good copy")
    # A record ends with its hash, which covers the thread so far.
    query = """
        select hex(substr(cast(event_json as blob), -80)), length(cast(event_json as blob)) from cc_rollout_events
        where thread_id = ? and event_seq is ?
    """
    tail, size = "", 0
    with suppress(database.DataError):  # too long: reading the thread will say so, and the others are sound
        tail, size = database.execute(query, [thread, head_seq]).fetchone() or (tail, size)
    return Log(NAME, str(path), records * (size or 0) // 2, f"{records}:{tail}", group=thread, member=thread)


@contextmanager
def _database(path: Path) -> Iterator["Connection"]:
    """Read without creating or changing a file, which a plain read-only connection to a WAL database does."""
    import sqlite3

    has_wal, has_index = (Path(f"{path}-{suffix}").exists() for suffix in ("wal", "shm"))
    if not has_wal:
        options = "immutable=1"
    elif has_index:
        options = "readonly_shm=1"
    else:  # a copy of a live store: with exclusive locking, SQLite indexes the WAL in memory
        options = "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&{options}", uri=True)) as database:
            if has_wal and not has_index:
                database.execute("pragma locking_mode = exclusive")
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.MOST_LINE_BYTES)
            yield database
    except sqlite3.DataError:
        raise limits.TooLong from None
    except (sqlite3.Error, UnicodeDecodeError) as error:
        # The error's own words may quote a record.
        code = getattr(error, "sqlite_errorname", "text that is not UTF-8")
        raise RunlakeError(f"SQLite cannot read it ({code}); restore it from a good copy") from None
