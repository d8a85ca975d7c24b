"""From an observation to the box of states that can give it. It inverts `Layout.observe` of envs/core/layout.ts."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .shield_bounds import EVERYTHING, Interval, slack

#: Twice the relative error that a proof allows for a rounding to float32.
FLOAT32_ERROR = 2**-22
_SMALLEST_FLOAT32 = 2**-149


def unrounded(value: float) -> Interval:
    """Holds each number that float32 may round to `value`, and each that it may round `value` to."""
    error = abs(value) * FLOAT32_ERROR + _SMALLEST_FLOAT32
    return value - error, value + error


class Reading(NamedTuple):
    """How one variable is observed."""

    name: str
    #: Its place in the observation, or those of its cosine and sine.
    slots: Sequence[int]
    scale: float
    amplitudes: Sequence[float]
    clip: Interval
    wraps: bool

    def interval(self, observation: Sequence[float], near: float) -> Interval:
        """In SI units. Of an angle whose turns are not counted, it takes the turn that is nearest to `near`."""
        if len(self.slots) == 2:
            cos, sin = (observation[slot] / size for slot, size in zip(self.slots, self.amplitudes, strict=True))
            angle = math.atan2(sin, cos)
            low, high = angle - FLOAT32_ERROR, angle + FLOAT32_ERROR
        else:
            low, high = unrounded(observation[self.slots[0]])
            # A reading that stands at its clip says nothing of how far the variable has gone on.
            low, high = -math.inf if low <= self.clip[0] else low, math.inf if high >= self.clip[1] else high
            low, high = sorted((low * self.scale, high * self.scale))
            if not self.wraps:
                return low, high
        if not math.isfinite(high - low):
            return EVERYTHING
        shift = math.tau * math.floor((near - low) / math.tau + 0.5)
        rounding = slack(abs(shift) + abs(low) + abs(high))
        return low + shift - rounding, high + shift + rounding


def interval_of(ends: Sequence[float | None]) -> Interval:
    """JSON has no infinity, so an open end is null there."""
    low, high = ends
    return -math.inf if low is None else low, math.inf if high is None else high


def readings_of(model: Mapping[str, Any]) -> list[Reading]:
    """For each variable of a model's file. Those that state no place take the free ones in order."""
    structure = model["structure"]
    width = len(structure["observationSpace"]["low"])
    variables = structure.get("variables") or [{"name": f"obs_{i}"} for i in range(width)]

    def stated(part: Mapping[str, Any]) -> list[int]:
        at = part.get("at", [])
        return at if isinstance(at, list) else [at]

    taken = {slot for part in [*variables, *structure.get("derived", [])] for slot in stated(part)}
    free = (slot for slot in range(width) if slot not in taken)
    return [
        Reading(
            name=variable["name"],
            slots=stated(variable) or list(itertools.islice(free, 2 if "observedAs" in variable else 1)),
            scale=variable.get("scale", 1.0),
            amplitudes=variable.get("amplitudes", (1.0, 1.0)),
            clip=interval_of(variable.get("clip", (None, None))),
            wraps=any(wrap["name"] == variable["name"] for wrap in model["wraps"]),
        )
        for variable in variables
    ]
