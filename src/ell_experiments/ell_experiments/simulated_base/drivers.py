"""The messages of a base with an RGB-D camera: noisy, late, and sometimes lost."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ell_core.camera import Intrinsics
from ell_core.pose import BODY_FROM_OPTICAL, Pose
from ell_experiments.simulated_base.body import Body
from ell_robot_bridge import topics
from ell_robot_bridge.config import RobotBridgeConfig
from ell_robot_bridge.streams import Stream, sources
from ell_ros.camera_info import fill_camera_info
from ell_ros.images import fill_image
from ell_ros.poses import NS_PER_S, fill_header, fill_pose
from ell_sim_bridge.noise import Noise
from ell_sim_bridge.world import World

SOURCES = sources(RobotBridgeConfig())
"""It publishes on the bridge's default topics."""
_CAMERA_FRAME, _LASER_FRAME = "camera_color_optical_frame", "laser"
_LASER = Pose((0.0, 0.0, 0.2))
_LASER_FAN = Intrinsics.from_hfov(64, 16, math.pi / 2)
_IMAGES = Stream.COLOUR, Stream.DEPTH


@dataclass(frozen=True)
class Hardware:
    """What the robot is made of."""

    camera: Intrinsics = Intrinsics.from_hfov(640, 480, math.pi / 2)  # noqa: RUF009
    camera_height_m: float = 1.25
    camera_pitch_deg: float = 30.0
    camera_hz: float = 15.0
    odometry_hz: float = 30.0
    laser: bool = False
    bumper: bool = False
    drift: float = 0.0
    """Odometry overstates distances by this share."""
    image_delay_s: tuple[float, float] = (0.03, 0.09)
    other_delay_s: tuple[float, float] = (0.0, 0.03)
    lost_share: float = 0.02

    @property
    def mount(self) -> Pose:
        """Base from the camera's optical axes."""
        half_rad = math.radians(self.camera_pitch_deg) / 2
        pitch = 0.0, math.sin(half_rad), 0.0, math.cos(half_rad)
        return Pose((0.0, 0.0, self.camera_height_m), pitch) @ BODY_FROM_OPTICAL


class SimulatedBase:
    """`blank` makes an empty message from its type's name: rclpy's, or one for a bag."""

    def __init__(
        self, world: World, hardware: Hardware, blank: Callable[[str], Any], start_s: float = 100.0
    ) -> None:
        self.world, self.hardware, self._blank = world, hardware, blank
        self.body = Body(world, hardware.drift)
        self.now_s = start_s
        self.muted: set[Stream] = set()
        self.bumper_held = False
        self.exposures = 0
        self.map_from_odom = Pose()
        """Published as SLAM would; `close_loop` corrects it."""
        self._rng = np.random.default_rng(0)
        self._noise = Noise(self._rng)
        self._due_s: dict[Callable[[], None], float] = {}
        self._in_flight: list[tuple[float, int, Stream, Any]] = []
        self._order = itertools.count()

    def static_transforms(self) -> Any:
        return self._transforms(
            ("base_link", _CAMERA_FRAME, self.hardware.mount), ("base_link", _LASER_FRAME, _LASER)
        )

    def close_loop(self) -> None:
        """SLAM finds out where the robot really is."""
        self.map_from_odom = self.body.pose @ self.body.odometry.inverse()

    def advance(self, dt_s: float) -> list[tuple[Stream, Any]]:
        """Let time pass, and give the messages that arrive meanwhile."""
        self.now_s += dt_s
        self.body.advance(dt_s)
        hardware = self.hardware
        rates_hz = {self._report_motion: hardware.odometry_hz, self._expose: hardware.camera_hz}
        if hardware.laser:
            rates_hz[self._scan] = 10.0
        for sense, rate_hz in rates_hz.items():
            due_s = self._due_s.get(sense, self.now_s)
            if self.now_s >= due_s - 1e-6:
                self._due_s[sense] = max(due_s + 1 / rate_hz, self.now_s)
                sense()
        arrived = []
        while self._in_flight and self._in_flight[0][0] <= self.now_s:
            arrived.append(heapq.heappop(self._in_flight)[2:])
        return [(stream, message) for stream, message in arrived if stream not in self.muted]

    def _send(self, stream: Stream, message: Any) -> None:
        hardware = self.hardware
        delays_s = hardware.image_delay_s if stream in _IMAGES else hardware.other_delay_s
        if self._rng.random() >= hardware.lost_share:
            arrival_s = self.now_s + self._rng.uniform(*delays_s)
            heapq.heappush(self._in_flight, (arrival_s, next(self._order), stream, message))

    def _stamped(self, type_name: str, frame: str) -> Any:
        message = self._blank(type_name)
        fill_header(message.header, round(self.now_s * NS_PER_S), frame)
        return message

    def _transforms(self, *links: tuple[str, str, Pose]) -> Any:
        message = self._blank("tf2_msgs/msg/TFMessage")
        for parent, child, pose in links:
            link = self._stamped("geometry_msgs/msg/TransformStamped", parent)
            link.child_frame_id = child
            fill_pose(link.transform, pose)
            message.transforms.append(link)
        return message

    def _report_motion(self) -> None:
        links = ("odom", "base_link", self.body.odometry), ("map", "odom", self.map_from_odom)
        self._send(Stream.TF, self._transforms(*links))
        odometry = self._stamped(topics.ODOMETRY, "odom")
        odometry.child_frame_id = "base_link"
        fill_pose(odometry.pose.pose, self.body.odometry)
        self._send(Stream.ODOMETRY, odometry)
        if self.hardware.bumper:
            bumper = self._blank("std_msgs/msg/Bool")
            bumper.data = self.body.touching or self.bumper_held
            self._send(Stream.BUMPER, bumper)

    def _expose(self) -> None:
        self.exposures += 1
        rgb, depth_m = self.world.render(self.body.pose @ self.hardware.mount, self.hardware.camera)
        depth_mm = np.fmax(self._noise.depth(depth_m) * 1000 + 0.5, 0)
        for stream, pixels, encoding in (
            (Stream.COLOUR, rgb, "rgb8"),
            (Stream.DEPTH, depth_mm, "16UC1"),
        ):
            image = self._stamped(topics.IMAGE, _CAMERA_FRAME)
            fill_image(image, pixels, encoding)
            self._send(stream, image)
        info = self._stamped(topics.CAMERA_INFO, _CAMERA_FRAME)
        fill_camera_info(info, self.hardware.camera)
        self._send(Stream.COLOUR_INFO, info)

    def _scan(self) -> None:
        """A quarter circle ahead, read from the middle row of a level depth image."""
        _, depth_m = self.world.render(self.body.pose @ _LASER @ BODY_FROM_OPTICAL, _LASER_FAN)
        angles_rad = np.linspace(-0.75, 0.75, 76)
        columns = np.rint(_LASER_FAN.cx - _LASER_FAN.fx * np.tan(angles_rad)).astype(int)
        scan = self._stamped(topics.LASER_SCAN, _LASER_FRAME)
        scan.angle_min, scan.angle_max, scan.angle_increment = -0.75, 0.75, 0.02
        scan.range_min, scan.range_max = 0.1, 12.0
        scan.ranges = (depth_m[_LASER_FAN.height // 2, columns] / np.cos(angles_rad)).tolist()
        self._send(Stream.SCAN, scan)
