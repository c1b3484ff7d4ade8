import pytest

from support.bundles import HONEST, KEY, sample
from support.commands import LakeCommands


def _loaded(tmp_path_factory, *flags):
    lake = LakeCommands(tmp_path_factory.mktemp("evidence") / "lake")
    lake("ingest", *map(sample, HONEST), "--pub-key", KEY, *flags)
    return lake


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    """The honest samples, loaded with the key. Tests must not change it."""
    return _loaded(tmp_path_factory)


@pytest.fixture(scope="session")
def bundles_with_content(tmp_path_factory):
    return _loaded(tmp_path_factory, "--include-content")
