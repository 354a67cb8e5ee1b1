"""The default rule: weigh depth, the robot's own track, its bumps and a laser, and forget."""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from ell_core.frame import DepthFrame
from ell_core.grid import FREE, OCCUPIED, UNKNOWN
from ell_mapper.depth_evidence import (
    CAMERA,
    FLOOR_LEVEL,
    INVISIBLE,
    LASER,
    MAX_SCORE,
    RECORD,
    add_depth,
)
from ell_mapper.layer import Box
from ell_mapper.rule import Rule
from ell_mapper.sight import sight_of

MAX_PIXELS = 100_000
"""Larger images are thinned to this: pixels then still fall closer together than cells."""
BUMP_HALF_ARC_RAD = 0.45
"""A bumper does not tell where it was touched. A wider mark would close gaps that are open."""


class Evidence(Rule):
    """A cell is occupied while anything speaks for it, else free once its floor is known."""

    dtype = RECORD

    def add_frame(
        self,
        records: np.ndarray,
        box: Box,
        keyframe: int,
        frame: DepthFrame,
        came_from_xy_m: tuple[float, float],
        bumped: bool,
    ) -> None:
        config = self.config
        stride = math.ceil(math.sqrt(frame.depth_m.size / MAX_PIXELS))
        add_depth(records, keyframe, *sight_of(frame, box, config, stride))
        corner_m = box.origin_xy_m(config.cell_m)
        here_m = np.subtract(frame.base.xy_m, corner_m)
        start_m = np.subtract(came_from_xy_m, corner_m)
        _add_track(records, keyframe, config.cell_m, config.radius_m, start_m, here_m)
        if bumped:
            self._add_bump(records, keyframe, here_m, frame.base.yaw_rad)

    def add_scan(
        self, records: np.ndarray, keyframe: int, sensor_m: np.ndarray, hits_m: np.ndarray
    ) -> None:
        _add_scan(records, keyframe, self.config.cell_m, sensor_m, hits_m)

    def states(self, records: np.ndarray) -> np.ndarray:
        return _states(records)

    def _add_bump(self, records: np.ndarray, keyframe: int, here_m: np.ndarray, yaw: float) -> None:
        """Mark a patch just ahead of the robot, unless the camera has seen what it hit."""
        cell_m, radius_m = self.config.cell_m, self.config.radius_m
        y, x = (np.indices(records.shape) + 0.5) * cell_m - here_m[::-1, None, None]
        ahead, aside = x * math.cos(yaw) + y * math.sin(yaw), y * math.cos(yaw) - x * math.sin(yaw)
        off_track = np.hypot(ahead - ahead.clip(0, self.config.step_m), aside)
        seen = (records["score"] > 0) & (records["source"] == CAMERA)
        if (seen & (ahead > 0) & (off_track < radius_m + cell_m)).any():
            return
        gap_m, bearing = np.hypot(ahead, aside) - radius_m, np.arctan2(aside, ahead)
        # Next to an earlier bump, it is most likely more of the same thing.
        felt = (records["score"] > 0) & (records["source"] >= FLOOR_LEVEL)
        felt &= (ahead > 0) & (gap_m < radius_m)
        contact = bearing[felt][gap_m[felt].argmin()].clip(-1, 1) if felt.any() else 0.0
        patch = (abs(bearing - contact) < BUMP_HALF_ARC_RAD) & (gap_m > 0) & (gap_m < 1.5 * cell_m)
        unseen_floor = (ahead > 0) & (off_track < radius_m) & ~records["floor"]
        records["source"][patch] = FLOOR_LEVEL if unseen_floor.any() else INVISIBLE
        records["score"][patch] = 1
        records["z_m"][patch] = 0
        records["keyframe"][patch] = keyframe


@njit(cache=True)
def _states(records: np.ndarray) -> np.ndarray:
    states = np.empty(records.shape, np.int8)
    for row in range(records.shape[0]):
        for column in range(records.shape[1]):
            cell = records[row, column]
            free = cell["floor"] and not cell["doubt"]
            states[row, column] = OCCUPIED if cell["score"] else FREE if free else UNKNOWN
    return states


@njit(cache=True)
def _add_track(
    records: np.ndarray,
    keyframe: int,
    cell_m: float,
    radius_m: float,
    start_m: np.ndarray,
    end_m: np.ndarray,
) -> None:
    """Free the cells that lay wholly under the robot along a straight move."""
    reach = max(radius_m / cell_m - math.sqrt(0.5), 0.5)
    parts = 1 + int(math.hypot(end_m[0] - start_m[0], end_m[1] - start_m[1]) / cell_m)
    for part in range(parts + 1):
        x, y = (start_m + (end_m - start_m) * part / parts) / cell_m
        for row in range(int(y - reach), int(y + reach) + 1):
            for column in range(int(x - reach), int(x + reach) + 1):
                if math.hypot(column + 0.5 - x, row + 0.5 - y) <= reach:
                    cell = records[row, column]
                    cell["floor"], cell["score"], cell["keyframe"] = True, 0, keyframe
                    cell["doubt"] = 0


@njit(cache=True)
def _add_scan(
    records: np.ndarray, keyframe: int, cell_m: float, sensor_m: np.ndarray, hits_m: np.ndarray
) -> None:
    """Mark each return. A beam clears only what the laser put there: it passes under tables."""
    crossed = np.zeros(records.shape, np.bool_)
    for x, y in hits_m:
        dx, dy = x - sensor_m[0], y - sensor_m[1]
        parts = int(math.hypot(dx, dy) / cell_m)
        for part in range(parts - 1):
            row = int((sensor_m[1] + dy * part / parts) / cell_m)
            column = int((sensor_m[0] + dx * part / parts) / cell_m)
            cell = records[row, column]
            if cell["source"] == LASER and cell["score"] > 0 and not crossed[row, column]:
                cell["score"] -= 1
                crossed[row, column] = True
    for x, y in hits_m:
        row, column = int(y / cell_m), int(x / cell_m)
        cell = records[row, column]
        if cell["score"] == 0:
            cell["x_m"], cell["y_m"] = x - (column + 0.5) * cell_m, y - (row + 0.5) * cell_m
            cell["z_m"], cell["source"] = sensor_m[2], LASER
            cell["range_m"] = math.hypot(x - sensor_m[0], y - sensor_m[1])
        cell["score"], cell["keyframe"] = MAX_SCORE, keyframe
