"""Balances Gymnasium's CartPole with no policy, by trying plans in a dream.

Run `python clients/examples/plan.py [URL] [SEED]`. With no URL, it starts a private server.
"""

import sys

import gymnasium
import numpy as np

import lucidgym

PLANS, STEPS = 96, 40
#: How many steps of the best plan are taken before planning again.
STRIDE = 4
#: The cost of each squared value of x, x_dot, theta and theta_dot. The reward alone is the same for every plan that
#: does not fall, and would let the cart drift off the track.
WEIGHTS = np.array([5.0, 1.0, 20.0, 0.2])


def balance(url: str | None, seed: int) -> float:
    """Plays one episode, and returns its return."""
    random = np.random.default_rng(seed)
    with gymnasium.make("CartPole-v1") as env, lucidgym.make("dream/CartPole-v1", url=url) as dream:
        observation, _ = env.reset(seed=seed)
        best, total = np.arange(STEPS) % 2, 0.0
        while True:
            # The first plan is the best so far, and each of the others has more of its actions flipped.
            plans = best ^ (random.random((PLANS, STEPS)) < np.linspace(0, 0.2, PLANS)[:, np.newaxis])
            dream.reset(options={"state": observation})
            mean, _, _ = dream.forecast(plans)  # [plans, steps, observation], in one request
            best = plans[(mean**2 @ WEIGHTS).sum(axis=1).argmin()]

            for action in best[:STRIDE]:
                observation, reward, terminated, truncated, _ = env.step(action)
                total += float(reward)
                if terminated or truncated:
                    return total
            best = np.append(best[STRIDE:], np.arange(STRIDE) % 2)


if __name__ == "__main__":
    url = sys.argv[1] if len(sys.argv) > 1 else None
    print(f"return {balance(url, int(sys.argv[2]) if len(sys.argv) > 2 else 0):.0f}")
