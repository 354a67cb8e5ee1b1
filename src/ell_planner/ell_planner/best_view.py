"""The default strategy: the pose that shows most unknown floor for the steps that it takes."""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from ell_core.grid import UNKNOWN
from ell_mapper.layer import Box
from ell_planner.knowledge import Knowledge
from ell_planner.moves import angle_between
from ell_planner.paths import PathTree, path_to, path_tree
from ell_planner.sightlines import RAYS, view_gains
from ell_planner.strategy import Goal, Strategy

SPACING_M = 0.35
"""One place is tried in each square of this side."""
MIN_GAIN_SHARES = (0.0025, 0.0012)
MIN_GAIN_LIMITS_M2 = (0.05, 0.25)
"""A view must promise this share of the floor mapped so far, within limits: the first share until
no view does, then the second for the scraps that are left."""
SHORT_TRIP_STEPS = 40.0
ANY_TRIP_GAIN_M2 = 0.8
ANY_TRIP_SCRAP_SHARE = 0.002
"""A longer trip must promise more in proportion, up to a gain that may well be a whole room, or for
scraps up to a share of the floor."""
FULL_GAIN_M2 = 4.0
GAIN_POWER = 0.7
"""Gain counts by this power, and no further than the full gain: a small patch nearby is then seen
before a new room, which saves coming back for it."""
OVERHEAD_STEPS = 6.0
"""Added to every goal's cost, so that a single turn is not always best."""
UNSEEN_PLACE_STEPS = 8.0
"""Added to the cost of a place whose own floor is unknown."""
KEPT_SHARE = 0.25
"""A goal is dropped once all but this share of its gain has been seen on the way."""
DIRECTION_M = 0.6
"""A path's direction at either end is taken over this length."""


class BestView(Strategy):
    """Costs count turns as well as steps, and views know that near floor is below the camera."""

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._after_scraps = False

    def choose(self) -> Goal | None:
        goal = super().choose()
        if goal is None and not self._after_scraps:
            self._after_scraps = True
            return super().choose()
        return goal

    def _least_gains_m2(self) -> tuple[float, float]:
        """What a short trip must promise, and what is enough for any trip."""
        explored_m2 = self.knowledge.explored_m2
        short_m2 = float(
            np.clip(MIN_GAIN_SHARES[self._after_scraps] * explored_m2, *MIN_GAIN_LIMITS_M2)
        )
        scrap_m2 = max(ANY_TRIP_SCRAP_SHARE * explored_m2, short_m2)
        return short_m2, min(ANY_TRIP_GAIN_M2, scrap_m2 if self._after_scraps else math.inf)

    def choose_in(self, box: Box, limit: float) -> Goal | None:
        knowledge, config, base = self.knowledge, self.config, self.knowledge.base
        terrain = knowledge.terrain(box)
        tree = path_tree(terrain.costs, terrain.robot_rc, limit=limit)
        spacing = max(round(SPACING_M / config.cell_m), 1)
        unknown = terrain.cells == UNKNOWN
        places_rc = _places(tree.cost, terrain.costs, unknown, box, spacing)
        places_rc = np.vstack([terrain.robot_rc, places_rc])
        steps, arrival_rad = _journeys(
            tree,
            places_rc,
            base.yaw_rad,
            config.step_m / config.cell_m,
            config.turn_rad,
            round(DIRECTION_M / config.cell_m),
        )
        steps[1:] += UNSEEN_PLACE_STEPS * unknown[tuple(places_rc[1:].T)]
        places = places_rc[:, ::-1] + 0.5
        places[0] = terrain.in_cells(base.xy_m)
        place, yaw_rad, gain_m2 = _best_view(
            knowledge.sight(box),
            places,
            steps + OVERHEAD_STEPS,
            arrival_rad,
            base.yaw_rad,
            config.turn_rad,
            knowledge.floor_ranges,
            config.radius_m / config.cell_m,
            config.cell_m,
            *self._least_gains_m2(),
        )
        if place < 0:
            return None
        path_xy_m = terrain.centres_xy_m(path_to(tree, tuple(places_rc[place])))
        path_xy_m[-1] = terrain.in_metres(places[place])
        return Goal(path_xy_m, yaw_rad, gain_m2)

    def wants(self, goal: Goal) -> bool:
        assert goal.yaw_rad is not None
        knowledge, cell_m = self.knowledge, self.config.cell_m
        box = knowledge.view_box(goal.xy_m, goal.yaw_rad)
        x, y = goal.xy_m[0] / cell_m - box.column, goal.xy_m[1] / cell_m - box.row
        (gain,) = view_gains(
            knowledge.sight(box),
            *(x, y, goal.yaw_rad),
            np.zeros(1, np.int64),
            knowledge.floor_ranges,
            self.config.radius_m / cell_m,
            cell_m,
        )
        return gain * cell_m**2 > KEPT_SHARE * goal.gain_m2

    def retire(self, goal: Goal) -> None:
        assert goal.yaw_rad is not None
        self.knowledge.write_off_view(goal.xy_m, goal.yaw_rad)


