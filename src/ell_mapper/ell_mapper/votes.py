"""The paper's rule (section 3.1): every depth point votes by its height, and the majority wins."""

from __future__ import annotations

import numpy as np
from numba import njit

from ell_core.frame import DepthFrame
from ell_core.grid import FREE, OCCUPIED, UNKNOWN
from ell_mapper.layer import Box
from ell_mapper.rule import PLACE_FIELDS, Rule
from ell_mapper.sight import Sight, point_at, range_of, sight_of


class MajorityVote(Rule):
    """A tie is an obstacle. The robot's own moves and bumps leave no mark."""

    dtype = np.dtype([*PLACE_FIELDS, ("navigable", "i8"), ("obstacle", "i8")], align=True)

    def add_frame(
        self,
        records: np.ndarray,
        box: Box,
        keyframe: int,
        frame: DepthFrame,
        came_from_xy_m: tuple[float, float],
        bumped: bool,
    ) -> None:
        _vote(records, keyframe, *sight_of(frame, box, self.config))

    def add_scan(
        self, records: np.ndarray, keyframe: int, sensor_m: np.ndarray, hits_m: np.ndarray
    ) -> None:
        columns, rows = (hits_m / self.config.cell_m).astype(int).T
        np.add.at(records["obstacle"], (rows, columns), 1)
        records["keyframe"][rows, columns] = keyframe

    def states(self, records: np.ndarray) -> np.ndarray:
        navigable, obstacle = records["navigable"], records["obstacle"]
        states = np.where(obstacle > 0, np.int8(OCCUPIED), np.int8(UNKNOWN))
        states[navigable > obstacle] = FREE
        return states


@njit(cache=True)
def _vote(records: np.ndarray, keyframe: int, sight: Sight, depth_m: np.ndarray) -> None:
    for v in range(sight.height):
        for u in range(sight.width):
            x, y, z = point_at(sight, v, u, depth_m[v, u])
            if z <= sight.max_height_m and range_of(sight, x, y) <= sight.range_m:
                cell = records[int(y / sight.cell_m), int(x / sight.cell_m)]
                cell["navigable"] += abs(z) < sight.min_height_m
                cell["obstacle"] += abs(z) >= sight.min_height_m
                cell["keyframe"] = keyframe
