"""A robot that explores a world of boxes by the planner's own moves."""

from __future__ import annotations

import math

import numpy as np

from ell_core.actions import Action
from ell_core.metrics import coverage, false_free
from ell_core.pose import Pose
from ell_mapper.config import MapperConfig
from ell_mapper.mapper import Mapper
from ell_planner.config import PlannerConfig
from ell_planner.planner import Planner
from ell_sim_bridge.config import WorldConfig
from support.worlds import box_world


class ExploringConfig(WorldConfig, MapperConfig, PlannerConfig):
    pass


def states_in(grid, x_m, y_m) -> set[int]:
    """The states that a map has within a rectangle."""
    x, y = np.meshgrid(np.arange(*x_m, 0.02), np.arange(*y_m, 0.02))
    return set(grid.at(np.column_stack([x.ravel(), y.ravel()])).tolist())


class Explorer:
    """`start` is x, y and yaw in degrees. `camera` may spoil the frames that the stages get."""

    def __init__(self, solids, start, camera=lambda frame: frame, **settings):
        self.config = ExploringConfig(**{"image_width": 96, "image_height": 96, **settings})
        self.world = box_world(solids, self.config)
        self.mapper, self.planner = Mapper(self.config), Planner(self.config)
        self.camera = camera
        self.actions, self.track_xy_m, self.bumps = [], [], 0
        self.see(self.world.reset(0, Pose.planar(*start[:2], math.radians(start[2]))), None)

    def see(self, frame, result):
        self.frame = self.camera(frame)
        self.state = self.mapper.update(self.frame, result)
        self.plan = self.planner.update(self.state, self.frame, result)
        self.track_xy_m.append(self.world.base.xy_m)
        assert not (self.plan.forward_blocked and self.plan.follow is Action.FORWARD)

    def step(self, action=None):
        self.actions.append(self.plan.follow if action is None else action)
        frame, result = self.world.step(self.actions[-1])
        self.bumps += result.bumped
        self.see(frame, result)

    def run(self, max_steps, choose=lambda explorer: None):
        """Explore to the end, which must come within `max_steps`."""
        while not self.plan.finished:
            assert len(self.actions) < max_steps, "exploration did not end by itself"
            self.step(choose(self))
        return self

    @property
    def coverage(self):
        return coverage(self.state.grid, self.world.floor_truth())

    @property
    def false_free(self):
        return false_free(self.state.grid, self.world.floor_truth())

    def states(self, x_m, y_m):
        return states_in(self.state.grid, x_m, y_m)
