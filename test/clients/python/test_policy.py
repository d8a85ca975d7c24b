"""`load_policy` against the TypeScript agent that wrote the file."""

import json
import subprocess

import numpy as np
import pytest
from conftest import ROOT

from lucidgym import load_policy

WRITER = """
import { Agent, saveAgent } from "./dist/training/agent/index.js";
import { Random } from "./dist/numerics/random.js";
const spaces = {
  discrete: { type: "discrete", n: 4 },
  box: { type: "box", low: [0, -Infinity, -1], high: [5, Infinity, Infinity] },
};
const observationSpace = { type: "box", low: [0, 0, 0], high: [1, 1, 1] };
const agent = Agent.create({ observationSpace, actionSpace: spaces[process.argv[2]] }, 0);
const random = new Random(1);
agent.policy.network.initialise(random, 3);
agent.policy.scaler.include([1, 2, 3, 2, 2.1, -3]);
await saveAgent(process.argv[1], agent, { env: "Any-v0", settings: {}, seed: "0", steps: 0, training: {} });
const observations = Float32Array.from({ length: 300 }, () => 2 * random.gaussian());
console.log(JSON.stringify([[...observations], [...agent.policy.actor()(observations)]]));
"""


def write_agent(folder, space):
    printed = subprocess.check_output(["node", "--input-type=module", "-e", WRITER, folder, space], cwd=ROOT)
    return (np.reshape(each, (100, -1)) for each in json.loads(printed))


def test_discrete_actions_are_those_of_typescript(tmp_path):
    observations, actions = write_agent(tmp_path, "discrete")
    policy = load_policy(tmp_path)
    assert len(np.unique(actions)) > 1
    assert policy(observations).tolist() == actions[:, 0].tolist()
    assert type(policy(observations[0].tolist())) is int


def test_continuous_actions_are_those_of_typescript(tmp_path):
    observations, actions = write_agent(tmp_path, "box")
    policy = load_policy(str(tmp_path / "agent.safetensors"))
    np.testing.assert_allclose(policy(observations), actions, atol=2e-4)
    assert (policy(observations[0]).shape, policy(observations[0]).dtype) == ((3,), np.float32)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda content: content[:-1], "checksum"),
        (lambda content: content[:-9] + b"x" + content[-8:], "checksum"),
        (lambda content: content[:50], "is damaged"),
        (lambda _: b"", "is damaged"),
        (lambda content: content.replace(b'version\\":1', b'version\\":3'), "format version 3.*upgrade"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, edit, message):
    write_agent(tmp_path, "discrete")
    path = tmp_path / "agent.safetensors"
    path.write_bytes(edit(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        load_policy(tmp_path)


def test_a_missing_agent_and_bad_observations_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="lucidgym train"):
        load_policy(tmp_path)
    write_agent(tmp_path, "discrete")
    with pytest.raises(ValueError, match="observations of 3 values"):
        load_policy(tmp_path)([1, 2])
    with pytest.raises(ValueError, match="not finite"):
        load_policy(tmp_path)([1, 2, np.nan])
