"""Walk the paths that the user named, and tell which logs in them need reading."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from runlake.errors import RunlakeError
from runlake.lake.commits import is_lake
from runlake.sources import logs_in, score_table
from runlake.sources.agentprov.files import KEY_MARK, Bundle, Checks, envelope_of
from runlake.sources.model import Log, file_fingerprint

_TOOL_FOLDERS = {".git", ".venv", "__pycache__", "node_modules"}
_DATABASE_COMPANIONS = ("-wal", "-shm")


class ReadLog(NamedTuple):
    """A log's rows of `raw.logs`."""

    path: str
    member: str
    fingerprint: str
    options: str
    with_content: bool
    outcome: str
    run_ids: list[str]


class Found(msgspec.Struct):
    changed: list[Log] = []
    unchanged: list[ReadLog] = []
    unreadable: list[tuple[Log, str]] = []  # with the reason
    unknown_files: list[str] = []


def discover(
    paths: Iterable[Path],
    read_before: Mapping[tuple[str, str], ReadLog],
    ignored: Iterable[Path],
    fields: Mapping[str, str],
    checks: Callable[[], Checks] = Checks,
) -> Found:
    """`read_before` holds the logs whose earlier reading would serve this load too. `checks` is for bundles."""
    found = Found()
    envelopes: set[str] = set()

    def is_unchanged(path: str, member: str, fingerprint: str) -> bool:
        earlier = read_before.get((path, member))
        # A bundle that was read with a key need not be read again without one.
        if earlier is None or fingerprint not in (earlier.fingerprint, earlier.fingerprint.partition(KEY_MARK)[0]):
            return False
        found.unchanged.append(earlier)
        return True

    for path, status in _files(paths, ignored):
        fingerprint = file_fingerprint(status)
        if is_unchanged(path, "", fingerprint):
            continue
        try:
            logs = logs_in(Path(path)) or score_table.find(Path(path), fields)
        except (OSError, RunlakeError) as error:
            found.unreadable.append((Log("", path, status.st_size, fingerprint, ""), why_unreadable(error)))
            continue
        if logs and isinstance(bundle := logs[0], Bundle):
            logs = [bundle.checked_by(checks())]
            envelopes.add(str(envelope_of(Path(path))))
        found.changed += [log for log in logs if not is_unchanged(log.path, log.member, log.fingerprint)]
        if not logs and not path.endswith(_DATABASE_COMPANIONS):
            found.unknown_files.append(path)
    found.unknown_files = [path for path in found.unknown_files if path not in envelopes]
    return found


def why_unreadable(error: Exception) -> str:
    return f"the file cannot be read ({error.strerror})" if isinstance(error, OSError) else str(error)


def _files(paths: Iterable[Path], ignored: Iterable[Path]) -> Iterator[tuple[str, os.stat_result]]:
    """Each regular file once, in a fixed order, through links but never round in a circle."""
    # Not `resolve`, which would hide the names of links, and labels may come from those.
    pending = [os.path.abspath(path) for path in paths]  # noqa: PTH100
    visited = {(status.st_dev, status.st_ino) for status in (path.stat() for path in ignored if path.exists())}
    pending.reverse()
    while pending:
        name = pending.pop()
        try:
            status = os.stat(name)  # noqa: PTH116 (a Path costs more than the call)
        except FileNotFoundError:
            if Path(name).is_symlink():
                raise RunlakeError(
                    f"The link {name} leads nowhere, so a log may be missing. Mend or remove it."
                ) from None
            continue  # a writer's lock, gone since its folder was listed
        if (status.st_dev, status.st_ino) in visited:
            continue
        visited.add((status.st_dev, status.st_ino))
        if stat.S_ISREG(status.st_mode):
            yield name, status
        elif stat.S_ISDIR(status.st_mode) and not is_lake(Path(name)):
            with os.scandir(name) as entries:
                pending += sorted((entry.path for entry in entries if entry.name not in _TOOL_FOLDERS), reverse=True)
