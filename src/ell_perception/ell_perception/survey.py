"""Everything seen in a building, as a few key views that the model labels on demand."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import cv2
import numpy as np

from ell_core.classes import UNLABELLED
from ell_core.frame import Frame, Viewpoint
from ell_core.pose import Pose
from ell_perception.label_store import pack_depth, unpack_frame
from ell_perception.memory import VOXEL_M
from ell_perception.voxels import Voxels, grown, strided

COVERAGE_VOXEL_M = 0.2
"""Coarse enough that sensor noise does not make a known view look new."""
COVERAGE_PIXELS = 32 * 32
NEW_SHARE = 0.1
"""A view is kept when this much of it is new, so the count grows with the building, not time."""
RANGE_M = 5.0
"""Further surfaces are too sparse and too noisy, and wait for a closer view."""
VIEW_PIXELS = 256 * 256

V = TypeVar("V", bound=Viewpoint)
Move = Callable[[Viewpoint], Pose]
"""For a past viewpoint, the new map from the old one."""


def moved(view: V, move: Move) -> V:
    correction = move(view)
    return replace(view, camera=correction @ view.camera, base=correction @ view.base)


@dataclass(eq=False)
class KeyView:
    """A compressed frame, and the voxels of which it had the closest look so far."""

    view: Viewpoint
    jpeg: np.ndarray
    depth: np.ndarray
    rows: np.ndarray
    pixels: np.ndarray
    """For each of `rows`, a flat index into the frame."""
    labels: np.ndarray | None = None
    version: int = -1
    """Of the weights that gave `labels`."""

    def frame(self) -> Frame:
        return unpack_frame(self.view, self.jpeg, self.depth)


class Survey:
    """Keeps key views as they come. It runs no network itself."""

    def __init__(self) -> None:
        self.voxels = Voxels(VOXEL_M)
        self.views: list[KeyView] = []
        self._coverage = Voxels(COVERAGE_VOXEL_M)
        self._closest_m = np.zeros(0, np.float32)

    def observe(self, frame: Frame) -> None:
        self.voxels.check(frame)
        sample = strided(frame, COVERAGE_PIXELS)
        new = (self._coverage.find(self._coverage.keys(sample)) < 0) & (sample.depth_m < RANGE_M)
        if new.mean() >= NEW_SHARE:
            height, width = frame.intrinsics.shape
            scale = min(1.0, math.sqrt(VIEW_PIXELS / (height * width)))
            self._keep(frame.resized(math.ceil(width * scale), math.ceil(height * scale)))

    def relocated(self, move: Move) -> Survey:
        survey = Survey()
        for view in self.views:
            frame = moved(view.frame(), move)
            survey.voxels.check(frame)
            survey._keep(frame, view.jpeg)
        return survey

    def labelled_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of `voxels` that have a prediction and are still there, and their labels."""
        labels = np.full(self.voxels.count, UNLABELLED, np.int16)
        for view in self.views:
            if view.labels is not None:
                labels[view.rows] = view.labels
        rows = np.flatnonzero((labels >= 0) & (self.voxels.strikes[: len(labels)] == 0))
        return rows, labels[rows]

    def _keep(self, frame: Frame, jpeg: np.ndarray | None = None) -> None:
        near = replace(frame, depth_m=np.where(frame.depth_m < RANGE_M, frame.depth_m, np.nan))
        self._coverage.add(strided(near, 16 * COVERAGE_PIXELS))
        rows, pixels = np.unique(self.voxels.add(near), return_index=True)
        rows, pixels = rows[rows >= 0], pixels[rows >= 0].astype(np.int32)
        self._closest_m = grown(self._closest_m, len(self.voxels.strikes), math.inf)
        depth_m = frame.depth_m.ravel()[pixels]
        better = (depth_m < self._closest_m[rows]) | (self.voxels.strikes[rows] > 0)
        self._closest_m[rows[better]], self.voxels.strikes[rows] = depth_m[better], 0
        view = frame.without_images()
        jpeg = cv2.imencode(".jpg", frame.rgb[..., ::-1])[1] if jpeg is None else jpeg
        self.views.append(
            KeyView(view, jpeg, pack_depth(frame.depth_m), rows[better], pixels[better])
        )
