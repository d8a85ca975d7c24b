"""The shield on Gymnasium's own CartPole, with the proof of the shipped agent."""

import json
import pickle
import shutil

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import Autoreset, TransformAction
from shield_systems import Still, command, decisions

import lucidgym
from lucidgym.shield_proof import load_proved_set

pytestmark = pytest.mark.filterwarnings("error:.*nothing is guaranteed")


@pytest.fixture(scope="module")
def proof(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shield") / "proof"
    command("verify", "dream/CartPole-v1", "--out", folder)
    return folder


@pytest.fixture
def copied(proof, tmp_path):
    return shutil.copytree(proof, tmp_path / "proof")


def cartpole(**arguments):
    return gymnasium.make("CartPole-v1", **arguments)


def states_near_the_boundary(proof, count):
    ellipsoid = json.loads((proof / "proof.json").read_text())["argument"]["ellipsoid"]
    random = np.random.default_rng(0)
    points = random.normal(size=(count, 4))
    points *= random.uniform(0.8, 1.05, (count, 1)) / np.linalg.norm(points, axis=1, keepdims=True)
    return ellipsoid["centre"] + np.linalg.solve(ellipsoid["matrix"], points.T).T


def hostile(observation):
    return int(observation[2] + 0.5 * observation[3] < 0)


@pytest.mark.parametrize("policy", [lambda _: 1, hostile, lambda observation: observation.tobytes()[0] % 2])
def test_no_policy_falls(proof, policy):
    env, agent = lucidgym.Shield(cartpole(), proof), lucidgym.load_policy(proof)
    for seed in range(3):
        observation, info = env.reset(seed=seed)
        assert info["shield"] == {"covered": True}
        changed = 0
        for _ in range(500):
            wanted, own, allowed = policy(observation), agent(observation), env.allows(policy(observation))
            observation, _, terminated, _, info = env.step(wanted)
            assert not terminated
            assert info["shield"] == {"covered": True, "intervened": not allowed, "action": wanted if allowed else own}
            assert allowed or wanted != own
            changed += not allowed
        assert 0 < changed < 400


def test_it_changes_none_of_the_agents_actions(proof):
    env, agent = lucidgym.Shield(cartpole(), proof), lucidgym.load_policy(proof)
    observation, _ = env.reset(seed=0)
    for _ in range(500):
        observation, *_, info = env.step(agent(observation))
        assert not info["shield"]["intervened"]


def test_gymnasiums_next_state_is_within_the_bound(proof):
    proved, env = load_proved_set(proof), cartpole().unwrapped
    for i, state in enumerate(states_near_the_boundary(proof, 2000)):
        if abs(state[2]) > 0.2:
            continue
        env.reset(seed=0)
        env.state = state
        low, high = np.transpose(proved.successors(proved.states_of(np.float32(state).tolist()), [i % 2]))
        env.step(i % 2)
        assert ((low <= env.state) & (env.state <= high) & (high - low < 1e-4)).all()


def test_python_and_typescript_decide_alike(proof):
    states = np.float32(states_near_the_boundary(proof, 2000))
    ours, theirs = decisions(cartpole(), proof, states, [i % 2 for i in range(len(states))])
    assert ours == theirs
    assert len(set(ours)) == 4


@pytest.mark.parametrize("action", [2, -1, 0.5, float("nan")])
def test_the_agent_replaces_an_action_that_is_no_choice(proof, action):
    env = lucidgym.Shield(cartpole(), proof)
    observation, _ = env.reset(seed=0)
    expected = {"covered": True, "intervened": True, "action": lucidgym.load_policy(proof)(observation)}
    assert env.step(action)[4]["shield"] == expected


def test_choices_may_start_anywhere(proof):
    env = lucidgym.Shield(TransformAction(cartpole(), lambda action: action - 5, spaces.Discrete(2, start=5)), proof)
    env.reset(seed=0)
    reports = [env.step(6)[4]["shield"] for _ in range(200)]
    assert {(each["covered"], each["intervened"], each["action"]) for each in reports} == {(1, 0, 6), (1, 1, 5)}


def test_outside_the_proved_set_the_agent_acts_until_the_state_is_back(proof):
    env, agent = lucidgym.Shield(cartpole(), proof), lucidgym.load_policy(proof)
    with pytest.warns(UserWarning, match="outside the proved set, so nothing is guaranteed"):
        observation, info = env.reset(seed=0, options={"low": 0.1, "high": 0.1})
    steps = 0
    while not info["shield"]["covered"]:
        own = agent(observation)
        observation, _, terminated, truncated, info = env.step(1 - own)
        assert (info["shield"]["action"], info["shield"]["intervened"], terminated or truncated) == (own, True, False)
        steps += 1
    assert steps > 0


def test_it_notices_other_physics_and_hands_over_for_the_episode(proof):
    env = lucidgym.Shield(cartpole(), proof)
    env.reset(seed=0)
    env.unwrapped.force_mag = 10.1
    with pytest.warns(UserWarning, match="a step that the proof's model rules out"):
        assert not env.step(1)[4]["shield"]["covered"]
    env.unwrapped.force_mag = 10
    assert not any(env.step(1)[4]["shield"]["covered"] for _ in range(100))
    assert env.reset(seed=0)[1]["shield"]["covered"]


def test_it_works_among_gymnasiums_wrappers(proof):
    env = lucidgym.Shield(Autoreset(cartpole(max_episode_steps=20)), proof)
    env.reset(seed=0)
    assert all(env.step(1)[4]["shield"]["covered"] for _ in range(100))
    assert pickle.loads(pickle.dumps(env.spec)).additional_wrappers[-1].kwargs == {"proof": str(proof)}
    vector = gymnasium.make_vec("CartPole-v1", 3, "sync", wrappers=[lambda each: lucidgym.Shield(each, proof)])
    vector.reset(seed=0)
    assert vector.step(np.array([0, 1, 7]))[4]["shield"]["intervened"].tolist() == [False, False, True]
    with pytest.raises(ValueError, match=r"must be a gymnasium\.Env"):
        lucidgym.Shield(vector, proof)


def test_it_refuses_a_step_without_a_state_or_with_a_batch(proof):
    env = lucidgym.Shield(cartpole(), proof)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="must be one action"):
        env.step([0, 1])


