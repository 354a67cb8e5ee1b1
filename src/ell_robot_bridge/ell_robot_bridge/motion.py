"""One discrete move, driven closed-loop on odometry."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from ell_core.actions import Action, Outcome
from ell_core.pose import Pose, wrap_angle
from ell_robot_bridge.config import RobotBridgeConfig

_GAIN_PER_S = 4.0
"""Speed for each unit of error. With 0.1 s of delay in the loop it does not overshoot."""
_CREEP_M_S, _CREEP_RAD_S = 0.05, 0.15
"""Many bases do not move at all when asked for less."""
_CLOSE_M, _CLOSE_RAD = 0.008, 0.02
_ACCELERATION_M_S2, _ACCELERATION_RAD_S2 = 1.5, 6.0
_STALL_S = 1.0
_STALL_M, _STALL_RAD = 0.01, 0.02
_OFF_COURSE_M = 0.15
BRAKE_S = 0.3
"""Zeros are repeated this long, in case one is lost. Then the topic is left to other drivers."""


@dataclass(frozen=True)
class Move:
    """An action under way."""

    action: Action
    start: Pose
    started_s: float
    config: RobotBridgeConfig

    @property
    def distance_m(self) -> float:
        return self.config.step_m if self.action is Action.FORWARD else 0.0

    @property
    def turn_rad(self) -> float:
        return {Action.LEFT: 1, Action.RIGHT: -1}.get(self.action, 0) * self.config.turn_rad

    @property
    def allowance_s(self) -> float:
        """Time after which the move is given up, whatever odometry says."""
        config = self.config
        usual_s = (
            self.distance_m / config.max_speed_m_s + abs(self.turn_rad) / config.max_turn_rad_s
        )
        return 1.5 * usual_s + 2.0

    @property
    def failure(self) -> Outcome:
        """The outcome if something is in the way. `BUMPED` puts an obstacle on the map."""
        return Outcome.BUMPED if self.action is Action.FORWARD else Outcome.ABORTED

    def remaining(self, base: Pose) -> tuple[float, float]:
        """Metres and radians still to go."""
        ahead_m, _ = self._offset_m(base)
        turned_rad = wrap_angle(base.yaw_rad - self.start.yaw_rad)
        return self.distance_m - ahead_m, self.turn_rad - turned_rad

    def off_course(self, base: Pose) -> bool:
        """The robot was pushed, its odometry was reset, or someone else is driving."""
        ahead_m, left_m = self._offset_m(base)
        return abs(left_m) > _OFF_COURSE_M or not (
            -_OFF_COURSE_M < ahead_m < self.distance_m + _OFF_COURSE_M
        )

    def _offset_m(self, base: Pose) -> tuple[float, float]:
        distance_m, bearing_rad = self.start.polar(base.xy_m)
        return distance_m * math.cos(bearing_rad), distance_m * math.sin(bearing_rad)


class Drive(Protocol):
    """Carries moves out on a base."""

    def problem(self) -> str | None:
        """Why it cannot drive now, with the fix."""

    def advance(self, move: Move, base: Pose, now_s: float) -> Outcome | None:
        """Start or carry on with a move; give its outcome once it has ended."""

    def rest(self, now_s: float) -> None:
        """Stop any move. Called at every tick that does not call `advance`."""


class VelocityDrive:
    """A `Drive` that sends forward and turning speeds."""

    def __init__(
        self, send: Callable[[float, float], None], problem: Callable[[], str | None]
    ) -> None:
        self._send, self.problem = send, problem
        self._driven_s = -math.inf
        self._progress: tuple[Move, Pose, float] | None = None

    def advance(self, move: Move, base: Pose, now_s: float) -> Outcome | None:
        config, forward = move.config, move.action is Action.FORWARD
        to_go_m, to_go_rad = move.remaining(base)
        if (
            to_go_m < _CLOSE_M
            if forward
            else to_go_rad * math.copysign(1, move.turn_rad) < _CLOSE_RAD
        ):
            return Outcome.DONE
        if self._stalled(move, base, now_s):
            return move.failure
        ramp_s = now_s - move.started_s + 0.05
        top_rad_s = min(config.max_turn_rad_s, _ACCELERATION_RAD_S2 * ramp_s)
        turn_rad_s = _GAIN_PER_S * abs(to_go_rad)
        if forward:
            top_m_s = min(config.max_speed_m_s, _ACCELERATION_M_S2 * ramp_s)
            speed_m_s = min(max(_GAIN_PER_S * to_go_m, _CREEP_M_S), top_m_s)
        else:
            speed_m_s, turn_rad_s = 0.0, max(turn_rad_s, _CREEP_RAD_S)
        self._send(speed_m_s, math.copysign(min(turn_rad_s, top_rad_s), to_go_rad))
        self._driven_s = now_s
        return None

    def rest(self, now_s: float) -> None:
        if self._progress or 0 <= now_s - self._driven_s < BRAKE_S:
            self._send(0.0, 0.0)
        self._progress = None

    def _stalled(self, move: Move, base: Pose, now_s: float) -> bool:
        if self._progress and self._progress[0] is move:
            _, last, since_s = self._progress
            turned_rad = abs(wrap_angle(base.yaw_rad - last.yaw_rad))
            if last.polar(base.xy_m)[0] < _STALL_M and turned_rad < _STALL_RAD:
                return now_s - since_s > _STALL_S
        self._progress = move, base, now_s
        return False
