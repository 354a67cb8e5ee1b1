"""The paper's baselines (section 4), which follow the planner and differ in when they ask."""

from __future__ import annotations

import numpy as np

from ell_policy.agent import Agent, Observation


class Explorer(Agent):
    """Never asks."""

    def wants_label(self, observation: Observation) -> bool:
        return False


class Uniform(Agent):
    """Asks at step 0 and at every `every`th step after it."""

    def wants_label(self, observation: Observation) -> bool:
        return observation.step % self.config.every == 0


class Random(Agent):
    """Asks with probability 1 / `every`."""

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def wants_label(self, observation: Observation) -> bool:
        return bool(self._rng.random() < 1 / self.config.every)


class Oracle(Agent):
    """Asks when the true accuracy of its view is low."""

    needs_truth = True

    def wants_label(self, observation: Observation) -> bool:
        accuracy = observation.accuracy() if observation.accuracy else None
        return accuracy is not None and accuracy < self.config.oracle_threshold
