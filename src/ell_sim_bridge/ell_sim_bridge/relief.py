"""Triangles as two height fields around one floor level: what is underfoot, and overhead."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from ell_core.config import RobotConfig

FINE_CELL_M = 0.05 / 3
"""About the side of a relief cell, and so the precision of collisions."""
UNEVENNESS_M = 0.3
"""How far a storey's floor may stray from its level."""
SCAN_HOLE_M = 0.1
"""Gaps in the floor up to this wide are flaws of the mesh, and are driven over."""
NOTHING_BELOW, NOTHING_ABOVE = -20_000, 20_000
"""Heights in millimetres that stand for no surface; their sums with real ones fit in int16."""
_TOUCH = 0.01
"""In cells. A wall exactly on the border of two cells is in both, whatever the rounding."""


@dataclass(frozen=True, eq=False)
class Relief:
    """A grid whose cells split the map's cells an odd number of ways. Row is y, column is x."""

    z_m: float
    """The level that heights count from."""
    origin_xy_m: tuple[float, float]
    cell_m: float
    top_mm: np.ndarray
    """int16: the highest surface near the level. Walls are cut off a little above the floor."""
    over_mm: np.ndarray
    """int16: the lowest surface above that cut."""
    standable: np.ndarray
    """bool: the robot fits with its centre here. Never on the grid's rim."""

    def cell_rc(self, xy_m: np.ndarray) -> np.ndarray:
        return np.floor((xy_m - self.origin_xy_m) / self.cell_m).astype(int)[..., ::-1]

    def obstacles(self, ground_mm: np.ndarray, robot: RobotConfig) -> tuple[np.ndarray, np.ndarray]:
        """Masks of what is solid, and of where the floor falls away, for a robot at `ground_mm`."""
        step_mm, height_mm = _band_mm(robot)
        solid = (self.top_mm > ground_mm + step_mm) | (self.over_mm < ground_mm + height_mm)
        return solid, self.top_mm < ground_mm - step_mm

    def walled_in(self) -> np.ndarray:
        """Mask of the cells that have something tall on all four sides, however far off."""
        tall = self.over_mm == 0
        inside = np.ones_like(tall)
        for axis in (0, 1):
            inside &= np.logical_or.accumulate(tall, axis)
            inside &= np.flip(np.logical_or.accumulate(np.flip(tall, axis), axis), axis)
        return inside


def disc(radius_cells: float) -> np.ndarray:
    """A uint8 mask of the cells within a radius of its middle one."""
    offsets = np.arange(-int(radius_cells), int(radius_cells) + 1)
    return (np.hypot(offsets, offsets[:, None]) <= radius_cells).astype(np.uint8)


def measure_relief(
    triangles_m: np.ndarray, z_m: float, bounds_xy_m: np.ndarray, robot: RobotConfig
) -> Relief:
    """The relief of (F, 3, 3) float32 triangles within (2, 2) lowest and highest x and y."""
    split = 2 * max(round((robot.cell_m / FINE_CELL_M - 1) / 2), 0) + 1
    cell_m = robot.cell_m / split
    first = np.floor(bounds_xy_m[0] / robot.cell_m) - 2
    columns, rows = (np.ceil(bounds_xy_m[1] / robot.cell_m) + 2 - first).astype(int) * split
    x_m, y_m = (first * robot.cell_m).tolist()
    step_mm, height_mm = _band_mm(robot)
    uneven_mm = round(1000 * UNEVENNESS_M)
    cut_mm = min(uneven_mm + step_mm, height_mm)

    top_mm = np.full((rows, columns), NOTHING_BELOW, np.int16)
    over_mm = np.full((rows, columns), NOTHING_ABOVE, np.int16)
    origin_m, scale = np.array([x_m, y_m, z_m]), np.array([1 / cell_m, 1 / cell_m, 1000])
    _stamp(triangles_m, origin_m, scale, -uneven_mm, cut_mm, cut_mm + height_mm, top_mm, over_mm)
    _mend_holes(top_mm, disc(SCAN_HOLE_M / 2 / cell_m))

    body = disc(robot.radius_m / cell_m)
    standable = (top_mm > NOTHING_BELOW) & (top_mm < cut_mm - step_mm)
    standable &= cv2.dilate(top_mm, body) <= top_mm + step_mm
    standable &= cv2.erode(top_mm, body) >= top_mm - step_mm
    standable &= cv2.erode(over_mm, body) >= top_mm + height_mm
    return Relief(z_m, (x_m, y_m), cell_m, top_mm, over_mm, standable)


