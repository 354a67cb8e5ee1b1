"""Moving the map's cells after SLAM has corrected the poses from which they were seen."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ell_core.frame import Viewpoint
from ell_core.grid import FREE, OCCUPIED, UNKNOWN
from ell_core.pose import Pose, wrap_angle
from ell_mapper.layer import Box, Layer
from ell_mapper.rule import Rule

KEYFRAME_MOVE_M = 0.2
KEYFRAME_TURN_RAD = 0.5
"""Odometry drifts by much less than a cell within these."""


class Keyframes:
    """The viewpoints that cells refer to. A robot that stands still adds none."""

    def __init__(self) -> None:
        self._views: list[Viewpoint] = []
        self._corrected = False

    @property
    def latest(self) -> int:
        return len(self._views) - 1

    def add(self, view: Viewpoint) -> None:
        if self._views and not self._corrected:
            last = self._views[-1].base
            moved = math.dist(last.xy_m, view.base.xy_m) > KEYFRAME_MOVE_M
            if not moved and abs(wrap_angle(last.yaw_rad - view.base.yaw_rad)) < KEYFRAME_TURN_RAD:
                return
        self._corrected = False
        self._views.append(view.without_images())

    def correct(self, move: Callable[[Viewpoint], Pose]) -> np.ndarray:
        """Apply each keyframe's correction; return them as (N, 4, 4) new map from old map."""
        moves = [move(view) for view in self._views]
        self._views = [
            replace(view, camera=by @ view.camera, base=by @ view.base)
            for view, by in zip(self._views, moves, strict=True)
        ]
        self._corrected = True
        return np.array([by.matrix for by in moves])


def relocated(old: Layer, rule: Rule, new_from_old: np.ndarray) -> Layer:
    """Each known cell, moved by its keyframe's transform. Where two meet, an obstacle wins."""
    cell_m = rule.config.cell_m
    states = rule.states(old.values)
    cells_rc = np.concatenate([np.argwhere(states == FREE), np.argwhere(states == OCCUPIED)])
    new = Layer(np.zeros((), rule.dtype))
    if not len(cells_rc):
        return new
    records = old.values[tuple(cells_rc.T)]
    xy_m = (cells_rc + old.box[:2] + 0.5)[:, ::-1] * cell_m
    xy_m += np.column_stack([records["x_m"], records["y_m"]])
    moves = new_from_old[:, :2, [0, 1, 3]][records["keyframe"]]
    xy_m = np.einsum("nij,nj->ni", moves[..., :2], xy_m) + moves[..., 2]
    cells_xy = np.floor(xy_m / cell_m).astype(int)
    records["x_m"], records["y_m"] = (xy_m - (cells_xy + 0.5) * cell_m).T
    box = Box.around(xy_m, cell_m, cell_m)
    window = new.window(box)
    window[cells_xy[:, 1] - box.row, cells_xy[:, 0] - box.column] = records
    for lines in (window, window.T):
        _fill_seams(lines, rule.states(lines))
    return new


def _fill_seams(records: np.ndarray, states: np.ndarray) -> None:
    """Turning a grid leaves single cells empty: fill those between two of the same state."""
    seam = (states[1:-1] == UNKNOWN) & (states[:-2] == states[2:])
    records[1:-1][seam] = records[:-2][seam]
