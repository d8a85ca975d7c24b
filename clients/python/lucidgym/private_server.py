"""The server that a process starts for itself, for the calls that give no URL."""

import atexit
import json
import os
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from queue import Empty, SimpleQueue

from .errors import ConnectionLost
from .tokens import TOKEN_VARIABLE

#: The environment variable that holds the command to run, such as `lucidgym serve --plugin spring.mjs`.
COMMAND_VARIABLE = "LUCIDGYM_SERVE"
#: The server's stdin is a pipe that this process alone holds, so the system closes it however the process ends.
_FLAGS = ("--port", "0", "--until-stdin-ends")
_EXIT_SECONDS = 5.0
_ADVICE = (
    "A server needs Node 20.19 or later. Run `npm run build` in a checkout of Lucid Gym, or install its npm package "
    f"so that `lucidgym` is on the PATH, or set {COMMAND_VARIABLE} to a command that runs `lucidgym serve`. "
    "To use a server that is already running, pass its address as url"
)


def _failure(problem: str) -> ConnectionLost:
    return ConnectionLost("unreachable", f"no url was given, and a private server cannot start: {problem}\n{_ADVICE}.")


def _is_our_package(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / "package.json").read_bytes())["name"] == "lucidgym")
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _serve_command() -> list[str]:
    if given := os.environ.get(COMMAND_VARIABLE, "").strip():
        try:
            return shlex.split(given)
        except ValueError as error:
            raise _failure(f"{COMMAND_VARIABLE} is not a command: {error}") from None
    problem = "no `lucidgym` command was found"
    # This file is clients/python/lucidgym/private_server.py in a checkout, and in the npm package.
    for folder in (*Path(__file__).resolve().parents[3:4], Path.cwd(), Path.cwd() / "node_modules" / "lucidgym"):
        if _is_our_package(folder):
            main, node = folder / "dist" / "cli" / "main.js", shutil.which("node")
            if node and main.exists():
                return [node, str(main), "serve"]
            problem = f"{folder} is not built" if node else "`node` is not on the PATH"
    if installed := shutil.which("lucidgym"):
        return [installed, "serve"]
    raise _failure(problem)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin
    process.stdin.close()
    try:
        process.wait(_EXIT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class _PrivateServer:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._url = self._token = ""

    def access(self, timeout: float | None) -> tuple[str, str]:
        """Its URL and token. It starts on the first call, and again if it has ended, within `timeout` seconds."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self.stop()
                try:
                    self._url = self._start(timeout)
                except BaseException:
                    self.stop()
                    raise
            return self._url, self._token

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            _stop(process)

    def disown(self) -> None:
        """For a fork, whose copy of the pipe would keep its parent's server alive. It starts its own on need."""
        process, self._process, self._lock = self._process, None, threading.Lock()
        if process and process.stdin:
            process.stdin.close()
            # The server is no child of the fork, so this marks it as ended here, and leaves it alone.
            process.poll()

    def _start(self, timeout: float | None) -> str:
        command = [*_serve_command(), *_FLAGS]
        # Other users of the machine can reach the port and read the command line, but not the variables.
        self._token = secrets.token_urlsafe()
        # A file never fills up, as a pipe that nobody reads would.
        with tempfile.TemporaryFile() as log:
            try:
                # In a session of its own, the server outlives a Ctrl-C that this process survives.
                process = self._process = subprocess.Popen(
                    command,
                    env={**os.environ, TOKEN_VARIABLE: self._token},
                    # A buffer has a lock, which a fork would inherit while the listening thread holds it.
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                raise _failure(f"`{shlex.join(command)}` cannot be run: {error}") from None
            urls: SimpleQueue[str | None] = SimpleQueue()
            threading.Thread(target=_listen, args=(process, urls), daemon=True).start()
            try:
                if url := urls.get(timeout=timeout):
                    return url
                problem = "ended before it was ready"
            except Empty:
                process.kill()
                problem = f"was not ready within {timeout} s"
            self.stop()
            log.seek(0)
            raise _failure(f"`{shlex.join(command)}` {problem}\n{log.read().decode(errors='replace')}".rstrip())


def _listen(process: "subprocess.Popen[bytes]", urls: "SimpleQueue[str | None]") -> None:
    """Reports the server's URL, or None at its end. It reads on after that, since a plugin may print."""
    assert process.stdout
    ready = False
    with process.stdout as lines:
        for line in lines:
            if not ready and line.startswith(b"ws://"):
                ready = True
                urls.put(line.decode().strip())
    urls.put(None)


private_server = _PrivateServer()
atexit.register(private_server.stop)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=private_server.disown)
