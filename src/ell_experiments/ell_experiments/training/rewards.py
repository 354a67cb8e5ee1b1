"""The paper's rewards (section 3.3), term by term."""

from __future__ import annotations

import math

from ell_core.config import RobotConfig
from ell_core.grid import OccupancyGrid
from ell_planner.geodesic import geodesic_m

ACCURACY_BONUS, ACCURACY_THRESHOLD = 0.01, 0.7
GOAL_BONUS, GOAL_RADIUS_M = 1.0, 1.0
SAME_GOAL_M = 0.5
"""The planner shifts a goal as the map grows. One this near to a paid one is that goal again."""
GROUND_CELL_M = 0.5
"""Without global exploration, entering a new square of this side pays as much as crossing it."""
PERCEPTION_TERMS = ("miou_gain", "label_price", "low_accuracy")
EXPLORATION_TERMS = ("progress", "goal", "new_ground")

Point = tuple[float, float]
Terms = dict[str, float]


def perception_terms(
    miou_before: float, miou_after: float, price: float, accuracy: float | None
) -> Terms:
    """Equation 1, for an Annotate. `accuracy` is from before refining; None pays nothing."""
    is_low = accuracy is not None and accuracy < ACCURACY_THRESHOLD
    return {
        "miou_gain": miou_after - miou_before,
        "label_price": -price,
        "low_accuracy": ACCURACY_BONUS * is_low,
    }


def full_reward(terms: Terms, exploration_weight: float) -> float:
    exploration = sum(terms.get(name, 0.0) for name in EXPLORATION_TERMS)
    perception = sum(terms.get(name, 0.0) for name in PERCEPTION_TERMS)
    return exploration_weight * exploration + (1 - exploration_weight) * perception


class GoalReward:
    """Equation 2, over one episode."""

    def __init__(self, robot: RobotConfig) -> None:
        self._robot = robot
        self._paid: list[Point] = []

    def terms(self, grid: OccupancyGrid, goal: Point, before: Point, after: Point) -> Terms:
        """`goal` is the one that the agent was shown. Both distances are on the same map."""
        was_m, is_m = geodesic_m(grid, goal, [before, after], self._robot).tolist()
        pays = is_m < GOAL_RADIUS_M and all(math.dist(goal, p) >= SAME_GOAL_M for p in self._paid)
        if pays:
            self._paid.append(goal)
        return {"progress": was_m - is_m, "goal": GOAL_BONUS * pays}


class GroundReward:
    """The spatial coverage reward that stands in for equation 2 in the ablation."""

    def __init__(self) -> None:
        self._visited: set[tuple[float, float]] = set()

    def terms(self, grid: OccupancyGrid, goal: Point, before: Point, after: Point) -> Terms:
        was_in, is_in = ((x // GROUND_CELL_M, y // GROUND_CELL_M) for x, y in (before, after))
        self._visited.add(was_in)
        return {"new_ground": GROUND_CELL_M * (is_in not in self._visited)}
