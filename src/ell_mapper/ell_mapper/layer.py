"""Rectangles of cells, and arrays that grow to hold them.

Cells are counted from the map frame's origin: cell (row, column) has its lower-left corner at
(column, row) * cell_m. So a cell keeps its number however the arrays that hold it grow.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ell_core.errors import InputError

MAX_CELLS = 4096**2
"""About 200 m by 200 m at 5 cm, and 400 MB. Only a pose gone wild asks for more indoors."""


class Box(NamedTuple):
    """Rows `row` to `end_row` and columns `column` to `end_column`, the ends excluded."""

    row: int
    column: int
    end_row: int
    end_column: int

    @classmethod
    def around(cls, xy_m: np.ndarray | tuple[float, float], margin_m: float, cell_m: float) -> Box:
        """The cells within a margin of the bounds of one point, or of (N, 2) points."""
        points = np.reshape(xy_m, (-1, 2))
        column, row = (math.floor((low - margin_m) / cell_m) for low in points.min(axis=0))
        end_column, end_row = (math.floor((top + margin_m) / cell_m) for top in points.max(axis=0))
        return cls(row, column, end_row + 1, end_column + 1)

    @property
    def shape(self) -> tuple[int, int]:
        return max(self.end_row - self.row, 0), max(self.end_column - self.column, 0)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def origin_xy_m(self, cell_m: float) -> tuple[float, float]:
        return self.column * cell_m, self.row * cell_m

    def padded(self, cells: int) -> Box:
        row, column, end_row, end_column = self
        return Box(row - cells, column - cells, end_row + cells, end_column + cells)

    def union(self, other: Box) -> Box:
        if not self.size:
            return other
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def overlap(self, other: Box) -> Box:
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def holds(self, other: Box) -> bool:
        return self.overlap(other) == other

    def within(self, outer: Box) -> tuple[slice, slice]:
        """Where this box lies in an array that holds `outer`."""
        row, column = self.row - outer.row, self.column - outer.column
        return slice(row, row + self.shape[0]), slice(column, column + self.shape[1])


NOWHERE = Box(0, 0, 0, 0)


class Layer:
    """One value for every cell of the plane: `blank`, until something else is written."""

    def __init__(
        self, blank: np.generic | np.ndarray, values: np.ndarray | None = None, box: Box = NOWHERE
    ) -> None:
        self._blank = blank
        self.box = box
        self.values = self._blanks(box) if values is None else values

    def read(self, box: Box) -> np.ndarray:
        """A copy of the values in a box."""
        values = self._blanks(box)
        shared = box.overlap(self.box)
        if shared.size:
            values[shared.within(box)] = self.values[shared.within(self.box)]
        return values

    def window(self, box: Box) -> np.ndarray:
        """A view of the values in a box, to write to. It is valid until the layer next grows."""
        if not self.box.holds(box):
            grown = self._room_for(box)
            self.values, self.box = self.read(grown), grown
        return self.values[box.within(self.box)]

    def _blanks(self, box: Box) -> np.ndarray:
        return np.full(box.shape, self._blank, self._blank.dtype)

    def _room_for(self, box: Box) -> Box:
        needed = self.box.union(box)
        if needed.size > MAX_CELLS:
            raise InputError(
                f"the map would be {needed.shape[1]:,} by {needed.shape[0]:,} cells, past the "
                f"limit of {MAX_CELLS:,}: check that poses are in metres and do not jump, "
                "or raise cell_m"
            )
        # Spare room in proportion to the size keeps the copying per step constant on average.
        roomy = needed.union(box.padded(max(needed.shape) // 4))
        return roomy if roomy.size <= MAX_CELLS else needed
