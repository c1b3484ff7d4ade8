"""Find GraphRun logs in JSON Lines files and SQLite databases, and read their lines."""

import codecs
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runlake.errors import RunlakeError
from runlake.sources.model import Log, file_log, head_of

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
        query = "select cast(event_json as blob) from cc_rollout_events where thread_id = ? order by event_seq"
        yield from (text + b"\n" for (text,) in _query(Path(log.path), query, log.member))
    else:
        with Path(log.path).open("rb", buffering=1 << 20) as file:
            if first := file.readline():
                yield first.removeprefix(codecs.BOM_UTF8)
            yield from file


def _threads(path: Path) -> list[Log]:
    if not list(_query(path, "select 1 from sqlite_master where name = 'cc_rollout_events'")):
        return []
    if list(_query(path, "select value from cc_rollout_meta where key = 'schema_version'")) != [("1",)]:
        raise RunlakeError("this rollout database is not of schema version 1; upgrade runlake")
    # A record ends with its hash, which covers the thread so far.
    heads = """
        select thread_id, records, hex(substr(event_json, -80)), records * length(event_json) / 2
        from (select thread_id, count(*) as records, max(event_seq) as event_seq from cc_rollout_events group by 1)
        join cc_rollout_events using (thread_id, event_seq)
    """
    return [
        Log(NAME, str(path), estimated_size, f"{records}:{tail}", group=thread, member=thread)
        for thread, records, tail, estimated_size in _query(path, heads)
    ]


def _query(path: Path, query: str, *parameters: str) -> Iterator[tuple[Any, ...]]:
    """Read without creating or changing a file, which a plain read-only connection to a WAL database does."""
    import sqlite3
    from contextlib import closing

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
            yield from database.execute(query, parameters)
    except sqlite3.Error as error:
        raise RunlakeError(f"SQLite cannot read it ({error}); restore it from a good copy") from None
