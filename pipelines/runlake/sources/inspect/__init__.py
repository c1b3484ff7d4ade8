"""Inspect's `.eval` and `.json` logs. Each epoch of a sample is a run."""

import re
from pathlib import Path

from runlake.sources.model import FragmentReader, Log, file_log, scattered_source

ZIP_MAGIC = b"PK\x03\x04"

_FIRST_MEMBER = re.compile(ZIP_MAGIC + rb".{26}(_journal/start\.json|samples/.+?_epoch_\d+\.json)", re.DOTALL)
_OPENING = rb'(\xef\xbb\xbf)?\s*\{\s*"'
_AS_WRITTEN = re.compile(_OPENING + rb'version"\s*:\s*\d+\s*,\s*"status"\s*:\s*"(started|success|cancelled|error)"')
# An eval set's index holds headers too, but under the names of their files.
_OPENS_WITH_LOG_FIELD = re.compile(
    _OPENING + rb'(version|status|eval|error|config_updates|plan|results|stats|reductions)"'
)
_EVAL = re.compile(rb'"eval"\s*:\s*\{.*?"task_id"\s*:|"reductions"\s*:\s*\[.*?"sample_id"\s*:', re.DOTALL)


def batch_of_log(log: Log) -> str:
    return Path(log.path).stem


def _is_json_log(head: bytes) -> bool:
    if _AS_WRITTEN.match(head):  # another program's answer may begin so too, unless this was cut short right there
        return b'"eval"' in head or (len(head) < 100 and b"}" not in head)
    return bool(_OPENS_WITH_LOG_FIELD.match(head) and _EVAL.search(head))


def _find(path: Path, head: bytes) -> list[Log]:
    is_ours = path.suffix.lower() == ".eval" or _FIRST_MEMBER.match(head[:1024]) or _is_json_log(head)
    return [file_log("inspect", path, group="inspect")] if is_ours else []


def _reader() -> FragmentReader:
    from runlake.sources.inspect import reader

    return reader


SOURCE = scattered_source("inspect", _find, _reader)
