"""What a person can do to a frame, as the page sends it. Points are (column, row) in pixels."""

from __future__ import annotations

from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ell_core.classes import UNLABELLED

MAX_POINTS = 4096
MAX_COORDINATE = 30_000
"""Strokes may leave the picture, but not the range of OpenCV's fixed-point drawing."""
_SUBPIXEL_BITS = 4

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Point = tuple[Coordinate, Coordinate]


class _Edit(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    nonce: str = Field("", pattern=r"^[0-9A-Za-z-]{0,36}$")
    """Chosen by the page, so that an edit that is sent twice counts once."""


class Paint(_Edit):
    """Gives some pixels a class; `UNLABELLED` erases."""

    class_id: int = Field(ge=UNLABELLED, le=255)
    points: list[Point] = Field(min_length=1, max_length=MAX_POINTS)

    def _fixed_points(self) -> np.ndarray:
        return np.rint(np.array(self.points) * 2**_SUBPIXEL_BITS).astype(np.int32)


class Spread(Paint):
    """A click or a scribble that spreads over the surfaces under it."""

    tool: Literal["surface"] = "surface"
    reach: float = Field(0.5, ge=0, le=1)


class Brush(Paint):
    tool: Literal["brush"] = "brush"
    radius_px: float = Field(ge=0.5, le=256)

    def mask(self, shape: tuple[int, int]) -> np.ndarray:
        points = self._fixed_points()
        line = np.concatenate([points[:1], points])  # so that a single point leaves a dot
        mask = np.zeros(shape, np.uint8)
        cv2.polylines(mask, [line], False, (1,), round(2 * self.radius_px), shift=_SUBPIXEL_BITS)
        return mask.view(bool)


class Polygon(Paint):
    tool: Literal["polygon"] = "polygon"
    points: list[Point] = Field(min_length=3, max_length=MAX_POINTS)

    def mask(self, shape: tuple[int, int]) -> np.ndarray:
        mask = np.zeros(shape, np.uint8)
        cv2.fillPoly(mask, [self._fixed_points()], (1,), shift=_SUBPIXEL_BITS)
        return mask.view(bool)


class Accept(_Edit):
    """Makes the guess a label where nothing is marked yet."""

    tool: Literal["accept"] = "accept"
    guess: str = Field(max_length=64)
    """Names the guess that was on the screen: the model may have changed its mind since."""
    point: Point | None = None
    """Accept only the patch of one class around this point."""


class Step(_Edit):
    """`done` answers the request; `discard` skips it or deletes its label, and can be undone."""

    tool: Literal["undo", "redo", "done", "discard"]


Edit = Annotated[Spread | Brush | Polygon | Accept | Step, Field(discriminator="tool")]


def pixel_rc(point: Point, shape: tuple[int, ...]) -> tuple[int, int]:
    """The pixel nearest to a point."""
    return min(max(round(point[1]), 0), shape[0] - 1), min(max(round(point[0]), 0), shape[1] - 1)


def patch_at(mask: np.ndarray, seed_rc: tuple[int, int]) -> np.ndarray:
    """The part of an (H, W) bool mask that is joined to a pixel, which always belongs to it."""
    filled = mask.astype(np.uint8)
    filled[seed_rc] = 1
    cv2.floodFill(filled, None, seed_rc[::-1], (2,))
    return filled == 2
