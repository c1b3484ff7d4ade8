"""The reference material beside the checkout: logs written by the real tools, with their answers."""

import gzip
import json
import os
import runpy
import tarfile
from pathlib import Path

import pytest
import zstandard

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
GRAPHRUN = SHARED / "corpus/graphrun"

# In CI a missing corpus is a failure, not a skip.
needs_corpus = pytest.mark.skipif(
    not SHARED.is_dir() and not os.environ.get("CI"), reason="the reference corpus, ../shared, is not here"
)


def json_lines(path):
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]


def unpack(archive, folder):
    if archive.suffix == ".zst":
        with archive.open("rb") as packed:
            stream = zstandard.ZstdDecompressor(max_window_size=2**27).stream_reader(packed)
            with tarfile.open(fileobj=stream, mode="r|") as tar:
                tar.extractall(folder, filter="data")
    else:
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
    return folder


def upstream_checker():
    """The functions of the corpus's own checker."""
    return runpy.run_path(str(SHARED / "check/graphrun.py"))
