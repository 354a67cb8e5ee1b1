"""Settings of the planner."""

from __future__ import annotations

from typing import Literal

from ell_mapper.config import MapRangeConfig


class PlannerConfig(MapRangeConfig):
    """Exploration."""

    planner: Literal["views", "paper"] = "views"
    """`views` goes where it will see most for its steps; `paper` walks to the closest frontier."""
