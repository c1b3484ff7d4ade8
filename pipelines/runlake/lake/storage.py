"""Where a lake's bytes are: a folder, or a prefix in S3. Names are relative to that, with forward slashes."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from runlake.errors import RunlakeError

Root = Path | str  # a string is an s3:// address


class Entry(NamedTuple):
    size: int
    written_at: float  # seconds since 1970, by the storage's clock


class Storage(Protocol):
    def names(self, folder: str) -> list[str]:
        """The names of the files directly in a folder; none if there is no such folder."""

    def entries(self, folder: str) -> dict[str, Entry]:
        """Every file below a folder."""

    def read(self, names: Sequence[str]) -> list[bytes]: ...

    def read_range(self, name: str, offset: int, size: int) -> bytes: ...

    def local(self, names: Sequence[str], scratch: Callable[[], Path]) -> list[Path]:
        """Paths that DuckDB can read. Copies go to the scratch folder. A missing file has no file at its path."""

    def writing(self, name: str, *, durable: bool = True) -> AbstractContextManager[Path]:
        """A local path to write. When the block ends, what is there is stored for good under this name."""

    def create(self, name: str, data: bytes) -> None:
        """Store a whole file in one step, or raise `FileExistsError`."""

    def delete(self, names: Iterable[str]) -> None: ...


def is_address(place: str) -> bool:
    return place.startswith("s3://")


def root_of(place: str | os.PathLike[str]) -> Root:
    text = os.fspath(place)
    if is_address(text) and text.removeprefix("s3://").partition("/")[0]:
        return text.rstrip("/")
    if "://" in text:
        raise RunlakeError(f"{text} is an address that runlake cannot use. Give a path, or s3://BUCKET/PREFIX.")
    return Path(text).expanduser().absolute()


def storage(root: Root) -> Storage:
    if isinstance(root, Path):
        return Folder(root)
    from runlake.lake.s3 import Bucket

    return Bucket(root)


def unique_name() -> str:
    return os.urandom(8).hex()


class Folder:
    """Needs a file system with hard links."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def names(self, folder: str) -> list[str]:
        try:
            return os.listdir(self._root / folder)  # noqa: PTH208 (a Path for each costs more than the listing)
        except (FileNotFoundError, NotADirectoryError):
            return []

    def entries(self, folder: str) -> dict[str, Entry]:
        found = {}
        for parent, _, names in os.walk(self._root / folder):
            for path in (Path(parent, name) for name in names):
                try:
                    status = path.stat()
                except FileNotFoundError:
                    continue  # a writer took it back
                found[path.relative_to(self._root).as_posix()] = Entry(status.st_size, status.st_mtime)
        return found

    def read(self, names: Sequence[str]) -> list[bytes]:
        return [(self._root / name).read_bytes() for name in names]

    def read_range(self, name: str, offset: int, size: int) -> bytes:
        with (self._root / name).open("rb") as file:
            file.seek(offset)
            return file.read(size)

    def local(self, names: Sequence[str], scratch: Callable[[], Path]) -> list[Path]:
        return [self._root / name for name in names]

    @contextmanager
    def writing(self, name: str, *, durable: bool = True) -> Iterator[Path]:
        path = self._root / name
        _make_folder(path.parent)
        try:
            yield path
            if durable and path.exists():
                _flush_to_disk(path)
                _flush_to_disk(path.parent)
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def create(self, name: str, data: bytes) -> None:
        target = self._root / name
        _make_folder(target.parent)
        draft = target.with_name(f"{unique_name()}.draft")
        try:
            draft.write_bytes(data)
            link_for_good(draft, target)
        finally:
            draft.unlink(missing_ok=True)

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            (self._root / name).unlink(missing_ok=True)


def link_for_good(draft: Path, target: Path) -> None:
    """Give a finished file its name, or raise `FileExistsError`: unlike a rename, a link never overwrites."""
    _flush_to_disk(draft)
    os.link(draft, target)
    _flush_to_disk(target.parent)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        try:
            folder.mkdir(exist_ok=True)
        except FileExistsError:  # which callers would take for another writer's commit
            raise RunlakeError(
                f"{folder} is a file, where the lake needs a folder. Name another with --lake."
            ) from None
        _flush_to_disk(folder.parent)


def _flush_to_disk(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
