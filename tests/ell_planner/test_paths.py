"""Seeded properties of paths, moves and geodesic distances, on random clutter."""

import itertools
import math

import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import dijkstra

from ell_core.config import RobotConfig
from ell_core.grid import FREE, OCCUPIED, OccupancyGrid
from ell_mapper.layer import Box
from ell_planner.geodesic import geodesic_m
from ell_planner.moves import body_on, fewest_moves, is_clear
from ell_planner.paths import path_to, path_tree
from ell_planner.terrain import Terrain

ROBOT = RobotConfig()
NO_FAILED_MOVES = np.empty((0, 3))


def scipy_costs(costs, root_rc):
    index = np.arange(costs.size).reshape(costs.shape)
    starts, ends, weights = [], [], []
    for row, column in itertools.product((-1, 0, 1), repeat=2):
        start = np.roll(index, (row, column), (0, 1))[1:-1, 1:-1]
        weight = costs[1:-1, 1:-1].astype(float) * (math.hypot(row, column) or np.inf)
        usable = np.isfinite(weight)
        starts += start[usable].tolist()
        ends += index[1:-1, 1:-1][usable].tolist()
        weights += weight[usable].tolist()
    graph = coo_matrix((weights, (starts, ends)), (costs.size,) * 2).tocsr()
    return dijkstra(graph, indices=index[root_rc]).reshape(costs.shape)


def cluttered(rng):
    """A 5 x 5 m terrain with walls and boxes, and a clear spot for the robot in the middle."""
    solid = np.ones((100, 100), bool)
    solid[8:-8, 8:-8] = False
    for row, column, height, width in rng.integers([5, 5, 1, 1], [90, 90, 14, 14], (12, 4)):
        solid[row : row + height, column : column + width] = True
    solid[44:57, 44:57] = False
    cells = np.where(solid, OCCUPIED, FREE).astype(np.int8)
    return Terrain(Box(0, 0, 100, 100), cells, solid, np.zeros_like(solid), (2.52, 2.51), 1, ROBOT)


def clearance_m(terrain, points_xy_m):
    obstacles_xy_m = terrain.centres_xy_m(np.argwhere(terrain.solid))
    return np.linalg.norm(points_xy_m[:, None] - obstacles_xy_m, axis=2).min()


@pytest.mark.parametrize("seed", range(20))
def test_paths_are_as_short_as_scipys_and_cross_no_obstacle(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(5, 50, 2)
    costs = rng.uniform(1, 1 + 9 * (seed % 2), shape).astype(np.float32)
    costs[rng.random(shape) < 0.3] = np.inf
    root_rc = tuple(rng.integers(1, shape - 1).tolist())
    tree, expected = path_tree(costs, root_rc), scipy_costs(costs, root_rc)
    np.testing.assert_allclose(tree.cost, expected, rtol=1e-6)

    path_rc = path_to(tree, tree.last_rc)
    moves = np.diff(path_rc, axis=0)
    assert tuple(path_rc[0]) == root_rc and np.all(abs(moves) <= 1)
    walked = (np.hypot(*moves.T) * costs[tuple(path_rc[1:].T)]).sum()
    assert walked == pytest.approx(expected[tree.last_rc])

    targets = rng.random(shape) < 0.05
    nearest = path_tree(costs, root_rc, targets)
    if np.isfinite(expected[targets]).any():
        assert targets[nearest.last_rc]
        assert nearest.cost[nearest.last_rc] == pytest.approx(expected[targets].min())
    else:
        assert not targets[nearest.last_rc]


@pytest.mark.parametrize("seed", range(10))
def test_paths_and_the_moves_along_them_keep_the_robots_radius_clear(seed):
    rng = np.random.default_rng(seed)
    terrain = cluttered(rng)
    tree = path_tree(terrain.costs, terrain.robot_rc)
    target_rc = tuple(rng.choice(np.argwhere(np.isfinite(tree.cost) & (tree.cost > 20))).tolist())
    assert clearance_m(terrain, terrain.centres_xy_m(path_to(tree, target_rc))) >= ROBOT.radius_m

    start = (*terrain.in_cells(terrain.robot_xy_m), rng.uniform(0, 6))
    target = (target_rc[1] + 0.5, target_rc[0] + 0.5)
    body, guide = body_on(terrain, NO_FAILED_MOVES), path_tree(terrain.costs, target_rc)
    poses, arrived = fewest_moves(body, terrain.costs, guide, start, target, 3.75)
    assert arrived and math.dist(poses[-1, :2], target) <= 3.75
    for before, after in itertools.pairwise(poses):
        moved_m = math.dist(before[:2], after[:2]) * ROBOT.cell_m
        move = moved_m / ROBOT.step_m, abs(after[2] - before[2]) / ROBOT.turn_rad
        assert sorted(move) == pytest.approx([0, 1])
        swept_xy_m = terrain.in_metres(np.linspace(before[:2], after[:2], 6))
        assert clearance_m(terrain, swept_xy_m) >= ROBOT.radius_m


def test_a_robot_that_is_too_close_may_leave_but_not_get_closer():
    body = body_on(cluttered(np.random.default_rng(0)), NO_FAILED_MOVES)
    body.solid[8:-8, 8:-8] = False
    clear = [is_clear(body, 11.0, 50.5, math.radians(yaw)) for yaw in (0, 75, 105, 180)]
    assert clear == [True, True, False, False]


def test_geodesic_distance_is_straight_in_the_open_and_goes_round_a_wall():
    cells = np.full((100, 100), FREE, np.int8)
    cells[:60, 50] = OCCUPIED
    cells[0] = OCCUPIED
    grid = OccupancyGrid(cells, (0, 0), 0.05)
    assert geodesic_m(grid, (1.5, 2), [(0.9, 1.2)], ROBOT) == pytest.approx([1])
    behind, beside = geodesic_m(grid, (1.5, 2), [(3.55, 2), (1.5, 3)], ROBOT)
    assert beside == pytest.approx(1)
    # Two tangents to the robot's circle round the wall's end, and the arc between them.
    to_end_m = math.hypot(1.025, 0.975)
    arc_rad = 2 * (math.atan2(0.975, 1.025) + math.asin(0.18 / to_end_m))
    assert behind == pytest.approx(2 * math.sqrt(to_end_m**2 - 0.18**2) + 0.18 * arc_rad, abs=0.08)


def test_geodesic_distance_to_a_goal_in_a_wall_or_off_the_map_is_finite():
    grid = OccupancyGrid(np.full((20, 20), OCCUPIED, np.int8), (0, 0), 0.05)
    assert geodesic_m(grid, (0.2, 0.5), [(-2, 0.5)], ROBOT) == pytest.approx([2.2], abs=0.15)
    assert geodesic_m(grid, (-9, 4), [(-6, 0)], ROBOT) == pytest.approx([5])
