"""An agent that asks when its view is uncertain and new. It needs no ground truth."""

from __future__ import annotations

import numpy as np

from ell_policy.agent import Agent, Observation
from ell_policy.pricing import Purse
from ell_policy.summary import bounded_depth_m

WORTH_PER_DOUBT = 0.015
"""mIoU that a label adds for each unit of doubt, about two thirds of the 0.022 that fits
houses:train, which makes this agent thriftier than the learned one at the same price."""


class Uncertainty(Agent):
    """Asks once the doubt in view is worth the price of a label.

    Each pixel's uncertainty counts by the surface that it shows, which goes as its depth squared.
    So the agent labels a doubtful room, and not a doubtful wall right in front of it.
    """

    def reset(self, seed: int) -> None:
        self._purse = Purse(self.config)

    def wants_label(self, observation: Observation) -> bool:
        percept, depth_m = observation.percept(), bounded_depth_m(observation.frame)
        doubt = float(np.mean(percept.uncertainty * depth_m**2)) * percept.novelty
        return WORTH_PER_DOUBT * doubt > self._purse.price(observation)
