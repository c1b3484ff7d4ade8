"""The calls that look after a lake."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from runlake.api.base import LakeBase, PathLike
from runlake.errors import RunlakeError

if TYPE_CHECKING:
    from runlake.answers.lake_check import Verified
    from runlake.ingest.forgetting import Forgotten
    from runlake.ingest.pool import Progress
    from runlake.lake.compacting import Compacted


class Keeping(LakeBase):
    def verify(self, *, deep: bool = False, progress: "Progress" = lambda read, total: None) -> "Verified":
        """Check every file and run. With `deep`, also rebuild each log that `export` could, against its hashes."""
        from runlake.answers.lake_check import verify_lake

        return verify_lake(self.snapshot, deep=deep, progress=progress)

    def files(self, table: str) -> list[str]:
        """The committed Parquet files of a stored table, for another engine. The folders hold older ones too."""
        from runlake.lake.parquet import LAKE_WIDE_TABLES, PART_ORDER

        if (name := table.removeprefix("raw.")) not in (known := [*PART_ORDER, *LAKE_WIDE_TABLES]):
            raise RunlakeError(f'No stored table "{table}". There are: {", ".join(known)}.')
        return [f"{self.path}/{file.path}" for file in self.snapshot().of(name)]

    def compact(self, *, grace: timedelta | str = "24h") -> "Compacted":
        """Merge small files, store current metrics, and delete the files that have not been needed for `grace`."""
        from runlake.gates.settings import period
        from runlake.lake.compacting import compact

        with self._changing():
            return compact(self.snapshot().root, period(grace, "--grace"))

    def export(
        self,
        *runs: str,
        output: PathLike,
        suite: str | None = None,
        batch: str | None = None,
        progress: "Progress" = lambda read, total: None,
    ) -> dict[str, Path]:
        """Write GraphRun runs, by default all, as logs in a folder. Returns each run's file."""
        from runlake.answers.export import export

        if "://" in str(output):
            raise RunlakeError(f"Logs are exported to a local folder, and {output} is an address. Give a path.")
        return export(self.snapshot(), Path(output).expanduser(), runs, suite, batch, progress)

    def forget(
        self,
        *runs: str,
        suite: str | None = None,
        batch: str | None = None,
        label: Mapping[str, object] | None = None,
        older_than: timedelta | str | None = None,
        content: bool = False,
        rejects: bool = False,
        yes: bool = False,
    ) -> "Forgotten":
        """List the runs and rejects that match all the selectors and, with `yes`, remove them.

        With `content`, only the runs' content goes. With `rejects`, runs are spared.
        """
        from runlake.gates.settings import period
        from runlake.ingest.forgetting import Wanted, forget
        from runlake.lake.writing import transact

        labels = {key: str(value) for key, value in (label or {}).items()}
        for key, value in ("suite", suite), ("batch", batch):
            if value is not None and labels.setdefault(key, value) != value:
                raise RunlakeError(f"--{key} and --label {key}= disagree. Keep one.")
        now = datetime.now(UTC).replace(tzinfo=None)
        wanted = Wanted(runs, labels, None if older_than is None else now - period(older_than, "--older-than"))
        change = partial(forget, wanted=wanted, content=content, only_rejects=rejects, apply=yes)
        with self._changing():
            return transact(self.snapshot().root, "forget", change)[1]
