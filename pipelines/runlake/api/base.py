"""Which lake is meant."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from runlake.errors import RunlakeError
from runlake.lake.commits import Snapshot, read_snapshot
from runlake.lake.prices import PriceRow, use_prices

if TYPE_CHECKING:
    from runlake.nightly.config import Config

PathLike = str | os.PathLike[str]


class LakeBase:
    def __init__(self, path: PathLike | None = None, *, config: PathLike | None = None) -> None:
        here = Path("runlake.toml")
        self.config_file = Path(config).absolute() if config else here.absolute() if here.is_file() else None
        named = path or os.environ.get("RUNLAKE_LAKE") or (self.config_file and self.config.lake)
        if "://" in str(named):
            raise RunlakeError(f"A lake is a local folder, and {named} is an address. Give a path.")
        self._is_named = bool(named)
        self.path = Path(named or "lake").expanduser().absolute()
        self._use_prices()

    def __repr__(self) -> str:
        return f"Lake({str(self.path)!r})"

    @cached_property
    def config(self) -> "Config":
        """What `runlake.toml` says; the defaults if there is none."""
        from runlake.nightly.config import Config, read_config

        return read_config(self.config_file) if self.config_file else Config()

    def _use_prices(self) -> None:
        """From here on, sessions price calls by this lake's runlake.toml. It is read only if one needs a cost."""
        use_prices(self._prices)

    def _prices(self) -> list[PriceRow]:
        prices = self.config.prices if self.config_file else {}
        return [(model, it.input, it.output, it.cached_input, it.cache_write) for model, it in prices.items()]

    def snapshot(self) -> Snapshot:
        """The newest commit."""
        self._use_prices()
        snapshot = read_snapshot(self.path)
        if not snapshot.commit:
            raise RunlakeError(f"There is no lake at {self.path}. Make one with `runlake ingest PATH`, or use --lake.")
        return snapshot
