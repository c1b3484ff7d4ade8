"""A small simulated suite, recorded night after night, for `runlake demo`."""

import random
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

from runlake.errors import RunlakeError
from runlake.record import Node, Recorder

_NIGHTS, _SEEDS = 4, 6
_CASES = ("add-endpoint", "bump-dependency", "fix-flaky-test", "migrate-schema", "rename-module", "write-changelog")
_BREAKS_TONIGHT, _FLAKY = "migrate-schema", "fix-flaky-test"
_NODES = (
    Node("plan"),
    Node("edit", depends_on=["plan"]),
    Node("lint", depends_on=["edit"]),
    Node("test", depends_on=["edit"], retry_limit=1),
    Node("open-pr", depends_on=["lint", "test"], effect_class="external"),
)
_MARK = "# Written by `runlake demo`."
_CONFIG = f"""{_MARK} The runs are simulated.
suite = "demo"

[ingest]
paths = ["logs"]
label_from = ['run_id=(?P<batch>[^/]+)/(?P<case_id>[^/]+)/(?P<seed>\\d+)']

[plan]
cases = {list(_CASES)}
seeds = {_SEEDS}

[gate]
baseline = "previous"

[thresholds]
retries = {{ max = 1 }}
p95_cost_usd = {{ max = 0.50 }}

[outputs]
json = "gate.json"
junit = "junit.xml"
markdown = "summary.md"
html = "report.html"
"""


def write_demo(folder: Path) -> Path:
    """Record the suite in a folder that is new, empty or an earlier demo's, and return its runlake.toml."""
    config = folder / "runlake.toml"
    if folder.exists() and any(folder.iterdir()):
        if not _is_untouched_demo(folder, config):
            raise RunlakeError(f"{folder} holds files that the demo did not write. Name a new or empty folder.")
        for name in "logs", "lake":
            shutil.rmtree(folder / name, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    config.write_text(_CONFIG, encoding="utf-8")
    tonight = datetime.now(UTC) - timedelta(hours=2)
    for night in range(1, _NIGHTS + 1):
        for index, case in enumerate(_CASES):
            for seed in range(1, _SEEDS + 1):
                start = tonight - timedelta(days=_NIGHTS - night) + timedelta(minutes=index * _SEEDS + seed)
                _record(folder / "logs", f"night-{night}/{case}/{seed}", start, size=1 + index / 3)
    return config


def _is_untouched_demo(folder: Path, config: Path) -> bool:
    """Whether starting afresh would delete nothing of the user's."""
    return (
        config.is_file()
        and config.read_bytes().startswith(_MARK.encode())
        and len(list(folder.glob("lake/commits/*.json"))) <= 1
        and len(list(folder.glob("logs/*"))) <= _NIGHTS * len(_CASES) * _SEEDS
    )


def _record(store: Path, run_id: str, now: datetime, size: float) -> None:
    chance = random.Random(run_id)
    batch, case, _ = run_id.split("/")
    is_broken = case == _BREAKS_TONIGHT and batch == f"night-{_NIGHTS}"
    failure_rate = 1.0 if is_broken else 0.6 if case == _FLAKY else 0.05
    with Recorder(store, run_id, _NODES, definition_id=case, clock=lambda: now, durable=False) as run:
        while ready := run.ready():
            node = ready[0]
            now += timedelta(milliseconds=chance.randint(20, 400))
            with run.attempt(node, agent="coder" if node == "edit" else "lead") as attempt:
                effort = size * chance.lognormvariate(0, 0.25) * (3 if node == "edit" else 1)
                now += timedelta(seconds=12 * effort)
                attempt.use(tokens=round(2400 * effort), cost_usd=round(0.011 * effort, 4), turns=1)
                if node == "plan":
                    attempt.send("coder", {"text": f"Please {case.replace('-', ' ')}."})
                elif node == "edit":
                    run.receive("coder")
                    attempt.artifact("patch", run_id.encode(), consumers=["lint", "test"])
                elif node == "test" and chance.random() < failure_rate:
                    attempt.fail("the tests failed")
                elif node == "open-pr":
                    with attempt.effect("ext:open-pr", {"title": case}) as effect:
                        effect.receipt({"number": chance.randint(100, 999)})
