"""Whatever keeps frames from coming, or the base from hearing, is named with its fix."""

import numpy as np
import pytest

from ell_core.errors import ConfigError
from ell_experiments.simulated_base.drivers import SOURCES
from ell_robot_bridge.config import RobotBridgeConfig
from ell_robot_bridge.diagnosis import TWIST, TWIST_STAMPED, Endpoint, matched, velocity_type
from ell_robot_bridge.streams import Stream
from support.robot_rig import Rig
from support.worlds import room

DEPTH = SOURCES[Stream.DEPTH].topic
IMAGE = "sensor_msgs/msg/Image"
HEALTHY = {
    source.topic: [Endpoint(source.types[0], latched=source.latched)]
    for stream, source in SOURCES.items()
    if stream not in (Stream.SCAN, Stream.BUMPER)
}


def report(graph=None, muted=(), tamper=None, **settings):
    """All that is said after 4 s, which leaves a second for the next report."""
    rig = Rig(room(4, 4), **settings)
    rig.base.muted, rig.tamper = set(muted), tamper or rig.tamper
    rig.run(4)
    return " | ".join(rig.bridge.diagnose(HEALTHY | (graph or {})))


def test_a_healthy_robot_has_no_problem():
    assert report() == ""


@pytest.mark.parametrize(
    ("graph", "settings", "expected"),
    [
        ({DEPTH: [], "/oak/depth": [Endpoint(IMAGE)]}, {}, "set depth_topic to one of"),
        ({DEPTH: [Endpoint("sensor_msgs/msg/PointCloud2")]}, {}, "carries sensor_msgs/msg/PointC"),
        ({DEPTH: [Endpoint(IMAGE, False)]}, {"camera_qos": "reliable"}, "QoS mismatch"),
        ({}, {}, "has a publisher, but nothing arrives"),
    ],
)
def test_silent_depth(graph, settings, expected):
    assert expected in report(graph, [Stream.DEPTH], **settings)


def test_other_silences():
    assert "camera_info has a publisher" in report(muted=[Stream.COLOUR_INFO])
    assert "TF does not join odom and base_link" in report(muted=[Stream.TF, Stream.ODOMETRY])
    assert "/scan has a publisher" in report({"/scan": [Endpoint("sensor_msgs/msg/LaserScan")]})
    assert "static transform broadcaster" in report({"/tf_static": [Endpoint("", latched=False)]})


def on_images(change, streams=(Stream.COLOUR, Stream.DEPTH)):
    return lambda stream, message: change(message) if stream in streams else None


def test_a_camera_frame_that_tf_lacks():
    said = report(tamper=on_images(lambda image: setattr(image.header, "frame_id", "lens")))
    assert "TF does not join base_link and lens" in said
    assert "camera_mount" in said


def test_depth_in_the_wrong_units():
    def in_metres(image):
        image.data = (np.frombuffer(image.data, "<u2") // 1000).tobytes()

    assert "set depth_scale, probably to 1000" in report(
        tamper=on_images(in_metres, [Stream.DEPTH])
    )


@pytest.mark.parametrize("offset_s", [60, -60, -2])
def test_a_camera_on_another_clock(offset_s):
    def shift(image):
        image.header.stamp.sec += offset_s

    assert "clocks" in report(tamper=on_images(shift))


def test_a_scan_or_bumper_that_should_be_there_holds_the_robot():
    rig = Rig(room(4, 4)).started()
    rig.bridge.diagnose({"/bumper": [Endpoint("std_msgs/msg/Bool")]})
    assert rig.bridge.faults() == []
    rig.bridge.diagnose({"/scan": [Endpoint("sensor_msgs/msg/LaserScan")]})
    assert [fault.split(":")[0] for fault in rig.bridge.faults()] == [
        "there is no laser scan yet",
        "nothing publishes /bumper",
    ]


def test_the_velocity_type_is_the_one_that_the_base_listens_to():
    auto, plain, stamped = RobotBridgeConfig(), Endpoint(TWIST), Endpoint(TWIST_STAMPED)
    assert [velocity_type(auto, [end]) for end in (plain, stamped)] == [TWIST, TWIST_STAMPED]
    assert velocity_type(auto.replace(cmd_vel_type="twist"), [stamped, plain]) == TWIST
    for config, listeners, message in (
        (auto, [], "nothing listens on /cmd_vel"),
        (auto, [plain, stamped], "both types"),
        (auto.replace(cmd_vel_type="twist"), [stamped], "takes geometry_msgs/msg/TwistStamped"),
        (auto, [Endpoint(TWIST, latched=True)], "QoS mismatch"),
    ):
        with pytest.raises(ConfigError, match=message):
            velocity_type(config, listeners)


def test_images_are_taken_as_reliably_as_they_are_offered():
    images, sure, unsure = SOURCES[Stream.DEPTH], Endpoint(IMAGE), Endpoint(IMAGE, reliable=False)
    assert matched(images, []) is None
    assert [matched(images, ends).reliable for ends in ([sure], [sure, unsure])] == [True, False]
