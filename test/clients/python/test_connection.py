"""The client when its connection is slow, lost, proxied or shared."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from conftest import running

import lucidgym

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGSTOP")


@pytest.fixture
def dead_port():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def stopped(process):
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    yield
    process.send_signal(signal.SIGCONT)


def test_a_proxy_is_not_used_for_loopback(url, dead_port, monkeypatch, closed_later):
    for name in ("http_proxy", "https_proxy", "ws_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{dead_port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for address in (url, url.replace("127.0.0.1", "localhost")):
        assert closed_later(lucidgym.make("CartPole-v1", url=address)).reset()[0].shape == (4,)


def test_no_server_says_how_to_start_one(dead_port):
    for address in (f"ws://127.0.0.1:{dead_port}", f"127.0.0.1:{dead_port}"):
        with pytest.raises(ConnectionError, match="lucidgym serve") as failure:
            lucidgym.make("CartPole-v1", url=address)
        assert failure.value.code == "unreachable"


@posix_only
def test_a_late_reply_is_never_taken_for_a_new_call(spare_server, closed_later):
    url, process = spare_server
    env = closed_later(lucidgym.make("Echo-v0", url=url, timeout=1))
    env.reset()
    with stopped(process):
        with pytest.raises(TimeoutError, match="may still carry it out") as failure:
            env.step([1])
        with pytest.raises(TimeoutError, match="was not sent"):
            env.step([9])
    assert failure.value.code == "timeout"
    assert [env.step([value])[1] for value in (2, 3)] == [2, 3]


@posix_only
def test_a_request_that_overflows_the_networks_buffers_times_out_too(closed_later):
    with running("dist/cli/main.js", "serve", "--port", "0") as (url, process):
        env, other = (closed_later(lucidgym.make("CartPole-v1", url=url)) for _ in range(2))
        start = env.reset(seed=0)[0]
        with stopped(process):
            for each in (env, other):
                each._batch.connection._timeout = 0.2
                with pytest.raises(lucidgym.ReplyTimeout):
                    each.restore(bytes(2**24))
            other.close()
        env._batch.connection._timeout = 60
        assert (env.reset(seed=0)[0] == start).all()


@posix_only
@pytest.mark.parametrize(("rows", "interrupts", "longest"), [(1, 600, 3e-4), (20_000, 60, 3e-3)])
def test_ctrl_c_at_any_moment_leaves_the_next_call_its_own_reply(url, closed_later, rows, interrupts, longest):
    envs = closed_later(lucidgym.make_vec("CartPole-v1", rows, url=url, timeout=30))
    # A notebook keeps the last traceback, and so whatever its frames hold.
    kept = []
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for count, delay in enumerate(np.random.default_rng(0).uniform(1e-5, longest, interrupts)):
            try:
                # Python ignores an interrupt that lands in a finalizer, so it is repeated, as a user would.
                signal.setitimer(signal.ITIMER_REAL, delay, 5)
                while True:
                    envs.reset(options={"state": [-1, 0, 0, 0]})
            except KeyboardInterrupt as interrupt:
                signal.setitimer(signal.ITIMER_REAL, 0)
                kept.append(interrupt)
            assert envs.reset(options={"state": [count, 0, 0, 0]})[0][-1, 0] == count
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@posix_only
def test_a_lost_server_is_reported_without_a_time_out_in_mid_call_and_afterwards(spare_server):
    url, process = spare_server
    env = lucidgym.make("CartPole-v1", url=url, timeout=None)
    process.send_signal(signal.SIGSTOP)
    threading.Timer(0.2, process.kill).start()
    for _ in range(2):
        with pytest.raises(ConnectionError) as failure:
            env.reset()
        assert failure.value.code == "disconnected"
    env.close()


def test_an_oversized_request_is_refused_and_the_connection_kept(spare_server, closed_later):
    env = closed_later(lucidgym.make("Echo-v0", url=spare_server[0]))
    env.reset()
    with pytest.raises(ValueError, match="messageBytes"):
        env.rollout(np.zeros(2**18))
    assert env.step([4])[1] == 4


def test_threads_may_share_a_connection(url, closed_later):
    real = closed_later(lucidgym.make("CartPole-v1", url=url))
    real.reset()
    dreams = [closed_later(real.imagine()) for _ in range(4)]

    def starts(index):
        return {dreams[index].reset(options={"state": [index, 0, 0, 0]})[0][0] for _ in range(50)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(starts, range(4))) == [{0}, {1}, {2}, {3}]


def test_a_dropped_environment_ends_its_connection(url):
    envs = lucidgym.make_vec("CartPole-v1", 2, url=url)
    with envs._batch.connection._transport._socket.dup() as same:
        del envs
        gc.collect()
        same.settimeout(10)
        assert same.recv(1) == b""


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_can_neither_use_nor_end_its_parents_environment(url, closed_later):
    env = closed_later(lucidgym.make("CartPole-v1", url=url))

    def in_child():
        with pytest.raises(ConnectionError, match="another process"):
            env.reset()
        env.close()

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0
    assert env.reset()[0].shape == (4,)
