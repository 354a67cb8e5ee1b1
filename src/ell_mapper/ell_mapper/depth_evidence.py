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

from ell_mapper.obstacle_tops import HEIGHT_SLACK, HORIZON_BAND_M, RANGE_SLACK, obstacle_tops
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
        ("overhang", "?"),  # floor has been seen beneath the obstacle
        ("doubt", "i1"),  # recent looks that showed an obstacle, less those that showed floor
    ],
    align=True,
)

# Sources of an obstacle. One at floor level is a drop, or a bump where no floor had been seen; it
# goes when floor is seen there. An invisible one was bumped into on floor that looked free.
CAMERA, LASER, FLOOR_LEVEL, INVISIBLE = range(4)

MAX_SCORE = 3
"""So three clear looks remove an obstacle, however long it stood there."""
MAX_DOUBT = 10
"""An error of the pose moves a surface by a cell, which looks as if it had gone. So beside an
obstacle, a cleared cell is unknown until floor has outvoted up to this many earlier looks."""
OVERHANG_M = 0.5
"""Floor does not count while the space over it is hidden by something this near, like the back
of a chair: the seat may be there."""
MAX_DROP_M = 6.0
"""A reading deeper below the floor than two storeys is a fault of the camera."""
SEEN_PAST_M = 0.03
"""Depth must reach this far past a witness to speak against it."""


@njit(cache=True, error_model="numpy")
def add_depth(records: np.ndarray, keyframe: int, sight: Sight, depth_m: np.ndarray) -> None:
    """Update the records of a box that holds everything within range."""
    tops = obstacle_tops(sight, depth_m, records.shape)
    for row in range(records.shape[0]):
        for column in range(records.shape[1]):
            x, y = (column + 0.5) * sight.cell_m, (row + 0.5) * sight.cell_m
            cell, range_m = records[row, column], range_of(sight, x, y)
            top_z = tops[row, column, 2]
            if range_m > sight.range_m and top_z == 0:
                continue
            floor, drop = _ground_at(sight, depth_m, x, y, range_m)
            if floor:
                cell["floor"], cell["keyframe"] = True, keyframe
            gone = cell["score"] > 0 and _has_gone(sight, depth_m, cell, x, y, range_m, floor)
            if floor and top_z == 0 and cell["doubt"]:
                cell["doubt"] = cell["doubt"] - 1
            if top_z > 0:
                cell["doubt"] = min(cell["doubt"] + 1, MAX_DOUBT)
                cell["overhang"] = floor or (cell["overhang"] and cell["score"] > 0)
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
                cell["score"] = 0 if range_m < cell["range_m"] - 0.5 else cell["score"] - 1
    _drop_lone_doubts(records)


@njit(cache=True)
def _drop_lone_doubts(records: np.ndarray) -> None:
    """With no obstacle left beside a cleared cell, what stood there has really gone."""
    for row in range(1, records.shape[0] - 1):
        for column in range(1, records.shape[1] - 1):
            cell = records[row, column]
            if cell["doubt"] and cell["score"] == 0:
                beside = False
                for near_row in range(row - 1, row + 2):
                    for near_column in range(column - 1, column + 2):
                        beside |= records[near_row, near_column]["score"] > 0
                if not beside:
                    cell["doubt"] = 0


@njit(cache=True, error_model="numpy")
def _ground_at(
    sight: Sight, depth_m: np.ndarray, x: float, y: float, range_m: float
) -> tuple[bool, bool]:
    """Whether the frame shows floor at a point of the ground plane, and whether it shows a drop."""
    v, u, _ = pixel_of(sight, x, y, 0.0)
    if v < 0:
        return False, False
    has_depth = depth_m[v, u] > 0
    v, u = _with_depth(depth_m, v, u)
    z = point_at(sight, v, u, depth_m[v, u])[2]
    if not -MAX_DROP_M < z < sight.min_height_m:
        return False, False
    drop_z = -1.5 * sight.min_height_m - HEIGHT_SLACK * range_m
    if z < drop_z:
        return False, has_depth
    # The far side of a stairwell is as high as floor in one place, but goes on below.
    v, u, _ = pixel_of(sight, x, y, 1.5 * drop_z)
    if v >= 0 and -MAX_DROP_M < point_at(sight, v, u, depth_m[v, u])[2] < drop_z:
        return False, False
    # The foot of a wall is as low as floor, so the air over the whole cell must be seen too.
    margin_m = sight.cell_m / 2 + RANGE_SLACK / 6 * range_m**2
    for z, hiding_m in (
        (2 * sight.min_height_m, math.inf),
        (0.3 * sight.max_height_m, OVERHANG_M),
        (0.5 * sight.max_height_m, OVERHANG_M),
    ):
        v, u, depth = pixel_of(sight, x, y, z)
        if v >= 0:
            v, u = _with_depth(depth_m, v, u)
        if v < 0 or not depth_m[v, u] > 0:
            if hiding_m == math.inf:
                return False, False
            continue
        half = int(sight.fx * sight.cell_m / 2 / depth) + 1
        for near_u in (max(u - half, 0), u, min(u + half, sight.width - 1)):
            if max(depth - hiding_m, 0.0) < depth_m[v, near_u] < depth + margin_m:
                return False, False
    return True, False


@njit(cache=True, error_model="numpy")
def _has_gone(
    sight: Sight,
    depth_m: np.ndarray,
    cell: np.void,
    x: float,
    y: float,
    range_m: float,
    floor: bool,
) -> bool:
    """Whether the frame shows empty space where the cell's obstacle was."""
    if cell["source"] == FLOOR_LEVEL:
        return floor
    # From much farther off than it was seen, a thin thing falls between the pixels.
    if cell["source"] == INVISIBLE or range_m > 1.5 * cell["range_m"] + 2:
        return False
    v, u, depth = pixel_of(sight, x + cell["x_m"], y + cell["y_m"], np.float64(cell["z_m"]))
    height, width = depth_m.shape
    if v < 0 or not depth_m[v, u] > depth + SEEN_PAST_M:
        # A tall thing that has gone may have nothing behind it within the camera's range. But a
        # table top that gives no depth from here is still there.
        tall = cell["z_m"] > sight.eye_m[2] - HORIZON_BAND_M and not cell["overhang"]
        return v >= 0 and floor and tall and _is_blank(depth_m, v, u)
    for near_v in range(max(v - 1, 0), min(v + 2, height)):
        for near_u in range(max(u - 1, 0), min(u + 2, width)):
            if 0 < depth_m[near_v, near_u] < depth:
                return False
    return True


@njit(cache=True, error_model="numpy")
def _with_depth(depth_m: np.ndarray, v: int, u: int) -> tuple[int, int]:
    """A pixel, or a neighbour if only that has depth: dark floors lose every other pixel."""
    for near_v in (v, min(v + 1, depth_m.shape[0] - 1), max(v - 1, 0)):
        for near_u in (u, min(u + 1, depth_m.shape[1] - 1), max(u - 1, 0)):
            if depth_m[near_v, near_u] > 0:
                return near_v, near_u
    return v, u


@njit(cache=True, error_model="numpy")
def _is_blank(depth_m: np.ndarray, v: int, u: int) -> bool:
    """Whether a pixel and all those around it have no depth."""
    around = depth_m[max(v - 2, 0) : v + 3, max(u - 2, 0) : u + 3]
    return not np.any(around > 0)
