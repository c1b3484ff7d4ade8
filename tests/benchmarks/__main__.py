"""Run every `bench_<name>.py`, or those named. Each has `measure(folder)`, which prints rows of one table."""

import importlib
import sys
import tempfile
from pathlib import Path

from support.corpus import SHARED

if not SHARED.is_dir():
    raise SystemExit("The benchmark needs the reference corpus and yardsticks in ../shared.")
names = sys.argv[1:] or sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
print("| Work | runlake | Yardstick | Ratio | Target | Met |\n| --- | --- | --- | --- | --- | --- |", flush=True)
for name in names:
    with tempfile.TemporaryDirectory() as folder:
        importlib.import_module(f"benchmarks.bench_{name}").measure(Path(folder))
