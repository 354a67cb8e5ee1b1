"""Odometry drifts by 2%, SLAM corrects it by 0.5 m, and what was seen goes where it belongs."""

import math

import numpy as np
import pytest

from ell_core.pose import Pose
from ell_robot_bridge.drift import DriftTracker


def drive(legs, scale=1.0, veer_rad_per_m=0.0):
    """Poses every 5 cm along (turn, length) legs."""
    pose = Pose.planar(1, 1, 0)
    for turn_rad, length_m in legs:
        pose @= Pose.planar(0, 0, turn_rad)
        for _ in range(round(length_m / 0.05)):
            pose @= Pose.planar(0.05 * scale, 0, 0.05 * veer_rad_per_m)
            yield pose


def tracked(odometry, map_from_odom=Pose()):  # noqa: B008
    tracker = DriftTracker()
    assert not any(tracker.update(t, pose, map_from_odom) for t, pose in enumerate(odometry))
    return tracker


@pytest.mark.parametrize(
    ("legs", "drift"),
    [
        ([(0, 25)], {"scale": 1.02}),
        ([(0, 20), (math.pi / 2, 15)], {"scale": 0.98}),
        ([(0, 8), (1.5, 6), (1.5, 12)], {"scale": 1.02, "veer_rad_per_m": 0.004}),
    ],
)
def test_a_jump_is_shared_out_along_the_path(legs, drift):
    truth, odometry = list(drive(legs)), list(drive(legs, **drift))
    assert math.dist(truth[-1].xy_m, odometry[-1].xy_m) > 0.45
    end = len(odometry)
    jump = tracked(odometry).update(end, odometry[-1], truth[-1] @ odometry[-1].inverse())
    errors_m = [math.dist((jump.at(t) @ odometry[t]).xy_m, truth[t].xy_m) for t in range(end)]
    # Round a bend, one closure cannot tell all of a scale error from a heading error.
    assert max(errors_m) < (0.02 if len(legs) == 1 else 0.15)
    assert jump.at(end) == Pose()


@pytest.mark.parametrize("before", [None, Pose()], ids=["SLAM starts late", "relocalisation"])
def test_a_jump_that_is_no_drift_moves_everything_alike(before):
    odometry, map_from_odom = list(drive([(0, 2)])), Pose.planar(3, -1, 1)
    jump = tracked(odometry, before).update(99, odometry[-1], map_from_odom)
    for time_ns in (0, 20, 98):
        np.testing.assert_allclose(jump.at(time_ns).matrix, map_from_odom.matrix, atol=1e-9)


def test_small_corrections_leave_the_past_alone():
    tracker = DriftTracker()
    for time_ns, pose in enumerate(drive([(0, 5)])):
        assert tracker.update(time_ns, pose, Pose.planar(0.01 * time_ns, 0, 0)) is None
