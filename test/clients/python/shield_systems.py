"""Small systems with awkward spaces, which `lucidgym.learn` fits and `verify` proves in a few seconds."""

import json
import math
import subprocess
import warnings
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

import lucidgym
from lucidgym.command import serve_command
from lucidgym.own_spaces import OwnSpaces


def command(*arguments):
    subprocess.run([*serve_command()[:-1], *map(str, arguments)], check=True, capture_output=True, timeout=120)


class Rod(gymnasium.Env):
    """An inverted pendulum with a continuous torque. Its rate comes first, and then its sine and its cosine."""

    observation_space = spaces.Dict(
        [("rate", spaces.Box(-np.inf, np.inf, (1,))), ("direction", spaces.Box(-1, 1, (2,)))]
    )
    action_space = spaces.Tuple([spaces.Box(-2, 2, (1,))])
    imagined_steps = 40_000
    claim = ("--start", "angle=-0.1:0.1", "--start", "rate=-0.1:0.1", "--safe", "angle=-0.5:0.5")
    description = {  # noqa: RUF012
        "dt": 0.05,
        "variables": [
            {"name": "angle", "unit": "rad", "kind": "angle", "observedAs": "cos-sin", "at": [2, 1]},
            {"name": "rate", "unit": "rad/s", "kind": "rate", "of": "angle", "scale": 4, "at": 0},
        ],
    }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.angle, self.rate = self.np_random.uniform(-0.1, 0.1, 2)
        return self._observed(), {}

    def step(self, action):
        assert action in self.action_space
        self.rate += 0.05 * (2 * math.sin(self.angle) + 3 * float(action[0][0]))
        self.angle += 0.05 * self.rate
        return self._observed(), -(self.angle**2) - 0.1 * self.rate**2, False, False, {}

    def is_safe(self):
        return abs(self.angle) <= 0.5

    def _observed(self):
        direction = np.float32([math.sin(self.angle), math.cos(self.angle)])
        return {"rate": np.float32([self.rate / 4]), "direction": direction}


class Tanks(gymnasium.Env):
    """Two levels that run away by themselves. Each has a pump that drains, rests or fills."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.MultiDiscrete([3, 3], start=[-1, 4])
    imagined_steps = 8000
    claim = (*("--start", "a=-0.1:0.1", "--start", "b=-0.1:0.1"), *("--safe", "a=-0.6:0.6", "--safe", "b=-0.6:0.6"))
    description = {"variables": [{"name": name, "unit": "m", "kind": "other"} for name in "ab"]}  # noqa: RUF012

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.levels = self.np_random.uniform(-0.1, 0.1, 2)
        return np.float32(self.levels), {}

    def step(self, action):
        assert action in self.action_space
        self.levels = 1.02 * self.levels + 0.08 * (np.asarray(action) - [0, 5])
        return np.float32(self.levels), -float(self.levels @ self.levels), False, False, {}

    def is_safe(self):
        return np.abs(self.levels).max() <= 0.6


def prove(system, folder):
    """Learns `system`, and gives the folder of its proof."""
    env, run = gymnasium.wrappers.TimeLimit(system(), 30), folder / "run"
    steps = {"real_steps": 150, "imagined_steps": system.imagined_steps}
    lucidgym.learn(env, **steps, description=system.description, out=run, progress=False)
    command("verify", run, *system.claim, "--out", folder / "proof")
    return folder / "proof"


class Still(gymnasium.Env):
    """It has the given spaces, and shows whichever observation its reset is handed."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        return options["observation"], {}


def decisions(env, folder, observations, actions):
    """For each observation and action, in Python and in TypeScript: whether it is covered, and allowed."""
    shield, ours = lucidgym.Shield(Still(env.observation_space, env.action_space), folder), []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for observation, action in zip(observations, actions, strict=True):
            _, info = shield.reset(options={"observation": observation})
            ours.append((info["shield"]["covered"], shield.allows(action)))
    own = OwnSpaces(env.observation_space, env.action_space)
    request = {
        "folder": str(folder),
        "observations": [own.observation.flatten(each).tolist() for each in observations],
        "actions": [own.action.to_wire(each).tolist() for each in actions],
    }
    script = Path(__file__).parents[2] / "support" / "shield-decisions.mjs"
    printed = subprocess.run(["node", script], input=json.dumps(request), capture_output=True, text=True, check=True)
    theirs = json.loads(printed.stdout)
    return ours, list(zip(map(bool, theirs["covered"]), map(bool, theirs["allowed"]), strict=True))
