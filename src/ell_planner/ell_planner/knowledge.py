"""What the planner knows: the latest map and pose, and what looking and driving have taught it."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ell_core.actions import Action, ActionResult, Outcome
from ell_core.frame import Viewpoint
from ell_core.grid import OCCUPIED, UNKNOWN, OccupancyGrid
from ell_core.outputs import MapState
from ell_core.pose import Pose
from ell_mapper.layer import Box, Layer
from ell_planner.config import PlannerConfig
from ell_planner.sightlines import OPAQUE, SEEN, floor_ranges_m, looked_at
from ell_planner.terrain import Terrain, grown

CLOSER_M = 0.75
"""A cell that a look did not reveal is worth another only from this much closer."""
HOLE_RANGE_M = 0.75
"""Floor that stays unknown this close behind the blind ring gives no depth: it may not be there."""
FAILED_MOVES = 32
"""So many of the latest forward moves that failed are not tried again."""
FAILURES_TO_CLOSE = 3
CLOSED_CELLS = 2
"""A closed spot reaches this far to each side."""


def layer_of(grid: OccupancyGrid, cell_m: float) -> Layer:
    """A mapper's grid, by cell number. Its own `cell_m` may have been a message's float32."""
    column, row = (round(origin_m / cell_m) for origin_m in grid.origin_xy_m)
    rows, columns = grid.cells.shape
    return Layer(np.int8(UNKNOWN), grid.cells, Box(row, column, row + rows, column + columns))


class Knowledge:
    """Everything is read in boxes, so the work of a step does not depend on the size of the map."""

    def __init__(self, config: PlannerConfig) -> None:
        self.config = config
        self.base = Pose()
        self.map = Layer(np.int8(UNKNOWN))
        self.frontiers_rc = np.empty((0, 2), np.int32)
        """Counted from the corner of `map.box`."""
        self.explored_m2 = 0.0
        self.floor_ranges = np.empty((0, 2))
        """See `floor_ranges_m`; in cells."""
        self.blind_m = 0.0
        self.failed_moves = np.empty((0, 3))
        """(N, 3) x, y and yaw from which driving forward failed."""
        self._worth = Layer(np.float32(np.inf))
        self._holes = Layer(np.bool_(False))
        self._closed = Layer(np.bool_(False))
        self._aborts = 0

    def observe(self, state: MapState, view: Viewpoint, result: ActionResult | None) -> None:
        config = self.config
        self.base, self.map = view.base, layer_of(state.grid, config.cell_m)
        self.frontiers_rc, self.explored_m2 = state.frontiers_rc, state.explored_m2
        ranges_m = floor_ranges_m(view, config.map_range_m)
        self.floor_ranges = ranges_m / config.cell_m
        self.blind_m = min(float(ranges_m[:, 0].min()), config.map_range_m)
        box, looks = self.write_off_view(view.base.xy_m, view.base.yaw_rad)
        holes = (looks > 0) & (looks < (self.blind_m + HOLE_RANGE_M) / config.cell_m)
        self._holes.window(box)[holes] = True
        if result is not None and result.action is Action.FORWARD:
            # One abort is a pause. A second in a row is something that will not let the robot by.
            self._aborts = self._aborts + 1 if result.outcome is Outcome.ABORTED else 0
            if result.bumped or self._aborts > 1:
                self._note_failed_move()

    def _note_failed_move(self) -> None:
        """Where moves keep failing and the map shows no reason, close the way ahead."""
        config, xy_m, yaw_rad = self.config, self.base.xy_m, self.base.yaw_rad
        self.failed_moves = np.vstack([self.failed_moves, (*xy_m, yaw_rad)])[-FAILED_MOVES:]
        near = np.hypot(*(self.failed_moves[:, :2] - xy_m).T) < config.radius_m + config.step_m
        if near.sum() >= FAILURES_TO_CLOSE:
            ahead_m = (CLOSED_CELLS + 1.5) * config.cell_m
            self.close(
                (xy_m[0] + ahead_m * math.cos(yaw_rad), xy_m[1] + ahead_m * math.sin(yaw_rad))
            )

    def write_off_view(self, xy_m: tuple[float, float], yaw_rad: float) -> tuple[Box, np.ndarray]:
        """Expect no more of the cells that are in view from a pose and yet unknown."""
        cell_m = self.config.cell_m
        box = self.view_box(xy_m, yaw_rad)
        x, y = xy_m[0] / cell_m - box.column, xy_m[1] / cell_m - box.row
        radius = self.config.radius_m / cell_m
        looks = looked_at(self.sight(box), x, y, yaw_rad, self.floor_ranges, radius)
        worth = self._worth.window(box)
        np.minimum(worth, np.maximum(looks - CLOSER_M / cell_m, 0), out=worth)
        return box, looks

    def view_box(self, xy_m: tuple[float, float], yaw_rad: float) -> Box:
        """The cells that hold the robot at a pose and the floor in its view."""
        far = self.floor_ranges[:, 1]
        rays = np.flatnonzero(far < np.inf)
        ends = far[rays] * self.config.cell_m * np.exp(1j * (yaw_rad + rays * math.tau / len(far)))
        points_m = np.append(ends, 0).view(float).reshape(-1, 2) + xy_m
        return Box.around(points_m, self.config.radius_m + self.config.cell_m, self.config.cell_m)

    def sight(self, box: Box) -> np.ndarray:
        """The sight map of a box. Obstacles are a cell thicker, or rays would slip through."""
        cells = self.map.read(box)
        sight = self._worth.read(box)
        sight[cells != UNKNOWN] = SEEN
        sight[grown(cells == OCCUPIED, 1)] = OPAQUE
        return sight

    def terrain(self, box: Box) -> Terrain:
        """The terrain of a box that holds the robot. Wide patches without depth count as solid."""
        cells = self.map.read(box)
        holes = (self._holes.read(box) & (cells == UNKNOWN)).view(np.uint8)
        holes = cv2.morphologyEx(holes, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)).view(bool)
        solid, closed = (cells == OCCUPIED) | holes, self._closed.read(box)
        return Terrain(box, cells, solid, closed, self.base.xy_m, self.blind_m, self.config)

    def search_box(self, radius_m: float) -> tuple[Box, bool]:
        """The mapped cells within a radius of the robot, and whether that is all of them."""
        here = Box.around(self.base.xy_m, self.config.cell_m, self.config.cell_m)
        everything = self.map.box.union(here).padded(self.margin_cells)
        near = Box.around(self.base.xy_m, radius_m, self.config.cell_m)
        return near.overlap(everything), near.holds(everything)

    @property
    def margin_cells(self) -> int:
        """Unknown space around the map that may be looked at or crossed."""
        return math.ceil((self.blind_m + self.config.radius_m + 1) / self.config.cell_m)

    def close(self, xy_m: tuple[float, float]) -> None:
        """Keep paths away from a spot that the map allows but the robot's moves do not."""
        self._closed.window(Box.around(xy_m, 0, self.config.cell_m).padded(CLOSED_CELLS))[:] = True

    def reopen(self) -> bool:
        """Give closed spots another chance; say whether there were any."""
        closed, self._closed = self._closed, Layer(np.bool_(False))
        return bool(closed.values.any())
