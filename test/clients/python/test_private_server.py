"""The server that the client starts when it is given no URL. Each test is a Python process of its own."""

import os
import shlex
import socket
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

ROOT = Path(__file__).resolve().parents[3]
PRELUDE = """
import os, pickle, signal, sys, time, gymnasium, lucidgym
from lucidgym.private_server import private_server
address = lambda env: env.unwrapped._batch.connection.url
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


@contextmanager
def python(code, **variables):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "clients" / "python"), "LUCIDGYM_SERVE": "", **variables}
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=environment, text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(code, **variables):
    with python(code, **variables) as process:
        out, errors = process.communicate(timeout=120)
    assert (process.returncode, errors) == (0, "")
    return out


def listens(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url.strip()).port)) == 0


def test_an_import_starts_nothing_and_loads_no_extra():
    code = """
        assert gymnasium.spec("lucidgym/dream-CartPole-v1")
        print(private_server._process, "torch" in sys.modules)
        sys.modules["stable_baselines3"] = None
        try:
            lucidgym.sb3
        except ImportError as error:
            print(error)
    """
    first, second = output_of(code).splitlines()
    assert first == "None False"
    assert "pip install stable-baselines3" in second


def test_one_server_is_shared_shuts_others_out_survives_ctrl_c_and_ends_on_exit():
    code = """
        from concurrent.futures import ThreadPoolExecutor
        envs = list(ThreadPoolExecutor(3).map(gymnasium.make, ["lucidgym/CartPole-v1"] * 3))
        try:
            os.killpg(0, signal.SIGINT)
            time.sleep(10)
        except KeyboardInterrupt:
            time.sleep(0.2)
        envs[0].reset()
        try:
            lucidgym.list_envs(address(envs[0]))
            print("open to all")
        except lucidgym.ConnectionLost as error:
            assert error.code == "unauthorized"
        print(*{address(env) for env in [*envs, lucidgym.make_vec("dream/CartPole-v1", 2)]})
    """
    (url,) = output_of(code).split()
    assert not listens(url)


def test_it_ends_when_python_is_killed_even_if_a_fork_lives_on():
    code = """
        print(address(lucidgym.make("CartPole-v1")), flush=True)
        if os.fork() == 0:
            print("forked", flush=True)
        sys.stdin.read()
    """
    with python(code) as process:
        url = process.stdout.readline()
        assert process.stdout.readline() == "forked\n"
        assert listens(url)
        process.kill()
        deadline = time.monotonic() + 20
        while listens(url) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not listens(url)


def test_a_pickle_holds_no_private_address_and_a_dead_server_is_replaced():
    code = """
        env = gymnasium.make("lucidgym/CartPole-v1", gravity=5)
        saved = pickle.dumps([env, lucidgym.make_vec("CartPole-v1", 2), lucidgym.make("CartPole-v1").spec])
        assert b"ws://" not in saved
        env.reset(seed=0)
        print(env.step(0)[0])
        private_server._process.terminate()
        private_server._process.wait(20)
        copy = pickle.loads(saved)[0]
        copy.reset(seed=0)
        print(copy.step(0)[0])
    """
    first, second = output_of(code).splitlines()
    assert first == second


def test_the_workers_of_an_async_vector_env_serve_themselves():
    code = """
        for mode in ("async", "vector_entry_point"):
            envs = gymnasium.make_vec("lucidgym/CartPole-v1", 2, mode)
            print(envs.reset(seed=0)[0].tolist())
            envs.close()
    """
    first, second = output_of(code).splitlines()
    assert first == second


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"PATH": ""}, "`node` is not on the PATH"),
        ({"LUCIDGYM_SERVE": "no-such-program serve"}, "no-such-program"),
        ({"LUCIDGYM_SERVE": "'unclosed"}, "LUCIDGYM_SERVE is not a command"),
        ({"LUCIDGYM_SERVE": shlex.join([sys.executable, "-c", "raise SystemExit('no' + ' room')"])}, "\nno room"),
        ({"LUCIDGYM_SERVE": shlex.join([sys.executable, "-c", "input()"])}, "not ready within 1 s"),
    ],
)
def test_a_failure_names_its_cause_and_says_how_to_get_a_server(variables, cause):
    code = f"""
        try:
            lucidgym.make("CartPole-v1", timeout={1 if "not ready" in cause else 60})
        except lucidgym.ConnectionLost as error:
            print(error.code, error)
    """
    message = output_of(code, **variables)
    assert message.startswith("unreachable")
    assert cause in message
    assert "npm run build" in message
