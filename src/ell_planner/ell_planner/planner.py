"""The planning stage: a map and a pose in; a path, a local goal and the follower's move out."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ell_core.actions import Action, ActionResult, EndReason, Outcome
from ell_core.frame import Viewpoint
from ell_core.grid import FREE
from ell_core.outputs import MapState, Plan
from ell_core.pose import wrap_angle
from ell_mapper.layer import Box
from ell_planner.best_view import BestView
from ell_planner.closest_frontier import ClosestFrontier
from ell_planner.config import PlannerConfig
from ell_planner.follower import Follower, Halt, Steering, turn_towards
from ell_planner.knowledge import Knowledge
from ell_planner.paths import path_to, path_tree
from ell_planner.strategy import Goal

MAX_TRIES = 12
"""Goals tried in one step. If none works out, the robot turns and the next step tries more."""
LOOK_GOAL_M = 1.25
"""To make the robot look somewhere, the local goal is put this far off in that direction."""
REROUTE_MARGIN_M = 2.0
PROGRESS_M2 = 0.25
"""The map has grown if it has this much more floor."""
BOXED_IN_M2 = 0.25
"""A robot that ends with less room than this for its centre is stuck, not done."""


class Planner:
    """Explores one floor. Both strategies share the follower and the ways of giving up a goal."""

    def __init__(self, config: PlannerConfig) -> None:
        self._config = config
        self.reset()

    def reset(self) -> None:
        """Forget the goal and everything learned about the building."""
        self._knowledge = Knowledge(self._config)
        strategy = ClosestFrontier if self._config.planner == "paper" else BestView
        self._strategy = strategy(self._knowledge)
        self._follower = Follower(self._knowledge)
        self._goal: Goal | None = None
        self._arrived = False
        self._patience = 0.0
        self._plan: Plan | None = None
        self._chosen_at_m2 = 0.0
        self._reopened_at_m2 = -math.inf
        self._finished_at: tuple[tuple[float, float], float] | None = None

    def update(self, state: MapState, view: Viewpoint, result: ActionResult | None = None) -> Plan:
        """Plan from a new map and pose. `result` is the action that ended there, if one did."""
        if self._plan is not None and result is not None:
            if result.action is Action.ANNOTATE:
                return self._plan
            # Only the follower's own moves count against a goal: another driver may take its time.
            if result.action is self._plan.follow and result.outcome is not Outcome.ABORTED:
                self._patience -= 1
        self._knowledge.observe(state, view, result)
        steering = None if self._is_still_finished() else self._steer()
        blocked = not self._follower.forward_is_clear()
        if steering is None:
            self._plan = Plan(np.empty((0, 2)), view.base.xy_m, Action.LEFT, blocked, self._end())
        else:
            route_xy_m = self._follower.route_xy_m if self._goal else np.empty((0, 2))
            action = steering.action
            if blocked and action is Action.FORWARD:
                action = Action.LEFT
            self._plan = Plan(route_xy_m, steering.local_goal_xy_m, action, blocked)
        return self._plan

    def _steer(self) -> Steering | None:
        """The next move; None when there is nowhere left to go."""
        self._finished_at = None
        if self._goal is not None and self._patience <= 0:
            self._strategy.retire(self._goal)
            self._goal = None
        if self._goal is not None and not self._strategy.wants(self._goal):
            self._goal = None
        for _ in range(MAX_TRIES):
            goal = self._goal or self._choose()
            if goal is None:
                return None
            if steering := self._pursue(goal):
                return steering
        return self._look(self._knowledge.base.yaw_rad + math.pi / 2)

    def _choose(self) -> Goal | None:
        knowledge, config = self._knowledge, self._config
        goal = self._strategy.choose()
        if goal is None and knowledge.explored_m2 > self._reopened_at_m2 + PROGRESS_M2:
            self._reopened_at_m2 = knowledge.explored_m2
            goal = self._strategy.choose() if knowledge.reopen() else None
        if goal is not None:
            steps = len(goal.path_xy_m) * config.cell_m / config.step_m
            self._patience = 3 * steps + 2 * math.tau / config.turn_rad
            self._chosen_at_m2 = knowledge.explored_m2
            self._set_out(goal)
        return goal

    def _set_out(self, goal: Goal) -> None:
        self._goal, self._arrived = goal, False
        self._follower.start(goal.path_xy_m)

    def _pursue(self, goal: Goal) -> Steering | None:
        """The move towards a goal; or None, after dropping the goal or finding another path."""
        base, config = self._knowledge.base, self._config
        # Once there, a jittering pose must not send the robot round to arrive again.
        self._arrived &= math.dist(base.xy_m, goal.xy_m) < 1.5 * config.step_m
        steering = Halt.ARRIVED if self._arrived else self._follower.steer()
        if isinstance(steering, Steering):
            return steering
        if steering is Halt.ARRIVED:
            self._arrived = True
            yaw_rad = base.yaw_rad if goal.yaw_rad is None else goal.yaw_rad
            if abs(wrap_angle(yaw_rad - base.yaw_rad)) > 0.6 * config.turn_rad:
                return self._look(yaw_rad)
            self._strategy.retire(goal)
        elif (path_xy_m := self._other_path(goal)) is not None:
            self._patience -= 1
            self._set_out(replace(goal, path_xy_m=path_xy_m))
            return None
        elif self._knowledge.explored_m2 < self._chosen_at_m2 + PROGRESS_M2:
            self._strategy.retire(goal)
        self._goal = None
        return None

    def _other_path(self, goal: Goal) -> np.ndarray | None:
        """A new path to a goal, not far from the old one."""
        if self._patience <= 0:
            return None
        points_xy_m = np.vstack([self._follower.route_xy_m, goal.xy_m])
        box = Box.around(points_xy_m, REROUTE_MARGIN_M + self._config.radius_m, self._config.cell_m)
        terrain = self._knowledge.terrain(box)
        target_rc, targets = terrain.cell_rc(goal.xy_m), np.zeros(box.shape, bool)
        targets[target_rc] = True
        tree = path_tree(terrain.costs, terrain.robot_rc, targets)
        return terrain.centres_xy_m(path_to(tree, target_rc)) if targets[tree.last_rc] else None

    def _look(self, yaw_rad: float) -> Steering:
        base = self._knowledge.base
        x_m, y_m = base.xy_m
        ahead_xy_m = x_m + LOOK_GOAL_M * math.cos(yaw_rad), y_m + LOOK_GOAL_M * math.sin(yaw_rad)
        return Steering(turn_towards(wrap_angle(yaw_rad - base.yaw_rad)), ahead_xy_m)

    def _is_still_finished(self) -> bool:
        """The whole map is not searched again until it grows or someone moves the robot."""
        if self._finished_at is None:
            return False
        xy_m, explored_m2 = self._finished_at
        moved = math.dist(xy_m, self._knowledge.base.xy_m) > 2 * self._config.step_m
        return not moved and self._knowledge.explored_m2 < explored_m2 + PROGRESS_M2

    def _end(self) -> EndReason:
        knowledge, cell_m = self._knowledge, self._config.cell_m
        self._finished_at = self._finished_at or (knowledge.base.xy_m, knowledge.explored_m2)
        terrain = knowledge.terrain(knowledge.search_box(REROUTE_MARGIN_M + cell_m)[0])
        reached = np.isfinite(path_tree(terrain.costs, terrain.robot_rc).cost)
        room_m2 = np.count_nonzero(reached & (terrain.cells == FREE)) * cell_m**2
        return EndReason.EXPLORED if room_m2 >= BOXED_IN_M2 else EndReason.STUCK
