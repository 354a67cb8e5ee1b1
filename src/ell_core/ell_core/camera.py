"""The pinhole camera. Pixel centres lie on integers; depth is measured along the optical axis."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Intrinsics:
    """An undistorted pinhole camera, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    @classmethod
    def from_hfov(cls, width: int, height: int, hfov_rad: float) -> Intrinsics:
        """Square pixels, with the axis through the image centre."""
        focal = width / (2 * math.tan(hfov_rad / 2))
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height)

    @classmethod
    def from_matrix(cls, k: np.ndarray, width: int, height: int) -> Intrinsics:
        return cls(float(k[0, 0]), float(k[1, 1]), float(k[0, 2]), float(k[1, 2]), width, height)

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def hfov_rad(self) -> float:
        left, right = self.cx + 0.5, self.width - 0.5 - self.cx
        return math.atan(left / self.fx) + math.atan(right / self.fx)

    def resized(self, width: int, height: int) -> Intrinsics:
        """The same view in an image of another size."""
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Intrinsics(self.fx * sx, self.fy * sy, cx, cy, width, height)

    def unproject(self, depth_m: np.ndarray) -> np.ndarray:
        """(H, W) depth to (H, W, 3) float32 points in optical axes, NaN where depth is NaN."""
        x = ((np.arange(self.width) - self.cx) / self.fx).astype(np.float32)
        y = ((np.arange(self.height) - self.cy) / self.fy).astype(np.float32)
        depth_m = depth_m.astype(np.float32, copy=False)
        return np.stack([depth_m * x, depth_m * y[:, None], depth_m], axis=-1)

    def project(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(..., 3) points in optical axes to float (column, row); NaN behind the camera."""
        z = np.where(points_m[..., 2] > 0, points_m[..., 2], np.nan)
        return self.fx * points_m[..., 0] / z + self.cx, self.fy * points_m[..., 1] / z + self.cy
