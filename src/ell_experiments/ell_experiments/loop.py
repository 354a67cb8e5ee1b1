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


class Loop:
    """Puts the robot into a world. `observation` is what its agent sees, until the next `step`.

    Perception outlives the episode, so the caller owns it and starts each building on it.
    """

    def __init__(
        self,
        config: LoopConfig,
        world: World,
        perception: Perception,
        *,
        labels: LabelSource | None = None,
        reveal_truth: bool = False,
    ) -> None:
        self.config, self.world, self.perception = config, world, perception
        self.labels = labels or LabelSource(perception)
        self.mapper, self.planner = Mapper(config), Planner(config)
        self.clock = StageClock()
        self.seed = episode_seed(config.seed, world.name)
        self._reveal_truth = reveal_truth
        self._see(world.reset(self.seed), None, step=0, labels_used=0)

    @property
    def end_reason(self) -> EndReason | None:
        if self.observation.plan.finished:
            return self.observation.plan.finished
        return EndReason.STEP_LIMIT if self.observation.step >= self.config.steps else None

    def step(self, action: Action) -> Observation:
        before, asks = self.observation, action is Action.ANNOTATE
        if asks:
            with self.clock("refine"):
                self.labels.request(before.frame, self.truth)
        with self.clock("world"):
            frame, result = self.world.step(action)
        self._see(frame, result, before.step + 1, before.labels_used + asks)
        return self.observation

    def truth(self) -> Annotation | None:
        with self.clock("world"):
            return self.world.truth()

    def accuracy(self) -> float | None:
        """True pixel accuracy of the current view. For the oracle and for rewards only."""
        return view_accuracy(self.observation, self.truth())

    def _percept(self) -> Percept:
        with self.clock("perception"):
            return self.perception.percept()

    def _see(self, frame: Frame, result: ActionResult | None, step: int, labels_used: int) -> None:
        with self.clock("mapper"):
            self.map_state = self.mapper.update(frame, result)
        with self.clock("planner"):
            plan = self.planner.update(self.map_state, frame, result)
        with self.clock("perception"):
            self.perception.observe(frame)
        self.observation = Observation(
            frame=frame,
            result=result,
            plan=plan,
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
