"""Finding the floor in a recording whose poses are Z up but say nothing of its height."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ell_core.errors import NoFloorError
from ell_core.frame import DepthFrame

SAMPLED_FRAMES = 48
"""How many frames, spread over a recording, are enough to pass to `estimate_floor_z_m`."""
_SAMPLES_ACROSS = 64
_BIN_M = 0.02
_PATCH_M = 0.1
_LEVEL_COS = 0.9
_MIN_SHARE = 0.2
"""A lower surface with less area than this share of the largest is a step down or a reflection."""


def estimate_floor_z_m(frames: Iterable[DepthFrame]) -> float:
    """The height of the lowest large level surface below the camera.

    Surfaces count by area rather than by pixels, so a desk that fills the view does not win.
    Where no frame has depth nothing depends on the floor, and it is 0.
    """
    level, has_depth = [np.empty((0, 3))], False
    for frame in frames:
        stride = max(1, frame.intrinsics.width // _SAMPLES_ACROSS)
        points = frame.points_map_m()[::stride, ::stride]
        has_depth = has_depth or bool(np.isfinite(points).any())
        corner = points[:-1, :-1]
        normals = np.cross(points[1:, :-1] - corner, points[:-1, 1:] - corner)
        is_level = np.abs(normals[..., 2]) > _LEVEL_COS * np.linalg.norm(normals, axis=-1)
        level.append(corner[is_level & (corner[..., 2] < frame.camera.position_m[2])])
    if not has_depth:
        return 0.0
    points = np.concatenate(level)
    if not len(points):
        raise NoFloorError("no frame shows the floor: check that Z is up, or give --floor-z-m")
    patches = np.unique(np.floor(points / (_PATCH_M, _PATCH_M, _BIN_M)), axis=0)
    heights_m = np.sort((patches[:, 2] + 0.5) * _BIN_M)
    reach_m = 1.5 * _BIN_M
    area = np.searchsorted(heights_m, heights_m + reach_m) - np.searchsorted(
        heights_m, heights_m - reach_m
    )
    lowest_m = heights_m[np.argmax(area >= _MIN_SHARE * area.max())]
    near = (points[:, 2] > lowest_m - reach_m) & (points[:, 2] < lowest_m + 3 * reach_m)
    return float(np.median(points[near, 2]))