def _band_mm(robot: RobotConfig) -> tuple[int, int]:
    """The highest step that the robot takes, and its height; capped to stay within int16."""
    step_m, height_m = min(robot.obstacle_min_height_m, 4), min(robot.obstacle_max_height_m, 8)
    return round(1000 * step_m), round(1000 * height_m)


def _mend_holes(top_mm: np.ndarray, patch: np.ndarray) -> None:
    missing = top_mm == NOTHING_BELOW
    wide = cv2.morphologyEx(missing.view(np.uint8), cv2.MORPH_OPEN, patch).view(bool)
    lowest_near_mm = cv2.erode(np.where(missing, np.int16(NOTHING_ABOVE), top_mm), patch)
    np.copyto(top_mm, lowest_near_mm, where=missing & ~wide)


@njit(cache=True, nogil=True)
def _stamp(
    triangles_m: np.ndarray,
    origin_m: np.ndarray,
    scale: np.ndarray,
    bottom_mm: int,
    cut_mm: int,
    roof_mm: int,
    top_mm: np.ndarray,
    over_mm: np.ndarray,
) -> None:
    """Enter each triangle in every cell that it touches, with its exact heights in that cell."""
    rows, columns = top_mm.shape
    corners, strip = np.empty((3, 3)), np.empty((6, 3))
    for triangle in triangles_m:
        for i in range(3):
            for axis in range(3):
                corners[i, axis] = (triangle[i, axis] - origin_m[axis]) * scale[axis]
        low, high = _span(corners, 3, 2)
        if high < bottom_mm or low > roof_mm:
            continue
        for row in range(*_cells_touched(corners, 3, 1, rows)):
            count = _clip_to_row(corners, row, strip)
            if count == 0:
                continue
            for column in range(*_cells_touched(strip, count, 0, columns)):
                z0, z1 = (low, high) if high - low < 1 else _heights_in(strip, count, column)
                if z0 > roof_mm or z1 < bottom_mm:
                    continue
                if z0 <= cut_mm:
                    top_mm[row, column] = max(top_mm[row, column], round(min(z1, cut_mm)))
                if z1 > cut_mm:
                    # What rises through the cut leaves no headroom at all.
                    over_mm[row, column] = min(over_mm[row, column], round(z0) * (z0 > cut_mm))


@njit(cache=True, inline="always")
def _span(points: np.ndarray, count: int, axis: int) -> tuple[float, float]:
    low = high = points[0, axis]
    for i in range(1, count):
        low, high = min(low, points[i, axis]), max(high, points[i, axis])
    return low, high


@njit(cache=True, inline="always")
def _cells_touched(points: np.ndarray, count: int, axis: int, size: int) -> tuple[int, int]:
    low, high = _span(points, count, axis)
    return math.floor(max(low - _TOUCH, 0)), math.floor(min(high + _TOUCH, size - 1)) + 1


@njit(cache=True, inline="always")
def _part_within(start: float, end: float, cell: int) -> tuple[float, float]:
    """The shares of the way from `start` to `end` that lie in a cell; reversed if none does."""
    low, high = cell - _TOUCH - start, cell + 1 + _TOUCH - start
    if start == end:
        return (0.0, 1.0) if low <= 0 <= high else (1.0, 0.0)
    low, high = low / (end - start), high / (end - start)
    return max(min(low, high), 0.0), min(max(low, high), 1.0)


@njit(cache=True, inline="always")
def _clip_to_row(corners: np.ndarray, row: int, strip: np.ndarray) -> int:
    """Write the outline of a triangle's part in a row to `strip`; returns its number of points."""
    count = 0
    for i in range(3):
        j = (i + 1) % 3
        enter, leave = _part_within(corners[i, 1], corners[j, 1], row)
        if enter <= leave:
            for axis in range(3):
                change = corners[j, axis] - corners[i, axis]
                strip[count, axis] = corners[i, axis] + enter * change
                strip[count + 1, axis] = corners[i, axis] + leave * change
            count += 2
    return count


@njit(cache=True, inline="always")
def _heights_in(strip: np.ndarray, count: int, column: int) -> tuple[float, float]:
    """The lowest and highest point of a flat convex outline within one column."""
    low, high = math.inf, -math.inf
    for i in range(count):
        j = i + 1 if i + 1 < count else 0
        enter, leave = _part_within(strip[i, 0], strip[j, 0], column)
        if enter <= leave:
            rise = strip[j, 2] - strip[i, 2]
            z0, z1 = strip[i, 2] + enter * rise, strip[i, 2] + leave * rise
            low, high = min(low, z0, z1), max(high, z0, z1)
    return low, high
