"""The situations in which exploration is known to stop early, never stop, or hit things."""

from dataclasses import replace

import numpy as np
import pytest

from ell_core.actions import Action, ActionResult, EndReason, Outcome
from ell_core.grid import FREE, OCCUPIED, UNKNOWN
from support.exploring import Explorer
from support.worlds import Box, box_scene, flat, partition, room


def assert_explored(robot, bumps=0, coverage=0.97):
    assert robot.plan.finished is EndReason.EXPLORED
    assert robot.coverage >= (0.9 if robot.config.planner == "paper" else coverage)
    assert robot.false_free < 0.01
    assert robot.bumps <= bumps


@pytest.mark.parametrize("planner", ["views", "paper"])
@pytest.mark.parametrize("start", [(0.2, 2, 180), (0.2, 0.2, 225)], ids=["wall", "corner"])
def test_start_facing_a_wall_or_in_a_corner(start, planner):
    assert_explored(Explorer(room(4, 4), start, planner=planner).run(300))


def test_the_unseen_ring_around_the_start_gets_mapped():
    robot = Explorer(room(5, 5), (2.5, 2.5, 0))
    for _ in range(24):
        robot.step(Action.LEFT)
    assert robot.states((2.9, 3.4), (2.3, 2.7)) == {UNKNOWN}
    assert_explored(robot.run(200))
    assert robot.states((2.9, 3.4), (2.3, 2.7)) == {FREE}


@pytest.mark.parametrize(("image_height", "coverage"), [(96, 0.97), (72, 0.9)])
def test_a_55_degree_camera(image_height, coverage):
    """It sees no floor within 2.4 m, or 3.2 m, so some floor is mapped only by driving on it."""
    robot = Explorer(flat(), (3, 2.4, 0), hfov_deg=55, image_height=image_height)
    assert_explored(robot.run(900), bumps=3, coverage=coverage)


@pytest.mark.parametrize("camera_range_m", [3.0, np.inf], ids=["camera", "map"])
def test_a_hall_wider_than_the_depth_range(camera_range_m):
    def short_sighted(frame):
        depth_m = np.where(frame.depth_m > camera_range_m, np.float32(np.nan), frame.depth_m)
        return replace(frame, depth_m=depth_m)

    assert_explored(Explorer(room(12, 12), (6, 6, 0), short_sighted).run(900))


@pytest.mark.parametrize("noise", [False, True])
@pytest.mark.parametrize(("door_y_m", "yaw_deg"), [(0.6, 0), (1.449, 7), (2.226, 100)])
def test_a_door_20_cm_wider_than_the_robot(door_y_m, yaw_deg, noise):
    solids = [*room(6, 3.5), *partition(3, 3.5, (door_y_m, door_y_m + 0.56))]
    robot = Explorer(solids, (1, 1, yaw_deg), noise=noise).run(400)
    assert max(x_m for x_m, _ in robot.track_xy_m) > 3.1
    assert robot.coverage >= (0.93 if noise else 0.97)
    assert robot.bumps <= noise


@pytest.mark.parametrize("planner", ["views", "paper"])
def test_a_room_seen_through_a_gap_too_narrow_to_pass(planner):
    solids = [*room(8, 4), *partition(4, 4, (1.85, 2.15))]
    robot = Explorer(solids, (1, 2, 0), planner=planner).run(350)
    assert_explored(robot)
    assert FREE in robot.states((4.2, 5), (1.9, 2.1))


def test_an_obstacle_below_the_view_is_found_by_bumping():
    robot = Explorer(
        [*room(7, 1.6), Box((0.8, 1.0), (0.5, 1.1), (0, 0.15), "stool")], (0.4, 0.8, 0)
    )
    while not robot.bumps:
        assert OCCUPIED not in robot.states((0.7, 1.0), (0.5, 1.1))
        robot.step(Action.FORWARD)
    assert OCCUPIED in robot.states((0.75, 0.9), (0.7, 0.9))
    assert robot.plan.forward_blocked
    assert_explored(robot.run(300), bumps=4)


