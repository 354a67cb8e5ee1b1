"""A short memory of the floor and the obstacles around the robot, in the odometry frame.

A camera does not see the floor at the robot's feet, so whether the next step is safe has to be
known from earlier views. This memory is the bridge's own: it is as fresh as the last depth image,
however far the mapper lags, and SLAM's jumps do not move it.
"""

from __future__ import annotations

import math

import cv2
import numba
import numpy as np

from ell_core.config import RobotConfig
from ell_core.frame import DepthFrame

CELL_M = 0.025
RANGE_M = 2.6
"""Beyond this, a degree of error in the camera's pitch is as high as a low obstacle."""
MEMORY_M = 8.0
"""What was seen this much travel ago is forgotten, since odometry has drifted meanwhile."""
BODY_SLACK_M = 0.02
"""What a sensor shows this far inside the robot's radius is the robot itself."""
UNSEEN, FLOOR, DROP = 0, 1, 2
_CELLS = 320
_RECENTRE_CELLS = 40
_LAYER_M = 0.1
_PITCH_SLACK = 0.01
"""Each metre of range adds this much to the height that still counts as floor."""
_SAME_SURFACE_M = 0.08


class Surroundings:
    def __init__(self, config: RobotConfig) -> None:
        self._band_m = config.obstacle_min_height_m, config.obstacle_max_height_m
        self._body_m = config.radius_m - BODY_SLACK_M
        self._corner = np.zeros(2, np.int64)  # the odometry frame's cell (x, y) at index (0, 0)
        self._floor: np.ndarray = np.full((_CELLS, _CELLS), UNSEEN, np.uint8)
        self._seen_at_m: np.ndarray = np.zeros((_CELLS, _CELLS), np.float32)
        self._obstacles = np.empty((0, 4))  # x, y, z, and the travel at which each was seen
        self._last_xy_m: tuple[float, float] | None = None
        self.travel_m = 0.0

    @property
    def obstacles_xy_m(self) -> np.ndarray:
        return self._obstacles[:, :2]

    def observe(self, view: DepthFrame) -> None:
        """Take a small depth image whose base is on the plane z = 0."""
        self.travel_m += math.dist(view.base.xy_m, self._last_xy_m or view.base.xy_m)
        self._last_xy_m = view.base.xy_m
        self._follow(view.base.xy_m)
        lens = view.intrinsics
        camera = view.depth_m, np.array([lens.fx, lens.fy, lens.cx, lens.cy]), view.camera.matrix
        corner_m, travel_m = self._corner * CELL_M, self.travel_m
        _see_floor(*camera, self._band_m[0], corner_m, travel_m, self._floor, self._seen_at_m)
        body_m = np.array([*view.base.xy_m, self._body_m])
        self._obstacles = _see_obstacles(
            *camera, self._band_m, body_m, corner_m, travel_m, self._obstacles
        )

    def floor_at(self, xy_m: np.ndarray) -> np.ndarray:
        """`UNSEEN`, `FLOOR` or `DROP` at each of (N, 2) points."""
        cells = np.floor(xy_m / CELL_M).astype(np.int64) - self._corner
        inside = ((cells >= 0) & (cells < _CELLS)).all(axis=1)
        x, y = np.clip(cells, 0, _CELLS - 1).T
        kinds = self._floor[x, y]
        trusted = (self.travel_m - self._seen_at_m[x, y] < MEMORY_M) | (kinds == DROP)
        return np.where(inside & trusted, kinds, UNSEEN)

    def _follow(self, xy_m: tuple[float, float]) -> None:
        shift = np.floor(np.array(xy_m) / CELL_M).astype(np.int64) - _CELLS // 2 - self._corner
        if np.abs(shift).max() > _RECENTRE_CELLS:
            self._corner += shift
            dx, dy = np.clip(shift, -_CELLS, _CELLS)
            slide = np.array([[1.0, 0, -dy], [0, 1.0, -dx]])
            self._floor, self._seen_at_m = (
                cv2.warpAffine(grid, slide, (_CELLS, _CELLS), flags=cv2.INTER_NEAREST)
                for grid in (self._floor, self._seen_at_m)
            )


