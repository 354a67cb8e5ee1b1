"""A live camera with every imperfection at once still gives true frames, and no backlog."""

import math

import cv2
import numpy as np
import pytest

from ell_core.camera import Intrinsics
from ell_core.pose import Pose
from ell_experiments.simulated_base.bag_writer import blank
from ell_experiments.simulated_base.drivers import Hardware
from ell_robot_bridge import topics
from ell_robot_bridge.camera_feed import CameraFeed
from ell_robot_bridge.config import SensorConfig
from ell_robot_bridge.locator import Locator
from ell_ros.camera_info import fill_camera_info
from ell_ros.images import fill_image
from ell_ros.poses import fill_header
from support.worlds import box_world, flat

MS = 1_000_000
ON_ITS_SIDE = Hardware().mount @ Pose.planar(0, 0, math.pi / 2)
CAMERAS = {
    "colour": (ON_ITS_SIDE, Intrinsics.from_hfov(256, 144, math.radians(69))),
    "depth": (
        ON_ITS_SIDE @ Pose((0.03, 0.0, 0.0)),
        Intrinsics.from_hfov(212, 120, math.radians(87)),
    ),
}


def base_at(time_ms):
    return Pose.planar(3.3, 2.4, 3.0 + time_ms / 1000)


class Robot:
    """It turns at 1 rad/s."""

    def __init__(self):
        config = SensorConfig(max_image_side=128)
        self.world, self.locator = box_world(flat()), Locator(config)
        self.feed = CameraFeed(config, self.locator)
        takers = self.feed.add_colour_info, self.feed.add_depth_info
        for (frame, (mount, intrinsics)), take in zip(CAMERAS.items(), takers, strict=True):
            self.locator.tf.add("base_link", frame, mount, None)
            fill_camera_info(info := blank(topics.CAMERA_INFO), intrinsics)
            take(info)

    def odometry(self, time_ms):
        self.locator.tf.add("odom", "base_link", base_at(time_ms), time_ms * MS)

    def expose(self, frame, time_ms):
        mount, intrinsics = CAMERAS[frame]
        rgb, depth_m = self.world.render(base_at(time_ms) @ mount, intrinsics)
        if frame == "colour":
            message = blank(topics.COMPRESSED_IMAGE)
            message.format = "rgb8; jpeg compressed bgr8"
            message.data = cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()
        else:
            fill_image(message := blank(topics.IMAGE), depth_m, "32FC1")
        fill_header(message.header, time_ms * MS, frame)
        (self.feed.add_colour if frame == "colour" else self.feed.add_depth)(message)


@pytest.fixture
def robot():
    robot = Robot()
    robot.odometry(0)
    for time_ms in range(0, 500, 10):
        if time_ms % 100 == 30:
            robot.expose("colour", time_ms)
        if time_ms % 70 == 0:
            robot.expose("depth", time_ms)
    return robot


def test_the_frame_is_what_an_upright_aligned_camera_would_have_seen(robot):
    robot.odometry(600)
    frame, _ = robot.feed.next_frame()
    rgb, depth_m = robot.world.render(frame.camera, frame.intrinsics)
    assert frame.intrinsics.shape == (128, 72)
    assert frame.base.yaw_rad == pytest.approx(base_at(frame.stamp_ns / MS).yaw_rad)
    assert (np.abs(frame.rgb.astype(int) - rgb).max(axis=-1) < 12).mean() > 0.9
    assert (np.abs(frame.depth_m - depth_m) < 0.02 * depth_m).mean() > 0.95


def test_images_wait_for_their_transforms_and_only_the_newest_is_used(robot):
    assert robot.feed.next_frame() is None
    robot.odometry(300)
    assert robot.feed.next_frame()[0].stamp_ns == 230 * MS
    assert robot.feed.next_view().stamp_ns == 280 * MS
    robot.odometry(600)
    assert robot.feed.next_frame()[0].stamp_ns == 430 * MS
    assert robot.feed.next_view().stamp_ns == 490 * MS
    assert robot.feed.next_frame() is robot.feed.next_view() is None
