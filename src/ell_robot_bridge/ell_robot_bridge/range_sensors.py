"""Reading laser scans and bumpers."""

from __future__ import annotations

from typing import Any

import numpy as np

from ell_core.config import RobotConfig
from ell_core.pose import Pose
from ell_robot_bridge.surroundings import BODY_SLACK_M

_CREATE_BUMP, _CREATE_CLIFF, _CREATE_STALL, _CREATE_WHEEL_DROP = 1, 2, 3, 4
"""Types of irobot_create_msgs/HazardDetection."""


def scan_points_m(scan: Any, base_from_laser: Pose, config: RobotConfig) -> np.ndarray:
    """(N, 3) obstacles of a sensor_msgs/LaserScan in the base frame, without the robot itself."""
    ranges_m = np.array(scan.ranges, float)
    ranges_m[ranges_m == -np.inf] = scan.range_min  # REP 117: too near to measure
    angles_rad = scan.angle_min + scan.angle_increment * np.arange(len(ranges_m))
    valid = (ranges_m > 0) & (ranges_m >= scan.range_min) & (ranges_m < scan.range_max)
    directions = np.column_stack([np.cos(angles_rad), np.sin(angles_rad), 0 * angles_rad])
    points_m = base_from_laser.apply(directions[valid] * ranges_m[valid, None])
    return points_m[np.hypot(*points_m[:, :2].T) > config.radius_m - BODY_SLACK_M]


class Contacts:
    """The state of a bumper, and of cliff sensors where its messages carry them."""

    def __init__(self) -> None:
        self._pressed: dict[int, bool] = {}
        self.cliff = False

    @property
    def bumped(self) -> bool:
        return any(self._pressed.values())

    def update(self, message: Any) -> None:
        """Take a message of one of `streams.BUMPER_TYPES`."""
        if hasattr(message, "detections"):
            kinds = {detection.type for detection in message.detections}
            self._pressed[0] = bool(kinds & {_CREATE_BUMP, _CREATE_STALL})
            self.cliff = bool(kinds & {_CREATE_CLIFF, _CREATE_WHEEL_DROP})
        elif hasattr(message, "bumper"):
            self._pressed[message.bumper] = bool(message.state)
        else:
            self._pressed[0] = bool(message.data)
