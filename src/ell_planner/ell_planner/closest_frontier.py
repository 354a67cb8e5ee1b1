"""The paper's strategy (section 3.1): go to the closest frontier point, then choose the next."""

from __future__ import annotations

import math

import numpy as np

from ell_mapper.layer import Box, Layer
from ell_planner.knowledge import Knowledge
from ell_planner.paths import path_to, path_tree
from ell_planner.strategy import Goal, Strategy
from ell_planner.terrain import distances_to

REACHED_M = 1.0
"""Frontier points this near a goal count as reached with it, as goals do in the paper's equation 2.
Floor so near is below the camera's view, so they stay frontiers unless they are struck off."""
QUARTER_TURNS = 4


class ClosestFrontier(Strategy):
    """With no frontier in sight, as when it starts facing a wall, it turns round once."""

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._reached = Layer(np.bool_(False))
        self._reach_m = max(REACHED_M, self.config.radius_m + self.config.step_m)
        self._quarter_turns = 0

    def choose(self) -> Goal | None:
        base = self.knowledge.base
        self._strike_off(base.xy_m, self._reach_m)
        goal = super().choose()
        self._quarter_turns = 0 if goal else self._quarter_turns + 1
        if goal is None and self._quarter_turns <= QUARTER_TURNS:
            return Goal(np.array([base.xy_m]), base.yaw_rad + math.tau / QUARTER_TURNS)
        return goal

    def choose_in(self, box: Box, limit: float) -> Goal | None:
        knowledge = self.knowledge
        frontiers_rc = knowledge.frontiers_rc + np.subtract(knowledge.map.box[:2], box[:2])
        frontiers_rc = frontiers_rc[((frontiers_rc >= 0) & (frontiers_rc < box.shape)).all(axis=1)]
        frontier = np.zeros(box.shape, bool)
        frontier[tuple(frontiers_rc.T)] = True
        frontier &= ~self._reached.read(box)
        terrain = knowledge.terrain(box)
        # The robot's centre cannot get to a point beside a wall, but its rim can.
        targets = distances_to(frontier) <= terrain.least_clearance
        tree = path_tree(terrain.costs, terrain.robot_rc, targets, limit)
        if not targets[tree.last_rc]:
            return None
        return Goal(terrain.centres_xy_m(path_to(tree, tree.last_rc)))

    def wants(self, goal: Goal) -> bool:
        return True

    def retire(self, goal: Goal) -> None:
        self._strike_off(goal.xy_m, self._reach_m)

    def _strike_off(self, xy_m: tuple[float, float], radius_m: float) -> None:
        cell_m = self.config.cell_m
        box = Box.around(xy_m, radius_m, cell_m)
        y_m, x_m = (np.mgrid[box.row : box.end_row, box.column : box.end_column] + 0.5) * cell_m
        self._reached.window(box)[np.hypot(x_m - xy_m[0], y_m - xy_m[1]) <= radius_m] = True
