"""Geodesic distance on the map, for the exploration reward (the paper's equation 2)."""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from ell_core.config import RobotConfig
from ell_core.grid import OCCUPIED, OccupancyGrid
from ell_mapper.layer import Box
from ell_planner.knowledge import layer_of
from ell_planner.paths import path_to, path_tree
from ell_planner.terrain import distances_to

DETOUR_M = 2.0
"""Ways are sought this far beyond the bounds of the goal and the points."""
BRUSH_COST, SOLID_COST = 8.0, 200.0
"""Costs of a cell where the robot would touch an obstacle, and of the obstacle's own."""


def geodesic_m(
    grid: OccupancyGrid,
    goal_xy_m: tuple[float, float],
    points_xy_m: np.ndarray | list[tuple[float, float]],
    robot: RobotConfig,
) -> np.ndarray:
    """(N,) lengths of the robot's shortest ways from (N, 2) points to a goal; always finite.

    Unknown cells count as open. In the open the length is the straight line's. A goal inside an
    obstacle, or walled off, is reached through as little of the obstacle as can be.
    """
    cell_m = robot.cell_m
    ends_xy_m = np.vstack([goal_xy_m, points_xy_m])
    box = Box.around(ends_xy_m, DETOUR_M, cell_m)
    solid = layer_of(grid, cell_m).read(box) == OCCUPIED
    costs = np.ones(box.shape, np.float32)
    costs[distances_to(solid) < robot.radius_m / cell_m] = BRUSH_COST
    costs[solid] = SOLID_COST
    goal, *points = ends_xy_m / cell_m - (box.column, box.row)
    if all(_is_straight(costs, point, goal) for point in points):
        return np.hypot(*(ends_xy_m[1:] - goal_xy_m).T)
    tree = path_tree(costs, (int(goal[1]), int(goal[0])))
    lengths = []
    for point in points:
        way = path_to(tree, (int(point[1]), int(point[0])))[:, ::-1] + 0.5
        lengths.append(_taut_length(costs, np.vstack([goal, way[1:-1], point])))
    return np.array(lengths) * cell_m


@njit(cache=True)
def _is_straight(costs: np.ndarray, start: np.ndarray, end: np.ndarray) -> bool:
    """Whether the line between two points crosses only open cells."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    parts = int(2 * math.hypot(dx, dy)) + 1
    for part in range(parts + 1):
        if costs[int(start[1] + dy * part / parts), int(start[0] + dx * part / parts)] > 1:
            return False
    return True


@njit(cache=True)
def _taut_length(costs: np.ndarray, way: np.ndarray) -> float:
    """The length of a way from cell to cell once it is pulled tight."""
    length, corner = 0.0, 0
    for i in range(1, len(way)):
        if i == len(way) - 1 or not _is_straight(costs, way[corner], way[i + 1]):
            length += math.hypot(way[i, 0] - way[corner, 0], way[i, 1] - way[corner, 1])
            corner = i
    return length
