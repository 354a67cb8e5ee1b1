"""Stamps and poses of standard messages, whether they come from rclpy or from a bag."""

from __future__ import annotations

import math
from typing import Any

from ell_core.errors import InputError
from ell_core.pose import Pose

NS_PER_S = 1_000_000_000


def stamp_ns(stamp: Any) -> int:
    """A builtin_interfaces/Time in nanoseconds."""
    return int(stamp.sec) * NS_PER_S + int(stamp.nanosec)


def fill_header(header: Any, time_ns: int, frame_id: str) -> None:
    header.stamp.sec, header.stamp.nanosec = divmod(time_ns, NS_PER_S)
    header.frame_id = frame_id


def frame_name(frame_id: str) -> str:
    """A TF frame's name without the leading slash that ROS 1 allowed."""
    return frame_id.lstrip("/")


def read_pose(message: Any) -> Pose:
    """A geometry_msgs/Pose or Transform, bit for bit."""
    p, q = _parts(message)
    position = float(p.x), float(p.y), float(p.z)
    quaternion = float(q.x), float(q.y), float(q.z), float(q.w)
    if not math.isfinite(sum(position)) or not 0.9 < math.hypot(*quaternion) < 1.1:
        raise InputError(
            f"position {position} with quaternion {quaternion} is no pose: fix its publisher"
        )
    return Pose(position, quaternion)


def fill_pose(message: Any, pose: Pose) -> None:
    """Write into a geometry_msgs/Pose or Transform."""
    p, q = _parts(message)
    p.x, p.y, p.z = map(float, pose.position_m)
    q.x, q.y, q.z, q.w = map(float, pose.quaternion_xyzw)


def _parts(message: Any) -> tuple[Any, Any]:
    if hasattr(message, "translation"):
        return message.translation, message.rotation
    return message.position, message.orientation
