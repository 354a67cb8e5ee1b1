"""Lays out rooms and doors.

The plan grows outward from the living room. Each new room takes the place, beside a room that it
may be entered from, where it shares most wall with the house so far. That gives compact homes with
ragged outlines. Lengths here are whole decimetres, so that walls which meet do so exactly.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from ell_sim_bridge.houses.chance import Dice

MIN_AREA_M2, MAX_AREA_M2 = 60.0, 400.0
WALL_M = 0.12
MIN_SHARED_DM = 13
"""Two rooms must share this much wall to fit a door and its frame."""

ROOM_AREAS_M2 = {
    "living": (22, 32),
    "kitchen": (11, 16),
    "dining": (13, 18),
    "bedroom": (12, 18),
    "bathroom": (6, 9),
    "office": (9, 14),
    "laundry": (5, 7),
    "closet": (5, 7),
    "gym": (12, 17),
    "lounge": (17, 24),
}
ROOM_ORDER = (
    *("living", "kitchen", "bedroom", "bathroom", "bedroom", "office", "dining", "bathroom"),
    *("bedroom", "laundry", "lounge", "closet", "bedroom", "gym", "bathroom", "office", "bedroom"),
)
"""The rooms that a home gains as it gets larger."""
ENTERED_FROM = {
    "kitchen": ("living",),
    "dining": ("living", "kitchen"),
    "closet": ("bedroom",),
    "laundry": ("kitchen", "corridor"),
}
"""Every other room is entered from a corridor, or failing that from a day room."""
DAY_ROOMS = ("living", "kitchen", "dining", "lounge", "corridor")


@dataclass(frozen=True)
class Doorway:
    """A gap in the wall between two rooms."""

    axis: int
    """The wall is at right angles to this axis."""
    at_m: float
    """The wall's centre line on `axis`."""
    span_m: tuple[float, float]
    """The gap, on the other axis."""
    has_leaf: bool


@dataclass(eq=False)
class Room:
    kind: str
    outline_dm: np.ndarray
    """(2, 2) int: the low and the high corner of the walls' centre lines."""
    doorways: list[Doorway] = field(default_factory=list)

    @property
    def inside_m(self) -> np.ndarray:
        """(2, 2): the low and the high corner of the floor."""
        return self.outline_dm / 10 + [[WALL_M / 2], [-WALL_M / 2]]

    @property
    def area_m2(self) -> float:
        return float(np.prod(self.inside_m[1] - self.inside_m[0]))


def plan_rooms(dice: Dice) -> list[Room]:
    """A connected home of 60 to 400 square metres; half of them are under 120."""
    target_m2 = 64 * (390 / 64) ** (dice.between(0, 1) ** 1.7)
    while True:
        rooms = _grow(dice, _programme(dice, target_m2))
        if rooms and MIN_AREA_M2 <= sum(room.area_m2 for room in rooms) <= MAX_AREA_M2:
            return rooms


def _programme(dice: Dice, target_m2: float) -> list[tuple[str, float]]:
    """Which rooms the home has, and how large they are."""
    roominess = 0.9 + target_m2 / 700
    programme: list[tuple[str, float]] = []
    for kind in ROOM_ORDER:
        programme.append((kind, roominess * dice.between(*ROOM_AREAS_M2[kind])))
        if len(programme) >= 4 and sum(area for _, area in programme) > 0.84 * target_m2:
            break
    return programme


def _grow(dice: Dice, programme: list[tuple[str, float]]) -> list[Room] | None:
    """None if some room finds no place."""
    size_dm = dice.pick(_sizes_dm(programme[0][1]))
    rooms = [Room("living", np.array([(0, 0), size_dm]))]
    private = [room for room in programme[1:] if room[0] not in ENTERED_FROM]
    wings = math.ceil(len(private) / 5)
    for wing in range(wings):
        frontage_dm = sum(9 * math.sqrt(area) for _, area in private[wing::wings])
        length_dm, width_dm = max(34, round(0.45 * frontage_dm)), dice.whole(14, 17)
        sizes_dm = [(length_dm, width_dm), (width_dm, length_dm)]
        if not _attach(dice, rooms, "corridor", sizes_dm, ("living", "corridor")):
            return None
    for kind, area_m2 in sorted(programme[1:], key=lambda room: room[0] in ("closet", "laundry")):
        choices = ENTERED_FROM.get(kind, ("corridor",)), DAY_ROOMS
        if not any(_attach(dice, rooms, kind, _sizes_dm(area_m2), kinds) for kinds in choices):
            return None
    _add_short_cuts(dice, rooms)
    return rooms


