"""What one depth frame says about each cell: floor, obstacle, drop, or an obstacle that has gone.

Obstacles are found from pixels to cells, so that nothing thin is missed. Floor is found from cells
to pixels, which leaves no stripes where pixels fall far apart. An occupied cell keeps one point of
its obstacle as a witness, and only seeing through that point counts against it: floor seen under a
table says nothing about the table.
"""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from ell_mapper.rule import PLACE_FIELDS
from ell_mapper.sight import Sight, pixel_of, point_at, range_of

RECORD = np.dtype(
    [
        *PLACE_FIELDS,
        ("z_m", "f4"),  # the witness's height
        ("range_m", "f4"),  # from how far the witness was seen
        ("score", "i1"),  # occupied while above zero
        ("source", "i1"),
        ("floor", "?"),
    ],
    align=True,
)

# Sources of an obstacle. One at floor level is a drop, or a bump where no floor had been seen; it
# goes when floor is seen there. An invisible one was bumped into on floor that looked free.
CAMERA, LASER, FLOOR_LEVEL, INVISIBLE = range(4)

MAX_SCORE = 3
"""So three clear looks remove an obstacle, however long it stood there."""
HEIGHT_SLACK = 0.01
"""Doubt about a point's height, for each metre of range: depth noise and half a degree of tilt."""
MAX_SURFACE_GAP_M = 0.45
SURFACE_FLATNESS_M = 0.008
"""Neighbouring pixels this level and this close lie on one table top, which fills the gap."""
HORIZON_BAND_M = 0.15
"""At the camera's own height all neighbouring pixels are level, whatever they show."""
SEEN_PAST_M = 0.03
"""Depth must reach this far past a witness to speak against it."""


@njit(cache=True)
def add_depth(records: np.ndarray, keyframe: int, sight: Sight) -> None:
    """Update the records of a box that holds everything within range."""
    tops = _obstacle_tops(sight, records.shape)
    for row in range(records.shape[0]):
        for column in range(records.shape[1]):
            x, y = (column + 0.5) * sight.cell_m, (row + 0.5) * sight.cell_m
            cell, range_m = records[row, column], range_of(sight, x, y)
            top_z = tops[row, column, 2]
            if range_m > sight.range_m and top_z == 0:
                continue
            floor, drop = _ground_at(sight, x, y, range_m)
            if floor:
                cell["floor"], cell["keyframe"] = True, keyframe
            gone = cell["score"] > 0 and _has_gone(sight, cell, x, y, range_m, floor)
            if top_z > 0:
                # The highest witness is the easiest to see again, and the last to be driven under.
                if gone or cell["score"] == 0 or top_z > cell["z_m"] - sight.cell_m:
                    cell["x_m"], cell["y_m"] = tops[row, column, 0] - x, tops[row, column, 1] - y
                    cell["z_m"], cell["range_m"], cell["source"] = top_z, range_m, CAMERA
                cell["score"], cell["keyframe"] = min(cell["score"] + 1, MAX_SCORE), keyframe
            elif drop:
                if cell["score"] == 0:
                    cell["z_m"], cell["source"] = 0, FLOOR_LEVEL
                cell["score"], cell["keyframe"] = min(cell["score"] + 1, MAX_SCORE), keyframe
            elif gone:
                cell["score"] -= 1


@njit(cache=True)
def _obstacle_tops(sight: Sight, shape: tuple[int, int]) -> np.ndarray:
    """(rows, columns, 3): the highest obstacle point in each cell; zeros where there is none."""
    tops = np.zeros((shape[0], shape[1], 3), np.float32)
    above = np.zeros((sight.depth_m.shape[1], 3))  # the previous image row's obstacle points
    per_m = 1 / sight.cell_m
    for v in range(sight.depth_m.shape[0]):
        for u in range(sight.depth_m.shape[1]):
            x, y, z = point_at(sight, v, u)
            last_x, last_y, last_z = above[u, 0], above[u, 1], above[u, 2]
            above[u, 2] = 0
            if not sight.min_height_m < z <= sight.max_height_m:
                continue
            range_m = range_of(sight, x, y)
            if range_m > sight.range_m or z < sight.min_height_m + HEIGHT_SLACK * range_m:
                continue
            above[u, 0], above[u, 1], above[u, 2] = x, y, z
            _raise_top(tops, per_m, x, y, z)
            if abs(z - last_z) < SURFACE_FLATNESS_M and abs(z - sight.eye_m[2]) > HORIZON_BAND_M:
                gap_m = math.sqrt((last_x - x) ** 2 + (last_y - y) ** 2)
                parts = int(2 * gap_m * per_m) if gap_m < MAX_SURFACE_GAP_M else 0
                for part in range(1, parts):
                    share = part / parts
                    _raise_top(tops, per_m, x + share * (last_x - x), y + share * (last_y - y), z)
    return tops


@njit(cache=True, inline="always")
def _raise_top(tops: np.ndarray, per_m: float, x: float, y: float, z: float) -> None:
    row, column = int(y * per_m), int(x * per_m)
    if z > tops[row, column, 2]:
        tops[row, column, 0], tops[row, column, 1], tops[row, column, 2] = x, y, z


@njit(cache=True, inline="always")
def _ground_at(sight: Sight, x: float, y: float, range_m: float) -> tuple[bool, bool]:
    """Whether the frame shows floor at a point of the ground plane, and whether it shows a drop."""
    v, u, _ = pixel_of(sight, x, y, 0.0)
    if v < 0:
        return False, False
    z = point_at(sight, v, u)[2]
    if not z < sight.min_height_m:
        return False, False
    if z < -1.5 * sight.min_height_m - HEIGHT_SLACK * range_m:
        return False, True
    # The foot of a wall is as low as floor, but then the air above the point is hidden.
    v, u, depth = pixel_of(sight, x, y, 2 * sight.min_height_m)
    return v >= 0 and sight.depth_m[v, u] > depth, False


@njit(cache=True, inline="always")
def _has_gone(
    sight: Sight, cell: np.ndarray, x: float, y: float, range_m: float, floor: bool
) -> bool:
    """Whether the frame shows empty space where the cell's obstacle was."""
    if cell["source"] == FLOOR_LEVEL:
        return floor
    # From much farther off than it was seen, a thin thing falls between the pixels.
    if cell["source"] == INVISIBLE or range_m > 1.5 * cell["range_m"] + 1:
        return False
    v, u, depth = pixel_of(sight, x + cell["x_m"], y + cell["y_m"], np.float64(cell["z_m"]))
    height, width = sight.depth_m.shape
    if v < 0 or not sight.depth_m[v, u] > depth + SEEN_PAST_M:
        # Behind an obstacle that has gone there may be nothing within the camera's range.
        return v >= 0 and floor and _is_blank(sight, v, u)
    for near_v in range(max(v - 1, 0), min(v + 2, height)):
        for near_u in range(max(u - 1, 0), min(u + 2, width)):
            if 0 < sight.depth_m[near_v, near_u] < depth:
                return False
    return True


@njit(cache=True)
def _is_blank(sight: Sight, v: int, u: int) -> bool:
    """Whether a pixel and all those around it have no depth."""
    around = sight.depth_m[max(v - 2, 0) : v + 3, max(u - 2, 0) : u + 3]
    return not np.any(around > 0)
