"""Bounds a proof's step, and a state's distance from its ellipsoid, in interval arithmetic with outward rounding."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Interval = tuple[float, float]
EVERYTHING: Interval = (-math.inf, math.inf)

#: A larger value counts as unbounded. No sum or product of two smaller ones overflows, so none is NaN.
_LARGEST = 1e150
#: `exp` is level above this.
_EXP_CEILING = 200.0
_SMALLEST = math.ulp(0.0)


def slack(size: float) -> float:
    """More than 4,000 roundings of numbers up to this size can add up to. It also covers the errors of `math`."""
    return size * 2**-40 + 1e-150


def _hull(*values: float) -> Interval:
    low, high = min(values), max(values)
    return low - slack(abs(low)), high + slack(abs(high))


def _wave(value: Callable[[float], float], slope: Callable[[float], float]) -> Callable[[float, float], Interval]:
    """By Taylor's theorem about the middle, since the second derivative of a sine or cosine is at most 1 in size."""

    def bound(low: float, high: float) -> Interval:
        middle, radius = (low + high) / 2, (high - low) / 2
        centre, reach = value(middle), abs(slope(middle)) * radius + radius * radius / 2 + slack(2 + abs(middle))
        return max(centre - reach, -1.0), min(centre + reach, 1.0)

    return bound


def _period_holding(low: float, high: float, period: float) -> int | None:
    """Periods are counted from the one that is centred on 0. None if a break lies near or between the ends."""
    rounding = slack(period + abs(low) + abs(high))
    first, last = (math.floor(end / period + 0.5) for end in (low - rounding, high + rounding))
    return first if first == last else None


def _tan(low: float, high: float) -> Interval:
    return EVERYTHING if _period_holding(low, high, math.pi) is None else _hull(math.tan(low), math.tan(high))


def _wrap(low: float, high: float) -> Interval:
    turns, rounding = _period_holding(low, high, math.tau), slack(math.pi + abs(low) + abs(high))
    if turns is None:
        return -math.pi - rounding, math.pi + rounding
    return low - turns * math.tau - rounding, high - turns * math.tau + rounding


def _power(exponent: float) -> Callable[[float, float], Interval]:
    """A fractional power of a negative number is 0. On each side of 0 a power is monotonic."""

    def raised(base: float) -> float:
        return math.pow(base, exponent) if base > 0 or (base < 0 and exponent % 1 == 0) else 0.0

    def bound(low: float, high: float) -> Interval:
        try:
            if low > 0 or high < 0:
                return _hull(raised(low), raised(high))
            return _hull(raised(low), 0.0, raised(high)) if exponent > 0 else EVERYTHING
        except OverflowError:
            return EVERYTHING

    return bound


#: Those of numerics/expression/expression.ts, each from the ends of its operand to the ends of its value.
FUNCTIONS: Mapping[str, Callable[[float, float], Interval]] = {
    "sin": _wave(math.sin, math.cos),
    "cos": _wave(math.cos, math.sin),
    "tan": _tan,
    "tanh": lambda low, high: _hull(math.tanh(low), math.tanh(high)),
    "abs": lambda low, high: (max(low, -high, 0.0), max(-low, high)),
    "sign": lambda low, high: (float((low > 0) - (low < 0)), float((high > 0) - (high < 0))),
    "exp": lambda low, high: _hull(math.exp(min(low, _EXP_CEILING)), math.exp(min(high, _EXP_CEILING))),
    "log": lambda low, high: _hull(math.log(max(low, _SMALLEST)), math.log(max(high, _SMALLEST))),
    "sqrt": _power(0.5),
    "step": lambda low, high: (float(low > 0), float(high > 0)),
    "wrap": _wrap,
}

#: Where the result goes, "+" or "*" or the bound on a function, and the places of the operands.
_Operation = tuple[int, Any, int, int]


class TapeBounds:
    """A tape is a list of operations, each on the inputs or on earlier ones. Its constants are intervals."""

    def __init__(self, tape: Mapping[str, Any]) -> None:
        self.inputs: int = tape["inputs"]
        self._outputs: list[int] = tape["outputs"]
        self._values: list[Interval] = [EVERYTHING] * (self.inputs + len(tape["operations"]))
        self._varying: list[_Operation] = []
        varies = set(range(self.inputs))
        for place, (name, *operands) in enumerate(tape["operations"], self.inputs):
            if name == "interval":
                self._values[place] = (float(operands[0]), float(operands[1]))
                continue
            first, second = operands if name in ("+", "*") else (operands[0], operands[0])
            if not (0 <= first < place and 0 <= second < place):
                raise ValueError(f"operation {place} reads a later one")
            rule = name if name in ("+", "*") else _power(operands[1]) if name == "^" else FUNCTIONS[name]
            operation = (place, rule, first, second)
            # What depends on no input is bounded once. If it has no bound, every call finds that out again.
            if first in varies or second in varies or not _run([operation], self._values):
                varies.add(place)
                self._varying.append(operation)

    def __call__(self, inputs: Sequence[Interval]) -> list[Interval] | None:
        """Holds the outputs for all inputs and constants within their intervals. None where there is no bound."""
        values = [*inputs, *self._values[self.inputs :]]
        if all(-_LARGEST < low <= high < _LARGEST for low, high in inputs) and _run(self._varying, values):
            return [values[place] for place in self._outputs]
        return None


def _run(operations: Sequence[_Operation], values: list[Interval]) -> bool:
    after, down, up = math.nextafter, -math.inf, math.inf
    for place, rule, first, second in operations:
        (a, b), (c, d) = values[first], values[second]
        if rule == "*":
            products = (a * c, a * d, b * c, b * d)
            low, high = after(min(products), down), after(max(products), up)
        elif rule == "+":
            low, high = after(a + c, down), after(b + d, up)
        else:
            low, high = rule(a, b)
        if not -_LARGEST < low <= high < _LARGEST:
            return False
        values[place] = low, high
    return True


def squared_radii(centre: Sequence[float], matrix: Sequence[Sequence[float]], box: Sequence[Interval]) -> Interval:
    """Holds |matrix (x - centre)|^2 for each x of the box. It is at most 1 within the ellipsoid."""
    if not all(-_LARGEST < low <= high < _LARGEST for low, high in box):
        return 0.0, math.inf
    parts = [
        ((low + high) / 2 - at, (high - low) / 2 + slack(abs(low) + abs(high) + abs(at)))
        for (low, high), at in zip(box, centre, strict=True)
    ]
    least = most = 0.0
    for row in matrix:
        middle = radius = 0.0
        for weight, (offset, half) in zip(row, parts, strict=True):
            middle += weight * offset
            radius += abs(weight) * half
        nearest, farthest = max(abs(middle) - radius, 0.0), abs(middle) + radius
        least += nearest * nearest
        most += farthest * farthest
    return least - slack(least), most + slack(most)
