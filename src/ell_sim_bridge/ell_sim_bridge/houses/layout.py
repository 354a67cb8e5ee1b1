"""Finds places for pieces in a room, and keeps the room passable."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ell_sim_bridge.houses.chance import Dice
from ell_sim_bridge.houses.floor_plan import Room
from ell_sim_bridge.houses.piece import Piece
from ell_sim_bridge.houses.solids import Point, Span, turn
from ell_sim_bridge.houses.walls import Wall, walls_of

PASSAGE_M = 0.6
"""Every spot this wide is joined to every door by a way this wide. The default robot is 0.36 m."""
DOORSTEP_M = 0.8
"""Floor kept clear in front of each doorway."""
HEADROOM_M = 1.44
"""Anything that starts higher than this is no obstacle to the default robot."""
CELL_M = 0.05
WALL_GAP_M = 0.016
"""Furniture stands this far from the wall, which clears the skirting board."""
ATTEMPTS = 30


class Layout:
    """The pieces of one room. It tracks each instance by its axis-aligned (2, 3) bounds."""

    def __init__(self, dice: Dice, room: Room, rooms: Sequence[Room]) -> None:
        self.room = room
        self.walls = walls_of(room, rooms)
        self.pieces: list[Piece] = []
        self.lamps_m: list[Point] = []
        self.windows_m: list[Point] = []
        self._dice = dice
        self._solid = np.empty((0, 2, 3))
        self._kept_clear = np.empty((0, 2, 3))
        entries_m = []
        for wall in self.walls:
            for (low, high), _ in wall.doorways:
                doorstep = np.array([[[low, 0, 0], [high, DOORSTEP_M, 2.2]]])
                casing = np.array([[[low - 0.1, 0, 0], [high + 0.1, 0.025, 2.2]]])
                boxes = _moved(np.concatenate([doorstep, casing]), wall.point_m(0), wall.yaw_rad)
                self._kept_clear = np.concatenate([self._kept_clear, boxes])
                entries_m.append(wall.point_m((low + high) / 2, 0.45)[:2])
        self._entries = tuple(self._cells(np.array(entries_m)).astype(int).T)

    def instances(self) -> list[Piece]:
        return [instance for piece in self.pieces for instance in piece.instances()]

    def put(self, piece: Piece, at_m: Point, yaw_rad: float) -> bool:
        """Put a piece exactly there, if it fits."""
        return self._put(piece, _claims(piece), at_m, yaw_rad)

    def against_wall(
        self,
        piece: Piece,
        walls: Sequence[Wall] = (),
        *,
        outer: bool = False,
        near_m: float | None = None,
        corner: bool = False,
    ) -> tuple[Wall, float] | None:
        """Stand or hang a piece on one of `walls` (by default, any); gives the wall and x used."""
        claims = _claims(piece)
        left_m, right_m = claims[0][:, 0, 0].min(), claims[0][:, 1, 0].max()
        for attempt in range(ATTEMPTS):
            wall = self._dice.pick(walls or self.walls)
            low, high = wall.span_m[0] - left_m + WALL_GAP_M, wall.span_m[1] - right_m - WALL_GAP_M
            if low > high:
                continue
            x_m = self._dice.between(low, high)
            if near_m is not None:
                x_m = near_m + (x_m - near_m) * attempt / ATTEMPTS
            elif self._dice.chance(0.8 if corner else 0.15):
                x_m = self._dice.pick((low, high))
            if outer and not wall.is_outer((x_m + left_m, x_m + right_m)):
                continue
            if self._put(piece, claims, wall.point_m(x_m, WALL_GAP_M), wall.yaw_rad):
                return wall, x_m
        return None

    def in_the_open(self, piece: Piece, margin_m: float = 0.5) -> bool:
        """Stand a piece away from the walls, as near the middle of the room as it fits."""
        claims, (low, high) = _claims(piece), self.room.inside_m
        for attempt in range(ATTEMPTS):
            yaw_rad = self._dice.pick(self.walls).yaw_rad
            boxes = _moved(claims[0], (0, 0, 0), yaw_rad)[..., :2]
            first, last = low + margin_m - boxes.min((0, 1)), high - margin_m - boxes.max((0, 1))
            if (first > last).any():
                continue
            spread = min(0.5, 0.1 + attempt / ATTEMPTS)
            x_m, y_m = first + (last - first) * (0.5 + self._dice.rng.uniform(-spread, spread, 2))
            if self._put(piece, claims, (x_m, y_m, 0), yaw_rad):
                return True
        return False

    def _put(
        self, piece: Piece, claims: tuple[np.ndarray, np.ndarray], at_m: Point, yaw_rad: float
    ) -> bool:
        solid, clear = (_moved(boxes, at_m, yaw_rad) for boxes in claims)
        low, high = self.room.inside_m
        claimed = np.concatenate([solid, clear])
        if (claimed[:, 0, :2] < low).any() or (claimed[:, 1, :2] > high).any():
            return False
        if _collide(claimed, self._solid) or _collide(solid, self._kept_clear):
            return False
        if not self._passable(np.concatenate([self._solid, solid])):
            return False
        self._solid = np.concatenate([self._solid, solid])
        self._kept_clear = np.concatenate([self._kept_clear, clear])
        self.pieces.append(piece.moved(at_m, yaw_rad))
        return True

    def _cells(self, xy_m: np.ndarray) -> np.ndarray:
        """Points in the cells of a grid whose rim of one cell is the walls."""
        return (xy_m - self.room.inside_m[0]) / CELL_M + 1

    def _passable(self, boxes: np.ndarray) -> bool:
        free = np.zeros(self._cells(self.room.inside_m[1]).round().astype(int) + 1, np.uint8)
        free[1:-1, 1:-1] = 1
        obstacles = self._cells(boxes[boxes[:, 0, 2] < HEADROOM_M][..., :2])
        for (x0, y0), (x1, y1) in obstacles.round().astype(int).tolist():
            free[x0 : max(x1, x0 + 1), y0 : max(y1, y0 + 1)] = 0
        clearance_m = CELL_M * cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        wide = clearance_m > PASSAGE_M / 2 + CELL_M / 2
        regions, _ = cv2.connectedComponents(wide.view(np.uint8), connectivity=4)
        return regions == 2 and bool(wide[self._entries].all())  # one of the two is the background


def _claims(piece: Piece) -> tuple[np.ndarray, np.ndarray]:
    """The boxes that a piece fills, and the box (if any) that it needs clear in front of it."""
    solid = np.array([part.bounds_m() for part in piece.instances() if part.label != "floor"])
    solid[:, :, 1] = np.maximum(solid[:, :, 1], 0)  # a window's recess is inside the wall
    low, high = piece.bounds_m() if piece.parts else (solid.min((0, 1)), solid.max((0, 1)))
    front: Span = high[1], high[1] + piece.front_m
    clear = np.array([[[low[0], front[0], low[2]], [high[0], front[1], high[2]]]])
    return solid, clear[: int(piece.front_m > 0)]


def _moved(boxes: np.ndarray, at_m: Point, yaw_rad: float) -> np.ndarray:
    """(N, 2, 3) boxes after a number of quarter turns and a shift."""
    assert abs(math.sin(2 * yaw_rad)) < 1e-9
    return np.sort(boxes @ turn(yaw_rad).T + at_m, axis=1)


def _collide(first: np.ndarray, second: np.ndarray) -> bool:
    depth = np.minimum(first[:, None, 1], second[:, 1]) - np.maximum(
        first[:, None, 0], second[:, 0]
    )
    return bool((depth > 1e-3).all(axis=-1).any())
