"""A step summed up in a few numbers that mean the same for any camera, learner and class list."""

from __future__ import annotations

import numpy as np

from ell_policy.agent import Observation

SUMMARY_SIZE = 2
SUMMARY_LIMIT = 5.0


class Summariser:
    def summarise(self, observation: Observation) -> np.ndarray:
        percept = observation.percept()
        return np.array([percept.uncertainty.mean(), percept.novelty], np.float32)
