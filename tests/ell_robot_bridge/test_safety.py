"""The robot moves as asked, only when told to, and stops for every hazard and fault."""

import math

import numpy as np
import pytest

from ell_core.actions import Action, ActionResult, Outcome
from ell_core.errors import ConfigError
from ell_core.pose import Pose, wrap_angle
from ell_experiments.simulated_base.bag_writer import blank
from ell_robot_bridge.config import RobotBridgeConfig
from ell_robot_bridge.guard import Hazard
from ell_robot_bridge.pilot import RunState
from ell_robot_bridge.streams import Stream
from support.robot_rig import Rig
from support.worlds import Box, box_scene, partition, room

HALL = room(7, 4)
LEVEL = {"camera_pitch_deg": 0.0}


def with_stairwell(x_m, y_m=(0, 4), depth_m=0.18):
    """The hall, one step lower within a rectangle that reaches its far end."""
    floors = [((-0.1, x_m), (0, 4)), ((x_m, 7), (-0.1, y_m[0])), ((x_m, 7), (y_m[1], 4.1))]
    return [
        *HALL[1:],
        *(Box(x, y, (-depth_m, 0), "floor") for x, y in floors),
        Box((x_m, 7), y_m, (-depth_m - 0.1, -depth_m), "stairs"),
    ]


def drive_until_refused(rig):
    for _ in range(30):
        if rig.act(Action.FORWARD).outcome is Outcome.BUMPED:
            return rig.body.pose.xy_m[0] + rig.config.radius_m
    pytest.fail("nothing stopped the robot")


def under_way(rig, action=Action.FORWARD):
    rig.pilot.request(action)
    rig.run(0.3)
    assert rig.body.moving
    return rig


def test_nothing_is_sent_before_the_start_and_the_action_waits():
    rig = Rig(HALL)
    assert "no depth yet" in rig.bridge.start()
    rig.pilot.request(Action.FORWARD)
    rig.run(2)
    assert (rig.commands, rig.results, rig.pilot.state) == ([], [], RunState.WAITING)
    rig.started().run(3)
    assert rig.results == [ActionResult(Action.FORWARD)]


@pytest.mark.parametrize("settings", [{}, {"max_speed_m_s": 0.5, "max_turn_rad_s": 1.5}])
def test_moves_land_where_asked_within_the_speed_caps(settings):
    rig = Rig(HALL, (3, 2, 3.0), **settings).started()
    for action, distance_m, turn_deg in (
        (Action.FORWARD, 0.25, 0),
        (Action.LEFT, 0, 15),
        (Action.RIGHT, 0, -15),
        (Action.ANNOTATE, 0, 0),
    ):
        before = rig.body.pose
        assert rig.act(action) == ActionResult(action)
        assert not rig.body.moving
        assert before.polar(rig.body.pose.xy_m)[0] == pytest.approx(distance_m, abs=0.01)
        turned_deg = math.degrees(wrap_angle(rig.body.pose.yaw_rad - before.yaw_rad))
        assert turned_deg == pytest.approx(turn_deg, abs=1)
    speeds_m_s, turns_rad_s = np.array(rig.commands).T
    assert 0 <= speeds_m_s.min() < speeds_m_s.max() <= rig.config.max_speed_m_s
    assert np.abs(turns_rad_s).max() <= rig.config.max_turn_rad_s
    rig.run(0.5)
    sent = len(rig.commands)
    rig.run(1)
    assert len(rig.commands) == sent, "an idle bridge leaves the topic to other drivers"


def test_speeds_past_the_caps_are_refused():
    for settings in ({"max_speed_m_s": 0.6}, {"max_turn_rad_s": 2.0}, {"stale_after_s": 5.0}):
        with pytest.raises(ConfigError):
            RobotBridgeConfig.parse(settings)


STOPS = {
    "depth": lambda rig: rig.base.muted.add(Stream.DEPTH),
    "pose": lambda rig: rig.base.muted.update({Stream.TF, Stream.ODOMETRY}),
    "scan": lambda rig: rig.base.muted.add(Stream.SCAN),
    "node": lambda rig: rig.alive.remove("planner"),
    "pause": lambda rig: rig.bridge.pause(),
    "stop": lambda rig: rig.bridge.stop(),
}


