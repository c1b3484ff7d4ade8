import gc

import pytest
from hypothesis import settings

from support.commands import LakeCommands, runlake
from support.corpus import GRAPHRUN

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # with every library imported, each full collection walks millions of objects


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No test sees the user's lake, store or runlake.toml."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CHAINLESSCHAIN_HOME", str(tmp_path / "cc-home"))
    for name in "RUNLAKE_LAKE", "CHAINLESSCHAIN_ROLLOUT_STORE", "CLAUDE_CONFIG_DIR":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def lake(tmp_path):
    return LakeCommands(tmp_path / "lake")


@pytest.fixture
def store(tmp_path):
    """An empty folder for logs."""
    (tmp_path / "store").mkdir()
    return tmp_path / "store"


@pytest.fixture(scope="session")
def corpus_lake(tmp_path_factory):
    """The GraphRun corpus, loaded with the defaults. Tests must not change it."""
    lake = LakeCommands(tmp_path_factory.mktemp("corpus") / "lake")
    lake("ingest", GRAPHRUN / "store")
    return lake


@pytest.fixture(scope="session")
def corpus_lake_with_content(tmp_path_factory):
    lake = LakeCommands(tmp_path_factory.mktemp("corpus") / "lake")
    lake("ingest", GRAPHRUN / "store", "--include-content")
    return lake


@pytest.fixture(scope="module")
def browser():
    from support.browser import chromium

    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder of `runlake demo`. Tests must not change it."""
    folder = tmp_path_factory.mktemp("demo")
    runlake("demo", folder, expect=0)
    return folder
