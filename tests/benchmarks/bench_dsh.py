"""A DeepSeek Harness home of 1,000 sessions (244 MB), as plain files and in the frames that DSH writes."""

import shutil

from benchmarks.harness import in_turn, run, runlake, show_faster, yardstick
from support.corpus import unpack
from support.dsh import DSH, frames


def pack(plain, packed):
    for path in plain.rglob("*.jsonl"):
        target = packed / path.relative_to(plain).with_suffix(".jsonl.zstd")
        target.parent.mkdir(parents=True, exist_ok=True)
        with path.open("rb") as lines:
            target.write_bytes(b"".join(frames(list(lines))))
    return packed


def measure(folder):
    plain = unpack(DSH / "bench.tar.zst", folder) / "bench"
    packed = pack(plain, folder / "packed")
    lake = folder / "lake"

    def cold(home):
        shutil.rmtree(lake, ignore_errors=True)
        return run(
            runlake("ingest", home, "--lake", lake),
            runlake("sql", "from run_metrics", "--format", "csv", "--lake", lake),
        )

    timed = in_turn(
        parse=lambda: run(yardstick("parse", plain)), packed=lambda: cold(packed), plain=lambda: cold(plain)
    )
    for form, name in ("packed", "Zstandard"), ("plain", "plain"):
        work = f"DSH home, {name}, cold: `ingest`, `run_metrics`"
        show_faster(work, timed[form], "parse", timed["parse"], at_least=1.5)
