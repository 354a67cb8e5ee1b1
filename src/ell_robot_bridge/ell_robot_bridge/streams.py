"""The topics that the bridge listens to on a live robot, as plain data."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from ell_robot_bridge import topics
from ell_robot_bridge.config import RobotBridgeConfig

BUMPER_TYPES = (
    "std_msgs/msg/Bool",
    "irobot_create_msgs/msg/HazardDetectionVector",
    "kobuki_ros_interfaces/msg/BumperEvent",
)


class Stream(Enum):
    """Each value is the setting that names the topic."""

    COLOUR = "rgb_topic"
    DEPTH = "depth_topic"
    COLOUR_INFO = "rgb_info_topic"
    DEPTH_INFO = "depth_info_topic"
    TF = "tf_topic"
    TF_STATIC = "tf_topic (with _static)"
    ODOMETRY = "odom_topic"
    SCAN = "scan_topic"
    BUMPER = "bumper_topic"


@dataclass(frozen=True)
class Source:
    """One subscription."""

    topic: str
    types: tuple[str, ...]
    """With several, the publisher's type is taken."""
    depth: int = 1
    reliable: bool | None = False
    """With None, the publisher's reliability is taken."""
    latched: bool = False


def sources(config: RobotBridgeConfig) -> dict[Stream, Source]:
    """Image queues are short, so a slow bridge drops old images."""
    reliable = {"auto": None, "best_effort": False, "reliable": True}[config.camera_qos]

    def images(topic: str) -> Source:
        return Source(topic, (topics.image_type(topic),), 2, reliable)

    def info(topic: str, image_topic: str) -> Source:
        return Source(topic or topics.info_topic(image_topic), (topics.CAMERA_INFO,))

    tf = ("tf2_msgs/msg/TFMessage",)
    every = {
        Stream.COLOUR: images(config.rgb_topic),
        Stream.DEPTH: images(config.depth_topic),
        Stream.COLOUR_INFO: info(config.rgb_info_topic, config.rgb_topic),
        Stream.DEPTH_INFO: info(config.depth_info_topic, config.depth_topic),
        Stream.TF: Source(config.tf_topic, tf, 100),
        Stream.TF_STATIC: Source(config.tf_topic + "_static", tf, 100, True, True),
        Stream.ODOMETRY: Source(config.odom_topic, (topics.ODOMETRY,), 10),
        Stream.SCAN: Source(config.scan_topic, (topics.LASER_SCAN,)),
        Stream.BUMPER: Source(config.bumper_topic, BUMPER_TYPES, 10),
    }
    return {stream: source for stream, source in every.items() if source.topic}
