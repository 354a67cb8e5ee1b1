"""An agent that asks when its view is uncertain or new. It needs no ground truth."""

from __future__ import annotations

from ell_policy.agent import Agent, Observation


class Uncertainty(Agent):
    needs_percept = True

    def wants_label(self, observation: Observation) -> bool:
        percept = observation.percept()
        doubt = float(percept.uncertainty.mean()) + 0.2 * percept.novelty
        return doubt > 35 * self.config.label_price
