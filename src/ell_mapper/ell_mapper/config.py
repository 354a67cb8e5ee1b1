"""Settings of the mapper."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from ell_core.config import RobotConfig


class MapRangeConfig(RobotConfig):
    """How far the robot maps, which the planner needs to know too."""

    map_range_m: float = Field(5.0, ge=1, le=20)
    """Depth farther than this along the ground is not mapped."""


class MapperConfig(MapRangeConfig):
    """The occupancy map."""

    mapper: Literal["evidence", "paper"] = "evidence"
    """`evidence` maps drops and bumps too, and forgets what has gone; `paper` counts votes."""
