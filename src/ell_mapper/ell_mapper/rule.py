"""What a mapping rule is: a record for each cell, and how observations change it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from ell_core.frame import DepthFrame
from ell_mapper.config import MapperConfig
from ell_mapper.layer import Box

PLACE_FIELDS = [("x_m", "f4"), ("y_m", "f4"), ("keyframe", "i4")]
"""Every record has these: where in its cell it was observed, from the cell's centre, and from which
keyframe. They let a cell move exactly when that keyframe's pose is corrected."""


class Rule(ABC):
    """Methods change `records`, the cells of `box`, in place. A record of zeros is unknown."""

    dtype: ClassVar[np.dtype]

    def __init__(self, config: MapperConfig) -> None:
        self.config = config

    @abstractmethod
    def add_frame(
        self,
        records: np.ndarray,
        box: Box,
        keyframe: int,
        frame: DepthFrame,
        came_from_xy_m: tuple[float, float],
        bumped: bool,
    ) -> None:
        """Take in a frame, and the move that led to it."""

    @abstractmethod
    def add_scan(
        self, records: np.ndarray, keyframe: int, sensor_m: np.ndarray, hits_m: np.ndarray
    ) -> None:
        """Take in (N, 2) returns of a laser at (x, y, height), in metres from the box's corner."""

    @abstractmethod
    def states(self, records: np.ndarray) -> np.ndarray:
        """int8 `UNKNOWN`, `FREE` or `OCCUPIED` for each record."""
