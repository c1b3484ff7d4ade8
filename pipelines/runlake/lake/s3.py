"""A prefix in S3, through s3fs and the usual AWS settings."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from runlake.errors import Unavailable, needs_extra
from runlake.lake.storage import Entry

with needs_extra("s3", "An s3:// address"):
    import s3fs
    from botocore.exceptions import BotoCoreError

_MOST_REQUESTS_AT_ONCE = 10
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@cache
def _filesystem(process_id: int) -> Any:
    """A forked worker cannot use its parent's connections. Listings are never kept: others write meanwhile."""
    return s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)


def at_once(request: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    with ThreadPoolExecutor(_MOST_REQUESTS_AT_ONCE) as threads:
        return list(threads.map(request, items))


class Bucket:
    def __init__(self, address: str) -> None:
        self._address = address
        self._root = address.removeprefix("s3://") + "/"
        self._files = _filesystem(os.getpid())

    def objects(self, prefix: str) -> dict[str, dict[str, Any]]:
        """What S3 lists for each name that starts so. Not through `find`, which takes a refusal for an empty list."""
        bucket, _, start = self._root.partition("/")
        found: dict[str, dict[str, Any]] = {}
        further: dict[str, str] = {}
        while True:
            with self._explained(expected=()):
                page = self._files.call_s3("list_objects_v2", Bucket=bucket, Prefix=start + prefix, **further)
            found |= {it["Key"].removeprefix(start): it for it in page.get("Contents", [])}
            if not page.get("IsTruncated"):
                return found
            further = {"ContinuationToken": page["NextContinuationToken"]}

    def names(self, folder: str) -> list[str]:
        return [name.removeprefix(f"{folder}/") for name in self.objects(f"{folder}/")]

    def entries(self, folder: str) -> dict[str, Entry]:
        found = self.objects(f"{folder}/")
        return {name: Entry(it["Size"], it["LastModified"].timestamp()) for name, it in found.items()}

    def read(self, names: Sequence[str]) -> list[bytes]:
        with self._explained():
            return at_once(lambda name: self._files.cat_file(self._root + name, max_concurrency=1), names)

    def read_range(self, name: str, offset: int, size: int) -> bytes:
        with self._explained():
            return bytes(self._files.cat_file(self._root + name, start=offset, end=offset + size))

    def download(self, name: str, path: Path) -> None:
        """Copy an object, if there is one."""
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"{path.name}.draft")
        with suppress(FileNotFoundError), self._explained():
            self._files.get_file(self._root + name, str(draft))
            draft.replace(path)

    def local(self, names: Sequence[str], scratch: Callable[[], Path]) -> list[Path]:
        # Whole copies, not ranges: a file's hash is checked before any of it is read.
        copies = {name: scratch() / name.replace("/", "-") for name in names}
        at_once(lambda name: self.download(name, copies[name]), [name for name in copies if not copies[name].exists()])
        return [copies[name] for name in names]

    @contextmanager
    def writing(self, name: str, *, durable: bool = True) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="runlake-") as folder:
            yield (path := Path(folder, "file"))
            if path.exists():
                with self._explained(expected=()):
                    self._files.put_file(str(path), self._root + name)

    def create(self, name: str, data: bytes) -> None:
        with self._explained(expected=(FileExistsError,)):
            try:
                self._files.pipe_file(self._root + name, data, mode="create")
            except OSError as error:
                # A put whose answer was lost is sent again, and then meets itself.
                with suppress(FileNotFoundError):
                    if self._files.cat_file(self._root + name) != data:
                        raise FileExistsError from None
                    return
                if "ConditionalRequestConflict" in str(error.__cause__):  # another put is still under way
                    raise FileExistsError from None
                raise

    def delete(self, names: Iterable[str]) -> None:
        with self._explained():  # one by one, since s3fs hides the failures of a bulk delete
            at_once(lambda name: self._files.rm_file(self._root + name), names)

    @contextmanager
    def _explained(self, expected: tuple[type[OSError], ...] = (FileNotFoundError,)) -> Iterator[None]:
        try:
            yield
        except expected:
            raise
        except (OSError, BotoCoreError, ValueError) as error:
            raise Unavailable(
                f"{self._address} cannot be used: {str(error).rstrip('.')}. "
                "Check the bucket's name, your AWS credentials and AWS_ENDPOINT_URL."
            ) from None
