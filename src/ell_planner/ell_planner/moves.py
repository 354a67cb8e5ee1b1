"""The robot's discrete moves on a terrain: which are clear, and the fewest that reach a target."""

from __future__ import annotations

import heapq
import math
from typing import NamedTuple

import numpy as np
from numba import njit

from ell_planner.paths import PathTree
from ell_planner.terrain import Terrain

FAILED_WITHIN_M = 0.08
FAILED_WITHIN_RAD = math.radians(20)
"""A move this much like one that failed would fail too."""
GREED = 1.2
"""Weight of the search's estimate: a few per cent more steps, for a tenth of the time."""
MAX_STATES = 20_000
LOOK_AHEAD_CELLS = 10


class Body(NamedTuple):
    """What the compiled loops need of a terrain and the robot. Lengths are in cells."""

    solid: np.ndarray
    clearance: np.ndarray
    least_clearance: float
    step: float
    turn_rad: float
    failed_moves: np.ndarray
    failed_within: float


def body_on(terrain: Terrain, failed_moves: np.ndarray) -> Body:
    """`failed_moves` is (N, 3): x and y in metres, and yaw."""
    config = terrain.config
    return Body(
        terrain.solid,
        terrain.clearance,
        terrain.least_clearance,
        config.step_m / config.cell_m,
        config.turn_rad,
        np.column_stack([terrain.in_cells(failed_moves[:, :2]), failed_moves[:, 2]]),
        FAILED_WITHIN_M / config.cell_m,
    )


@njit(cache=True)
def is_clear(body: Body, x: float, y: float, yaw: float) -> bool:
    """Whether one step forward keeps the least clearance, or at least loses none."""
    for failed_x, failed_y, failed_yaw in body.failed_moves:
        near = (x - failed_x) ** 2 + (y - failed_y) ** 2 < body.failed_within**2
        if near and angle_between(yaw, failed_yaw) < FAILED_WITHIN_RAD:
            return False
    dx, dy = math.cos(yaw), math.sin(yaw)
    middle_x, middle_y = x + dx * body.step / 2, y + dy * body.step / 2
    reach = body.least_clearance + body.step / 2 + 1
    rows, columns = body.solid.shape
    if not (reach <= middle_x < columns - reach and reach <= middle_y < rows - reach):
        return False
    if body.clearance[int(middle_y), int(middle_x)] >= reach:
        return True
    now = swept = body.least_clearance**2
    for row in range(int(middle_y - reach), int(middle_y + reach) + 1):
        for column in range(int(middle_x - reach), int(middle_x + reach) + 1):
            if body.solid[row, column]:
                to_x, to_y = column + 0.5 - x, row + 0.5 - y
                along = min(max(to_x * dx + to_y * dy, 0.0), body.step)
                now = min(now, to_x**2 + to_y**2)
                swept = min(swept, (to_x - along * dx) ** 2 + (to_y - along * dy) ** 2)
    return swept >= now - 1e-9


@njit(cache=True)
def fewest_moves(
    body: Body,
    costs: np.ndarray,
    tree: PathTree,
    start: tuple[float, float, float],
    target: tuple[float, float],
    tolerance: float,
) -> tuple[np.ndarray, bool]:
    """A* over turns and steps, guided by a tree of paths that is rooted at the target.

    Gives (N, 3) poses from the start, and whether they arrive; if not, they get as near as any.
    """
    headings = math.ceil(math.tau / body.turn_rad - 1e-6)
    visited = np.zeros((costs.shape[0], costs.shape[1], headings), np.bool_)
    states = [(start[0], start[1], 0, 0.0, -1)]  # x, y, turns to the left, cost so far, parent
    queue = [(0.0, 0)]
    nearest, nearest_cost, arrived = 0, np.inf, False
    while queue and len(states) < MAX_STATES:
        index = heapq.heappop(queue)[1]
        x, y, turns, spent, _ = states[index]
        if visited[int(y), int(x), turns % headings]:
            continue
        visited[int(y), int(x), turns % headings] = True
        if math.hypot(x - target[0], y - target[1]) <= tolerance:
            nearest, arrived = index, True
            break
        if tree.cost[int(y), int(x)] < nearest_cost:
            nearest, nearest_cost = index, tree.cost[int(y), int(x)]
        for turn in (0, 1, -1):
            yaw = start[2] + (turns + turn) * body.turn_rad
            next_x, next_y = x, y
            if turn == 0:
                if not is_clear(body, x, y, yaw):
                    continue
                next_x, next_y = x + body.step * math.cos(yaw), y + body.step * math.sin(yaw)
            row, column = _on_tree(tree, int(next_y), int(next_x))
            if row < 0 or visited[int(next_y), int(next_x), (turns + turn) % headings]:
                continue
            cost = spent + (1.0 if turn else costs[row, column])
            estimate = _moves_left(body, tree, row, column, yaw)
            heapq.heappush(queue, (cost + GREED * estimate, len(states)))
            states.append((next_x, next_y, turns + turn, cost, index))
    poses = []
    while nearest >= 0:
        x, y, turns, _, nearest = states[nearest]
        poses.append((x, y, start[2] + turns * body.turn_rad))
    return np.array(poses[::-1]), arrived


@njit(cache=True, inline="always")
def _on_tree(tree: PathTree, row: int, column: int) -> tuple[int, int]:
    """A cell, or a neighbour, that the tree reaches: the robot may fit just off a centre."""
    for i, j in ((0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)):
        if tree.cost[row + i, column + j] < np.inf:
            return row + i, column + j
    return -1, -1


@njit(cache=True, inline="always")
def _moves_left(body: Body, tree: PathTree, row: int, column: int, yaw: float) -> float:
    """Steps along the tree, and the turns to face along it."""
    width = tree.cost.shape[1]
    ahead_row, ahead_column = row, column
    for _ in range(LOOK_AHEAD_CELLS):
        ahead_row, ahead_column = divmod(np.int64(tree.parent[ahead_row, ahead_column]), width)
    off_course = angle_between(yaw, math.atan2(ahead_row - row, ahead_column - column))
    return tree.cost[row, column] / body.step + max(off_course / body.turn_rad - 2, 0.0)


@njit(cache=True, inline="always")
def angle_between(a: float, b: float) -> float:
    return abs((a - b + math.pi) % math.tau - math.pi)
