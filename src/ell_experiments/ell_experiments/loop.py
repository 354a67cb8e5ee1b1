"""One simulated episode in one process: the stages, stepped an action at a time."""

from __future__ import annotations

from functools import cache

from ell_core.actions import Action, ActionResult, EndReason
from ell_core.annotation import Annotation
from ell_core.frame import Frame
from ell_core.metrics import pixel_accuracy
from ell_core.outputs import Percept
from ell_core.seeds import episode_seed
from ell_experiments.config import LoopConfig
from ell_experiments.labels import LabelSource
from ell_experiments.stage_clock import StageClock
from ell_mapper.mapper import Mapper
from ell_perception.perception import Perception
from ell_planner.planner import Planner
from ell_policy.agent import Observation
from ell_sim_bridge.world import World


class Walk:
    """The stages that move: a world, with the mapper and planner that follow the robot in it."""

    def __init__(self, config: LoopConfig, world: World) -> None:
        self.world, self.mapper, self.planner = world, Mapper(config), Planner(config)
        self.clock = StageClock()
        self.seed = episode_seed(config.seed, world.name)
        self.moves = 0
        self._arrive(world.reset(self.seed), None)

    def move(self, action: Action) -> None:
        with self.clock("world"):
            frame, result = self.world.step(action)
        self.moves += 1
        self._arrive(frame, result)

    def _arrive(self, frame: Frame, result: ActionResult | None) -> None:
        self.frame, self.result = frame, result
        with self.clock("mapper"):
            self.map_state = self.mapper.update(frame, result)
        with self.clock("planner"):
            self.plan = self.planner.update(self.map_state, frame, result)


class Loop:
    """Adds perception to a walk. `observation` is what the agent sees, until the next `step`.

    Perception outlives the episode, so the caller owns it and starts each building on it.
    Agents that make the same moves can share a walk, if all finish at one pose before any goes on.
    """

    def __init__(
        self,
        config: LoopConfig,
        walk: Walk,
        perception: Perception,
        *,
        labels: LabelSource | None = None,
        reveal_truth: bool = False,
    ) -> None:
        self.config, self.walk, self.perception = config, walk, perception
        self.labels = labels or LabelSource(perception)
        self.clock = walk.clock
        self._reveal_truth = reveal_truth
        self._moves = walk.moves
        self._see(walk.result, step=0, labels_used=0)

    @property
    def end_reason(self) -> EndReason | None:
        if self.observation.plan.finished:
            return self.observation.plan.finished
        return EndReason.STEP_LIMIT if self.observation.step >= self.config.steps else None

    def step(self, action: Action) -> Observation:
        before = self.observation
        if action is Action.ANNOTATE:
            with self.clock("refine"):
                self.labels.request(before.frame, self.truth)
            self._see(ActionResult(action), before.step + 1, before.labels_used + 1)
        else:
            self._moves += 1
            if self.walk.moves < self._moves:
                self.walk.move(action)
            self._see(self.walk.result, before.step + 1, before.labels_used)
        return self.observation

    def truth(self) -> Annotation | None:
        with self.clock("world"):
            return self.walk.world.truth()

    def accuracy(self) -> float | None:
        """True pixel accuracy of the current view. For the oracle and for rewards only."""
        return view_accuracy(self.observation, self.truth())

    def _percept(self) -> Percept:
        with self.clock("perception"):
            return self.perception.percept()

    def _see(self, result: ActionResult | None, step: int, labels_used: int) -> None:
        with self.clock("perception"):
            self.perception.observe(self.walk.frame)
        self.observation = Observation(
            frame=self.walk.frame,
            result=result,
            plan=self.walk.plan,
            step=step,
            labels_used=labels_used,
            classes=self.perception.classes,
            percept=cache(self._percept),
            accuracy=self.accuracy if self._reveal_truth else None,
        )


def view_accuracy(observation: Observation, truth: Annotation | None) -> float | None:
    if truth is None:
        return None
    return pixel_accuracy(observation.percept().segmentation, observation.classes, truth)
