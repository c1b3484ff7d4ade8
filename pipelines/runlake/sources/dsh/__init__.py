"""DeepSeek Harness session logs, versions 0 to 4, plain or in Zstandard frames."""

from collections.abc import Iterator, Mapping

from runlake.sources.dsh import files
from runlake.sources.model import Log, NotARun, Refusal, Run, Source


def _read(log: Log, fields: Mapping[str, str]) -> Iterator[Run | Refusal | NotARun]:
    from runlake.sources.dsh import reader  # not for the files of other formats, which are all shown to `find`

    yield NotARun() if log.fingerprint.endswith(files.NO_RUN) else reader.read(log, fields)


SOURCE = Source(files.NAME, files.find, _read, needs_content=False, byte_weight=3)
