"""Rollouts over real Ray workers, and three servers behind real nginx."""

import json
import os
import re
import runpy
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import lucidgym

pytestmark = pytest.mark.usefixtures("reader")

URL, PORTS = "wss://localhost:8443", (8771, 8772, 8773)
ID, AGENT = "dream/LunarLander-v3", "worldmodel/shipped/LunarLander-v3"
PATIENCE_SECONDS = 120


def sockets(state, port):
    """A line for each TCP socket that a server has in that state."""
    return subprocess.check_output(["ss", "-Htnp", "state", state, f"sport = :{port}"], text=True).splitlines()


def connections():
    return [len(sockets("established", port)) for port in PORTS]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def played_alone(count):
    """The returns and lengths of the episodes from seed 0 on: one batch on a private server, without Ray or nginx."""
    policy, rewards, ended = lucidgym.load_policy(AGENT), [], [np.zeros(count, np.bool_)]
    with closing(lucidgym.make_vec(ID, count, outputs=())) as envs:
        observations, _ = envs.reset(seed=0)
        while not ended[-1].all():
            observations, reward, terminated, truncated, _ = envs.step(policy(observations))
            rewards.append(np.where(ended[-1], 0, reward))
            ended.append(ended[-1] | terminated | truncated)
    return sum(rewards), np.argmax(ended, axis=0)


def test_the_example_gives_the_result_of_one_local_batch(reader):
    (printed,) = (output for command, output in reader.printed.items() if "ray_rollouts.py" in command)
    returns, lengths = played_alone(12 * 64)
    assert returns.mean() > 200
    assert json.loads(printed.splitlines()[-1]) == {
        "episodes": 12 * 64,
        "steps": lengths.sum(),
        "meanReturn": returns.mean(),
    }


def test_each_of_its_batches_had_a_connection_and_each_server_had_batches():
    log = Path("runs/cluster/access.log").read_text()
    # The replies of a batch come to some 600 kB, and those to the driver's template to 2 kB.
    ports = [int(port) for size, port in re.findall(r"status=101 bytes=(\d+) server=.*:(\d+)", log) if int(size) > 1e5]
    assert len(ports) == 12
    assert set(ports) == set(PORTS)
    assert os.environ["LUCIDGYM_TOKEN"] not in log


def test_a_new_connection_goes_to_the_server_with_the_fewest():
    wait_until(lambda: connections() == [0, 0, 0])
    with lucidgym.make(ID, URL), lucidgym.make(ID, URL):
        # Taking turns would give the second of these to a server that has one already.
        for _ in range(3):
            with lucidgym.make(ID, URL):
                assert connections() == [1, 1, 1]
            wait_until(lambda: sum(connections()) == 2)


@pytest.mark.parametrize("token", ["", "0" * 64], ids=["none", "wrong"])
def test_a_client_needs_the_token(token):
    with pytest.raises(lucidgym.LucidError) as refusal:
        lucidgym.make(ID, URL, token=token)
    assert refusal.value.code == "unauthorized"


def test_a_client_checks_the_certificate():
    with pytest.raises(lucidgym.ConnectionLost, match="certificate"):
        lucidgym.make(ID, "wss://127.0.0.1:8443")


def test_the_servers_own_page_may_connect_and_no_other():
    headers = {"Authorization": f"Bearer {os.environ['LUCIDGYM_TOKEN']}"}
    with connect(URL, origin="https://localhost:8443", additional_headers=headers) as socket:
        assert socket.response.status_code == 101
    with (
        pytest.raises(InvalidStatus, match="403"),
        connect(URL, origin="https://localhost", additional_headers=headers),
    ):
        pass


def test_when_a_server_dies_only_its_batch_is_played_again_and_to_the_same_result(tmp_path):
    """It comes last, since it leaves two servers."""
    # Ray reads its variables as it is imported, and the page has only now set them.
    import ray

    spread = runpy.run_path("clients/examples/ray_rollouts.py", run_name="__ray__")["spread"]
    agent, gate, steps = lucidgym.load_policy(AGENT), tmp_path / "gate", []

    def policy(observations):
        """Each task has a copy of `steps`. In mid-episode, it leaves its process id and waits for the gate."""
        steps.append(None)
        if len(steps) == 50:
            (tmp_path / f"{os.getpid()}-{time.monotonic_ns()}.task").touch()
            while not gate.exists():
                time.sleep(0.05)
        return agent(observations)

    template = lucidgym.make_vec(ID, 4, URL, outputs=())
    template.close()
    wait_until(lambda: connections() == [0, 0, 0])
    with ray.init(address="auto"), ThreadPoolExecutor(1) as pool:
        result = pool.submit(spread, template, policy, range(0, 24, 4))
        try:
            wait_until(lambda: result.done() or len(list(tmp_path.glob("*.task"))) == 3)
            assert not result.done(), result.result()
            workers = {path.name.split("-")[0] for path in tmp_path.glob("*.task")}
            clients = subprocess.check_output(["ss", "-Htnp", "state", "established", "dport = :8443"], text=True)
            assert set(re.findall(r"pid=(\d+)", clients)) == workers
            assert len(workers - {str(os.getpid())}) == 3
            assert connections() == [1, 1, 1]
            # This namespace holds only what the page started.
            os.kill(int(re.search(r"pid=(\d+)", sockets("listening", PORTS[0])[0])[1]), signal.SIGKILL)
        finally:
            gate.touch()
        episodes = result.result(PATIENCE_SECONDS)
    assert len(list(tmp_path.glob("*.task"))) == 6 + 1
    assert_array_equal(episodes, played_alone(24))
