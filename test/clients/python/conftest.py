"""Puts the client on the path, and runs a real server for the tests."""

import os
import re
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "clients" / "python"))

STARTUP_SECONDS = 60
os.environ.pop("LUCIDGYM_TOKEN", None)


@contextmanager
def running(*arguments, **variables):
    """Runs a Node program that prints its ws:// URL when it is ready. Gives that URL and the process."""
    command, environment = ["node", *arguments], {**os.environ, **variables}
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(STARTUP_SECONDS, process.kill)
        watchdog.start()
        try:
            found = next(filter(None, (re.search(r"wss?://\S+", line) for line in process.stdout)), None)
            watchdog.cancel()
            assert found, f"`node {' '.join(arguments)}` printed no URL: has `npm run build` been run?"
            yield found.group(), process
        finally:
            watchdog.cancel()
            process.kill()


@pytest.fixture(scope="session")
def url():
    with running("dist/cli/main.js", "serve", "--port", "0") as (address, _):
        yield address


@pytest.fixture
def spare_server():
    """The URL and process of a server that a test may stop. It has the test plugins, and a 1 MiB limit on requests."""
    with running("--import", "tsx", "test/support/server-main.ts") as server:
        yield server


@pytest.fixture(scope="session")
def mock_url():
    """A server like `spare_server` that tests share. Its `dream/Mock-v0` is a perfect dream and a mock perceiver."""
    with running("--import", "tsx", "test/support/server-main.ts") as (address, _):
        yield address


@pytest.fixture
def closed_later():
    """Gives back what it is handed, and closes that when the test ends."""
    with ExitStack() as stack:
        yield lambda env: stack.enter_context(closing(env))
