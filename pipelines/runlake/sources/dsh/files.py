"""Tell which files are session logs, and which of a session's versions is the current one."""

import codecs
import os
import re
from collections.abc import Collection
from pathlib import Path

import msgspec

from runlake.sources.model import Log, file_log

NAME = "dsh"
SESSIONS = "sessions"  # the one folder of a home that holds logs
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
NO_RUN = ":no run"  # ends the fingerprint of a file that is DSH's own but must not be read

_LOG_NAME = re.compile(r"session(?:\.v([1-9][0-9]*))?\.jsonl(\.zstd)?")
_WORKSPACE_NAME = re.compile(r"--.*--|_no-cwd")
_HEADER_TYPE = re.compile(rb'"type"\s*:\s*"session"')
_ID = re.compile(rb'"id"\s*:\s*"((?:[^"\\]|\\.)*)"')
_EVENT = re.compile(rb'"type"\s*:\s*"(?:turn/start|step/start|agent/inbox/spliced)"')
_PACKING_RATIO = 3  # about what DSH's small frames achieve
_HEAD_BYTES = 4096


def find(path: Path, head: bytes) -> list[Log]:
    if path.name == "session.lock" and _newest_version(path.parent) is not None:
        return [_no_run(path)]
    text = text_at_start(head)
    first_line = text.removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")[0]
    has_header = first_line.startswith(b"{") and b'"createdAt"' in first_line and _HEADER_TYPE.search(first_line)
    name = _LOG_NAME.fullmatch(path.name)
    # A damaged log must be claimed too, or it would drop out of its batch unnoticed. Other tools write a
    # `session.jsonl` as well, so that name needs a second sign.
    is_named = name and (
        any(name.groups()) or _WORKSPACE_NAME.fullmatch(path.parent.parent.name) or _EVENT.search(text)
    )
    if not (has_header or is_named):
        return []
    if name and int(name[1] or 0) < (_newest_version(path.parent) or 0):
        return [_no_run(path)]  # an upgrade left it behind
    session_id = _ID.search(first_line)
    log = file_log(NAME, path, session_id[1].decode(errors="replace") if session_id else path.parent.name)
    return [msgspec.structs.replace(log, size=log.size * _PACKING_RATIO) if head.startswith(ZSTD_MAGIC) else log]


def is_home(folder: str, names: Collection[str]) -> bool:
    """Given what a folder holds. Sessions alone make no home, since other logs and scores may be kept beside them."""
    if SESSIONS not in names or not (sessions := Path(folder, SESSIONS)).is_dir():
        return False
    home, configured = sessions.parent, os.environ.get("DSH_HOME", "").strip()
    if home.name == ".dsh" or (configured and home.resolve() == Path(configured).expanduser().resolve()):
        return True
    has_credentials = any("credentials" in name for name in names)
    return has_credentials and any(_WORKSPACE_NAME.fullmatch(path.name) for path in sessions.iterdir())


def _newest_version(folder: Path) -> int | None:
    names = map(_LOG_NAME.fullmatch, os.listdir(folder))  # noqa: PTH208 (a Path costs more than the call)
    return max((int(name[1] or 0) for name in names if name), default=None)


def _no_run(path: Path) -> Log:
    log = file_log(NAME, path, "")
    return msgspec.structs.replace(log, size=0, fingerprint=log.fingerprint + NO_RUN)


def text_at_start(head: bytes) -> bytes:
    """The text that a file begins with. If it is packed, that of the first frame, which holds the header."""
    if not head.startswith(ZSTD_MAGIC):
        return head
    import zstandard

    try:
        return zstandard.ZstdDecompressor().stream_reader(head).read(_HEAD_BYTES)
    except zstandard.ZstdError:
        return b""