@pytest.mark.parametrize(
    ("env", "field"),
    [
        (lambda: gymnasium.make("Pendulum-v1"), "observation_space"),
        (lambda: gymnasium.wrappers.NormalizeObservation(cartpole()), "observation_space"),
        (lambda: Still(cartpole().observation_space, spaces.Discrete(3)), "action_space"),
        (lambda: Still(cartpole().observation_space, spaces.Box(-1, 1)), "action_space"),
    ],
)
def test_it_refuses_other_spaces(proof, env, field):
    with pytest.raises(ValueError, match=f"^{field} is .* was made for"):
        lucidgym.Shield(env(), proof)


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("proof.json", b'"proved"', b'"unknown"', "holds no proof: the answer there is unknown"),
        ("proof.json", b'"version": 1', b'"version": 2', "has format version 2, and this release reads up to 1"),
        ("proof.json", b'"returns": 1', b'"returns": 2', "proof.json has changed since the proof was made"),
        ("proof.json", b"{", b"", "proof.json is damaged"),
        ("model.json", b"0.02", b"0.03", "model.json has changed"),
        ("agent.safetensors", b"F32", b"F64", "agent.safetensors has changed"),
        ("certificate.safetensors", b"length", b"Length", "its checksum does not match"),
    ],
)
def test_it_refuses_a_changed_file(copied, file, old, new, cause):
    (copied / file).write_bytes((copied / file).read_bytes().replace(old, new, 1))
    with pytest.raises(ValueError, match=cause):
        lucidgym.Shield(cartpole(), copied)


def test_other_line_endings_are_no_change(copied):
    (copied / "proof.json").write_bytes((copied / "proof.json").read_bytes().replace(b"\n", b"\r\n"))
    assert lucidgym.Shield(cartpole(), copied).reset(seed=0)[1]["shield"]["covered"]


def test_it_refuses_a_finite_horizon_and_a_folder_without_a_proof(tmp_path):
    with pytest.raises(FileNotFoundError, match="verify --out"):
        lucidgym.Shield(cartpole(), tmp_path)
    command("verify", "dream/CartPole-v1", "--steps", 1, "--threads", 1, "--out", tmp_path)
    with pytest.raises(ValueError, match="needs an invariant set: run verify without --steps"):
        lucidgym.Shield(cartpole(), tmp_path)
