"""`Lake`: every command's Python twin. Each group of calls has a module, and imports what it needs when called."""

from pathlib import Path
from typing import TYPE_CHECKING

from runlake.api.answers import Answers
from runlake.api.auditing import Auditing
from runlake.api.base import PathLike
from runlake.api.gating import Gating
from runlake.api.graph import Graph
from runlake.api.keeping import Keeping
from runlake.api.loading import Loading
from runlake.api.querying import Querying
from runlake.api.recording import Recording
from runlake.api.trust import Trust
from runlake.api.viewing import Viewing

if TYPE_CHECKING:
    from runlake.gates.model import Gate


class Lake(
    Loading,
    Keeping,
    Querying,
    Answers,
    Gating,
    Auditing,
    Viewing,
    Graph,
    Trust,
    Recording,
):
    """Parquet files and commit records, in a folder or under an s3:// prefix. It stays at the commit that it was
    opened at (the newest, or `at`) until `refresh()` or a change of its own. The first `ingest` creates it.

    Without a path it is `$RUNLAKE_LAKE`, else the lake named in `runlake.toml`, else `./lake`. `config` replaces
    `./runlake.toml`.
    """


open = Lake
plan, run, reconcile = Lake.plan, Lake.run, Lake.reconcile


def demo(folder: PathLike = "runlake-demo") -> "Gate":
    """Record a small simulated suite in a folder, load it, gate it and write its report there."""
    from runlake.nightly.demo import write_demo

    config = write_demo(Path(folder))
    return Lake(config.with_name("lake"), config=config).nightly()
