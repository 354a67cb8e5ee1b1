"""Settings of the simulated world."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Literal

from pydantic import Field

from ell_core.config import RobotConfig


class WorldConfig(RobotConfig):
    """The scenes, the simulator and its camera."""

    scene: tuple[str, ...] = ("house:0",)
    """house:N, houses:train|val|test, mp3d:train|val|test, a scene folder, .glb or map .yaml."""
    sim: Literal["builtin", "habitat"] = "builtin"
    """The simulator."""
    data_root: Path | None = None
    """The folder that holds Matterport3D's scene folders, or their parent `mp3d`."""
    up_axis: Literal["auto", "y", "z"] = "auto"
    """Which way is up in a plain .glb; auto tells from the building's shape."""
    storey: int | None = Field(None, ge=0)
    """The storey to start on, 0 being the lowest; by default the seed picks one."""
    image_width: int = Field(256, ge=16, le=4096)
    """Width of the camera's image, in pixels."""
    image_height: int = Field(256, ge=16, le=4096)
    """Height of the camera's image, in pixels."""
    hfov_deg: float = Field(90.0, ge=10, le=150)
    """Horizontal field of view."""
    camera_height_m: float = Field(1.25, gt=0, le=5)
    """Height of the level camera above the floor."""
    noise: bool = False
    """Add the depth, pose and motion errors of a RealSense camera on a localised wheeled base."""
    scene_cache: Path | None = None
    """Where prepared scenes are kept; by default in the user's cache folder."""
    habitat_python: Path | None = None
    """The Python that has habitat_sim, if it is not this one."""
    habitat_gpu: int = Field(-1, ge=-1)
    """The CUDA device that Habitat draws on; -1 takes EGL's first device, NVIDIA or not."""

    @property
    def hfov_rad(self) -> float:
        return math.radians(self.hfov_deg)
