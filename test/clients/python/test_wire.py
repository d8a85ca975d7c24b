"""Clients that know only docs/protocol.md. They use nothing from `lucidgym`."""

import base64
import itertools
import json

import gymnasium
import msgpack
import numpy as np
import pytest
from websockets.sync.client import connect


def forbid(*what):
    raise AssertionError(f"a reply holds {what}, which the protocol rules out")


def read_json(frame):
    assert isinstance(frame, str)
    return json.loads(frame, parse_constant=forbid)


def read_binary(frame):
    reply = msgpack.unpackb(frame, ext_hook=forbid)
    # Timestamps are the one extension type that msgpack reads without its hook.
    json.dumps(reply, default=lambda value: isinstance(value, bytes) or forbid(value))
    return reply


@pytest.fixture
def speak(url):
    with connect(url, proxy=None, max_size=None) as socket:
        ids = itertools.count()

        def start(write, read):
            def call(op, **fields):
                id = next(ids)
                socket.send(write({"id": id, "op": op, **fields}))
                reply = read(socket.recv(30))
                assert reply["id"] == id
                return reply["result"] if "result" in reply else reply["error"]

            assert call("hello", protocol=1)["protocol"] == 1
            return call

        yield start


def test_a_json_client_plays_gymnasiums_episode(speak):
    call = speak(json.dumps, read_json)
    theirs = gymnasium.make("CartPole-v1")
    made = call("make", name="CartPole-v1", autoreset="disabled")
    env = made["env"]
    assert [float(bound) for bound in made["spec"]["observationSpace"]["low"]] == list(theirs.observation_space.low)

    seed = 2**64 - 1
    assert call("reset", env=env, seed=seed)["field"] == "seed"
    assert call("reset", env=env, seed=str(seed))["observation"]["data"] == theirs.reset(seed=seed)[0].tolist()
    snapshot = call("snapshot", env=env)["snapshot"]
    assert base64.b64encode(base64.b64decode(snapshot, validate=True)).decode() == snapshot

    seen, terminated = [], False
    while not terminated:
        result = call("step", env=env, actions=1)
        observation, reward, terminated, truncated, _ = theirs.step(1)
        assert result["observation"]["data"] == pytest.approx(observation, abs=1e-6)
        outcome = [result[name]["data"] for name in ("reward", "terminated", "truncated")]
        assert outcome == [[reward], [terminated], [truncated]]
        seen += result["observation"]["data"]
    assert call("step", env=env, actions=1)["code"] == "reset_needed"

    call("restore", env=env, snapshot=snapshot)
    rollout = call("rollout", env=env, actions=[[1]] * 50)
    assert (rollout["observation"]["shape"], rollout["length"]["data"]) == ([50, 1, 4], [len(seen) // 4])
    assert rollout["observation"]["data"][: len(seen)] == seen


@pytest.mark.parametrize("codec", [(msgpack.packb, read_binary), (json.dumps, read_json)], ids=["binary", "json"])
def test_every_reply_is_plain(speak, codec):
    call = speak(*codec)
    assert {"CartPole-v1", "dream/CartPole-v1"} <= {spec["id"] for spec in call("list")["envs"]}
    for autoreset in ("next-step", "same-step", "disabled"):
        env = call("make", name="CartPole-v1", rows=2, autoreset=autoreset, outputs=["latent"])["env"]
        assert set(call("reset", env=env, seed=[1, None])) == {"observation", "info"}
        stepped = {"observation", "info", "reward", "terminated", "truncated"}
        stepped |= {"final"} if autoreset == "same-step" else set()
        assert set(call("step", env=env, actions=[0, 1])) == stepped
        assert set(call("rollout", env=env, actions=[[0, 1], [1, 0]])) == stepped | {"length"}
        assert set(call("restore", env=env, **call("snapshot", env=env))) == {"observation", "info"}
        assert set(call("imagine", env=env)) == {"env", "spec", "rows", "autoreset", "outputs", "observation", "info"}
        assert call("close", env=env) == {}
        assert set(call("close", env=env)) == {"code", "message", "field"}
    assert call("explain", name="dream/CartPole-v1")["equations"]


def test_array_bytes_are_read_at_every_alignment(speak):
    call = speak(msgpack.packb, read_binary)
    env = call("make", name="CartPole-v1")["env"]
    state = np.array([0.1, -0.2, 0.03, 0.4], "<f8")
    for padding in range(8):
        wire = {"dtype": "float64", "shape": [1] * padding + [4], "data": state.tobytes()}
        assert call("reset", env=env, state=wire)["observation"]["data"] == state.astype("<f4").tobytes()