@pytest.mark.parametrize("mapper", ["evidence", "paper"])
def test_glass_that_the_camera_never_sees_is_given_up(mapper):
    robot = Explorer([*room(9, 2), *partition(4, 2, (0.6, 1.4))], (1, 1, 0), mapper=mapper)
    robot.world.storey = Explorer(room(4, 2), (1, 1, 0)).world.storey
    robot.run(500)
    assert 1 <= robot.bumps <= (6 if mapper == "evidence" else 20)
    assert robot.coverage >= 0.9


def test_a_table_top_above_free_floor():
    table = Box((2.5, 3.5), (0.9, 2.1), (0.72, 0.75), "table")
    robot = Explorer([*room(8, 3), table], (0.5, 1.5, 0)).run(300)
    assert_explored(robot)
    assert robot.states((2.51, 3.49), (0.91, 2.09)) == {OCCUPIED}


def test_an_obstacle_that_is_later_taken_away():
    solids = [*room(8, 4), *partition(4, 4, (1.5, 2.5))]
    robot = Explorer([*solids, Box((3.6, 3.9), (1.4, 2.6), (0, 1.7), "cabinet")], (1, 2, 0))
    for _ in range(3):
        robot.step(Action.FORWARD)
    assert OCCUPIED in robot.states((3.5, 3.7), (1.8, 2.2))
    robot.world.rebuild(box_scene(solids))
    assert_explored(robot.run(300))
    assert robot.states((3.5, 3.9), (1.5, 2.5)) == {FREE}


@pytest.mark.parametrize("planner", ["views", "paper"])
def test_a_goal_that_cannot_be_reached_is_given_up_and_not_circled(planner):
    """A pen, whose floor is partly in view over its fence from every side."""
    fence = [((2, 4), (2, 2.1)), ((2, 4), (3.9, 4)), ((2, 2.1), (2, 4)), ((3.9, 4), (2, 4))]
    solids = [*room(6, 6), *(Box(x, y, (0, 0.7), "railing") for x, y in fence)]
    robot = Explorer(solids, (1, 1, 0), planner=planner, image_width=160, image_height=160).run(500)
    assert_explored(robot)
    x_m, y_m = (np.array(robot.track_xy_m) - 3).T
    assert np.ptp(np.unwrap(np.arctan2(y_m, x_m))) < 1.25 * 2 * np.pi


@pytest.mark.parametrize("planner", ["views", "paper"])
def test_stairs_going_down_are_not_driven_onto(planner):
    _, *shell = room(7, 3)
    steps = [Box((4 + 0.3 * i, 7), (0, 1.5), (-2, -0.18 * i - 0.18), "stairs") for i in range(6)]
    steps = [replace(step, x_m=(step.x_m[0], step.x_m[0] + 0.3)) for step in steps]
    floors = [Box((0, 4), (0, 3), (-2, 0), "floor"), Box((4, 7), (1.5, 3), (-2, 0), "floor")]
    shell = [replace(wall, z_m=(-2, 2.5)) if wall.name == "wall" else wall for wall in shell]
    camera = {"image_width": 256, "image_height": 256}
    robot = Explorer([*shell, *floors, *steps], (1, 0.8, 0), planner=planner, **camera).run(400)
    assert robot.plan.finished is EndReason.EXPLORED
    assert robot.coverage >= 0.95 and not robot.bumps
    assert FREE not in robot.states((4.06, 6.8), (0.2, 1.45))


def test_a_robot_with_no_room_to_move_is_stuck():
    cell = [*room(3, 3), Box((0, 1.25), (0, 3)), Box((1.75, 3), (0, 3))]
    robot = Explorer([*cell, Box((0, 3), (0, 1.25)), Box((0, 3), (1.75, 3))], (1.5, 1.5, 0))
    assert robot.run(100).plan.finished is EndReason.STUCK


def test_a_base_that_aborts_every_forward_move_is_stuck():
    robot = Explorer(room(5, 4), (1, 2, 0))
    for _ in range(600):
        if robot.plan.finished:
            break
        if robot.plan.follow is Action.FORWARD:
            robot.see(robot.frame, ActionResult(Action.FORWARD, Outcome.ABORTED))
        else:
            robot.step()
    assert robot.plan.finished is EndReason.STUCK
