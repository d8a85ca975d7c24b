"""Fits PySINDy to each generated system's JSON file, and prints the error of the best right-hand side that it finds.

It is told the inputs' true delay and lags, and its library, window and threshold are chosen by the true error. So the
figure is the most that tuning these could give. The regression is in weak form: each step's change is set against the
trapezoid rule for the library, under that step's input, and both sides are averaged over a window.
"""

import itertools
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pysindy
from numpy.typing import NDArray

Array = NDArray[np.float64]

LIBRARIES = ["trigonometric", "polynomial", "implicit", "implicit, without constant coupling"]
WINDOWS = [1, 5, 15]
# For columns and a target that each have the norm 1.
THRESHOLDS = [0.001, 0.003, 0.01, 0.03, 0.1]
RIDGE = 1e-9


def library(name: str, state: Array, inputs: Array, is_angle: NDArray[np.bool_]) -> tuple[Array, Array]:
    """The features, and the factors by which any acceleration may be a feature too, as in SINDy-PI."""
    positions, rates = np.split(state, 2, axis=1)
    angles, lengths, one = positions[:, is_angle], positions[:, ~is_angle], np.ones((len(state), 1))
    count = angles.shape[1]
    multiples = [k for k in itertools.product([-1, 0, 1], repeat=count) if k > (0,) * count]
    phases = np.column_stack([*(angles @ k for k in multiples), 2 * angles])
    shared = [one, inputs, rates * abs(rates), np.sign(rates), np.sin(phases), np.cos(phases)]
    powers = pysindy.PolynomialLibrary(degree=3 if name == "polynomial" else 1, include_bias=False)
    features = [*shared, np.asarray(powers.fit_transform(np.hstack([lengths, rates])))]
    if not name.startswith("implicit"):
        return np.hstack(features), one[:, :0]
    for i, j in itertools.combinations_with_replacement(range(rates.shape[1]), 2):
        features.append(rates[:, [i]] * rates[:, [j]] * np.sin(phases))
    return np.hstack(features), np.hstack([np.cos(phases), *([one] if name == "implicit" else [])])


def acting_inputs(system: dict[str, Any], actions: list[float]) -> tuple[Array, Array]:
    """The inputs after their delay and lags, at the start of each step and at its end."""
    width = len(system["inputs"])
    sent = np.reshape(actions, (-1, max(width, 1)))[:, :width]
    arrived = np.vstack([np.zeros((system["delay"], width)), sent])[: len(sent)]
    if not system["lags"]:
        return arrived, arrived
    lagged, kept = np.zeros((len(sent) + 1, width)), np.exp(-system["dt"] / np.array(system["lags"]))
    for t, each in enumerate(arrived):
        lagged[t + 1] = each + kept * (lagged[t] - each)
    return lagged[:-1], lagged[1:]


def steps_of(system: dict[str, Any], log: dict[str, Any], name: str, is_angle: NDArray[np.bool_]) -> Array:
    """A row for each step: the features, each acceleration times each factor, and then the accelerations."""
    states = np.reshape(log["observations"], (-1, 2 * len(is_angle)))
    first, last = acting_inputs(system, log["actions"])
    ends = library(name, states[:-1], first, is_angle), library(name, states[1:], last, is_angle)
    features, factors = ((a + b) / 2 for a, b in zip(*ends, strict=True))
    accelerations = np.diff(states[:, len(is_angle) :], axis=0) / system["dt"]
    return np.hstack([features, *(each[:, None] * factors for each in accelerations.T), accelerations])


def averaged(rows: Array, window: int) -> Array:
    weights = np.sin(np.pi * np.arange(1, window + 1) / (window + 1)) ** 2
    return np.asarray(np.lib.stride_tricks.sliding_window_view(rows, window, axis=0) @ weights)


def regress(triangle: Array, target: int, left_out: list[int], threshold: float) -> Array:
    """The coefficient of every column in the equation for the column `target`."""
    norms = np.linalg.norm(triangle, axis=0)
    used = np.setdiff1d(np.flatnonzero(norms), left_out)
    optimizer = pysindy.STLSQ(threshold=threshold, alpha=RIDGE)
    optimizer.fit(triangle[:, used] / norms[used], triangle[:, [target]] / norms[target])
    coefficients = np.zeros(len(norms))
    coefficients[used] = optimizer.coef_[0] * norms[target] / norms[used]
    return coefficients


def best_error(system: dict[str, Any]) -> float:
    names = [each["name"] for each in system["variables"]]
    n = len(names) // 2
    is_angle = np.array([each["kind"] == "angle" for each in system["variables"][:n]])
    acting = [f"{name}_lagged" if system["lags"] else name for name in system["inputs"]]
    state, inputs, truth = (
        np.array([[sample[field][key] for key in keys] for sample in system["samples"]])
        for field, keys in [("values", names), ("values", acting), ("derivatives", names[n:])]
    )
    errors = []
    for name in LIBRARIES if is_angle.any() else ["trigonometric", "polynomial"]:
        logs = [steps_of(system, log, name, is_angle) for log in system["logs"]]
        features, factors = library(name, state, inputs, is_angle)
        plain, columns = features.shape[1], logs[0].shape[1]
        targets = list(range(columns - n, columns))
        for window in WINDOWS:
            # Least squares on the triangular factor gives the same answers, from far fewer rows.
            triangle = np.linalg.qr(np.vstack([averaged(log, window) for log in logs]), mode="r")
            for threshold in THRESHOLDS:
                rows = []
                for i, target in enumerate(targets):
                    itself = [plain + (i + 1) * factors.shape[1] - 1] if name == "implicit" else []
                    rows.append(regress(triangle, target, targets + itself, threshold))
                found = np.array(rows)
                mass = np.eye(n) - np.einsum("ijk,tk->tij", found[:, plain:-n].reshape(n, n, -1), factors)
                try:
                    solved = np.linalg.solve(mass, (features @ found[:, :plain].T)[..., None])[..., 0]
                except np.linalg.LinAlgError:
                    continue
                errors.append(np.max(np.linalg.norm(solved - truth, axis=0) / np.linalg.norm(truth, axis=0)))
    return float(np.nanmin(errors))


if __name__ == "__main__":
    for path in sys.argv[1:]:
        print(best_error(json.loads(Path(path).read_text())), flush=True)
