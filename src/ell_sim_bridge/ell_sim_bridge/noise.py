"""The errors of a RealSense D435 on a wheeled base that localises itself in a map."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ell_core.pose import Pose

DEPTH_SIGMA_PER_M = 0.0038
"""Stereo error is this times depth squared: 0.08 px of disparity, 424 px focal, 50 mm baseline."""
DEPTH_RANGE_M = (0.2, 10.0)
BLOTCHES_ACROSS = 64
"""Stereo matches windows, not pixels, so errors and holes come in patches: this many to a row."""
HOLE_SHARE = 0.01
EDGE_JUMP = 0.1
"""A pixel whose neighbour is further by this share of its depth lies on an edge."""
EDGE_HOLE_SHARE = 0.5

DISTANCE_SIGMA = 0.04
"""As a share of the distance asked for."""
TURN_SIGMA = 0.05
"""As a share of the angle asked for."""
VEER_SIGMA_RAD_PER_M = math.radians(2)

POSE_SIGMA = np.array([0.015, 0.015, math.radians(0.5)])
"""x and y in metres, and yaw. Localisation bounds the error, so it wanders but does not grow."""
POSE_MEMORY = 0.9
"""The correlation of the pose error from one move to the next."""


class Noise:
    """One episode's errors, all drawn from one generator."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._pose_error = rng.normal(0, POSE_SIGMA)

    def motion(self, distance_m: float, turn_rad: float) -> tuple[float, float]:
        """The distance and the turn that the wheels make of those asked for."""
        turn_sigma_rad = TURN_SIGMA * abs(turn_rad) + VEER_SIGMA_RAD_PER_M * abs(distance_m)
        return (
            distance_m * self._rng.normal(1, DISTANCE_SIGMA),
            self._rng.normal(turn_rad, turn_sigma_rad),
        )

    def pose(self, base: Pose) -> Pose:
        """Where the robot believes it is, after one more move."""
        fresh = self._rng.normal(0, POSE_SIGMA * math.sqrt(1 - POSE_MEMORY**2))
        self._pose_error = POSE_MEMORY * self._pose_error + fresh
        x_m, y_m, yaw_rad = self._pose_error + np.array([*base.xy_m, base.yaw_rad])
        return Pose.planar(x_m, y_m, yaw_rad, base.position_m[2])

    def depth(self, depth_m: np.ndarray) -> np.ndarray:
        """(H, W) float32 depth as the camera reports it: in whole millimetres, NaN in holes."""
        height, width = depth_m.shape
        blotches = (max(BLOTCHES_ACROSS * height // width, 1), BLOTCHES_ACROSS)
        error, luck = (
            cv2.resize(field, (width, height), interpolation=cv2.INTER_NEAREST)
            for field in (
                self._rng.standard_normal(blotches, np.float32),
                self._rng.random(blotches, np.float32),
            )
        )
        measured_m = np.round(depth_m + DEPTH_SIGMA_PER_M * depth_m**2 * error, 3)
        furthest_m = cv2.dilate(np.nan_to_num(depth_m), np.ones((3, 3), np.uint8))
        on_edge = furthest_m > depth_m * (1 + EDGE_JUMP)
        lost = (luck < HOLE_SHARE) | (on_edge & (luck < EDGE_HOLE_SHARE))
        measured_m[lost | (depth_m < DEPTH_RANGE_M[0]) | (depth_m > DEPTH_RANGE_M[1])] = np.nan
        return measured_m
