"""A wheel works on its own, away from the checkout."""

import os
import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder

from support.corpus import ROOT


def test_the_demo_runs_from_a_wheel(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    program = "import sys, runlake.assets, runlake.cli; print(runlake.assets.asset_folder('sql')); runlake.cli.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output([sys.executable, "-c", program, "demo"], env=environment, text=True)
    assert printed.strip() == str(tmp_path / "site/runlake/sql")
    assert 'data-verdict="fail"' in (tmp_path / "runlake-demo/report.html").read_text(encoding="utf-8")
    assert (tmp_path / "site/runlake/py.typed").exists()
