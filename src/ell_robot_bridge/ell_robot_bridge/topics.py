"""The naming conventions of camera topics."""

from __future__ import annotations

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
LASER_SCAN = "sensor_msgs/msg/LaserScan"
ODOMETRY = "nav_msgs/msg/Odometry"


def raw_topic(image_topic: str) -> str:
    """The topic that a compressed one is a copy of."""
    return image_topic.removesuffix("/compressed").removesuffix("/compressedDepth")


def image_type(image_topic: str) -> str:
    return IMAGE if raw_topic(image_topic) == image_topic else COMPRESSED_IMAGE


def info_topic(image_topic: str) -> str:
    """The `camera_info` beside an image topic."""
    folder, slash, _ = raw_topic(image_topic).rpartition("/")
    return f"{folder}{slash}camera_info"


def is_rectified(image_topic: str) -> bool:
    return "rect" in raw_topic(image_topic).rpartition("/")[2].split("_")
