"""The calls that change a lake."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from runlake.api.base import LakeBase, PathLike
from runlake.api.trust import Trust

if TYPE_CHECKING:
    from runlake.ingest.editing import Forgotten
    from runlake.ingest.pool import Progress
    from runlake.ingest.summary import Loaded


class Loading(LakeBase):
    def ingest(
        self,
        *paths: PathLike,
        label: Mapping[str, object] | None = None,
        labels: PathLike | None = None,
        map: Mapping[str, str] | None = None,
        label_from: Sequence[str] = (),
        include_content: bool = False,
        pub_key: PathLike | None = None,
        skills: Sequence[PathLike] = (),
        trust: Sequence[PathLike] = (),
        progress: "Progress" = lambda read, total: None,
    ) -> "Loaded":
        """Load the logs that are new or have changed, in one commit. Refused logs are in the result's `refused`."""
        from runlake.ingest.labels import LabelRules
        from runlake.ingest.load import load
        from runlake.ingest.summary import report_load

        rules = LabelRules(label, label_from, Path(labels) if labels else None)
        inventory = Trust.skills(*skills, trust=trust) if skills else []
        folders = [Path(path).expanduser() for path in paths]
        with self._changing():
            loaded = load(
                self.path,
                folders,
                rules,
                map or {},
                with_content=include_content,
                pub_key=Path(pub_key) if pub_key else None,
                progress=progress,
            )
            report_load(loaded, map or {})
            if inventory:
                from runlake.ingest.skills import store_inventory

                loaded.commit = store_inventory(self.path, inventory, loaded.began_at, rules.fixed)
        return loaded

    def label(
        self,
        *runs: str,
        suite: str | None = None,
        batch: str | None = None,
        all: bool = False,
        label: Mapping[str, object] | None = None,
        labels: PathLike | None = None,
        label_from: Sequence[str] = (),
        unset: Sequence[str] = (),
    ) -> int:
        """Correct the labels of stored runs, and return how many runs changed."""
        from runlake.ingest.editing import Selectors, relabel
        from runlake.ingest.labels import LabelRules
        from runlake.lake.writing import transact

        rules = LabelRules(label, label_from, Path(labels) if labels else None)
        selectors = Selectors(runs, suite, batch)
        with self._changing():
            return transact(self.snapshot().root, "label", lambda it: relabel(it, selectors, rules, unset, every=all))[
                1
            ]

    def forget(
        self, *runs: str, suite: str | None = None, batch: str | None = None, rejects: bool = False, yes: bool = False
    ) -> "Forgotten":
        """List the runs and rejects that match and, with `yes`, remove them. With `rejects`, runs are spared."""
        from runlake.ingest.editing import Selectors, forget
        from runlake.lake.writing import transact

        selectors = Selectors(runs, suite, batch)
        root = self.snapshot().root
        with self._changing():
            return transact(root, "forget", lambda it: forget(it, selectors, only_rejects=rejects, apply=yes))[1]
