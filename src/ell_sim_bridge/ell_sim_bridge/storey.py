"""One storey as the robot's body meets it: where it fits, how far it gets, what it can reach."""

from __future__ import annotations

import math
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from ell_core.config import RobotConfig
from ell_core.grid import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from ell_core.pose import Pose
from ell_sim_bridge.relief import Relief, disc

REBOUND_M = 0.02
"""A bump leaves the robot this far short of contact, so it can drive off along the obstacle."""
START_CLEARANCE_M = 0.1
"""Episodes start this much clear of everything, and not behind a gap that is tighter."""
OBSTACLE_REACH_M = 1.0
"""Obstacles further than this from the reachable floor are not scored."""


class Storey:
    """The robot is an upright cylinder. Collisions and truth both come from `relief.standable`."""

    def __init__(self, relief: Relief, robot: RobotConfig) -> None:
        self.relief = relief
        self.z_m = relief.z_m
        self._robot = robot
        _, self._regions = cv2.connectedComponents(relief.standable.view(np.uint8))
        indoors = np.bincount(self._regions[relief.standable & relief.walled_in()], minlength=1)
        self.walled = bool(indoors.any())
        """Whether any of it lies between walls; the top of a ceiling does not."""
        sizes = indoors if self.walled else np.bincount(self._regions[relief.standable])
        self._home = int(sizes.argmax())
        self.area_m2 = float(sizes.max()) * relief.cell_m**2
        """The area open to the robot's centre in the main region, where episodes take place."""
        self._truths: dict[int, OccupancyGrid] = {}

    def fits(self, xy_m: tuple[float, float]) -> bool:
        return bool(self._regions_at(np.array([xy_m]))[0])

    def stand(self, xy_m: tuple[float, float], yaw_rad: float) -> Pose:
        """The pose of a robot at a point where it fits, resting on the floor there."""
        row, column = self.relief.cell_rc(np.array(xy_m))
        half = int(self._robot.radius_m / math.sqrt(2) / self.relief.cell_m)
        under = self.relief.top_mm[row - half : row + half + 1, column - half : column + half + 1]
        return Pose.planar(*xy_m, yaw_rad, self.z_m + float(np.median(under)) / 1000)

    def travel(self, base: Pose, distance_m: float) -> tuple[Pose, bool]:
        """Where a straight move ends, and whether it was cut short."""
        heading = np.array([math.cos(base.yaw_rad), math.sin(base.yaw_rad)])
        heading *= math.copysign(1, distance_m)
        along_m = np.linspace(0, abs(distance_m), int(2 * abs(distance_m) / self.relief.cell_m) + 2)
        path_xy_m = base.xy_m + along_m[:, None] * heading
        blocked = np.flatnonzero(self._regions_at(path_xy_m) == 0)
        end = len(along_m) - 1
        if len(blocked):
            end = int(np.searchsorted(along_m, along_m[blocked[0]] - REBOUND_M)) - 1
        if end <= 0:
            return base, True
        return self.stand(tuple(path_xy_m[end]), base.yaw_rad), bool(len(blocked))

    def random_xy_m(self, rng: np.random.Generator) -> tuple[float, float]:
        """A point drawn evenly from the main region."""
        return self._draw(self._home_cells, rng)

    def start_pose(self, rng: np.random.Generator) -> Pose:
        return self.stand(self._draw(self._start_cells, rng), rng.uniform(0, math.tau))

    def truth(self, xy_m: tuple[float, float] | None = None) -> OccupancyGrid:
        """The floor that can be reached from a point (by default, the main region) as map cells.

        `FREE`: the robot's body can cover the cell's centre, and no obstacle reaches into the cell.
        `OCCUPIED`: an obstacle reaches into the cell and covers or walls off its centre, or the
        floor falls away there. Other cells, such as those that an obstacle only grazes, are
        `UNKNOWN` and count for nothing.
        """
        region = (int(self._regions_at(np.array([xy_m]))[0]) if xy_m else 0) or self._home
        if region not in self._truths:
            self._truths[region] = self._truth_of(self._regions == region)
        return self._truths[region]

    def _truth_of(self, reached: np.ndarray) -> OccupancyGrid:
        relief, robot = self.relief, self._robot
        split = round(robot.cell_m / relief.cell_m)
        centres = np.s_[split // 2 :: split, split // 2 :: split]

        def anywhere_in_cell(mask: np.ndarray) -> np.ndarray:
            return _grown(mask, np.ones((split, split), np.uint8))[centres]

        swept = _grown(reached, disc(robot.radius_m / relief.cell_m))[centres]
        away, nearest = ndimage.distance_transform_edt(~swept, return_indices=True)
        # Heights count from the nearest reachable floor, since a scan's floor is not level.
        ground_mm = relief.top_mm[centres][tuple(nearest)].repeat(split, 0).repeat(split, 1)
        solid, drop = relief.obstacles(ground_mm, robot)
        touched = anywhere_in_cell(solid)
        exposed = _joined_to(~solid, reached)[centres]
        obstacle = (touched & ~exposed) | (exposed & drop[centres])
        cells = np.full(swept.shape, UNKNOWN, np.int8)
        cells[obstacle & (away * robot.cell_m <= OBSTACLE_REACH_M)] = OCCUPIED
        cells[swept & ~touched & ~obstacle] = FREE
        return OccupancyGrid(cells, relief.origin_xy_m, robot.cell_m).cropped(margin=1)

    def _regions_at(self, xy_m: np.ndarray) -> np.ndarray:
        """The region of each of (N, 2) points; 0 where the robot does not fit, as on the rim."""
        cell_rc = np.clip(self.relief.cell_rc(xy_m), 0, np.array(self._regions.shape) - 1)
        return self._regions[cell_rc[:, 0], cell_rc[:, 1]]

    @cached_property
    def _home_cells(self) -> np.ndarray:
        return np.flatnonzero(self._regions == self._home)

    @cached_property
    def _start_cells(self) -> np.ndarray:
        roomy = ~_grown(self._regions != self._home, disc(START_CLEARANCE_M / self.relief.cell_m))
        if not roomy.any():
            return self._home_cells
        _, parts = cv2.connectedComponents(roomy.view(np.uint8))
        return np.flatnonzero(parts == np.bincount(parts[roomy]).argmax())

    def _draw(self, cells: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
        row, column = divmod(int(rng.choice(cells)), self._regions.shape[1])
        within = rng.uniform(0.01, 0.99, 2)
        x_m, y_m = self.relief.origin_xy_m + (within + np.array([column, row])) * self.relief.cell_m
        return float(x_m), float(y_m)


def _grown(mask: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), shape).view(bool)


def _joined_to(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The parts of `mask` that hold a seed. They do not leak between cells that touch corners."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    return (np.bincount(parts[seeds & mask], minlength=count) > 0)[np.asarray(parts, np.int32)]
