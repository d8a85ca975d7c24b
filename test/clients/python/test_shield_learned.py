"""The shield on runs of `lucidgym.learn`, with continuous and multi-discrete actions in their own spaces."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from conftest import ROOT
from gymnasium import spaces
from shield_systems import Rod, Still, Tanks, command, decisions, prove

import lucidgym

#: Replaces a run's agent with one that drains each tank above 0, and fills it below.
NEVER_RESTS = """
import { Agent, loadAgent, saveAgent } from "./dist/training/agent/index.js";
const { agent: { shape }, origin } = await loadAgent(process.argv[1]);
const agent = new Agent({ ...shape, hidden: [] });
agent.policy.network.parameters.set([[1, 0, -1, 0, 0, 0], [0, 0, 0, 1, 0, -1], [0, -1, 0, 0, -1, 0]].flat());
await saveAgent(process.argv[1], agent, origin);
"""


@pytest.fixture(scope="module")
def proofs(tmp_path_factory):
    return {system: prove(system, tmp_path_factory.mktemp(system.__name__)) for system in (Rod, Tanks)}


def torque(value):
    return (np.float32([value]),)


@pytest.mark.parametrize(("system", "constant"), [(Rod, torque(2)), (Tanks, np.array([1, 4]))])
def test_policies_that_fail_alone_stay_safe(proofs, system, constant):
    system.action_space.seed(0)
    for policy in (system.action_space.sample, lambda: constant):
        alone, env = system(), lucidgym.Shield(system(), proofs[system])
        alone.reset(seed=0)
        assert not all(alone.step(policy()) and alone.is_safe() for _ in range(500))
        env.reset(seed=0)
        changed = 0
        for _ in range(500):
            report = env.step(policy())[4]["shield"]
            assert report["covered"]
            assert env.unwrapped.is_safe()
            changed += report["intervened"]
        assert 0 < changed < 500


def test_the_agent_stays_covered_while_it_is_outside_an_ellipsoid_that_it_returns_to(proofs, tmp_path):
    run, proof = shutil.copytree(proofs[Tanks].parent / "run", tmp_path / "run"), tmp_path / "proof"
    subprocess.run(["node", "--input-type=module", "-e", NEVER_RESTS, run], cwd=ROOT, check=True)
    # Both levels swing by 0.08 at once, so no ellipsoid in this safe box holds every step.
    claim = [f"--{kind}={name}=-{end}:{end}" for name in "ab" for kind, end in (("start", 0.005), ("safe", 0.1))]
    command("verify", run, *claim, "--out", proof)
    argument = json.loads((proof / "proof.json").read_text())["argument"]
    assert argument["returns"] > 1
    centre, matrix = (np.array(argument["ellipsoid"][part]) for part in ("centre", "matrix"))
    agent, tanks, excursions = lucidgym.load_policy(proof), Tanks(), 0
    env = lucidgym.Shield(tanks, proof)
    for turn in np.linspace(0, 2 * np.pi, 300):
        tanks.levels = centre + np.linalg.solve(matrix, 0.999 * np.array([np.cos(turn), np.sin(turn)]))
        tanks.reset = lambda **_: (np.float32(tanks.levels), {})
        observation, _ = env.reset()
        for _ in range(2 * argument["returns"]):
            observation, *_, info = env.step(agent(observation))
            assert info["shield"]["covered"]
            assert not info["shield"]["intervened"]
            excursions += np.linalg.norm(matrix @ (tanks.levels - centre)) > 1
    assert excursions > 0


def test_a_continuous_action_is_clipped_and_one_that_is_no_number_is_replaced(proofs):
    env, agent = lucidgym.Shield(Rod(), proofs[Rod]), lucidgym.load_policy(proofs[Rod])
    env.reset(seed=0)
    observation, *_, info = env.step(torque(-50))
    assert (info["shield"]["intervened"], info["shield"]["action"]) == (False, torque(-2))
    for value in (np.nan, np.inf):
        expected = agent(observation)
        observation, *_, info = env.step(torque(value))
        assert (info["shield"]["intervened"], info["shield"]["action"]) == (True, expected)


def test_python_and_typescript_decide_alike(proofs):
    random, rod = np.random.default_rng(0), Rod()
    angles = []
    for rod.angle, rod.rate in random.uniform(-1, 1, (500, 2)) * [0.5, 1.5]:
        angles.append(rod._observed())
    for system, observations in ((Rod, angles), (Tanks, np.float32(random.uniform(-0.6, 0.6, (500, 2))))):
        system.action_space.seed(0)
        ours, theirs = decisions(system, proofs[system], observations, [system.action_space.sample() for _ in angles])
        assert ours == theirs
        assert {(True, True), (True, False), (False, False)} <= set(ours)


def test_it_refuses_spaces_that_only_flatten_alike(proofs):
    with pytest.raises(ValueError, match=r"action_space is .* was made for MultiDiscrete\(\[3 3\], start=\[-1  4\]\)"):
        lucidgym.Shield(Still(Tanks.observation_space, spaces.MultiDiscrete([3, 3])), proofs[Tanks])
    renamed = spaces.Dict([(key.upper(), part) for key, part in Rod.observation_space.items()])
    with pytest.raises(ValueError, match="observation_space is Dict"):
        lucidgym.Shield(Still(renamed, Rod.action_space), proofs[Rod])
