"""The map as others see it: cell states, their bounds, the free area and the frontier points."""

from __future__ import annotations

import numpy as np

from ell_core.grid import FREE, UNKNOWN, OccupancyGrid
from ell_core.outputs import MapState
from ell_mapper.layer import NOWHERE, Box, Layer


def frontier_mask(cells: np.ndarray) -> np.ndarray:
    """Free cells with an unknown one beside, above or below them; the outermost cells are cut."""
    unknown = cells == UNKNOWN
    beside = unknown[:-2, 1:-1] | unknown[2:, 1:-1] | unknown[1:-1, :-2] | unknown[1:-1, 2:]
    return beside & (cells[1:-1, 1:-1] == FREE)


class FrontierMap:
    """Cell states with their frontiers. A write costs what its box holds, not what the map does."""

    def __init__(self, cell_m: float) -> None:
        self._cell_m = cell_m
        self._cells = Layer(np.int8(UNKNOWN))
        self._known = NOWHERE
        self._free_cells = 0
        self._frontiers_rc = np.empty((0, 2), np.int32)

    def write(self, box: Box, cells: np.ndarray) -> None:
        """Replace the states in a box."""
        surroundings = self._cells.window(box.padded(2))
        old = surroundings[2:-2, 2:-2]
        self._free_cells += int(np.count_nonzero(old) - np.count_nonzero(cells))
        old[:] = cells
        known = cells != UNKNOWN
        rows, columns = (np.flatnonzero(known.any(axis=axis)).tolist() for axis in (1, 0))
        if rows:
            first = box.row + rows[0], box.column + columns[0]
            end = box.row + rows[-1] + 1, box.column + columns[-1] + 1
            self._known = self._known.union(Box(*first, *end))
        self._replace_frontiers(box.padded(1), frontier_mask(surroundings))

    def state(self) -> MapState:
        """The known cells with a rim of one unknown cell."""
        if self._known.size:
            box = self._known.padded(1)
            cells = self._cells.window(box)
        else:  # the map frame's origin may be far from where the robot is
            row, column = self._cells.box[:2]
            box = Box(row, column, row + 1, column + 1)
            cells = self._cells.read(box)
        grid = OccupancyGrid(cells, box.origin_xy_m(self._cell_m), self._cell_m)
        frontiers_rc = self._frontiers_rc.copy()
        frontiers_rc[:, 0] -= box.row
        frontiers_rc[:, 1] -= box.column
        return MapState(grid, frontiers_rc, self._free_cells * self._cell_m**2)

    def _replace_frontiers(self, box: Box, mask: np.ndarray) -> None:
        old = self._frontiers_rc
        first, end = np.searchsorted(old[:, 0], (box.row, box.end_row))
        band = old[first:end]
        found = np.column_stack(np.divmod(np.flatnonzero(mask), mask.shape[1])) + box[:2]
        left, right = band[band[:, 1] < box.column], band[band[:, 1] >= box.end_column]
        band = np.concatenate([left, found.astype(np.int32), right])
        band = band[np.argsort(band[:, 0], kind="stable")]
        self._frontiers_rc = np.concatenate([old[:first], band, old[end:]])
