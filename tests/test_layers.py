"""Imports point one way."""

import ast
import subprocess
import sys

import pytest

from support.corpus import ROOT

PACKAGE = ROOT / "pipelines/runlake"
LEAVES = {"assets", "canonical", "dsse", "errors", "notices"}
MAY_IMPORT = {
    "sources": set(),
    "record": {"sources"},  # for the format's constants, so that each stands once
    "lake": set(),
    "ingest": {"lake", "sources"},
    "gates": {"lake"},
    "quality": {"gates", "lake"},
    "render": {"gates", "lake"},
    "answers": {"gates", "ingest", "lake", "sources"},
    "nightly": {"gates", "ingest", "lake", "quality", "record", "render"},
    "api": {"answers", "gates", "ingest", "lake", "nightly", "quality", "record", "render", "sources"},
    "cli": {"api", "gates", "lake", "render"},
}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py")))
def test_a_layer_imports_only_those_below_it(layer):
    names = {name for path in (PACKAGE / layer).rglob("*.py") for name in imported_by(path)}
    used = {name.split(".")[1] for name in names if name.startswith("runlake.")}
    assert used - LEAVES - {layer} <= MAY_IMPORT[layer]


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import runlake; runlake.Recorder", {"duckdb", "typer"}),
        ("import runlake.cli", {"duckdb", "jinja2"}),
        ("import runlake; runlake.Lake", {"great_expectations", "ibis", "numpy", "pandas", "pyarrow"}),
    ],
)
def test_heavy_libraries_are_imported_late(code, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert not unwanted & set(loaded.split())
