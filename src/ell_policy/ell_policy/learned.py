"""The learned agent."""

from __future__ import annotations

from functools import partial

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from ell_core.actions import Action
from ell_policy.agent import Agent, Observation
from ell_policy.config import AgentConfig
from ell_policy.policy_files import BUNDLED, read_policy
from ell_policy.senses import Senses
from ell_policy.uncertainty import Uncertainty

FIRST_LABEL_STEPS = 12
"""How long the policy may wait for a good view while the model has had no label at all."""


class Learned(Agent):
    """Runs a policy network, always on the CPU, so that every host gets the same actions."""

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        # More threads gain nothing here, and in a node they would slow perception's. Unlike
        # torch.set_num_threads, this limit binds the calling thread alone.
        torch.get_num_threads()  # torch sets a thread's count on first use, over any limit
        self._one_thread = partial(ThreadpoolController().select(user_api="openmp").limit, limits=1)
        with self._one_thread():
            self._network = read_policy(config.policy or BUNDLED)
        self.follows_planner = not self._network.design.steers
        self._stand_in = Uncertainty(config)
        self.reset(config.seed)

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._senses = Senses(self._network.design, self.config)
        self._memory = self._network.blank_memory()
        self._stand_in.reset(seed)

    def choose(self, observation: Observation, can_ask: bool) -> Action:
        if self.follows_planner and observation.labels_used == self.config.max_annotations:
            return observation.plan.follow  # nothing is left to decide, so no network need run
        state = self._senses.read(observation, can_ask)
        with self._one_thread():
            chances, _, self._memory = self._network.step(state, self._memory)
        if self.follows_planner and _is_beyond_training(observation):
            return self._stand_in.choose(observation, can_ask)
        # A policy that steers draws its action, as in the paper: its likeliest can loop for ever.
        return pick_action(chances, self._rng, draws=not self.follows_planner)


def _is_beyond_training(observation: Observation) -> bool:
    """Cases that training never shows, and in which the policy would go on without ever asking."""
    if not (observation.frame.depth_m > 0).any():
        return True
    return observation.step >= FIRST_LABEL_STEPS and observation.percept().segmentation.max() < 0


def pick_action(chances: np.ndarray, rng: np.random.Generator, *, draws: bool) -> Action:
    return Action(rng.choice(len(Action), p=chances) if draws else int(chances.argmax()))
