"""The learned agent."""

from __future__ import annotations

import numpy as np

from ell_core.actions import Action
from ell_policy.agent import Agent, Observation
from ell_policy.config import AgentConfig
from ell_policy.policy_files import BUNDLED, read_policy
from ell_policy.senses import Senses


class Learned(Agent):
    """Runs a policy network, always on the CPU, so that every host gets the same actions."""

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        self._network = read_policy(config.policy or BUNDLED)
        self.follows_planner = not self._network.design.steers
        self.reset(config.seed)

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._senses = Senses(self._network.design, self.config)
        self._memory = self._network.blank_memory()

    def choose(self, observation: Observation, can_ask: bool) -> Action:
        if self.follows_planner and observation.labels_used == self.config.max_annotations:
            return observation.plan.follow  # nothing is left to decide, so no network need run
        state = self._senses.read(observation, can_ask)
        chances, _, self._memory = self._network.step(state, self._memory)
        # A policy that steers draws its action, as in the paper: its likeliest can loop for ever.
        return pick_action(chances, self._rng, draws=not self.follows_planner)


def pick_action(chances: np.ndarray, rng: np.random.Generator, *, draws: bool) -> Action:
    return Action(rng.choice(len(Action), p=chances) if draws else int(chances.argmax()))