@pytest.mark.parametrize("cause", STOPS)
@pytest.mark.parametrize("action", [Action.FORWARD, Action.LEFT])
def test_each_fault_halts_the_robot_within_half_a_simulated_second(cause, action):
    rig = Rig(HALL, parts={"laser": True}, step_m=0.75, turn_deg=90).started()
    STOPS[cause](under_way(rig, action))
    assert rig.run(2, until=lambda: not rig.body.moving) <= 0.5
    halted = rig.body.pose
    rig.pilot.request(action)
    rig.run(1)
    assert rig.body.pose == halted


def test_it_carries_on_after_a_short_fault_but_not_after_a_long_one():
    rig = under_way(Rig(HALL).started())
    for silence_s, state in ((1, RunState.RUNNING), (6, RunState.PAUSED)):
        rig.base.muted.add(Stream.DEPTH)
        rig.run(silence_s)
        rig.base.muted.clear()
        rig.run(0.5)
        assert rig.pilot.state is state
    assert rig.results == [ActionResult(Action.FORWARD, Outcome.ABORTED)]
    assert rig.started().act(Action.LEFT).outcome is Outcome.DONE
    rig.bridge.stop()
    assert "launch again" in rig.bridge.start()


def test_a_frozen_camera_that_repeats_its_stamp_is_stale():
    rig = under_way(Rig(HALL, step_m=1).started())
    frozen_s = int(rig.base.now_s) + 1

    def freeze(stream, message):
        if stream is Stream.DEPTH:
            message.header.stamp.sec, message.header.stamp.nanosec = frozen_s, 0

    rig.tamper = freeze
    rig.run(1.5)
    assert not rig.body.moving


@pytest.mark.parametrize("parts", [{}, LEVEL], ids=["tilted", "level"])
@pytest.mark.parametrize(
    "thing",
    [
        Box((3.2, 3.5), (1.8, 2.2), (0, 0.1), "objects"),
        Box((3.2, 4), (1, 3), (0.7, 0.73), "table"),
        Box((3.2, 3.24), (2.12, 2.16), (0, 0.7), "chair"),
    ],
    ids=lambda thing: thing.name,
)
def test_it_stops_short_of_what_has_since_left_the_view(parts, thing):
    rig = Rig([*HALL, thing], parts=parts, clear_start_m=1.7, max_speed_m_s=0.5).started()
    assert 2.8 < drive_until_refused(rig) < 3.28
    assert (rig.body.collisions, rig.pilot.note) == (0, Hazard.OBSTACLE.value)


@pytest.mark.parametrize("parts", [{}, LEVEL], ids=["tilted", "level"])
@pytest.mark.parametrize("y_m", [(0, 4), (2.1, 4)], ids=["across", "under one wheel"])
def test_it_stops_short_of_a_step_down(parts, y_m):
    rig = Rig(with_stairwell(3.5, y_m), parts=parts, clear_start_m=1.7, max_speed_m_s=0.5).started()
    assert 3.0 < drive_until_refused(rig) < 3.45
    assert (rig.body.collisions, rig.pilot.note) == (0, Hazard.DROP.value)


def test_a_camera_that_cannot_see_the_floor_nearby_does_not_start():
    rig = Rig(with_stairwell(1.8), parts=LEVEL)
    rig.run(0.5)
    assert "first sees the floor 1.7 m ahead" in rig.bridge.start()
    assert rig.commands == []


def test_a_camera_that_cannot_see_overhangs_does_not_start():
    rig = Rig(HALL, parts={"camera_pitch_deg": 50.0})
    rig.run(0.5)
    assert "would hit the top of the robot" in rig.bridge.start()


def test_a_drop_in_view_overrules_the_word_that_the_floor_is_clear():
    rig = Rig(with_stairwell(1.8), parts=LEVEL, clear_start_m=1.7).started()
    assert drive_until_refused(rig) < 1.3


