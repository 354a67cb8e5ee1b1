"""Whether the robot may go forward, from its depth, its laser and its bumper."""

from __future__ import annotations

import math
from dataclasses import replace
from enum import Enum

import cv2
import numpy as np

from ell_core.frame import DepthFrame, Viewpoint
from ell_core.pose import Pose
from ell_robot_bridge.config import RobotBridgeConfig
from ell_robot_bridge.surroundings import CELL_M, DROP, MEMORY_M, RANGE_M, UNSEEN, Surroundings

VIEW_SIDE = 400
"""Depth is handed over with at most this many pixels on its longer side, and halved again here."""
_FRONT_MARGIN_M, _SIDE_MARGIN_M = 0.04, 0.01
"""Clearance from obstacles at the end of a step; narrow at the sides, to get through doors."""
_DROP_FRONT_MARGIN_M, _DROP_SIDE_MARGIN_M = 0.2, 0.05
_DROP_CELLS = 4
"""Fewer cells than this below the floor are noise."""
_UNSEEN_CELLS = 14
"""A gap of 0.009 m2 in the seen floor is tolerated: a 4 cm strip along one step."""
_TOP_SLACK_M = 0.15
"""A camera is seldom the very top of a robot, and what hangs there seldom ends just above it."""
_MIN_VALID_SHARE = 0.2
"""With fewer readings the lens is covered, or something is nearer than the camera can measure."""


class Hazard(Enum):
    """Why the robot may not go forward."""

    BUMPER = "the bumper is pressed"
    BLIND = "the depth image is nearly empty: something may be too near for the camera"
    OBSTACLE = "an obstacle is ahead"
    DROP = "a drop is ahead (on a flat floor, check the camera's mount and base_height_m)"
    UNSEEN = "the camera has not seen the floor ahead"


