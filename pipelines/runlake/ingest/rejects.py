"""Keep `raw.rejects` in step with a load: add what it refused, and clear what it read well."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

import msgspec

from runlake.ingest.discovery import ReadLog
from runlake.ingest.histories import utc
from runlake.ingest.labels import Labels
from runlake.ingest.task import Reading
from runlake.lake.writing import Transaction


class Reject(NamedTuple):
    """A row of `raw.rejects`."""

    path: str
    member: str
    line: int | None
    reason: str
    source: str
    source_run_id: str | None
    first_hash: str | None
    started_at: datetime | None
    labels: str
    fingerprint: str
    loaded_at: datetime

    def __str__(self) -> str:
        thread = f", thread {self.member}" if self.member else ""
        line = f", line {self.line}" if self.line else ""
        return f"{self.path}{thread}{line}: {self.reason}"

    @property
    def key(self) -> tuple[str, str, str | None]:
        """A path that is written again with another history does not take the first one's refusal away."""
        return self.path, self.member, self.first_hash


class Rejects:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        rows = transaction.session.rows("from raw.rejects") if transaction.snapshot.of("rejects") else []
        self._stored = {reject.key: reject for reject in (Reject(**row) for row in rows)}
        self._current = dict(self._stored)
        self.new: list[Reject] = []
        self.repeated: list[Reject] = []

    def refuse(self, reading: Reading, labels: Labels, loaded_at: datetime) -> None:
        log, refusal = reading.log, reading.refusal
        assert refusal
        reject = Reject(
            log.path, log.member, refusal.line, refusal.reason, log.source, refusal.source_run_id, refusal.first_hash,
            utc(refusal.started_at), msgspec.json.encode(labels).decode(), log.fingerprint, loaded_at,
        )  # fmt: skip
        earlier = self._stored.get(reject.key)
        if (
            earlier
            and earlier._replace(labels=reject.labels, fingerprint=log.fingerprint, loaded_at=loaded_at) == reject
        ):
            self.repeated.append(earlier)
        else:
            self.new.append(reject)
            self._current[reject.key] = reject

    def meet_again(self, logs: list[ReadLog]) -> None:
        refused = {(log.path, log.member) for log in logs if log.outcome == "refused"}
        self.repeated += [reject for reject in self._stored.values() if (reject.path, reject.member) in refused]

    def clear(self, readings: list[Reading], histories: Mapping[str, str]) -> dict[str, Labels]:
        """Clear the rejects that this load made good. Return the labels that they held, by their runs' ids.

        `histories` has the id of each run that the load met, by the hash of its first record.
        """
        still_bad = {reject.key for reject in self.new + self.repeated}
        if not (waiting := [reject for key, reject in self._current.items() if key not in still_bad]):
            return {}
        read_well = {(reading.log.path, reading.log.member) for reading in readings if not reading.refusal}
        read_well |= {(path, "") for path, _ in read_well}  # a database that could not be opened
        inherited = {}
        for reject in waiting:
            if reject.first_hash and reject.first_hash in histories:
                inherited[histories[reject.first_hash]] = msgspec.json.decode(reject.labels)
            elif reject.first_hash or (reject.path, reject.member) not in read_well:
                continue
            del self._current[reject.key]
        return inherited

    def store(self) -> None:
        dropped = [key for key, reject in self._stored.items() if self._current.get(key) != reject]
        self._transaction.replace_rows("rejects", ["path", "member", "first_hash"], dropped, self.new)
