"""Rigid transforms in REP 103 conventions: metres, radians, Z up."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation


def wrap_angle(angle_rad: float) -> float:
    """The same direction in [-pi, pi]."""
    return math.remainder(angle_rad, math.tau)


@dataclass(frozen=True)
class Pose:
    """A transform from a child frame to its parent.

    It holds the same seven doubles as a ROS pose, so it crosses a topic bit for bit. That is what
    lets one seed give the same actions in one process and in many.
    """

    position_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    quaternion_xyzw: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def from_matrix(cls, parent_from_child: np.ndarray) -> Pose:
        """From a (4, 4) rigid transform."""
        quaternion = Rotation.from_matrix(np.array(parent_from_child[:3, :3])).as_quat()
        return cls(tuple(map(float, parent_from_child[:3, 3])), tuple(quaternion.tolist()))  # type: ignore[arg-type]

    @classmethod
    def planar(cls, x_m: float, y_m: float, yaw_rad: float, z_m: float = 0.0) -> Pose:
        """An upright body at a height, turned about Z."""
        half = wrap_angle(yaw_rad) / 2
        return cls((float(x_m), float(y_m), float(z_m)), (0.0, 0.0, math.sin(half), math.cos(half)))

    @cached_property
    def matrix(self) -> np.ndarray:
        """(4, 4) float64, parent from child. Shared between callers: do not write to it."""
        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_quat(self.quaternion_xyzw).as_matrix()
        matrix[:3, 3] = self.position_m
        return matrix

    @property
    def xy_m(self) -> tuple[float, float]:
        return self.position_m[0], self.position_m[1]

    @property
    def yaw_rad(self) -> float:
        """Heading of the child's x axis in the parent's ground plane."""
        x, y, z, w = self.quaternion_xyzw
        return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)

    def __matmul__(self, other: Pose) -> Pose:
        return Pose.from_matrix(self.matrix @ other.matrix)

    def inverse(self) -> Pose:
        return Pose.from_matrix(np.linalg.inv(self.matrix))

    def apply(self, points_m: np.ndarray) -> np.ndarray:
        """Carry (..., 3) points from the child frame to the parent; float32 stays float32."""
        matrix = self.matrix.astype(np.result_type(points_m, np.float32), copy=False)
        return points_m @ matrix[:3, :3].T + matrix[:3, 3]

    def polar(self, xy_m: tuple[float, float]) -> tuple[float, float]:
        """Distance and bearing (left is positive) of a point of the parent's ground plane."""
        dx, dy = xy_m[0] - self.position_m[0], xy_m[1] - self.position_m[1]
        return math.hypot(dx, dy), wrap_angle(math.atan2(dy, dx) - self.yaw_rad)


BODY_FROM_OPTICAL = Pose(quaternion_xyzw=(-0.5, 0.5, -0.5, 0.5))
"""A level, forward-looking camera's optical axes (z forward, x right, y down) in a body frame."""


def level_camera(base: Pose, height_m: float) -> Pose:
    """The optical pose of a level camera that looks forward, straight above the base."""
    return base @ Pose((0.0, 0.0, height_m), BODY_FROM_OPTICAL.quaternion_xyzw)


def base_below(camera: Pose, floor_z_m: float) -> Pose:
    """The point of the floor under a hand-held camera, heading where the camera looks."""
    forward = camera.matrix[:3, 2]
    return Pose.planar(*camera.xy_m, math.atan2(forward[1], forward[0]), floor_z_m)