class Guard:
    """All poses are planar, in the odometry frame.

    Only forward motion is guarded: `radius_m` encloses the robot, so it can turn where it stands.
    """

    def __init__(self, config: RobotBridgeConfig) -> None:
        self._config = config
        self._surroundings = Surroundings(config)
        self._scan_xy_m = np.empty((0, 2))
        self._blind = True
        self._vouched: tuple[tuple[float, float], float] | None = None
        self._view: Viewpoint | None = None
        self.bumper_pressed = False

    def see_depth(self, view: DepthFrame) -> None:
        # The median removes speckle and the points that float between an edge and what is behind.
        depth_m = cv2.medianBlur(np.nan_to_num(view.depth_m), 3)[::2, ::2]
        valid = depth_m > 0
        self._blind = valid.mean() < _MIN_VALID_SHARE
        full = view.intrinsics
        half = replace(full, fx=full.fx / 2, fy=full.fy / 2, cx=full.cx / 2, cy=full.cy / 2)
        self._surroundings.observe(
            replace(
                view,
                depth_m=np.where(valid, depth_m, np.float32(np.nan)),
                intrinsics=replace(half, width=depth_m.shape[1], height=depth_m.shape[0]),
            )
        )
        self._view = view

    def see_scan(self, points_xy_m: np.ndarray) -> None:
        """Take the (N, 2) returns of the latest scan."""
        self._scan_xy_m = points_xy_m

    def vouch(self, base: Pose) -> None:
        """The user says that the floor around here is clear. Only the first time counts."""
        self._vouched = self._vouched or (base.xy_m, self._surroundings.travel_m)

    def blind_spot(self) -> str | None:
        """Why a camera mounted like this cannot keep the robot safe."""
        if self._view is None:
            return None
        config, nearest_m = self._config, _first_seen_m(self._view, 0.0)
        if _first_seen_m(self._view, config.obstacle_max_height_m - _TOP_SLACK_M) == math.inf:
            return (
                "the camera cannot see what would hit the top of the robot: tilt it up, or set "
                f"obstacle_max_height_m ({config.obstacle_max_height_m}) to the robot's height; "
                "also check that its images name its optical frame (or set camera_frame)"
            )
        if config.unseen_floor == "cross" or nearest_m <= config.clear_start_m:
            return None
        if nearest_m > RANGE_M - 0.4:
            return (
                "the camera does not see the floor ahead: tilt it down, and check that its "
                "images name its optical frame (or set camera_frame)"
            )
        return (
            f"the camera first sees the floor {nearest_m:.1f} m ahead: tilt it down, or make sure "
            f"that no drop or low object is that near and set clear_start_m to {nearest_m:.1f}"
        )

    def hazard(self, base: Pose, distance_m: float) -> Hazard | None:
        """What forbids going this far straight ahead."""
        if self.bumper_pressed:
            return Hazard.BUMPER
        radius_m = self._config.radius_m
        reach_m = distance_m + _FRONT_MARGIN_M
        for points_xy_m in self._surroundings.obstacles_xy_m, self._scan_xy_m:
            ahead_m = (points_xy_m - base.xy_m) @ base.matrix[:2, :2]
            if _swept(ahead_m, reach_m, radius_m + _SIDE_MARGIN_M).any():
                return Hazard.OBSTACLE
        if self._blind:
            return Hazard.BLIND
        if len(self._drops(base, distance_m + _DROP_FRONT_MARGIN_M)) >= _DROP_CELLS:
            return Hazard.DROP
        if self._config.unseen_floor == "avoid" and self._unseen_within(base, distance_m):
            return Hazard.UNSEEN
        return None

    def _drops(self, base: Pose, distance_m: float) -> np.ndarray:
        lane_xy_m = _lane(base, distance_m, self._config.radius_m + _DROP_SIDE_MARGIN_M)
        return lane_xy_m[self._surroundings.floor_at(lane_xy_m) == DROP]

    def _unseen_within(self, base: Pose, distance_m: float) -> bool:
        config = self._config
        lane_xy_m = _lane(base, distance_m, config.radius_m)
        beyond_robot = np.linalg.norm(lane_xy_m - base.xy_m, axis=1) > config.radius_m
        unseen_xy_m = lane_xy_m[beyond_robot & (self._surroundings.floor_at(lane_xy_m) == UNSEEN)]
        if len(unseen_xy_m) <= _UNSEEN_CELLS:
            return False
        if self._vouched is None:
            return True
        centre_xy_m, travel_m = self._vouched
        # A drop at the rim of the unseen floor may begin anywhere in it, whatever the user said.
        rim_m = config.clear_start_m + _DROP_FRONT_MARGIN_M
        drops_m = np.linalg.norm(self._drops(base, rim_m) - centre_xy_m, axis=1)
        doubtful = np.count_nonzero(drops_m < rim_m) >= _DROP_CELLS
        if doubtful or self._surroundings.travel_m - travel_m > MEMORY_M:
            return True
        outside = np.linalg.norm(unseen_xy_m - centre_xy_m, axis=1) > config.clear_start_m
        return int(outside.sum()) > _UNSEEN_CELLS


def _swept(ahead_m: np.ndarray, distance_m: float, radius_m: float) -> np.ndarray:
    """Which of (N, 2) points in the base frame the front half of a disc meets as it advances."""
    x, y = ahead_m.T
    return (x > CELL_M) & (np.maximum(x - distance_m, 0) ** 2 + y**2 < radius_m**2)


def _lane(base: Pose, distance_m: float, radius_m: float) -> np.ndarray:
    """(N, 2) points, one for each cell's area of the floor that the disc sweeps."""
    along_m = np.arange(0, distance_m + radius_m, CELL_M)
    across_m = np.arange(-math.ceil(radius_m / CELL_M), math.ceil(radius_m / CELL_M) + 1) * CELL_M
    ahead_m = np.stack(np.meshgrid(along_m, across_m), axis=-1).reshape(-1, 2)
    return ahead_m[_swept(ahead_m, distance_m, radius_m)] @ base.matrix[:2, :2].T + base.xy_m


def _first_seen_m(view: Viewpoint, height_m: float) -> float:
    """How far ahead a height comes into view, to the next 0.1 m; infinite if it does not."""
    ahead_m = np.array([(i / 10, 0.0, height_m) for i in range(1, round(10 * RANGE_M))])
    in_camera_m = (view.base.apply(ahead_m) - view.camera.position_m) @ view.camera.matrix[:3, :3]
    column, row = view.intrinsics.project(in_camera_m)
    height, width = view.intrinsics.shape
    visible = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    return float(ahead_m[visible, 0].min(initial=math.inf))
