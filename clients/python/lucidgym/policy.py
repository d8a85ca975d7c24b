"""Runs a saved agent with NumPy alone. docs/formats.md describes the file."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_FORMAT, _VERSION = "lucidgym-agent", 1
_DTYPES = {"F32": "<f4", "F64": "<f8"}
_CLIP = 10.0


class Policy:
    """Maps one observation, or a batch of them, to the greedy action."""

    def __init__(self, shape: dict[str, Any], tensors: dict[str, NDArray[Any]]) -> None:
        self._space = shape["actionSpace"]
        self._mean = tensors["observation.mean"]
        self._deviation = tensors["observation.deviation"]
        count = len(shape["hidden"]) + 1
        self._layers = [(tensors[f"actor.{i}.weight"], tensors[f"actor.{i}.bias"]) for i in range(count)]

    def __call__(self, observation: ArrayLike) -> Any:
        """One observation gives an int, or a float32 vector; a batch gives an array with one such row each."""
        x = np.asarray(observation, dtype=np.float64)
        if x.shape[-1:] != self._mean.shape:
            raise ValueError(f"this policy takes observations of {self._mean.size} values, not shape {x.shape}")
        if not np.isfinite(x).all():
            raise ValueError("the observation holds a value that is not finite")
        x = np.clip((x - self._mean) / self._deviation, -_CLIP, _CLIP)
        for weight, bias in self._layers[:-1]:
            x = np.tanh(x @ weight + bias)
        weight, bias = self._layers[-1]
        output = x @ weight + bias
        if self._space["type"] == "discrete":
            return int(output.argmax()) if output.ndim == 1 else output.argmax(axis=-1)
        return self._continuous(output)

    def _continuous(self, output: NDArray[np.float64]) -> NDArray[np.float32]:
        # A missing bound is null in the file, and becomes NaN here.
        low, high = (np.array(self._space[end], dtype=np.float64) for end in ("low", "high"))
        action = np.where(np.isnan(high - low), output, low + (output + 1) * (high - low) / 2)
        return np.asarray(np.fmin(np.fmax(action, low), high), dtype=np.float32)


def load_policy(folder: str | os.PathLike[str]) -> Policy:
    """Loads the agent that `lucidgym learn` or `lucidgym train` left in `folder`, or an agent file itself."""
    path = Path(folder) if Path(folder).is_file() else Path(folder, "agent.safetensors")
    if not path.is_file():
        raise FileNotFoundError(f"{path} does not exist: `lucidgym learn` or `lucidgym train` makes an agent")
    content = path.read_bytes()
    data_start = 8 + int.from_bytes(content[:8], "little")
    data = content[data_start:]
    try:
        header = json.loads(content[8:data_start])
        metadata = header.pop("__metadata__")
        description = json.loads(metadata["lucidgym"])
        if description["format"] != _FORMAT:
            problem = f"is not a {_FORMAT} file"
        elif description["version"] > _VERSION:
            problem = (
                f"has format version {description['version']}, and this release reads up to {_VERSION}: "
                "upgrade lucidgym to open it"
            )
        elif hashlib.sha256(metadata["lucidgym"].encode() + data).hexdigest() != metadata["sha256"]:
            problem = "is damaged: its checksum does not match"
        else:
            return Policy(description["shape"], {name: _tensor(entry, data) for name, entry in header.items()})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is damaged, or is not a {_FORMAT} file ({error!r})") from error
    raise ValueError(f"{path} {problem}")


def _tensor(entry: dict[str, Any], data: bytes) -> NDArray[Any]:
    start, end = entry["data_offsets"]
    return np.frombuffer(data[start:end], dtype=_DTYPES[entry["dtype"]]).reshape(entry["shape"])