@pytest.mark.parametrize(("unseen_floor", "outcome"), [("avoid", "BUMPED"), ("cross", "DONE")])
def test_it_keeps_off_floor_that_it_never_saw(unseen_floor, outcome):
    rig = Rig(HALL, unseen_floor=unseen_floor).started()
    rig.body.pose = rig.body.odometry = Pose.planar(5, 1, math.pi / 2)
    rig.run(0.5)
    assert rig.act(Action.FORWARD).outcome.name == outcome


def test_a_child_who_steps_in_stops_it_and_it_goes_on_when_they_leave():
    rig = under_way(Rig(HALL, step_m=1).started())
    rig.world.rebuild(box_scene([*HALL, Box((1.8, 2.1), (1.8, 2.2), (0, 1.2), "misc")]))
    assert rig.run(2, until=lambda: not rig.body.moving) <= 0.5
    rig.world.rebuild(box_scene(HALL))
    rig.run(0.5)
    assert rig.act(Action.FORWARD).outcome is Outcome.DONE


def test_it_passes_a_door_20_cm_wider_than_itself():
    rig = Rig([*HALL, *partition(2.5, 4, (1.72, 2.28))], step_m=1.25, max_speed_m_s=0.5).started()
    assert [rig.act(Action.FORWARD).outcome for _ in range(2)] == [Outcome.DONE] * 2


def test_empty_depth_forbids_going_forward_but_not_turning_away():
    rig = Rig(HALL).started()

    def cover(stream, message):
        if stream is Stream.DEPTH:
            message.data = bytes(len(message.data))

    rig.tamper = cover
    rig.run(0.3)
    assert (rig.act(Action.FORWARD).outcome, rig.pilot.note) == (Outcome.BUMPED, Hazard.BLIND.value)
    assert rig.act(Action.LEFT).outcome is Outcome.DONE


@pytest.mark.parametrize(
    ("parts", "collisions", "note"),
    [
        ({"laser": True}, 0, Hazard.OBSTACLE.value),
        ({"bumper": True}, 1, Hazard.BUMPER.value),
        ({}, 1, "the base did not finish its move"),
    ],
)
def test_what_the_camera_cannot_see_is_left_to_laser_bumper_and_stall(parts, collisions, note):
    rig = Rig([*HALL, Box((1.33, 1.36), (1.9, 2.1), (0, 0.25), "objects")], parts=parts).started()
    assert rig.act(Action.FORWARD).outcome is Outcome.BUMPED
    assert (rig.body.collisions, rig.pilot.note, rig.body.moving) == (collisions, note, False)
    assert rig.act(Action.LEFT).outcome is Outcome.DONE


def test_a_cliff_reported_by_the_base_pauses_the_run():
    rig = under_way(Rig(HALL).started())
    hazards = blank("std_msgs/msg/Empty")
    hazards.detections = [type("HazardDetection", (), {"type": 2})]
    rig.bridge.receive(Stream.BUMPER, hazards)
    assert (rig.pilot.state, rig.commands[-1]) == (RunState.PAUSED, (0, 0))
    assert "cliff" in rig.bridge.start()


def test_a_reset_of_odometry_pauses_the_run():
    rig = under_way(Rig(HALL).started())
    rig.body.odometry = Pose()
    assert rig.run(2, until=lambda: not rig.body.moving) <= 0.5
    assert rig.pilot.state is RunState.PAUSED


def test_a_base_that_does_not_obey_pauses_the_run():
    rig = Rig(HALL).started()
    rig.body.command = lambda *_: None
    assert [rig.act(Action.LEFT).outcome for _ in range(3)] == [Outcome.ABORTED] * 3
    assert (rig.pilot.state, "does not obey" in rig.pilot.note) == (RunState.PAUSED, True)


def test_passive_mode_counts_a_step_when_someone_else_has_driven_one():
    rig = Rig(HALL, passive=True)
    frames = []
    rig.on_sighting = frames.append
    rig.pilot.request(Action.LEFT)
    rig.run(1)
    assert len(frames) > 10
    assert (rig.results, "passive" in rig.bridge.start()) == ([], True)
    rig.run(3, until=lambda: rig.body.command(0.3, 0) or rig.results)
    assert (rig.results, rig.commands) == ([ActionResult(Action.LEFT)], [])
    assert rig.body.pose.xy_m[0] == pytest.approx(1.3, abs=0.06)
