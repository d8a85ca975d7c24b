"""What the caller sees of an environment: its state or its pixels, and its rendering."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from .errors import invalid, refusal
from .values import read_space

#: For an environment that does not say how long a step lasts.
_USUAL_FPS = 30


@dataclass(frozen=True)
class View:
    """Pixel observations are the protocol's `frame` output, moved from `info` to the observation's place."""

    obs: str
    render_mode: str | None

    def __post_init__(self) -> None:
        if self.obs not in ("state", "pixels"):
            raise invalid("obs", f"must be 'state' or 'pixels', not {self.obs!r}")
        if self.render_mode not in (None, "rgb_array"):
            problem = f"render_mode must be 'rgb_array' or None, not {self.render_mode!r}"
            raise refusal("unsupported", problem, "render_mode")

    @property
    def pixels(self) -> bool:
        return self.obs == "pixels"

    def require(self, spec: Mapping[str, Any]) -> None:
        """Refuses an environment that cannot be seen this way."""
        if "render" not in spec["capabilities"] and (self.pixels or self.render_mode):
            field, value = ("obs", self.obs) if self.pixels else ("render_mode", self.render_mode)
            raise refusal("unsupported", f"{spec['id']} cannot render, which {field}={value!r} needs", field)

    def requested(self, outputs: list[str]) -> list[str]:
        """What to ask the server for, so that `info` holds `outputs`."""
        return [*outputs, "frame"] if self.pixels and "frame" not in outputs else outputs

    def arranged(self, result: dict[str, Any], outputs: list[str]) -> dict[str, Any]:
        """`result` with the observations that the caller chose, and only `outputs` in its infos."""
        if self.pixels:
            for observed in filter(None, (result, result.get("final"))):
                info = observed["info"]
                observed["observation"] = info["frame"] if "frame" in outputs else info.pop("frame")
        return result

    def observation_space(self, spec: Mapping[str, Any]) -> spaces.Space[Any]:
        if not self.pixels:
            return read_space(spec["observationSpace"])
        shape = next(output["shape"] for output in spec["outputs"] if output["name"] == "frame")
        return spaces.Box(0, 255, tuple(shape), np.uint8)


def render_metadata(spec: Mapping[str, Any]) -> dict[str, Any]:
    if "render" not in spec["capabilities"]:
        return {"render_modes": []}
    fps = round(1 / spec["dt"], 6) if "dt" in spec else _USUAL_FPS
    return {"render_modes": ["rgb_array"], "render_fps": int(fps) if fps == int(fps) else fps}
