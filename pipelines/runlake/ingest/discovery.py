"""Walk the paths that the user named, and tell which logs in them need reading."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from runlake.errors import RunlakeError
from runlake.lake.commits import is_lake
from runlake.lake.storage import Root
from runlake.notices import notice
from runlake.sources import logs_in, score_table
from runlake.sources.agentprov.files import KEY_MARK, Bundle, Checks, envelope_of
from runlake.sources.dsh import files as dsh
from runlake.sources.model import Log, file_fingerprint

_TOOL_FOLDERS = {".git", ".runlake", ".venv", "__pycache__", "node_modules"}
_DATABASE_COMPANIONS = ("-wal", "-shm")


class NothingToLoad(RunlakeError):
    """A path leads nowhere, or the paths hold no log at all."""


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
    paths: Sequence[Root],
    read_before: Mapping[tuple[str, str], ReadLog],
    ignored: Sequence[Root],
    fields: Mapping[str, str],
    checks: Callable[[], Checks] = Checks,
) -> Found:
    """`read_before` holds the logs whose earlier reading would serve this load too. `checks` is for bundles."""
    if missing := [path for path in _local(paths) if not path.exists()]:
        raise NothingToLoad(f"There is no file or folder {missing[0]}. Check the path.")
    found = Found()
    envelopes: set[Path] = set()

    def is_unchanged(path: str, member: str, fingerprint: str) -> bool:
        earlier = read_before.get((path, member))
        # A bundle that was read with a key need not be read again without one.
        if earlier is None or fingerprint not in (earlier.fingerprint, earlier.fingerprint.partition(KEY_MARK)[0]):
            return False
        found.unchanged.append(earlier)
        return True

    def find(path: Path) -> list[Log]:
        return logs_in(path) or score_table.find(path, fields)

    def changed_files() -> Iterator[tuple[str, int, str, list[Log] | Exception]]:
        for path, status in _files(_local(paths), _local(ignored)):
            if not is_unchanged(path, "", fingerprint := file_fingerprint(status)):
                try:
                    yield path, status.st_size, fingerprint, find(Path(path))
                except (OSError, RunlakeError) as error:
                    yield path, status.st_size, fingerprint, error
        seen: set[str] = set()
        for address in (path for path in paths if isinstance(path, str)):
            from runlake.ingest.remote import Listing

            listing = Listing(address, [it for it in ignored if isinstance(it, str)])
            if not listing.objects:
                raise NothingToLoad(f"There is nothing at {address}. Check the address.")
            objects = [
                it for it in listing.objects if it.path not in seen and not is_unchanged(it.path, "", it.fingerprint)
            ]
            seen.update(it.path for it in listing.objects)
            yield from ((*it, logs) for it, logs in zip(objects, listing.sniff(objects, find), strict=True))

    for path, size, fingerprint, logs in changed_files():
        if isinstance(logs, Exception):
            found.unreadable.append((Log("", path, size, fingerprint, ""), why_unreadable(logs)))
            continue
        if logs and isinstance(bundle := logs[0], Bundle):
            logs = [bundle.checked_by(checks())]
            envelopes.add(envelope_of(Path(path)))
        found.changed += [log for log in logs if not is_unchanged(log.path, log.member, log.fingerprint)]
        if not logs and not path.endswith(_DATABASE_COMPANIONS):
            found.unknown_files.append(path)
    found.unknown_files = [path for path in found.unknown_files if Path(path) not in envelopes]
    return found


def stored_path(place: Root) -> str:
    # Not `resolve`, which would hide the names of links, and labels may come from those.
    return os.path.abspath(place) if isinstance(place, Path) else place  # noqa: PTH100


def _local(places: Iterable[Root]) -> list[Path]:
    return [place for place in places if isinstance(place, Path)]


def why_unreadable(error: Exception) -> str:
    return f"the file cannot be read ({error.strerror})" if isinstance(error, OSError) else str(error)


def _files(paths: Iterable[Path], ignored: Iterable[Path]) -> Iterator[tuple[str, os.stat_result]]:
    """Each regular file once, in a fixed order, through links but never round in a circle."""
    pending = [stored_path(path) for path in paths]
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
        elif stat.S_ISDIR(status.st_mode):
            pending += sorted((os.path.join(name, it) for it in _worth_walking(name)), reverse=True)  # noqa: PTH118


def _worth_walking(folder: str) -> set[str]:
    names = set(os.listdir(folder))  # noqa: PTH208
    if "commits" in names and is_lake(Path(folder)):
        return set()
    if dsh.is_home(folder, names):
        notice(f"{folder} is a DSH home, so only its {dsh.SESSIONS} folder is read.")
        return {dsh.SESSIONS}
    return names - _TOOL_FOLDERS
