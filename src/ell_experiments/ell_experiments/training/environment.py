"""The paper's task as a Gymnasium environment, over the same stages that the nodes run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from functools import cache
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ell_core.actions import Action, EndReason
from ell_core.annotation import Annotation
from ell_core.classes import UNLABELLED
from ell_core.errors import InputError
from ell_core.metrics import top_class_miou
from ell_core.outputs import Percept
from ell_experiments.config import LoopConfig
from ell_experiments.loop import Loop, Walk
from ell_experiments.training.config import EnvironmentConfig
from ell_experiments.training.rewards import (
    EXPLORATION_TERMS,
    PERCEPTION_TERMS,
    GoalReward,
    GroundReward,
    full_reward,
    perception_terms,
)
from ell_perception.perception import Perception
from ell_policy.agent import can_annotate
from ell_policy.design import PolicyDesign
from ell_policy.senses import IMAGE_PX, MAX_DEPTH_M, MAX_GOAL_M, Senses, State
from ell_policy.summary import CHANNELS, GRID_CELLS, SUMMARY_LIMIT, SUMMARY_SIZE
from ell_sim_bridge.scenes import expand_scenes, open_world
from ell_sim_bridge.world import World


class Task(Enum):
    POINT_GOAL = "point goal"
    """Pre-training: true labels stand in for both masks, and there is no Annotate."""
    FULL = "full"


class LifelongEnv(gymnasium.Env[State, int]):
    """Scenes come in a shuffled order, and the segmenter lives on from episode to episode.

    `reset(seed=...)` starts both afresh. An action that the state's `allowed` rules out is replaced
    by the path follower's move, as on a robot. `info` has the true `miou`, and each reward term.
    """

    def __init__(self, config: EnvironmentConfig, task: Task = Task.FULL) -> None:
        self.config, self.task = config, task
        self.observation_space = _state_space(config.design)  # type: ignore[assignment]
        self.action_space = spaces.Discrete(len(Action))  # type: ignore[assignment]
        self.reference: Sequence[Annotation] = ()
        """The views on which `miou` is measured."""
        self._scenes = expand_scenes(config)
        self._world: World | None = None
        self._queue: list[str] = []
        self._episode = self._life = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[State, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._queue, self._episode, self._life = [], 0, seed
        settings = LoopConfig.select(self.config).replace(seed=int(self.np_random.integers(2**31)))
        world = self._next_world()
        if self._episode % self.config.episodes_per_life == 0 or self.config.episodic:
            self._perception = self._new_segmenter(settings)
        self._episode += 1
        self._perception.begin_building(world.name, world.classes)
        self.loop = Loop(settings, Walk(settings, world), self._perception)
        self._senses = Senses(self.config.design, settings)
        self._explorer = GoalReward(settings) if self.config.global_exploration else GroundReward()
        self._miou = 0.0
        if self.task is Task.FULL:
            self.reference = world.reference_views()
            self._probe = self._perception.probe([view.frame for view in self.reference])
            self._score()
        return self._sense(), {"miou": self._miou}

    def step(self, action: int) -> tuple[State, float, bool, bool, dict[str, Any]]:
        config, loop, before = self.config, self.loop, self.loop.observation
        taken = Action(int(action)) if self._allowed[action] else before.plan.follow
        terms = dict.fromkeys((*PERCEPTION_TERMS, *EXPLORATION_TERMS), 0.0)
        if taken is Action.ANNOTATE:
            accuracy = loop.accuracy() if config.accuracy_reward else None
            miou_before = self._miou
            loop.step(taken)
            self._score()
            terms |= perception_terms(miou_before, self._miou, config.label_price, accuracy)
        else:
            loop.step(taken)
        weight = config.exploration_weight if self.task is Task.FULL else 1.0
        if weight:
            places = before.frame.base.xy_m, loop.observation.frame.base.xy_m
            grid = loop.walk.map_state.grid
            terms |= self._explorer.terms(grid, before.plan.local_goal_xy_m, *places)
        truncated = loop.end_reason is EndReason.STEP_LIMIT
        terminated = loop.end_reason is not None and not truncated
        info = {"miou": self._miou, "terms": terms}
        return self._sense(), full_reward(terms, weight), terminated, truncated, info

    def close(self) -> None:
        if self._world:
            self._world.close()
        self._world = None

    def _next_world(self) -> World:
        if self._world is None or self._episode % self.config.episodes_per_scene == 0:
            self.close()
            self._queue = self._queue or self.np_random.permutation(self._scenes).tolist()
            self._world = open_world(self._queue.pop(), self.config)
        if self._world.classes is None:
            raise InputError(f"scene {self._world.name} has no labels: train on labelled scenes")
        return self._world

    def _new_segmenter(self, settings: LoopConfig) -> Perception:
        self._life += 1
        if self.task is Task.POINT_GOAL:
            return Perception(settings.replace(learner="none", backbone=None, model=None))
        if (choices := self.config.vary_inputs) and not settings.inputs:
            settings = settings.replace(inputs=choices[self._life % len(choices)])
        return Perception(settings)

    def _score(self) -> None:
        self._miou = top_class_miou(self._probe.segment(), self._perception.classes, self.reference)

    def _sense(self) -> State:
        observation = self.loop.observation
        can_ask = can_annotate(observation, self.config.max_annotations)
        if self.task is Task.POINT_GOAL:
            observation, can_ask = replace(observation, percept=cache(self._true_percept)), False
        state = self._senses.read(observation, can_ask)
        self._allowed = state["allowed"].copy()
        return state

    def _true_percept(self) -> Percept:
        truth, shape = self.loop.truth(), self.loop.observation.frame.intrinsics.shape
        if truth is None:
            labels = np.full(shape, UNLABELLED, np.int16)
        else:
            labels = self._perception.classes.translate(truth.labels, truth.classes)
        return Percept(labels, labels, np.zeros(shape, np.float32), 0.0, np.ones(shape, bool))


def _state_space(design: PolicyDesign) -> spaces.Dict:
    goal_limits = np.array([[0, -math.pi], [MAX_GOAL_M, math.pi]], np.float32)
    parts: dict[str, spaces.Space[Any]] = {
        "goal": spaces.Box(*goal_limits),
        "price": spaces.Box(0, 1, (1,)),
        "allowed": spaces.MultiBinary(len(Action)),
    }
    if design.sees_images:
        for name in ("image", "segmentation", "propagated"):
            parts[name] = spaces.Box(0, 255, (IMAGE_PX, IMAGE_PX, 3), np.uint8)
        parts["depth"] = spaces.Box(0, MAX_DEPTH_M, (IMAGE_PX, IMAGE_PX))
    if design.sees_summary:
        parts["summary"] = spaces.Box(-SUMMARY_LIMIT, SUMMARY_LIMIT, (SUMMARY_SIZE,))
        grid = CHANNELS, GRID_CELLS, GRID_CELLS
        parts["cells"] = spaces.Box(-SUMMARY_LIMIT, SUMMARY_LIMIT, grid, np.float16)
    return spaces.Dict(parts)
