"""A depth frame as the compiled loops take it, and the pinhole geometry that they share."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from ell_core.frame import DepthFrame
from ell_mapper.config import MapperConfig
from ell_mapper.layer import Box


class Sight(NamedTuple):
    """Positions are metres from the lower-left corner of a box of cells, and above the floor.

    The image is kept apart: an array in here would be reference-counted at every pixel.
    """

    height: int
    width: int
    fx: float
    fy: float
    cx: float
    cy: float
    right: tuple[float, float, float]
    down: tuple[float, float, float]
    ahead: tuple[float, float, float]
    """The directions of the optical x, y and z axes."""
    eye_m: tuple[float, float, float]
    cell_m: float
    range_m: float
    min_height_m: float
    max_height_m: float


def sight_of(
    frame: DepthFrame, box: Box, config: MapperConfig, stride: int = 1
) -> tuple[Sight, np.ndarray]:
    """Every `stride`th pixel, transposed if need be so that image columns run up and down."""
    lens = frame.intrinsics
    depth_m = frame.depth_m[::stride, ::stride]
    fx, fy, cx, cy = (float(value) / stride for value in (lens.fx, lens.fy, lens.cx, lens.cy))
    right, down, ahead = map(tuple, frame.camera.matrix[:3, :3].T.tolist())
    if abs(right[2]) > abs(down[2]):
        depth_m, fx, fy, cx, cy, right, down = depth_m.T, fy, fx, cy, cx, down, right
    corner_m = (*box.origin_xy_m(config.cell_m), frame.floor_z_m)
    sight = Sight(
        depth_m.shape[0],
        depth_m.shape[1],
        *(fx, fy, cx, cy),
        *(right, down, ahead),
        tuple(np.subtract(frame.camera.position_m, corner_m, dtype=float).tolist()),
        config.cell_m,
        config.map_range_m,
        config.obstacle_min_height_m,
        config.obstacle_max_height_m,
    )
    return sight, np.require(depth_m, np.float32, ["C_CONTIGUOUS", "WRITEABLE"])


@njit(cache=True, error_model="numpy")
def point_at(sight: Sight, v: int, u: int, depth: float) -> tuple[float, float, float]:
    """What a pixel shows; NaN where it has no depth."""
    if not 0 < depth < math.inf:
        return math.nan, math.nan, math.nan
    a, b = (u - sight.cx) * (1 / sight.fx), (v - sight.cy) * (1 / sight.fy)
    return (
        sight.eye_m[0] + depth * (a * sight.right[0] + b * sight.down[0] + sight.ahead[0]),
        sight.eye_m[1] + depth * (a * sight.right[1] + b * sight.down[1] + sight.ahead[1]),
        sight.eye_m[2] + depth * (a * sight.right[2] + b * sight.down[2] + sight.ahead[2]),
    )


@njit(cache=True, error_model="numpy")
def pixel_of(sight: Sight, x: float, y: float, z: float) -> tuple[int, int, float]:
    """Row, column and depth at which a point would appear; row -1 if it is out of view."""
    x, y, z = x - sight.eye_m[0], y - sight.eye_m[1], z - sight.eye_m[2]
    depth = x * sight.ahead[0] + y * sight.ahead[1] + z * sight.ahead[2]
    if depth < 1e-3:
        return -1, -1, depth
    u = sight.fx * (x * sight.right[0] + y * sight.right[1] + z * sight.right[2]) / depth
    v = sight.fy * (x * sight.down[0] + y * sight.down[1] + z * sight.down[2]) / depth
    u, v = u + sight.cx + 0.5, v + sight.cy + 0.5
    if not (0 <= v < sight.height and 0 <= u < sight.width):
        return -1, -1, depth
    return int(v), int(u), depth


@njit(cache=True, error_model="numpy")
def range_of(sight: Sight, x: float, y: float) -> float:
    """Distance from the camera along the ground."""
    return math.sqrt((x - sight.eye_m[0]) ** 2 + (y - sight.eye_m[1]) ** 2)
