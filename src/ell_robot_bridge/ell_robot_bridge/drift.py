"""Noticing that SLAM has moved `map` against `odom`, and sharing the jump out along the path."""

from __future__ import annotations

import numpy as np

from ell_core.pose import Pose, wrap_angle
from ell_ros.corrections import MapCorrection

JUMP_M, JUMP_RAD = 0.08, 0.035
"""A smaller change between two frames is SLAM tracking as it goes, and leaves the past in place."""
_KNOT_M, _KNOT_RAD = 0.1, 0.1
_MAX_KNOTS = 1000
_SYSTEMATIC_SIGMA = np.array([0.02, 0.005, 0.02])
"""Of wheel odometry: error in distance (share), in heading (rad a metre) and in turns (share)."""
_SLIP_SIGMA = np.array([0.02, 0.02, 0.01])
"""Random error in x, y (m) and heading (rad), over one metre or radian of motion."""
_MAX_SIGMAS = 4.0
"""A jump that drift cannot explain is a relocalisation, which moves the whole past as one."""


class DriftTracker:
    """Follows the base from frame to frame."""

    def __init__(self) -> None:
        self._map_from_odom: Pose | None = None
        self._knots: list[tuple[int, Pose]] = []

    @property
    def map_from_odom(self) -> Pose:
        """That of the last frame."""
        return self._map_from_odom or Pose()

    def update(self, stamp_ns: int, base: Pose, map_from_odom: Pose | None) -> MapCorrection | None:
        """Take a frame's base in the odometry frame; give the correction if the map has jumped."""
        old, had_slam = self.map_from_odom, self._map_from_odom is not None
        self._map_from_odom = map_from_odom or self._map_from_odom
        before, after = old @ base, self.map_from_odom @ base
        correction = None
        if self._knots and _apart(before, after, JUMP_M, JUMP_RAD):
            stamps_ns, path = zip(*self._knots, strict=True)
            if moves := had_slam and _spread([*path, before], after):
                correction = MapCorrection(stamp_ns, stamps_ns, tuple(moves[:-1]))
            else:
                correction = MapCorrection(stamp_ns, (0,), (self.map_from_odom @ old.inverse(),))
            self._knots = []
        if not self._knots or _apart(self._knots[-1][1], after, _KNOT_M, _KNOT_RAD):
            self._knots.append((stamp_ns, after))
        if len(self._knots) > _MAX_KNOTS:
            del self._knots[1::2]
        return correction


def _apart(a: Pose, b: Pose, limit_m: float, limit_rad: float) -> bool:
    return a.polar(b.xy_m)[0] > limit_m or abs(wrap_angle(a.yaw_rad - b.yaw_rad)) > limit_rad


def _spread(path: list[Pose], true_end: Pose) -> list[Pose]:
    """For each pose of the path, its likeliest correction given that of the last; [] if unlikely.

    Each leg of the path has an error in x, y and heading: a systematic part plus slip. Errors add
    up linearly to that of the end, so the likeliest ones are a Gaussian conditional mean.
    """
    xy_m = np.array([pose.xy_m for pose in path])
    legs_m = np.diff(xy_m, axis=0)
    lengths_m = np.linalg.norm(legs_m, axis=1)
    turns_rad = np.diff(np.unwrap([pose.yaw_rad for pose in path]))
    missed = np.array(
        [*(true_end.xy_m - xy_m[-1]), wrap_angle(true_end.yaw_rad - path[-1].yaw_rad)]
    )

    end_from_leg = np.tile(np.eye(3), (len(legs_m), 1, 1))
    end_from_leg[:, :2, 2] = _left(xy_m[-1] - xy_m[1:])
    leg_from_bias = np.zeros_like(end_from_leg)
    leg_from_bias[:, :2, 0], leg_from_bias[:, 2, 1] = legs_m, lengths_m
    leg_from_bias[:, 2, 2] = turns_rad
    leg_from_bias *= _SYSTEMATIC_SIGMA
    end_from_bias = (end_from_leg @ leg_from_bias).sum(axis=0)
    slip_variance = (lengths_m + np.abs(turns_rad) + 1e-6)[:, None] * _SLIP_SIGMA**2
    covariance = end_from_bias @ end_from_bias.T
    covariance += np.einsum("nij,nj,nkj->ik", end_from_leg, slip_variance, end_from_leg)

    weights = np.linalg.solve(covariance, missed)
    if missed @ weights > _MAX_SIGMAS**2:
        return []
    errors = leg_from_bias @ (weights @ end_from_bias) + slip_variance * (weights @ end_from_leg)
    yaws_rad = np.concatenate([[0], np.cumsum(errors[:, 2])])
    shifts_m = np.cumsum(errors[:, :2] + yaws_rad[:-1, None] * _left(legs_m), axis=0)
    turned_xy_m = np.cos(yaws_rad)[:, None] * xy_m + np.sin(yaws_rad)[:, None] * _left(xy_m)
    offsets_m = xy_m + np.vstack([(0, 0), shifts_m]) - turned_xy_m
    return [Pose.planar(x, y, yaw) for (x, y), yaw in zip(offsets_m, yaws_rad, strict=True)]


def _left(vectors: np.ndarray) -> np.ndarray:
    """(N, 2) vectors turned a quarter to the left."""
    return vectors[:, ::-1] * (-1, 1)
