"""No sampled point lies outside the shield's bounds on a tape, or on the state behind an observation."""

import math
from fractions import Fraction

import numpy as np
import pytest

from lucidgym.shield_bounds import FUNCTIONS, TapeBounds, squared_radii
from lucidgym.shield_readings import readings_of

VALUES = {
    "sin": math.sin,
    "cos": math.cos,
    "tan": math.tan,
    "tanh": math.tanh,
    "abs": abs,
    "sign": np.sign,
    "exp": lambda x: math.exp(min(x, 200)),
    "log": lambda x: math.log(max(x, 5e-324)),
    "sqrt": lambda x: math.sqrt(max(x, 0)),
    "step": lambda x: x > 0,
    "wrap": lambda x: (x + math.pi) % math.tau - math.pi,
}


def intervals(random, count):
    middles, halves = 4 * random.normal(size=count), 10 ** random.uniform(-8, 1, count)
    return list(zip((middles - halves).tolist(), (middles + halves).tolist(), strict=True))


def bounds_of(*operations, inputs=1):
    return TapeBounds({"inputs": inputs, "operations": operations, "outputs": [inputs + len(operations) - 1]})


def raised(exponent):
    return lambda x: x**exponent if x > 0 or (x < 0 and exponent % 1 == 0) else 0


@pytest.mark.parametrize(
    ("operation", "value"),
    [([name, 0], VALUES[name]) for name in FUNCTIONS] + [(["^", 0, n], raised(n)) for n in (-2, -1, -0.5, 1.5, 2, 3)],
)
def test_each_function_is_within_its_bound(operation, value):
    bounds, bounded = bounds_of(operation), 0
    for low, high in intervals(np.random.default_rng(0), 500):
        if found := bounds([(low, high)]):
            points = [*np.linspace(low, high, 20).tolist(), min(max(0.0, low), high)]
            assert all(found[0][0] <= value(x) <= found[0][1] for x in points)
            bounded += 1
    assert bounded > 400


def test_sums_and_products_are_rounded_outward():
    bounds = bounds_of(["interval", 0.1, 0.1], ["*", 0, 2], ["+", 3, 1], inputs=2)
    for x, y in np.random.default_rng(0).normal(size=(500, 2)).tolist():
        [(low, high)] = bounds([(x, x), (y, y)])
        assert Fraction(low) < Fraction(x) * Fraction(0.1) + Fraction(y) < Fraction(high)


def test_a_pole_or_an_overflow_gives_no_bound():
    assert bounds_of(["^", 0, -1])([(-1, 1)]) is None
    assert bounds_of(["tan", 0])([(1, 2)]) is None
    assert bounds_of(["^", 0, 400])([(9, 10)]) is None
    assert bounds_of(["sin", 0])([(0, math.inf)]) is None
    assert bounds_of(["interval", -1, 1], ["^", 1, -1], ["*", 0, 2])([(0, 0)]) is None


def test_the_radius_of_each_state_is_within_its_bound():
    random = np.random.default_rng(0)
    for _ in range(200):
        centre, matrix, box = random.normal(size=3), random.normal(size=(3, 3)), intervals(random, 3)
        least, most = squared_radii(centre.tolist(), matrix.tolist(), box)
        radii = (((random.uniform(*np.transpose(box), (50, 3)) - centre) @ matrix.T) ** 2).sum(axis=1)
        assert least <= radii.min() <= radii.max() <= most


def test_the_state_behind_an_observation_is_within_its_box():
    variables = [
        {"name": "scaled", "scale": -3},
        {"name": "turning", "observedAs": "cos-sin", "at": [4, 0], "amplitudes": [2, -0.5]},
        {"name": "wrapped", "scale": 0.1},
        {"name": "clipped", "scale": 2, "clip": [-0.3, None]},
    ]
    structure = {"observationSpace": {"low": [None] * 6}, "variables": variables, "derived": [{"at": 2}]}
    readings = readings_of({"structure": structure, "wraps": [{"name": "wrapped", "from": 0}]})
    near = [0, math.pi, -7, 0]
    for state in (near + np.random.default_rng(0).uniform(-3, 3, (1000, 4))).tolist():
        scaled, turning, wrapped, clipped = state
        waves = 2 * math.cos(turning), -0.5 * math.sin(turning)
        seen = np.float32([waves[1], scaled / -3, 9, wrapped % math.tau / 0.1, waves[0], max(clipped / 2, -0.3)])
        for reading, value, centre in zip(readings, state, near, strict=True):
            low, high = reading.interval(seen.tolist(), centre)
            assert low <= value <= high
            assert high - low < 1e-5 or (reading.name == "clipped" and value <= -0.6)
