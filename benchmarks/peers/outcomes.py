"""Plays the agent in FOLDER in Gymnasium itself, and prints its mean return and how many episodes ended in failure."""

import argparse
import json

import gymnasium
from score import FIRST_SEED

from lucidgym import load_policy

#: The lander's reward for a crash, or for leaving the screen.
CRASH = -100

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env")
    parser.add_argument("folder")
    parser.add_argument("episodes", type=int)
    parser.add_argument("--gravity", type=float, help="of CartPole")
    arguments = parser.parse_args()
    env, policy = gymnasium.make(arguments.env), load_policy(arguments.folder)
    if arguments.gravity is not None:
        env.unwrapped.gravity = arguments.gravity  # type: ignore[attr-defined]
    total, failures = 0.0, 0
    for episode in range(arguments.episodes):
        observation, _ = env.reset(seed=FIRST_SEED + episode)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total += float(reward)
        failures += terminated and (reward == CRASH or not arguments.env.startswith("LunarLander"))
    outcome = {"episodes": arguments.episodes, "meanReturn": round(total / arguments.episodes, 2), "failures": failures}
    print(json.dumps(outcome))
