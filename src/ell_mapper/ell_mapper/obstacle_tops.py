"""Finding the obstacles in a depth frame: the highest blocking point in each cell.

Pixels above one another that show one upright surface are averaged, or depth noise would thicken
every distant wall until doors closed. Pixels that show a level surface are joined by lines, or a
distant table top would have stripes of floor.
"""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from ell_mapper.sight import Sight, point_at, range_of

HEIGHT_SLACK = 0.01
"""Doubt about a point's height, for each metre of range: depth noise and half a degree of tilt."""
RANGE_SLACK = 0.012
"""Doubt about a point's range, for each square metre of it: three sigma of a RealSense D435."""
MAX_LEVEL_GAP_M = 0.45
MAX_LEVEL_RISE_M = 0.008
"""Neighbouring pixels this close and this level lie on one table top."""
HORIZON_BAND_M = 0.15
"""At the camera's own height all neighbouring pixels are level, whatever they show."""

_COLUMN = np.dtype(
    [
        *((name, "f8") for name in ("last_x", "last_y", "last_z")),  # the pixel above
        ("level", "i8"),  # how many pairs of pixels in a row have been level
        *((name, "f8") for name in ("count", "sum_x", "sum_y", "sum_range", "top_z")),  # upright
    ]
)


@njit(cache=True, error_model="numpy")
def obstacle_tops(sight: Sight, depth_m: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(rows, columns, 3) float32 points; zeros where a cell has none."""
    tops = np.zeros((shape[0], shape[1], 3), np.float32)
    columns = np.zeros(sight.width, _COLUMN)
    for v in range(sight.height):
        for u in range(sight.width):
            x, y, z = point_at(sight, v, u, depth_m[v, u])
            if not sight.min_height_m < z <= sight.max_height_m:
                continue
            range_m = range_of(sight, x, y)
            if range_m > sight.range_m or z < sight.min_height_m + HEIGHT_SLACK * range_m:
                continue
            column = columns[u]
            if not _continues_upright(sight, column, x, y, range_m):
                x_m, y_m, z_m = _end_upright(column)
                _raise(sight, tops, x_m, y_m, z_m)
            column["count"] += 1
            column["sum_x"] += x
            column["sum_y"] += y
            column["sum_range"] += range_m
            column["top_z"] = max(column["top_z"], z)
            dx, dy = column["last_x"] - x, column["last_y"] - y
            parts = _parts_of_level_gap(sight, column, x, y, z)
            for part in range(parts):
                _raise(sight, tops, x + dx * part / parts, y + dy * part / parts, z)
    for column in columns:
        x_m, y_m, z_m = _end_upright(column)
        _raise(sight, tops, x_m, y_m, z_m)
    return tops


@njit(cache=True, error_model="numpy")
def _continues_upright(sight: Sight, column: np.void, x: float, y: float, range_m: float) -> bool:
    """Whether a point stands over the mean of those above it. Both sides are times their count."""
    count = column["count"]
    along = count * range_m - column["sum_range"]
    aside_squared = (count * x - column["sum_x"]) ** 2 + (count * y - column["sum_y"]) ** 2
    aside_squared -= along**2
    in_line = aside_squared <= (count * sight.cell_m / 2) ** 2
    return in_line and abs(along) <= count * RANGE_SLACK * range_m**2


@njit(cache=True, error_model="numpy")
def _end_upright(column: np.void) -> tuple[float, float, float]:
    """Start anew, and give the top of the surface that has ended; zeros if there was none."""
    count = max(column["count"], 1.0)
    top = column["sum_x"] / count, column["sum_y"] / count, column["top_z"]
    column["count"], column["top_z"] = 0.0, 0.0
    column["sum_x"], column["sum_y"], column["sum_range"] = 0.0, 0.0, 0.0
    return top


@njit(cache=True, error_model="numpy")
def _parts_of_level_gap(sight: Sight, column: np.void, x: float, y: float, z: float) -> int:
    """How many points to put between this one and the one above: none unless they are level."""
    dx, dy, rise_m = column["last_x"] - x, column["last_y"] - y, abs(column["last_z"] - z)
    column["last_x"], column["last_y"], column["last_z"] = x, y, z
    gap_m = math.sqrt(dx**2 + dy**2) if rise_m < MAX_LEVEL_RISE_M else math.inf
    level = 4 * rise_m < gap_m < MAX_LEVEL_GAP_M and abs(z - sight.eye_m[2]) > HORIZON_BAND_M
    column["level"] = column["level"] + 1 if level else 0
    # Noise makes single pairs on a wall level by chance, but not far apart.
    sure = level and (column["level"] > 1 or gap_m > RANGE_SLACK * range_of(sight, x, y) ** 2)
    return 1 + int(2 * gap_m / sight.cell_m) if sure else 0


@njit(cache=True, error_model="numpy")
def _raise(sight: Sight, tops: np.ndarray, x: float, y: float, z: float) -> None:
    row, column = int(y / sight.cell_m), int(x / sight.cell_m)
    if z > tops[row, column, 2]:
        tops[row, column, 0], tops[row, column, 1], tops[row, column, 2] = x, y, z
