"""The protocol's results in the forms that Gymnasium uses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .values import Array, read_array, read_row, read_values, view_array

Info = dict[str, Any]
#: For each output that is a vector of quantities: their names. For one that is a choice: an array of its values.
Labels = Mapping[str, list[str] | Array]


def read_labels(outputs: Iterable[Mapping[str, Any]]) -> Labels:
    labels: dict[str, list[str] | Array] = {}
    for output in outputs:
        if "labels" in output:
            labels[output["name"]] = [label["name"] for label in output["labels"]]
        elif "choices" in output:
            labels[output["name"]] = np.array(output["choices"], object)
    return labels


@dataclass(frozen=True)
class Rollout:
    """Several steps. Each array, those in `info` too, starts with a step axis, then a row axis if it has rows."""

    observations: Array
    rewards: Array
    terminated: Array
    truncated: Array
    info: Info
    #: How many steps were taken; in a vector environment, by each row.
    length: Any
    #: With same-step autoreset alone: what a row last saw on the steps where it ended, and zeros elsewhere.
    final_observations: Array | None = None
    final_info: Info | None = None


def read_flags(wire: Mapping[str, Any]) -> Array:
    return view_array(wire).astype(np.bool_)


def single_info(wire: Mapping[str, Any], labels: Labels) -> Info:
    """The outputs of a batch of one row, as Python values but for pictures. Quantities are under their names."""
    info: Info = {}
    for name, array in wire.items():
        names, axes = labels.get(name), len(array["shape"]) - 1
        if isinstance(names, list):
            info[name] = dict(zip(names, read_values(array), strict=True))
        elif axes == 0:
            (value,) = read_values(array)
            info[name] = value if names is None else names[value]
        else:
            info[name] = read_row(array) if axes > 1 else list(read_values(array))
    return info


def batched_info(wire: Mapping[str, Any], labels: Labels, index: Any = ...) -> Info:
    """The outputs at `index` of their leading axes. Each quantity is an array under its name."""
    info: Info = {}
    for name, array in wire.items():
        values, names = view_array(array)[index], labels.get(name)
        if isinstance(names, list):
            info[name] = {label: values[..., i].copy() for i, label in enumerate(names)}
        else:
            info[name] = values.copy() if names is None else names.take(values)
    return info


def masked(info: Info, mask: Array) -> Info:
    """`info` as a vector environment gives it: `_key` marks the rows that have `key`, and the others hold nothing."""
    if not info:
        return info
    absent = None if mask.all() else ~mask

    def mark(level: Info) -> Info:
        marked: Info = {}
        for key, value in level.items():
            if isinstance(value, dict):
                value = mark(value)
            elif absent is not None:
                value[absent] = None if value.dtype == object else 0
            marked[key], marked[f"_{key}"] = value, mask.copy()
        return marked

    return mark(info)


def read_rollout(wire: Mapping[str, Any], labels: Labels, length: Any, index: Any = ...) -> Rollout:
    final = wire.get("final")
    return Rollout(
        observations=read_array(wire["observation"])[index],
        rewards=read_array(wire["reward"])[index],
        terminated=read_flags(wire["terminated"])[index],
        truncated=read_flags(wire["truncated"])[index],
        info=batched_info(wire["info"], labels, index),
        length=length,
        final_observations=final and read_array(final["observation"])[index],
        final_info=final and batched_info(final["info"], labels, index),
    )
