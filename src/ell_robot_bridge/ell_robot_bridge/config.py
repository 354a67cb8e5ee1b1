"""Settings of a robot's sensors, live or in a bag, and of its motion."""

from __future__ import annotations

from typing import Literal

from pydantic import Field, field_validator

from ell_core.config import Config, RobotConfig
from ell_ros.config import BridgeConfig


class SensorConfig(Config):
    """Where images and poses come from."""

    rgb_topic: str = ""
    """Colour images, raw or `.../compressed`. Empty: the only such topic."""
    depth_topic: str = ""
    """Depth images, raw or `.../compressedDepth`. Empty: the only such topic."""
    rgb_info_topic: str = ""
    """Camera info of the colour images. Empty: `camera_info` beside them."""
    depth_info_topic: str = ""
    """Camera info of the depth images. Empty: `camera_info` beside them."""
    odom_topic: str = ""
    """Odometry, which gives the pose where TF does not. Empty: the only such topic."""
    tf_topic: str = "/tf"
    """Transforms; the static ones are on this name with `_static` added."""
    map_frame: str = "map"
    """SLAM's frame. Where TF lacks it, the odometry frame stands in."""
    odom_frame: str = "odom"
    """The smooth frame that drifts."""
    base_frame: str = ""
    """The robot's turning axis, x forward. Empty: `base_footprint`, or else `base_link`."""
    base_height_m: float = 0.0
    """Height of the base frame above the floor."""
    camera_frame: str = ""
    """The colour camera's optical frame. Empty: the one that its images name."""
    camera_mount: tuple[float, ...] = ()
    """x, y, z (m) and roll, pitch, yaw (degrees; positive pitch looks down) of the colour camera
    on the base. Empty: from TF."""
    depth_scale: float = Field(1.0, gt=0)
    """Multiplies depth, for a driver that gives neither 16-bit millimetres nor float metres."""
    max_pair_gap_s: float = Field(0.1, gt=0, le=1)
    """Colour and depth whose stamps differ by more are not paired."""
    max_image_side: int = Field(640, ge=32, le=4096)
    """Larger frames are scaled down to this many pixels on their longer side."""

    @field_validator("camera_mount")
    @classmethod
    def _mount_is_whole(cls, mount: tuple[float, ...]) -> tuple[float, ...]:
        if len(mount) not in (0, 6):
            raise ValueError("give six numbers: x, y, z, roll, pitch, yaw")
        return mount


class BagConfig(SensorConfig):
    """Reading a bag."""

    floor_z_m: float | None = None
    """Height of the floor in the recording's frame. Unset: found from the depth."""


class RobotBridgeConfig(SensorConfig, RobotConfig, BridgeConfig):
    """A live robot."""

    lockstep: bool = False
    """A robot does not wait for the nodes, so they drop old frames."""
    rgb_topic: str = Field("/camera/camera/color/image_raw", min_length=1)
    """Colour images, raw or `.../compressed`."""
    depth_topic: str = Field("/camera/camera/aligned_depth_to_color/image_raw", min_length=1)
    """Depth images, raw or `.../compressedDepth`; they need not be aligned to colour."""
    odom_topic: str = "/odom"
    """Odometry, which gives the pose where TF does not. Empty: none."""
    camera_qos: Literal["auto", "best_effort", "reliable"] = "auto"
    """`auto` is reliable if the publisher is, since best effort loses many large images."""
    scan_topic: str = "/scan"
    """A laser scan, used from the moment that something publishes it. Empty: none."""
    bumper_topic: str = "/bumper"
    """A std_msgs/Bool, Kobuki bumper event or Create 3 hazard list, likewise. Empty: none."""
    building: str = "building"
    """Names the episode and its folder."""
    passive: bool = False
    """Never move: map and learn while someone else drives."""
    drive: Literal["velocity", "nav2"] = "velocity"
    """Drive with velocity commands, or through Nav2's `spin` and `drive_on_heading`."""
    cmd_vel_topic: str = Field("/cmd_vel", min_length=1)
    """Where the base listens for velocities."""
    cmd_vel_type: Literal["auto", "twist", "twist_stamped"] = "auto"
    """`auto` takes the type that the base subscribes to."""
    nav2_namespace: str = "/"
    """Where Nav2's behaviour server has its actions."""
    max_speed_m_s: float = Field(0.2, ge=0.05, le=0.5)
    """Cap on forward speed. The robot never reverses."""
    max_turn_rad_s: float = Field(0.8, ge=0.2, le=1.5)
    """Cap on turning speed."""
    stale_after_s: float = Field(0.35, gt=0, le=1)
    """Depth, pose or scan older than this halts the robot."""
    clear_start_m: float = Field(1.0, ge=0, le=2.2)
    """By starting the robot you vouch that this much floor around it has no drop and no low
    object. It has to reach the nearest floor that the camera sees."""
    unseen_floor: Literal["avoid", "cross"] = "avoid"
    """`cross` also drives on floor that the camera has not seen: only for a robot with a bumper,
    on a storey with no drop."""