@numba.njit(cache=True, inline="always")
def _depths(
    depth_m: np.ndarray, lens: np.ndarray, camera: np.ndarray, x: float, y: float, z: float
) -> tuple[float, float]:
    """The depth of a point, and the reading along its ray: NaN if there is none."""
    dx, dy, dz = x - camera[0, 3], y - camera[1, 3], z - camera[2, 3]
    ahead = camera[0, 2] * dx + camera[1, 2] * dy + camera[2, 2] * dz
    if ahead > 0.01:
        u = lens[0] * (camera[0, 0] * dx + camera[1, 0] * dy + camera[2, 0] * dz) / ahead + lens[2]
        v = lens[1] * (camera[0, 1] * dx + camera[1, 1] * dy + camera[2, 1] * dz) / ahead + lens[3]
        if 0 <= u <= depth_m.shape[1] - 1 and 0 <= v <= depth_m.shape[0] - 1:
            return ahead, depth_m[int(v + 0.5), int(u + 0.5)]
    return ahead, math.nan


@numba.njit(cache=True, nogil=True)
def _see_floor(
    depth_m: np.ndarray,
    lens: np.ndarray,
    camera: np.ndarray,
    step_m: float,
    corner_m: np.ndarray,
    travel_m: float,
    floor: np.ndarray,
    seen_at_m: np.ndarray,
) -> None:
    """Follow the ray through each cell: it ends at the floor's height, above it, or below."""
    for i in range(_CELLS):
        x = corner_m[0] + (i + 0.5) * CELL_M
        for j in range(_CELLS):
            y = corner_m[1] + (j + 0.5) * CELL_M
            squared_m2 = (x - camera[0, 3]) ** 2 + (y - camera[1, 3]) ** 2
            if squared_m2 > RANGE_M**2:
                continue
            expected_m, reading_m = _depths(depth_m, lens, camera, x, y, 0.0)
            if math.isnan(reading_m):
                continue
            height_m = camera[2, 3] * (1 - reading_m / expected_m)
            slack_m = step_m + _PITCH_SLACK * math.sqrt(squared_m2)
            if height_m < slack_m:
                floor[i, j] = DROP if height_m < -slack_m else FLOOR
                seen_at_m[i, j] = travel_m


@numba.njit(cache=True, nogil=True)
def _see_obstacles(
    depth_m: np.ndarray,
    lens: np.ndarray,
    camera: np.ndarray,
    band_m: tuple[float, float],
    body_m: np.ndarray,
    corner_m: np.ndarray,
    travel_m: float,
    known: np.ndarray,
) -> np.ndarray:
    """The image's obstacle points, and the known ones that it cannot see; one for each voxel.

    `body_m` is the centre and the radius of the robot, which the camera may see a part of.
    """
    points = np.empty((depth_m.size + len(known), 4))
    count = 0
    for row in range(depth_m.shape[0]):
        for column in range(depth_m.shape[1]):
            right, down = (column - lens[2]) / lens[0], (row - lens[3]) / lens[1]
            point = points[count]
            for axis in range(3):
                ray = camera[axis, 0] * right + camera[axis, 1] * down + camera[axis, 2]
                point[axis] = camera[axis, 3] + ray * depth_m[row, column]
            point[3] = travel_m
            range_m = math.sqrt((point[0] - body_m[0]) ** 2 + (point[1] - body_m[1]) ** 2)
            in_band = band_m[0] + _PITCH_SLACK * range_m < point[2] < band_m[1]
            count += in_band and body_m[2] < range_m < RANGE_M
    for point in known:
        expected_m, reading_m = _depths(depth_m, lens, camera, point[0], point[1], point[2])
        if not reading_m > expected_m - _SAME_SURFACE_M and travel_m - point[3] < MEMORY_M:
            points[count] = point
            count += 1

    taken = np.zeros((_CELLS, _CELLS, int(band_m[1] / _LAYER_M) + 1), np.bool_)
    kept = 0
    for point in points[:count]:
        i, j = int((point[0] - corner_m[0]) // CELL_M), int((point[1] - corner_m[1]) // CELL_M)
        layer = int(point[2] / _LAYER_M)
        if 0 <= i < _CELLS and 0 <= j < _CELLS and not taken[i, j, layer]:
            taken[i, j, layer] = True
            points[kept] = point
            kept += 1
    return points[:kept].copy()
