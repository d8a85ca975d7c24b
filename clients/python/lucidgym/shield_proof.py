"""Reads what a shield needs from the folder that `lucidgym verify --out` wrote. docs/formats.md describes its files."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .shield_bounds import Interval, TapeBounds, squared_radii
from .shield_readings import interval_of, readings_of, unrounded
from .values import choice_counts

_PROOF, _MODEL, _AGENT, _CERTIFICATE = "proof.json", "model.json", "agent.safetensors", "certificate.safetensors"
#: For each file: its format, and the latest version that is read.
_FORMATS = {_PROOF: ("lucidgym-proof", 1), _MODEL: ("lucidgym-model", 2), _CERTIFICATE: ("lucidgym-certificate", 1)}


class ProofError(ValueError):
    """The folder holds no proof that a shield can use."""


class ProvedSet:
    """The ellipsoid that the agent keeps to, and the model's step. States are boxes, in SI units."""

    def __init__(self, proof: Mapping[str, Any], model: Mapping[str, Any]) -> None:
        self.observation_space: Mapping[str, Any] = model["structure"]["observationSpace"]
        self.action_space: Mapping[str, Any] = model["structure"]["actionSpace"]
        #: From any state of the ellipsoid, the agent is back in it within so many steps.
        self.returns: int = proof["argument"]["returns"]
        #: Where the state is safe, and the model is credible.
        self.limits = [interval_of(proof["limits"].get(name, (None, None))) for name in proof["variables"]]
        self.readings = readings_of(model)
        self._centre, self._matrix = (proof["argument"]["ellipsoid"][part] for part in ("centre", "matrix"))
        self._step = TapeBounds(proof["step"])
        self._counts = choice_counts(self.action_space)
        self._credible_actions = [interval_of(ends) for ends in proof["assumptions"]["actions"]]

    def states_of(self, observation: Sequence[float]) -> list[Interval]:
        return [each.interval(observation, near) for each, near in zip(self.readings, self._centre, strict=True)]

    def squared_radii(self, states: Sequence[Interval]) -> Interval:
        return squared_radii(self._centre, self._matrix, states)

    def successors(self, states: Sequence[Interval], action: Sequence[float]) -> list[Interval] | None:
        """Holds every next state, for a flat action of the space. None where the model is not credible."""
        if self._counts:
            encoded = [float(a == value) for a, n in zip(action, self._counts, strict=True) for value in range(n)]
            inputs = [(indicator, indicator) for indicator in encoded]
        else:
            encoded, inputs = list(action), [unrounded(value) for value in action]
        credible = all(
            least <= low and high <= most for (low, high), (least, most) in zip(states, self.limits, strict=True)
        ) and all(least <= value <= most for value, (least, most) in zip(encoded, self._credible_actions, strict=True))
        return self._step([*states, *inputs]) if credible else None


@contextmanager
def _reading(path: Path) -> Iterator[bytes]:
    """Gives the file's bytes, and blames the file for whatever goes wrong with them."""
    if not path.is_file():
        raise FileNotFoundError(f"{path} does not exist: name a folder that `lucidgym verify --out` has written")
    try:
        yield path.read_bytes()
    except ProofError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ProofError(f"{path} is damaged ({error!r})") from error


def _parsed(path: Path, text: str | bytes) -> Any:
    stored, (name, version) = json.loads(text), _FORMATS[path.name]
    if stored["format"] != name:
        raise ProofError(f"{path} is not a {name} file")
    if stored["version"] > version:
        versions = f"has format version {stored['version']}, and this release reads up to {version}"
        raise ProofError(f"{path} {versions}: upgrade lucidgym to open it")
    return stored


def _require_unchanged(folder: Path) -> None:
    """The certificate holds a digest of each other file. That of a JSON file leaves out its white space."""
    with _reading(folder / _CERTIFICATE) as content:
        data_start = 8 + int.from_bytes(content[:8], "little")
        metadata = json.loads(content[8:data_start])["__metadata__"]
        digests = dict(_parsed(folder / _CERTIFICATE, metadata["lucidgym"])["digests"])
        if hashlib.sha256(metadata["lucidgym"].encode() + content[data_start:]).hexdigest() != metadata["sha256"]:
            raise ProofError(f"{folder / _CERTIFICATE} is damaged: its checksum does not match")
    for name in (_PROOF, _MODEL, _AGENT):
        with _reading(folder / name) as content:
            digested = content.translate(None, b" \t\r\n") if name.endswith(".json") else content
            if hashlib.sha256(digested).hexdigest() != digests.get(name):
                raise ProofError(f"{folder / name} has changed since the proof was made: run verify again")


def load_proved_set(folder: Path) -> ProvedSet:
    """It bounds no cell of the certificate: `lucidgym verify --check` does that."""
    with _reading(folder / _PROOF) as content:
        proof = _parsed(folder / _PROOF, content)
        if proof["status"] != "proved":
            raise ProofError(f"{folder} holds no proof: the answer there is {proof['status']}")
    _require_unchanged(folder)
    if proof["argument"]["kind"] != "invariant set":
        horizon = f"holds a proof for {proof['argument']['steps']} steps, and a shield needs an invariant set"
        raise ProofError(f"{folder} {horizon}: run verify without --steps")
    with _reading(folder / _MODEL) as content:
        model = _parsed(folder / _MODEL, content)
    with _reading(folder / _PROOF):
        proved = ProvedSet(proof, model)
    if unobserved := proof["variables"][len(proved.readings) :]:
        hidden = f"holds a proof over {', '.join(unobserved)}, which the observation does not show"
        raise ProofError(f"{folder} {hidden}: a shield must see the whole state")
    return proved
