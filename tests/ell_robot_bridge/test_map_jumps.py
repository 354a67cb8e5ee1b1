"""Odometry drifts by 2%, SLAM corrects it by 0.5 m, and what was seen goes where it belongs."""

import math

import numpy as np
import pytest

from ell_core.annotation import Annotation
from ell_core.classes import MPCAT40
from ell_core.grid import OCCUPIED
from ell_core.pose import Pose
from ell_mapper.config import MapperConfig
from ell_mapper.mapper import Mapper
from ell_perception.config import PerceptionConfig
from ell_perception.perception import Perception
from ell_robot_bridge.drift import DriftTracker
from support.robot_rig import Rig
from support.worlds import Box, room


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


def test_map_and_labels_are_put_in_place_after_2_percent_of_drift():
    fronts_m = {"sofa": 4.0, "cabinet": 14.0, "bed": 24.0}
    things = [Box((x, x + 0.1), (2.6, 3.2), (0, 0.8), name) for name, x in fronts_m.items()]
    parts = {"drift": 0.02, "camera_hz": 4.0, "lost_share": 0.0}
    rig = Rig([*room(30, 4), *things], parts=parts, passive=True)
    mapper, perception = Mapper(MapperConfig()), Perception(PerceptionConfig(backbone="resnet18"))
    perception.begin_building("corridor", MPCAT40)
    unlabelled_m, corrections = list(fronts_m.values()), []

    def take(sighting):
        frame = sighting.frame
        corrections.extend(sighting.corrections)
        mapper.update(frame)
        perception.observe(frame)
        true_x_m = 1 + (frame.base.xy_m[0] - 1) / 1.02
        if unlabelled_m and true_x_m > unlabelled_m[0] - 1.6:
            unlabelled_m.pop(0)
            camera = Pose.planar(true_x_m, 2, 0) @ rig.base.hardware.mount
            labels = rig.world.render_labels(camera, frame.intrinsics)
            perception.learn(Annotation(frame, labels, MPCAT40))

    def errors_m():
        """Of each thing's front: as labelled in 3D, and on the map."""
        cloud, grid = perception.semantic_cloud(), mapper.state.grid
        x_m, y_m = grid.centre_xy_m(np.argwhere(grid.cells == OCCUPIED)).T
        return [
            (
                np.median(cloud.points_map_m[cloud.labels == MPCAT40.id_of(name), 0]) - front_m,
                np.median(x_m[(abs(x_m - front_m) < 1) & (abs(y_m - 2.9) < 0.2)]) - front_m,
            )
            for name, front_m in fronts_m.items()
        ]

    rig.on_sighting = take
    rig.run(25.2, until=lambda: rig.body.command(1.0, 0))
    rig.run(1.5)
    assert min(errors_m()[-1]) > 0.4
    rig.on_sighting = lambda sighting: corrections.extend(sighting.corrections)
    rig.base.close_loop()
    assert rig.base.map_from_odom.xy_m == pytest.approx((-0.5, 0), abs=0.02)
    rig.run(1)
    (correction,) = corrections
    mapper.relocate(correction)
    perception.relocate(correction)
    assert np.abs(errors_m()).max() < 0.1
