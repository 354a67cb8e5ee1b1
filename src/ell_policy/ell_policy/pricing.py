"""The price of the next label, which a tight budget raises above the user's own."""

from __future__ import annotations

from ell_policy.agent import Observation
from ell_policy.config import PriceConfig

HOUSE_WORTH = 0.3
"""About this, divided by the price, is how many labels an agent asks for in a house. On houses:val,
half of it wastes a budget on the first rooms, and more of it gains nothing."""
PATIENCE_STEPS = 40
"""After this many steps with no label, half of the budget's surcharge is gone."""


class Purse:
    """Keeps a small budget from being spent in the first room, or from never being spent."""

    def __init__(self, config: PriceConfig) -> None:
        self._config = config
        self._labels_used = self._asked_at = 0

    def price(self, observation: Observation) -> float:
        if observation.labels_used != self._labels_used:
            self._labels_used, self._asked_at = observation.labels_used, observation.step
        price, budget = self._config.label_price, self._config.max_annotations
        if not budget:
            return price
        patience = 0.5 ** ((observation.step - self._asked_at) / PATIENCE_STEPS)
        return max(price, HOUSE_WORTH / budget * patience)
