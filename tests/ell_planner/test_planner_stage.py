"""The planner as its hosts and agents use it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ell_core.actions import Action, EndReason
from ell_core.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from ell_core.outputs import MapState
from ell_mapper.frontiers import frontier_mask
from ell_planner.planner import Planner
from support.exploring import Explorer
from support.worlds import flat, room

START = (3, 2.4, 100)


def steps_to_95(robot):
    while robot.coverage < 0.95:
        assert not robot.plan.finished
        robot.step()
    return len(robot.actions)


def test_the_default_sees_a_flat_in_far_fewer_steps_than_the_paper():
    views, paper = (steps_to_95(Explorer(flat(), START, planner=p)) for p in ("views", "paper"))
    assert views < 0.7 * paper


def test_the_papers_mapper_and_planner_explore_a_flat():
    robot = Explorer(flat(), START, mapper="paper", planner="paper").run(900)
    assert robot.plan.finished is EndReason.EXPLORED
    assert robot.coverage > 0.9


def test_the_paper_planner_goes_to_the_frontier_that_is_closest_by_path():
    """One gap is nearer as the crow flies, but lies behind a wall."""
    robot = Explorer(room(5, 5), (2.5, 2.5, 0), planner="paper")
    cells = np.full((100, 100), OCCUPIED, np.int8)
    cells[1:-1, 1:-1] = FREE
    cells[20:99, 58:60] = OCCUPIED
    cells[48:52, 68:72] = cells[48:52, 8:12] = UNKNOWN
    frontiers_rc = np.argwhere(frontier_mask(cells)).astype(np.int32) + 1
    state = MapState(OccupancyGrid(cells, (0, 0), 0.05), frontiers_rc, 20.0)
    plan = Planner(robot.config).update(state, robot.frame, None)
    assert math.dist(plan.path_xy_m[-1], (0.6, 2.5)) < 0.5


@pytest.mark.parametrize("planner", ["views", "paper"])
def test_maps_that_came_through_messages_give_the_same_plans(planner):
    robot = Explorer(flat(), START, planner=planner, noise=True)
    twin, result = Planner(robot.config), None
    for _ in range(80):
        grid = robot.state.grid
        cells = np.frombuffer(grid.cells.tobytes(), np.int8).reshape(grid.cells.shape)
        copy = OccupancyGrid(cells, grid.origin_xy_m, float(np.float32(grid.cell_m)))
        state = replace(robot.state, grid=copy, frontiers_rc=robot.state.frontiers_rc.copy())
        plan = twin.update(state, robot.frame, result)
        assert (plan.follow, plan.local_goal_xy_m) == (
            robot.plan.follow,
            robot.plan.local_goal_xy_m,
        )
        frame, result = robot.world.step(plan.follow)
        robot.see(frame, result)


def test_annotating_does_not_change_the_walk():
    plain, labelling = Explorer(flat(), START, noise=True), Explorer(flat(), START, noise=True)
    for step in range(60):
        plain.step()
        labelling.step()
        if step % 3 == 0:
            labelling.step(Action.ANNOTATE)
    assert labelling.track_xy_m[-1] == plain.track_xy_m[-1]
    assert [action for action in labelling.actions if action != Action.ANNOTATE] == plain.actions


def test_a_long_pause_gives_up_nothing():
    robot = Explorer(flat(), START)
    for _ in range(20):
        robot.step()
    before = robot.plan
    for _ in range(200):
        robot.see(robot.frame, None)
    assert (robot.plan.follow, robot.plan.local_goal_xy_m) == (
        before.follow,
        before.local_goal_xy_m,
    )


@pytest.mark.parametrize("whims", [0, 0.25])
def test_an_agent_that_only_knows_the_local_goal_explores_everything(whims):
    """As a learned policy does: it steers by (r, phi), more loosely, and sometimes at random."""
    rng = np.random.default_rng(0)

    def by_polar_goal(robot):
        _, bearing_rad = robot.frame.base.polar(robot.plan.local_goal_xy_m)
        action = Action.LEFT if bearing_rad > 0 else Action.RIGHT
        ahead = Action.FORWARD if abs(bearing_rad) < math.radians(12) else action
        chosen = Action(int(rng.integers(3))) if rng.random() < whims else ahead
        return action if chosen is Action.FORWARD and robot.plan.forward_blocked else chosen

    robot = Explorer(flat(), START).run(700, by_polar_goal)
    assert robot.plan.finished is EndReason.EXPLORED
    assert robot.coverage >= 0.97
    assert robot.bumps <= 1


def test_local_goals_stay_put_until_they_are_reached():
    robot = Explorer(flat(), START)
    goals = []
    while not robot.plan.finished:
        if robot.plan.follow is Action.FORWARD:
            goals.append(robot.plan.local_goal_xy_m)
            assert tuple(robot.plan.path_xy_m[0]) == robot.frame.base.xy_m
            assert abs(robot.frame.base.polar(goals[-1])[1]) < robot.config.turn_rad
        robot.step()
    assert len(set(goals)) < 0.7 * len(goals)


@pytest.mark.parametrize(
    "robot_settings",
    [
        {"step_m": 0.5, "turn_deg": 30},
        {"step_m": 0.1, "turn_deg": 10},
        {"turn_deg": 25, "radius_m": 0.3},
        {"cell_m": 0.1, "radius_m": 0.1},
        {"camera_height_m": 0.3, "map_range_m": 3},
    ],
    ids=str,
)
def test_other_robots(robot_settings):
    robot = Explorer(flat(), START, **robot_settings).run(700)
    assert robot.plan.finished is EndReason.EXPLORED
    assert robot.coverage >= 0.95
    assert robot.bumps <= 2


def test_exploration_goes_on_when_a_door_opens_after_the_end():
    robot = Explorer(room(4, 4), (2, 2, 0)).run(200)
    wider = Explorer(room(9, 4), (2, 2, 0))
    robot.world = wider.world
    for _ in range(4):
        robot.see(wider.frame, None)
    assert robot.plan.finished is None
    assert robot.run(400).coverage >= 0.97


def test_reset_forgets_the_last_building():
    robot, fresh = Explorer(room(4, 4), (2, 2, 0)).run(200), Explorer(flat(), START)
    robot.mapper.reset()
    robot.planner.reset()
    robot.world = Explorer(flat(), START).world
    robot.see(fresh.frame, None)
    for _ in range(40):
        assert robot.plan.follow is fresh.plan.follow
        robot.step()
        fresh.step()
