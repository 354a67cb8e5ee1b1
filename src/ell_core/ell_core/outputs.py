"""What each stage hands to the next. Stages share nothing else, in either host."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ell_core.actions import Action, EndReason
from ell_core.grid import OccupancyGrid


@dataclass(frozen=True, eq=False)
class MapState:
    """The mapper's answer to one frame. Its arrays are valid until the mapper's next update."""

    grid: OccupancyGrid
    frontiers_rc: np.ndarray
    """(N, 2) int32 free cells next to unknown ones, in row-major order."""
    explored_m2: float
    """Area mapped as free."""


@dataclass(frozen=True, eq=False)
class Plan:
    """The planner's answer to one frame."""

    path_xy_m: np.ndarray
    """(N, 2) float64 in the map frame, from the robot to its goal; empty when there is none."""
    local_goal_xy_m: tuple[float, float]
    """Where the path next bends; `base.polar` of it is the paper's (r, phi)."""
    follow: Action
    """The path follower's move. Never `FORWARD` while `forward_blocked`."""
    forward_blocked: bool
    """A forward move would touch a known obstacle."""
    finished: EndReason | None = None
    """`EXPLORED` or `STUCK` once there is nowhere left to go."""


@dataclass(frozen=True, eq=False)
class Percept:
    """Perception's answer to one frame, in the ids of the model's class list."""

    segmentation: np.ndarray
    """(H, W) int16 labels; all `UNLABELLED` until the model has had a label."""
    propagated: np.ndarray
    """(H, W) int16: the latest annotation carried to this view, `UNLABELLED` where it is unseen."""
    uncertainty: np.ndarray
    """(H, W) float32, from 0 (sure) to 1 (no idea)."""
    novelty: float
    """The share of the view that no label given in this building covers, from 0 to 1."""
    covered: np.ndarray
    """(H, W) bool: a labelled view of this building has shown the surface. False without depth."""


@dataclass(frozen=True, eq=False)
class SemanticCloud:
    """Labelled surface points of one building."""

    points_map_m: np.ndarray
    """(N, 3) float32."""
    labels: np.ndarray
    """(N,) int16 class ids."""
