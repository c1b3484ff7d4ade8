"""A lake of every format that was ever released opens whole. The lakes in `formats/` must never be written again.

Each holds runs of all sources, with content, and has been through a reload, a refusal, `forget` and `compact`.
"""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from runlake import Lake
from runlake.lake.commits import FORMAT_VERSION
from support.logs import record

RUNS = """
    select run_id, source, suite, batch, case_id, status, head_hash, success, tokens
    from runs join run_metrics using (run_id) order by run_id
"""


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_opens_whole_and_can_be_added_to(version, tmp_path, store):
    folder = shutil.copytree(Path(__file__).parent / "formats" / str(version), tmp_path / "copy")
    expected = json.loads((folder / "expected.json").read_text())
    lake = Lake(folder / "lake", include_content=True)
    assert list(map(list, lake.query(RUNS).fetchall())) == expected["runs"]
    assert {name: len(lake.query(f"from raw.{name}").fetchall()) for name in expected["rows"]} == expected["rows"]
    exported = lake.export(output=tmp_path / "out")
    assert {run: hashlib.sha256(path.read_bytes()).hexdigest() for run, path in exported.items()} == expected[
        "exported"
    ]

    lake.ingest(record(store, "later"))
    lake.compact(grace="0")
    assert lake.verify(deep=True).runs == len(expected["runs"]) + 1
    assert lake.verify()
