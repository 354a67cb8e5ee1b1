"""What the camera saw, and from where. A frame never carries labels."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ell_core.camera import Intrinsics
from ell_core.pose import Pose, level_camera


@dataclass(frozen=True, eq=False, kw_only=True)
class Viewpoint:
    """Where the robot and its camera were at one moment."""

    intrinsics: Intrinsics
    camera: Pose
    """Map from the camera's optical axes."""
    base: Pose
    """Map from the robot's footprint, x forward. Its z is the height of the floor."""
    stamp_ns: int = 0

    @property
    def floor_z_m(self) -> float:
        return self.base.position_m[2]

    def without_images(self) -> Viewpoint:
        """For keeping where a frame was taken, without keeping the frame."""
        return Viewpoint(
            intrinsics=self.intrinsics, camera=self.camera, base=self.base, stamp_ns=self.stamp_ns
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class DepthFrame(Viewpoint):
    """A viewpoint with its depth image."""

    depth_m: np.ndarray
    """(H, W) float32, metres along the optical axis, NaN where unknown."""

    def points_map_m(self) -> np.ndarray:
        """(H, W, 3) float32 points in the map frame, NaN where depth is unknown."""
        return self.camera.apply(self.intrinsics.unproject(self.depth_m))


@dataclass(frozen=True, eq=False, kw_only=True)
class Frame(DepthFrame):
    """Colour and depth, aligned pixel for pixel."""

    rgb: np.ndarray
    """(H, W, 3) uint8."""

    def __post_init__(self) -> None:
        shape = self.intrinsics.shape
        if self.rgb.shape != (*shape, 3) or self.depth_m.shape != shape:
            raise ValueError(f"rgb {self.rgb.shape} and depth {self.depth_m.shape} are not {shape}")

    @classmethod
    def from_photo(cls, rgb: np.ndarray, stamp_ns: int = 0) -> Frame:
        """A frame with no valid depth. Its camera and pose are placeholders that nothing reads."""
        height, width = rgb.shape[:2]
        return cls(
            rgb=rgb,
            depth_m=np.full((height, width), np.nan, np.float32),
            intrinsics=Intrinsics.from_hfov(width, height, math.pi / 2),
            camera=level_camera(Pose(), 1.0),
            base=Pose(),
            stamp_ns=stamp_ns,
        )

    def resized(self, width: int, height: int) -> Frame:
        """The same view at another size."""
        if (height, width) == self.intrinsics.shape:
            return self
        filtering = cv2.INTER_AREA if width < self.intrinsics.width else cv2.INTER_LINEAR
        return replace(
            self,
            rgb=cv2.resize(self.rgb, (width, height), interpolation=filtering),
            depth_m=resize_nearest(self.depth_m, width, height),
            intrinsics=self.intrinsics.resized(width, height),
        )


def resize_nearest(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize depth or labels, whose values must not be blended across an edge."""
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
