"""What an exploration strategy is: something that names the next goal."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ell_mapper.layer import Box
from ell_planner.knowledge import Knowledge

FIRST_SEARCH_M = 7.0
"""Goals are sought this near first, so that a large map costs no more than a small one."""


@dataclass(frozen=True, eq=False)
class Goal:
    path_xy_m: np.ndarray
    """(N, 2) cell centres from the robot to the place."""
    yaw_rad: float | None = None
    """Which way to look from there, if that matters."""
    gain_m2: float = 0.0
    """The floor that it was expected to show."""

    @property
    def xy_m(self) -> tuple[float, float]:
        x_m, y_m = self.path_xy_m[-1].tolist()
        return x_m, y_m


class Strategy(ABC):
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self.config = knowledge.config

    def choose(self) -> Goal | None:
        """The next goal; None if there is none on the whole map."""
        radius_m = max(FIRST_SEARCH_M, 2 * self.knowledge.margin_cells * self.config.cell_m)
        while True:
            box, is_all = self.knowledge.search_box(radius_m)
            goal = self.choose_in(box, np.inf if is_all else radius_m / self.config.cell_m)
            if goal is not None or is_all:
                return goal
            radius_m *= 2

    @abstractmethod
    def choose_in(self, box: Box, limit: float) -> Goal | None:
        """The best goal in a box whose path costs at most `limit`."""

    @abstractmethod
    def wants(self, goal: Goal) -> bool:
        """Whether to go on towards a goal."""

    @abstractmethod
    def retire(self, goal: Goal) -> None:
        """Never choose this goal again: it was reached, or cannot be."""
