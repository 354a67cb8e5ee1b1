"""Where the base and its sensors were at a stamp: from TF, or from odometry and a fixed mount."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from scipy.spatial.transform import Rotation

from ell_core.pose import BODY_FROM_OPTICAL, Pose
from ell_robot_bridge.config import SensorConfig
from ell_robot_bridge.transforms import NotConnected, TransformBuffer
from ell_ros.poses import frame_name, read_pose, stamp_ns

_WHEELS = "odom", "base"


@dataclass(frozen=True)
class Exposure:
    """When an image was taken, and in which frame: all that placing it needs."""

    stamp_ns: int
    frame: str

    @classmethod
    def of(cls, message: Any) -> Exposure:
        return cls(stamp_ns(message.header.stamp), frame_name(message.header.frame_id))


@dataclass(frozen=True)
class Placement:
    """The poses of one pair of images."""

    base: Pose
    """The footprint, at the colour image's stamp."""
    colour: Pose
    depth: Pose
    """Each camera's optical axes, at its own image's stamp."""

    def moved(self, new_from_old: Pose) -> Placement:
        if new_from_old == Pose():
            return self
        return Placement(*(new_from_old @ pose for pose in (self.base, self.colour, self.depth)))


class Locator:
    """Lookups raise `NotConnected`, `NotYet` or `NotKnown`, each with its fix."""

    def __init__(self, config: SensorConfig, history_s: float | None = 10.0) -> None:
        self._config = config
        self.tf = TransformBuffer(history_s)
        self._wheels = TransformBuffer(history_s)
        self._footprint = Pose((0.0, 0.0, -config.base_height_m))
        self._mount = _optical_mount(config.camera_mount) if config.camera_mount else None
        self._odometry_child = ""
        self._base_frame = config.base_frame
        self.odom_frame = config.odom_frame

    def add_transforms(self, message: Any, static: bool) -> None:
        """Take a tf2_msgs/TFMessage."""
        for link in message.transforms:
            self.tf.add(
                frame_name(link.header.frame_id),
                frame_name(link.child_frame_id),
                read_pose(link.transform),
                None if static else stamp_ns(link.header.stamp),
            )

    def add_odometry(self, message: Any) -> None:
        """Take a nav_msgs/Odometry."""
        self._odometry_child = frame_name(message.child_frame_id)
        self._wheels.add(*_WHEELS, read_pose(message.pose.pose), stamp_ns(message.header.stamp))

    def carry_by_hand(self, camera_frame: str) -> None:
        """There is no robot, so the camera stands in for the base."""
        self._base_frame = camera_frame

    @property
    def base_frame(self) -> str:
        usual = (name for name in ("base_footprint", "base_link") if name in self.tf.frames)
        return self._base_frame or next(usual, self._odometry_child or "base_link")

    @property
    def has_base(self) -> bool:
        return self._base_is_in_tf() or bool(self._wheels.frames)

    def base(self, time_ns: int) -> Pose:
        """Odometry frame from footprint."""
        return self._base_frame_at(time_ns) @ self._footprint

    def latest_base_ns(self) -> int:
        """The stamp of the newest pose of the base."""
        if self._base_is_in_tf():
            return self.tf.latest_ns(self.odom_frame, self.base_frame) or 0
        self._require_odometry()
        return self._wheels.latest_ns(*_WHEELS) or 0

    def map_from_odom(self, time_ns: int) -> Pose | None:
        """SLAM's correction as it last stood, never a blend across a jump; None without SLAM."""
        frames = self._config.map_frame, self.odom_frame
        return (
            self.tf.lookup(*frames, time_ns, stepwise=True) if self.tf.connects(*frames) else None
        )

    def on_base(self, frame: str, time_ns: int) -> Pose:
        """Footprint from a sensor that is fixed to the base, such as the laser."""
        return self._footprint.inverse() @ self.tf.lookup(self.base_frame, frame, time_ns, True)

    def place(self, colour: Exposure, depth: Exposure) -> Placement:
        """In the odometry frame."""
        base = self.base(colour.stamp_ns)
        camera = self.camera(colour, colour.frame)
        return Placement(
            base, camera, camera if depth == colour else self.camera(depth, colour.frame)
        )

    def camera(self, image: Exposure, colour_frame: str) -> Pose:
        """Odometry frame from the optical axes of the camera that took `image`."""
        optical = self.optical_frame(colour_frame)
        frame = optical if image.frame == colour_frame else image.frame
        base = self._base_frame_at(image.stamp_ns)
        if self._mount:
            return base @ self._mount @ self.tf.lookup(optical, frame, image.stamp_ns)
        if not self.tf.connects(self.base_frame, frame):
            raise NotConnected(
                f"TF does not join {self.base_frame} and {frame or 'the unnamed camera frame'}: "
                "publish that transform (robot_state_publisher), or set camera_mount"
            )
        return base @ self.tf.lookup(self.base_frame, frame, image.stamp_ns)

    def optical_frame(self, colour_frame: str) -> str:
        return self._config.camera_frame or colour_frame

    def _base_is_in_tf(self) -> bool:
        return self.tf.connects(self.odom_frame, self.base_frame)

    def _base_frame_at(self, time_ns: int) -> Pose:
        if self._base_is_in_tf():
            return self.tf.lookup(self.odom_frame, self.base_frame, time_ns)
        self._require_odometry()
        child = self._wheels.lookup(*_WHEELS, time_ns)
        if not self.tf.connects(self._odometry_child, self.base_frame):
            return child
        return child @ self.tf.lookup(self._odometry_child, self.base_frame, time_ns)

    def _require_odometry(self) -> None:
        if not self._wheels.frames:
            known = ", ".join(sorted(self.tf.frames)[:12]) or "nothing"
            raise NotConnected(
                f"TF does not join {self.odom_frame} and {self.base_frame} (it has {known}), and "
                "there is no odometry: start the base, or set odom_frame, base_frame or odom_topic"
            )


def _optical_mount(mount: tuple[float, ...]) -> Pose:
    x, y, z, *angles_deg = mount
    qx, qy, qz, qw = Rotation.from_euler("xyz", angles_deg, degrees=True).as_quat().tolist()
    return Pose((x, y, z), (qx, qy, qz, qw)) @ BODY_FROM_OPTICAL


def planar(base: Pose) -> Pose:
    """The pose on the plane z = 0, without tilt."""
    return Pose.planar(*base.xy_m, base.yaw_rad)
