"""AgentProvenance forensics bundles: what an agent did to a machine, content-addressed and signed."""

from collections.abc import Iterator, Mapping

from runlake.sources.agentprov.files import NAME, find
from runlake.sources.model import Log, Refusal, Run, Source


def _read(log: Log, fields: Mapping[str, str]) -> Iterator[Run | Refusal]:
    from runlake.sources.agentprov.reader import read  # late: every file that no other source claims comes by here

    yield read(log, fields)


SOURCE = Source(NAME, find, _read)