def _sizes_dm(area_m2: float) -> list[tuple[int, int]]:
    """Outlines of about that area that are neither too narrow nor too long to furnish."""
    side_dm = 10 * math.sqrt(area_m2)
    sides = range(max(22, round(0.8 * side_dm)), round(1.3 * side_dm) + 1)
    return [(w, d) for w in sides for d in sides if 1.0 <= w * d / side_dm**2 <= 1.12]


def _attach(
    dice: Dice,
    rooms: list[Room],
    kind: str,
    sizes_dm: list[tuple[int, int]],
    parent_kinds: tuple[str, ...],
) -> bool:
    """Add a room in the best free place beside a room of `parent_kinds`, with a door to it."""
    parents = [room for room in rooms if room.kind in parent_kinds]
    places = [_places_beside(parent, np.array(sizes_dm)) for parent in parents]
    outlines = np.concatenate(places)
    parent_of = np.repeat(np.arange(len(parents)), [len(p) for p in places])
    shared_dm, free = np.zeros(len(outlines)), np.ones(len(outlines), bool)
    for room in rooms:
        x_dm, y_dm = overlap_dm(outlines, room.outline_dm).T
        free &= (x_dm <= 0) | (y_dm <= 0)
        shared_dm += np.maximum(0, np.where(x_dm == 0, y_dm, 0) + np.where(y_dm == 0, x_dm, 0))
    if not free.any():
        return False
    snugness = shared_dm / (outlines[:, 1] - outlines[:, 0]).sum(axis=1)
    # A corridor should lead away from the house, to leave both of its sides for rooms.
    score = (-snugness if kind == "corridor" else snugness) + dice.rng.uniform(0, 0.02, len(free))
    best = int(np.argmax(np.where(free, score, -np.inf)))
    rooms.append(Room(kind, outlines[best].copy()))
    _connect(dice, parents[parent_of[best]], rooms[-1])
    return True


def _places_beside(parent: Room, sizes_dm: np.ndarray) -> np.ndarray:
    """(N, 2, 2) outlines of those sizes that share enough wall with `parent` for a door."""
    low, high = parent.outline_dm
    places = []
    for axis in (0, 1):
        along = 1 - axis
        starts = np.arange(low[along] - sizes_dm.max(), high[along])
        sizes = np.repeat(sizes_dm, len(starts), axis=0)
        for position in (high[axis], low[axis] - sizes[:, axis]):
            corners = np.empty_like(sizes)
            corners[:, axis], corners[:, along] = position, np.tile(starts, len(sizes_dm))
            places.append(np.stack([corners, corners + sizes], axis=1))
    outlines = np.concatenate(places)
    return outlines[overlap_dm(outlines, parent.outline_dm).max(axis=1) >= MIN_SHARED_DM]


def overlap_dm(outlines: np.ndarray, other: np.ndarray) -> np.ndarray:
    """How far (..., 2, 2) outlines overlap another on each axis: 0 if they touch."""
    return np.minimum(outlines[..., 1, :], other[1]) - np.maximum(outlines[..., 0, :], other[0])


def _connect(dice: Dice, first: Room, second: Room) -> None:
    """Cut a doorway in the shared wall: wide between day rooms, else a door near a corner."""
    axis = int(np.argmin(overlap_dm(first.outline_dm, second.outline_dm)))
    corner_m = np.maximum(first.outline_dm[0], second.outline_dm[0]) / 10
    end_m = min(first.outline_dm[1, 1 - axis], second.outline_dm[1, 1 - axis]) / 10
    start_m, end_m = corner_m[1 - axis] + 0.18, end_m - 0.18
    is_open = first.kind in DAY_ROOMS and second.kind in DAY_ROOMS
    width_m = min(dice.between(1.0, 1.8) if is_open else dice.between(0.8, 0.94), end_m - start_m)
    share = dice.pick((0.0, 1.0, dice.between(0, 1)))
    start_m += share * (end_m - start_m - width_m)
    doorway = Doorway(axis, float(corner_m[axis]), (start_m, start_m + width_m), not is_open)
    first.doorways.append(doorway)
    second.doorways.append(doorway)


def _add_short_cuts(dice: Dice, rooms: list[Room]) -> None:
    """Join some neighbouring day rooms, so that the plan has loops as well as dead ends."""
    day_rooms = [room for room in rooms if room.kind in DAY_ROOMS]
    for index, first in enumerate(day_rooms):
        for second in day_rooms[:index]:
            overlap = overlap_dm(first.outline_dm, second.outline_dm)
            touch = overlap.min() == 0 and overlap.max() >= MIN_SHARED_DM
            if touch and not set(first.doorways) & set(second.doorways) and dice.chance(0.5):
                _connect(dice, first, second)
