"""The calls that load and label runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from runlake.api.base import LakeBase, PathLike
from runlake.api.trust import Trust
from runlake.lake.storage import root_of

if TYPE_CHECKING:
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
        scheduler: str | None = None,
        progress: "Progress" = lambda read, total: None,
    ) -> "Loaded":
        """Load the logs that are new or have changed, in one commit. Refused logs are in the result's `refused`."""
        from runlake.ingest.labels import LabelRules
        from runlake.ingest.load import load
        from runlake.ingest.summary import report_load

        rules = LabelRules(label, label_from, Path(labels) if labels else None)
        inventory = Trust.skills(*skills, trust=trust) if skills else []
        folders = [root_of(path) for path in paths]
        with self._changing():
            loaded = load(
                self.path,
                folders,
                rules,
                map or {},
                with_content=include_content,
                pub_key=Path(pub_key) if pub_key else None,
                scheduler=scheduler,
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
        from runlake.ingest.labels import LabelRules
        from runlake.ingest.relabelling import Selectors, relabel
        from runlake.lake.writing import transact

        rules = LabelRules(label, label_from, Path(labels) if labels else None)
        selectors = Selectors(runs, suite, batch)
        with self._changing():
            root = self.snapshot().root
            return transact(root, "label", lambda it: relabel(it, selectors, rules, unset, every=all))[1]
