"""Logs in S3. Sources read files, so they are shown local copies: first of each object's start, then of all of it."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec

from runlake.errors import RunlakeError, Unavailable
from runlake.lake.s3 import Bucket, at_once
from runlake.sources import companions_of
from runlake.sources.model import Log

_HEAD_BYTES = 2**18
_KNOWN_ONLY_WHOLE = (b"SQLite format 3\0", b"PAR1")
_LAKES_RECORD = re.compile(r"((?:.*/)?)commits/\d{10}\.json", re.DOTALL)
_FILE_FINGERPRINT = re.compile(r"\d+:\d+:\d+")


class Object(NamedTuple):
    path: str  # its address
    size: int
    fingerprint: str


class Listing:
    """The object at an address or, if that is a prefix, those below it that are not a lake's."""

    def __init__(self, address: str, ignored: list[str]) -> None:
        self._bucket, key = _split(address)
        origin = address.removesuffix(key).rstrip("/") + "/"
        self._listed = self._bucket.objects(f"{key}/" if key else "")
        lakes = tuple({match[1] for match in map(_LAKES_RECORD.fullmatch, self._listed) if match})
        lakes += tuple(f"{it.removeprefix(origin)}/" for it in ignored if it.startswith(origin))
        keys = [name for name in self._listed if not name.startswith(lakes) and not name.endswith("/")]
        if not self._listed:
            above, slash, name = key.rpartition("/")
            self._listed = self._bucket.objects(above + slash + name.partition(".")[0])  # with its companions
            keys = [key] if key in self._listed else []
        self.objects = [Object(origin + it, self._listed[it]["Size"], self._tags(it)) for it in sorted(keys)]

    def sniff(self, objects: list[Object], find: Callable[[Path], list[Log]]) -> list[list[Log] | Exception]:
        """Each object's logs, or why it cannot be read."""
        names = defaultdict(list)
        for key in self._listed:
            names[key.rpartition("/")[0]].append(key)
        with tempfile.TemporaryDirectory(prefix="runlake-") as scratch:
            # A source may look at which files lie beside a log, so those have empty stand-ins.
            copies = {
                key: _stand_in(Path(scratch, str(number)), key)
                for number, folder in enumerate({_split(it.path)[1].rpartition("/")[0] for it in objects})
                for key in names[folder]
            }
            return at_once(lambda it: self._sniff(it, copies[_split(it.path)[1]], find), objects)

    def _sniff(self, remote: Object, copy: Path, find: Callable[[Path], list[Log]]) -> list[Log] | Exception:
        key = _split(remote.path)[1]
        head = self._bucket.read_range(key, 0, min(remote.size, _HEAD_BYTES)) if remote.size else b""
        try:
            if head.startswith(_KNOWN_ONLY_WHOLE):
                with copy_of(remote.path) as whole:
                    logs = find(whole)
            else:
                with copy.open("wb") as file:
                    file.write(head)
                    file.truncate(remote.size)  # a hole, which takes no room
                logs = find(copy)
                copy.write_bytes(b"")
        except Unavailable:
            raise
        except (OSError, RunlakeError) as error:
            return error
        return [
            msgspec.structs.replace(
                log,
                path=remote.path,
                group=remote.path if log.group == log.path else log.group,
                fingerprint=_FILE_FINGERPRINT.sub(lambda _: remote.fingerprint, log.fingerprint),
            )
            for log in logs
        ]

    def _tags(self, key: str) -> str:
        keys = [key, *_companions(key)]
        return "+".join(self._listed[it]["ETag"].strip('"') for it in keys if it in self._listed)


@contextmanager
def copy_of(address: str) -> Iterator[Path]:
    """An object and its companions, as files. One that has gone since it was listed has no file."""
    bucket, key = _split(address)
    with tempfile.TemporaryDirectory(prefix="runlake-") as scratch:
        at_once(lambda it: bucket.download(it, _local_path(Path(scratch), it)), [key, *_companions(key)])
        yield _local_path(Path(scratch), key)


def _split(address: str) -> tuple[Bucket, str]:
    name, _, key = address.removeprefix("s3://").partition("/")
    return Bucket(f"s3://{name}"), key


def _companions(key: str) -> list[str]:
    above, slash, name = key.rpartition("/")
    return [above + slash + companion for companion in companions_of(name)]


def _local_path(scratch: Path, key: str) -> Path:
    """Sources look at a file's name and the two folders above it. No key leads out of the scratch folder."""
    return scratch.joinpath(*("_" if part in ("..", "/", "//") else part for part in PurePosixPath(key).parts[-3:]))


def _stand_in(scratch: Path, key: str) -> Path:
    path = _local_path(scratch, key)
    if not key.endswith("/"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return path
