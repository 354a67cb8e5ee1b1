"""The path follower: splits a path into straight legs that the robot can drive, and drives them."""

from __future__ import annotations

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ell_core.actions import Action
from ell_mapper.layer import Box
from ell_planner.knowledge import Knowledge
from ell_planner.moves import body_on, fewest_moves, is_clear
from ell_planner.paths import path_to, path_tree

HORIZON_M = 4.0
"""So much of the path is turned into moves at a time."""
DETOUR_M = 0.8
"""How far from the path the moves may stray."""
STRAYED_M = 2.0
"""A robot that is this far from its path needs a new one."""
CHECKED_STEPS = 4
"""So much of a leg is checked against each new map."""
AIM_M = 0.04
"""Missing the end of a leg by this much is not worth a turn."""


class Halt(Enum):
    """Why the follower has no move."""

    ARRIVED = auto()
    NO_WAY = auto()


class Steering(NamedTuple):
    action: Action
    local_goal_xy_m: tuple[float, float]


class _Leg(NamedTuple):
    end_xy_m: tuple[float, float]
    yaw_rad: float


def turn_towards(bearing_rad: float) -> Action:
    return Action.LEFT if bearing_rad > 0 else Action.RIGHT


class Follower:
    """Steers from the pose alone, so the robot need not have taken the move that it was given."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._config = knowledge.config
        self._path_xy_m = np.empty((0, 2))
        self._legs: list[_Leg] = []
        self._legs_reach = 0

    def start(self, path_xy_m: np.ndarray) -> None:
        """Follow (N, 2) points that are about a cell apart."""
        self._path_xy_m, self._legs, self._legs_reach = path_xy_m, [], 0

    @property
    def route_xy_m(self) -> np.ndarray:
        """From the robot, by the ends of its legs, along the rest of the path."""
        ends = [self._knowledge.base.xy_m, *(leg.end_xy_m for leg in self._legs)]
        return np.vstack([ends, self._path_xy_m[self._legs_reach + 1 :]])

    def forward_is_clear(self) -> bool:
        return self._run_is_clear(self._knowledge.base.yaw_rad, 1)

    def steer(self) -> Steering | Halt:
        """The next move, and the end of the leg that it belongs to."""
        if math.dist(self._knowledge.base.xy_m, self._path_xy_m[-1]) <= self._tolerance_m:
            return Halt.ARRIVED
        self._drop_driven_legs()
        if self._legs:
            turns = self._turns_to(self._legs[0], AIM_M)
            if self._leg_is_clear(self._legs[0], turns):
                return self._steering(turns)
        if not self._lay_legs():
            return Halt.NO_WAY
        return self._steering(self._turns_to(self._legs[0], 0.0))

    @property
    def _tolerance_m(self) -> float:
        """Whole steps cannot be sure of landing nearer to a point."""
        return max(0.75 * self._config.step_m, self._config.cell_m)

    def _steering(self, turns: int) -> Steering:
        return Steering(turn_towards(turns) if turns else Action.FORWARD, self._legs[0].end_xy_m)

    def _turns_to(self, leg: _Leg, aim_m: float) -> int:
        distance_m, bearing_rad = self._knowledge.base.polar(leg.end_xy_m)
        slack_rad = min(aim_m / distance_m, self._config.turn_rad / 4)
        if abs(bearing_rad) < self._config.turn_rad / 2 + slack_rad:
            return 0
        return round(bearing_rad / self._config.turn_rad)

    def _drop_driven_legs(self) -> None:
        x_m, y_m = self._knowledge.base.xy_m
        while self._legs:
            (end_x_m, end_y_m), yaw = self._legs[0]
            left_m = (end_x_m - x_m) * math.cos(yaw) + (end_y_m - y_m) * math.sin(yaw)
            if left_m > self._config.step_m / 2:
                return
            del self._legs[0]

    def _leg_is_clear(self, leg: _Leg, turns: int) -> bool:
        base, config = self._knowledge.base, self._config
        steps = round(math.dist(base.xy_m, leg.end_xy_m) / config.step_m)
        yaw_rad = base.yaw_rad + turns * config.turn_rad
        return self._run_is_clear(yaw_rad, min(max(steps, 1), CHECKED_STEPS))

    def _run_is_clear(self, yaw_rad: float, steps: int) -> bool:
        knowledge, config = self._knowledge, self._config
        heading = np.array([math.cos(yaw_rad), math.sin(yaw_rad)])
        run_xy_m = knowledge.base.xy_m + np.arange(steps + 1)[:, None] * config.step_m * heading
        terrain = knowledge.terrain(Box.around(run_xy_m, self._body_margin_m, config.cell_m))
        body = body_on(terrain, knowledge.failed_moves)
        return all(is_clear(body, x, y, yaw_rad) for x, y in terrain.in_cells(run_xy_m[:-1]))

    @property
    def _body_margin_m(self) -> float:
        return self._config.radius_m + self._config.step_m + 6 * self._config.cell_m

    def _lay_legs(self) -> bool:
        """Find the moves along the next stretch of the path. Closes a spot that none gets past."""
        knowledge, config, base = self._knowledge, self._config, self._knowledge.base
        self._legs = []
        horizon = round(max(HORIZON_M, 4 * config.step_m) / config.cell_m)
        off_path_m = np.hypot(*(self._path_xy_m[: self._legs_reach + 1] - base.xy_m).T)
        self._path_xy_m, self._legs_reach = self._path_xy_m[off_path_m.argmin() :], 0
        if off_path_m.min() > max(STRAYED_M, 2 * config.step_m):
            return False
        stretch_xy_m = np.vstack([base.xy_m, self._path_xy_m[:horizon]])
        margin_m = max(DETOUR_M, self._body_margin_m)
        terrain = knowledge.terrain(Box.around(stretch_xy_m, margin_m, config.cell_m))
        target_rc = terrain.cell_rc(stretch_xy_m[-1])
        tree = path_tree(terrain.costs, target_rc)
        if math.isinf(tree.cost[terrain.robot_rc] + terrain.costs[target_rc]):
            return False
        x, y = terrain.in_cells(base.xy_m)
        poses, arrived = fewest_moves(
            body_on(terrain, knowledge.failed_moves),
            terrain.costs,
            tree,
            (x, y, base.yaw_rad),
            tuple(terrain.in_cells(stretch_xy_m[-1])),
            0.99 * self._tolerance_m / config.cell_m,
        )
        if not arrived:
            way_on = path_to(tree, (int(poses[-1, 1]), int(poses[-1, 0])))[::-1]
            spot_rc = way_on[min(round(terrain.least_clearance) + 1, len(way_on) - 1)]
            knowledge.close(tuple(terrain.centres_xy_m(spot_rc)))
            return False
        drives = np.append(np.diff(poses[:, 2]) == 0, False)
        ends = poses[1:][drives[:-1] & ~drives[1:]]
        ends_xy_m = terrain.in_metres(ends[:, :2]).tolist()
        self._legs = [_Leg((x, y), yaw) for (x, y), yaw in zip(ends_xy_m, ends[:, 2], strict=True)]
        self._legs_reach = len(stretch_xy_m) - 2
        return bool(self._legs)
