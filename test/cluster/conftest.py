"""Sets up servers, nginx and Ray by following docs/cluster.md. It refuses to, if any network but loopback exists."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "test" / "docs")]

from reader import Reader  # noqa: E402


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    reader = Reader("docs/cluster.md", tmp_path_factory.mktemp("cluster"))
    # Ray keeps sockets in its folder, and pytest's are too deep for the longest path that a socket may have.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ.update(
            RAY_TMPDIR=folder,
            RAY_USAGE_STATS_ENABLED="0",
            # Despite its name, on Linux too this has Ray take loopback for its address, and not probe for another.
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
            OMP_NUM_THREADS="1",
        )
        os.environ.pop("RAY_ADDRESS", None)
        reader.follow()
        yield reader
