"""The transform buffer, and poses from odometry and a mount."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from ell_core.errors import InputError
from ell_core.pose import BODY_FROM_OPTICAL, Pose
from ell_experiments.simulated_base.bag_writer import blank
from ell_robot_bridge.config import SensorConfig
from ell_robot_bridge.locator import Exposure, Locator
from ell_robot_bridge.transforms import NotConnected, NotKnown, NotYet, TransformBuffer
from ell_ros.poses import NS_PER_S, fill_header, fill_pose


def random_pose(rng):
    quaternion = rng.normal(size=4)
    return Pose(tuple(rng.normal(size=3)), tuple(quaternion / np.linalg.norm(quaternion)))


@pytest.mark.parametrize("seed", range(10))
def test_a_lookup_across_branches_interpolates_as_scipy_does(seed):
    rng = np.random.default_rng(seed)
    early, late, camera, door = (random_pose(rng) for _ in range(4))
    tf = TransformBuffer()
    tf.add("odom", "base", late, 200)
    tf.add("odom", "base", early, 100)
    tf.add("base", "camera", camera, None)
    tf.add("odom", "door", door, None)
    base = np.eye(4)
    turns = Rotation.from_quat([early.quaternion_xyzw, late.quaternion_xyzw])
    base[:3, :3] = Slerp([0, 1], turns)(0.3).as_matrix()
    base[:3, 3] = 0.7 * np.array(early.position_m) + 0.3 * np.array(late.position_m)
    expected = np.linalg.inv(door.matrix) @ base @ camera.matrix
    np.testing.assert_allclose(tf.lookup("door", "camera", 130).matrix, expected, atol=1e-9)
    backwards = tf.lookup("camera", "door", 130).matrix
    np.testing.assert_allclose(backwards @ expected, np.eye(4), atol=1e-9)
    assert (tf.latest_ns("door", "camera"), tf.latest_ns("base", "camera")) == (200, None)


def test_nothing_is_extrapolated_or_invented():
    tf = TransformBuffer(history_s=10)
    for second in (*range(15), 20):
        tf.add("odom", "base", Pose((float(second), 0.0, 0.0)), second * NS_PER_S)
    assert tf.lookup("odom", "base", 25 * NS_PER_S // 2).position_m[0] == 12.5
    assert tf.lookup("odom", "base", 17 * NS_PER_S, stepwise=True).position_m[0] == 14
    for second, failure in ((21, NotYet), (9, NotKnown), (17, NotKnown)):
        with pytest.raises(failure):
            tf.lookup("odom", "base", second * NS_PER_S)
    with pytest.raises(NotConnected, match="odom and camera"):
        tf.lookup("odom", "camera", 0)
    with pytest.raises(InputError, match="loop"):
        tf.add("base", "odom", Pose(), None)


def test_odometry_and_a_mount_place_the_camera_without_tf():
    locator = Locator(SensorConfig(camera_mount=(0.1, 0, 1, 0, 30, 0), base_height_m=0.2))
    image = Exposure(150, "camera")
    with pytest.raises(NotConnected, match="odom_topic"):
        locator.place(image, image)
    for time_ns, y_m in ((100, 0.0), (200, 2.0)):
        odometry = blank("nav_msgs/msg/Odometry")
        fill_header(odometry.header, time_ns, "odom")
        fill_pose(odometry.pose.pose, Pose.planar(0, y_m, math.pi / 2, 0.2))
        locator.add_odometry(odometry)
    placement = locator.place(image, image)
    assert placement.base.position_m == pytest.approx((0, 1, 0))
    assert placement.colour.position_m == pytest.approx((0, 1.1, 1.2))
    assert placement.colour.matrix[:3, 2] == pytest.approx((0, math.sqrt(0.75), -0.5))


def test_base_footprint_is_preferred_to_base_link():
    locator = Locator(SensorConfig())
    locator.tf.add("odom", "base_footprint", Pose.planar(1, 2, 0), 5)
    locator.tf.add("base_footprint", "base_link", Pose((0.0, 0.0, 0.1)), None)
    locator.tf.add("base_link", "camera", BODY_FROM_OPTICAL, None)
    placement = locator.place(Exposure(5, "camera"), Exposure(5, "camera"))
    assert (placement.base.position_m[2], placement.colour.position_m[2]) == (0, 0.1)
