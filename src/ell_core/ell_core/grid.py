"""Top-down grids in the map frame, laid out as ROS's OccupancyGrid: row is y, column is x."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

UNKNOWN, FREE, OCCUPIED = -1, 0, 100


@dataclass(frozen=True, eq=False)
class OccupancyGrid:
    """An axis-aligned grid."""

    cells: np.ndarray
    """(rows, columns) int8: `UNKNOWN`, `FREE` or `OCCUPIED`."""
    origin_xy_m: tuple[float, float]
    """The lower-left corner of cell (0, 0)."""
    cell_m: float

    @property
    def free_m2(self) -> float:
        return (self.cells.size - int(np.count_nonzero(self.cells))) * self.cell_m**2

    def cell_rc(self, xy_m: np.ndarray | tuple[float, float]) -> np.ndarray:
        """(..., 2) points to the (row, column) that holds each, which may lie outside the grid."""
        return np.floor((np.asarray(xy_m) - self.origin_xy_m) / self.cell_m).astype(int)[..., ::-1]

    def centre_xy_m(self, cell_rc: np.ndarray | tuple[int, int]) -> np.ndarray:
        """(..., 2) cells to their centres."""
        return (np.asarray(cell_rc)[..., ::-1] + 0.5) * self.cell_m + self.origin_xy_m

    def at(self, xy_m: np.ndarray) -> np.ndarray:
        """The state at each of (N, 2) points; `UNKNOWN` outside the grid."""
        cell_rc = self.cell_rc(xy_m)
        inside = ((cell_rc >= 0) & (cell_rc < self.cells.shape)).all(axis=-1)
        states = np.full(len(cell_rc), UNKNOWN, np.int8)
        states[inside] = self.cells[cell_rc[inside, 0], cell_rc[inside, 1]]
        return states

    def cropped(self, margin: int = 0) -> OccupancyGrid:
        """Without the unknown rim, but for `margin` cells of it."""
        known = self.cells != UNKNOWN
        rows, columns = np.flatnonzero(known.any(axis=1)), np.flatnonzero(known.any(axis=0))
        if not len(rows):
            return self
        row, column = max(int(rows[0]) - margin, 0), max(int(columns[0]) - margin, 0)
        cells = self.cells[row : rows[-1] + 1 + margin, column : columns[-1] + 1 + margin]
        x_m, y_m = self.origin_xy_m
        origin_xy_m = x_m + column * self.cell_m, y_m + row * self.cell_m
        return OccupancyGrid(cells.copy(), origin_xy_m, self.cell_m)
