"""A box of the map as the robot's body meets it: clearances, and what each cell costs to cross."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ell_core.config import RobotConfig
from ell_core.grid import FREE, UNKNOWN
from ell_mapper.layer import Box

MARGIN_CELLS = 0.4
"""Kept between the robot and the centre of an occupied cell, whose obstacle may fill all of it."""
COMFORT_M = 0.15
TIGHT_COST = 3.0
"""Extra cost at the least clearance; it falls to nothing at `COMFORT_M` more."""
UNKNOWN_COST = 3.0
"""Extra cost with only unseen floor under the robot, where low things may lie."""


def grown(mask: np.ndarray, cells: int) -> np.ndarray:
    """A mask with a square of `cells` more on every side of each of its cells."""
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * cells + 1,) * 2, np.uint8)).view(bool)


def distances_to(mask: np.ndarray) -> np.ndarray:
    """float32 distance in cells from each cell's centre to the nearest one of a mask."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


@dataclass(frozen=True, eq=False)
class Terrain:
    """Positions in cells are (x, y) from the box's lower-left corner."""

    box: Box
    cells: np.ndarray
    solid: np.ndarray
    """Cells that the robot must not touch."""
    closed: np.ndarray
    """Cells that no path may cross."""
    robot_xy_m: tuple[float, float]
    blind_m: float
    """The range at which the camera begins to see floor."""
    config: RobotConfig

    @property
    def least_clearance(self) -> float:
        """In cells. The rounding keeps 0.18 / 0.05 + 0.4 from being a hair over 4."""
        return round(self.config.radius_m / self.config.cell_m + MARGIN_CELLS, 6)

    @cached_property
    def clearance(self) -> np.ndarray:
        """float32 distance in cells to the nearest solid cell, between centres."""
        return distances_to(self.solid)

    @cached_property
    def costs(self) -> np.ndarray:
        """float32 cost of each cell for the robot's centre: 1 in the open, inf where it cannot be.

        Unknown cells may be crossed only near known floor, as far as it takes to leave the ring
        that the camera cannot see.
        """
        config, least, clearance = self.config, self.least_clearance, self.clearance
        side = 2 * round(config.radius_m / config.cell_m) - 1
        unknown = cv2.blur((self.cells == UNKNOWN).astype(np.float32), (max(side, 1),) * 2)
        tight = np.clip(1 - (clearance - least) * (config.cell_m / COMFORT_M), 0, 1)
        costs = 1 + TIGHT_COST * tight**2 + UNKNOWN_COST * unknown.clip(0)
        known = self.cells == FREE
        known[self.robot_rc] = True
        open_ = clearance >= least
        # A robot that finds itself too close to something may leave, but not get closer.
        around = Box.around(self.robot_xy_m, config.radius_m, config.cell_m).within(self.box)
        open_[around] |= clearance[around] >= max(min(clearance[self.robot_rc], least), 1)
        closed = self.closed.copy()
        closed[around] &= ~self.closed[self.robot_rc]
        open_ &= ~closed
        costs[~(open_ & grown(known, int(0.6 * self.blind_m / config.cell_m) + 2))] = np.inf
        return costs.astype(np.float32, copy=False)

    @property
    def robot_rc(self) -> tuple[int, int]:
        return self.cell_rc(self.robot_xy_m)

    def in_cells(self, xy_m: np.ndarray | tuple[float, float]) -> np.ndarray:
        return np.divide(xy_m, self.config.cell_m) - (self.box.column, self.box.row)

    def in_metres(self, xy_cells: np.ndarray) -> np.ndarray:
        return np.add(xy_cells, (self.box.column, self.box.row)) * self.config.cell_m

    def cell_rc(self, xy_m: np.ndarray | tuple[float, float]) -> tuple[int, int]:
        x, y = self.in_cells(xy_m)
        return int(y), int(x)

    def centres_xy_m(self, cells_rc: np.ndarray) -> np.ndarray:
        return self.in_metres(cells_rc[..., ::-1] + 0.5)
