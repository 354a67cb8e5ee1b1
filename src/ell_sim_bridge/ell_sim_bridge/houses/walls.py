"""A room's four walls, each with a frame of its own in which to place things."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ell_sim_bridge.houses.floor_plan import WALL_M, Doorway, Room, overlap_dm
from ell_sim_bridge.houses.piece import centred
from ell_sim_bridge.houses.solids import Point, Span

OUTDOORS_DM = 8
"""A wall is an outer one where no room lies within this distance behind it."""


@dataclass(eq=False)
class Wall:
    """Its frame is that of a piece standing against its middle: x along it, y into the room."""

    middle_m: np.ndarray
    inward: np.ndarray
    span_m: Span
    doorways: list[tuple[Span, Doorway]] = field(default_factory=list)
    backed: list[Span] = field(default_factory=list)
    """Stretches with another room behind them."""
    holes: list[tuple[Span, Span]] = field(default_factory=list)
    """The (x, z) rectangles left open for doorways and windows."""

    @property
    def yaw_rad(self) -> float:
        return math.atan2(-self.inward[0], self.inward[1])

    @property
    def along(self) -> np.ndarray:
        return np.array([self.inward[1], -self.inward[0]])

    @property
    def length_m(self) -> float:
        return self.span_m[1] - self.span_m[0]

    def point_m(self, x_m: float, y_m: float = 0.0) -> Point:
        """A point of the floor, from this wall's frame to the house's."""
        xy_m = self.middle_m + x_m * self.along + y_m * self.inward
        return xy_m[0], xy_m[1], 0.0

    def is_outer(self, span_m: Span) -> bool:
        return all(span_m[1] <= low or high <= span_m[0] for low, high in self.backed)

    def own_span(self, house_span_m: Sequence[float]) -> Span:
        """An interval of the house's axis that runs along this wall, in the wall's own x."""
        ends_m = np.multiply(house_span_m, self.along.sum()) - self.middle_m @ self.along
        return float(ends_m.min()), float(ends_m.max())


def walls_of(room: Room, rooms: Sequence[Room]) -> list[Wall]:
    """In order around the room, so that wall i faces wall i + 2."""
    walls = []
    for axis, side in ((0, 0), (1, 0), (0, 1), (1, 1)):
        middle_m, sign = room.inside_m.mean(axis=0), 1 - 2 * side
        middle_m[axis] = room.inside_m[side, axis]
        wall = Wall(middle_m, sign * np.eye(2)[axis], centred(np.ptp(room.inside_m[:, 1 - axis])))
        for doorway in room.doorways:
            if doorway.axis == axis and abs(doorway.at_m - middle_m[axis]) < WALL_M:
                wall.doorways.append((wall.own_span(doorway.span_m), doorway))
        behind_dm = room.outline_dm.copy()
        behind_dm[:, axis] = np.sort(
            room.outline_dm[side, axis] - np.array([0, sign * OUTDOORS_DM])
        )
        for other in rooms:
            if overlap_dm(behind_dm, other.outline_dm).min() > 0:
                wall.backed.append(wall.own_span(other.outline_dm[:, 1 - axis] / 10))
        walls.append(wall)
    return walls
