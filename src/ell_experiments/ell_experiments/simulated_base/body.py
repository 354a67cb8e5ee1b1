"""Continuous motion under velocity commands, with inertia, a time-out and drifting odometry."""

from __future__ import annotations

import math

from ell_core.pose import Pose
from ell_sim_bridge.world import World

TIMEOUT_S = 0.5
"""The base stops by itself this long after the last command, as a Stretch does."""
ACCELERATION_M_S2, ACCELERATION_RAD_S2 = 2.5, 10.0
_BUMPER_M = 0.03
"""A contact lasts while the obstacle is this near ahead."""


class Body:
    """Starts where the world's robot is. The odometry frame starts out as the world's."""

    def __init__(self, world: World, drift: float = 0.0) -> None:
        self._world, self._drift = world, drift
        self.pose = self.odometry = world.base
        self.speed_m_s = self.turn_rad_s = 0.0
        self.touching = False
        self.collisions = 0
        self._command = 0.0, 0.0
        self._command_age_s = math.inf

    @property
    def moving(self) -> bool:
        return bool(self.speed_m_s or self.turn_rad_s)

    def command(self, speed_m_s: float, turn_rad_s: float) -> None:
        self._command, self._command_age_s = (speed_m_s, turn_rad_s), 0.0

    def advance(self, dt_s: float) -> None:
        self._command_age_s += dt_s
        speed_m_s, turn_rad_s = self._command if self._command_age_s <= TIMEOUT_S else (0.0, 0.0)
        self.speed_m_s = _towards(self.speed_m_s, speed_m_s, ACCELERATION_M_S2 * dt_s)
        self.turn_rad_s = _towards(self.turn_rad_s, turn_rad_s, ACCELERATION_RAD_S2 * dt_s)
        if not self.moving:
            return
        turn_rad = self.turn_rad_s * dt_s
        turned = self.pose @ Pose.planar(0, 0, turn_rad)
        self.pose, bumped = turned, False
        if self.speed_m_s:
            self.pose, bumped = self._world.travel(turned, self.speed_m_s * dt_s)
        self.collisions += bumped and not self.touching
        self.touching = bumped or (self.touching and self._world.travel(self.pose, _BUMPER_M)[1])
        driven_m = math.copysign(math.dist(turned.xy_m, self.pose.xy_m), self.speed_m_s)
        self.odometry @= Pose.planar(0, 0, turn_rad) @ Pose((driven_m * (1 + self._drift), 0, 0))


def _towards(value: float, target: float, limit: float) -> float:
    return target if abs(target - value) <= limit else value + math.copysign(limit, target - value)