@njit(cache=True)
def _places(
    reached: np.ndarray, costs: np.ndarray, unknown: np.ndarray, box: Box, spacing: int
) -> np.ndarray:
    """(N, 2): in each square the best cell to stand on, and the middle one if that is unknown."""
    rows, columns = costs.shape
    places = []
    for top in range(-(box.row % spacing), rows, spacing):
        for left in range(-(box.column % spacing), columns, spacing):
            best, best_cost = (0, 0), np.inf
            for row in range(max(top, 0), min(top + spacing, rows)):
                for column in range(max(left, 0), min(left + spacing, columns)):
                    if reached[row, column] < np.inf and costs[row, column] < best_cost:
                        best, best_cost = (row, column), costs[row, column]
            if best_cost < np.inf:
                places.append(best)
                row, column = top + spacing // 2, left + spacing // 2
                inside = 0 <= row < rows and 0 <= column < columns
                if inside and unknown[row, column] and reached[row, column] < np.inf:
                    places.append((row, column))
    return np.array(places).reshape(-1, 2)


@njit(cache=True)
def _journeys(
    tree: PathTree, places_rc: np.ndarray, yaw: float, step: float, turn_rad: float, span: int
) -> tuple[np.ndarray, np.ndarray]:
    """The moves that it takes to get to each place, turns included, and the heading on arrival."""
    width, parent = tree.cost.shape[1], tree.parent.ravel()
    moves, arrival = np.zeros(len(places_rc)), np.full(len(places_rc), yaw)
    chain = np.empty(parent.size, np.int64)
    for i, (row, column) in enumerate(places_rc):
        chain[0], last = row * width + column, 0
        while parent[chain[last]] != chain[last]:
            chain[last + 1] = parent[chain[last]]
            last += 1
        if last:
            stride = min(span, last)
            departure = _direction(chain[last], chain[last - stride], width)
            arrival[i] = _direction(chain[stride], chain[0], width)
            turning = angle_between(yaw, departure) + angle_between(departure, arrival[i])
            moves[i] = max(tree.cost[row, column] / step, 1.0) + turning / turn_rad
    return moves, arrival


@njit(cache=True)
def _best_view(
    sight: np.ndarray,
    places: np.ndarray,
    moves: np.ndarray,
    arrival: np.ndarray,
    yaw: float,
    turn_rad: float,
    ranges: np.ndarray,
    radius: float,
    cell_m: float,
    short_trip_m2: float,
    any_trip_m2: float,
) -> tuple[int, float, float]:
    """The best place (-1 for none), heading and gain. Places are tried from the cheapest up."""
    turns = np.arange(0, RAYS, max(round(turn_rad / math.tau * RAYS), 1))
    best, best_score = (-1, 0.0, 0.0), 0.0
    for i in np.argsort(moves, kind="mergesort"):
        if FULL_GAIN_M2**GAIN_POWER / moves[i] <= best_score:
            break
        enough_m2 = min(short_trip_m2 * max(moves[i] / SHORT_TRIP_STEPS, 1.0), any_trip_m2)
        gains = view_gains(sight, places[i, 0], places[i, 1], yaw, turns, ranges, radius, cell_m)
        for turn, gain_m2 in zip(turns, gains * cell_m**2):  # noqa: B905 (numba has no `strict`)
            if gain_m2 >= enough_m2:
                heading = yaw + turn * math.tau / RAYS
                cost = moves[i] + angle_between(arrival[i], heading) / turn_rad
                score = min(gain_m2, FULL_GAIN_M2) ** GAIN_POWER / cost
                if score > best_score:
                    best, best_score = (i, heading, gain_m2), score
    return best


@njit(cache=True, inline="always")
def _direction(start: int, end: int, width: int) -> float:
    return math.atan2(end // width - start // width, end % width - start % width)
