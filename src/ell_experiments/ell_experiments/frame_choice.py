"""Choosing the frames of a recording that are most worth labelling, before any label exists."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable

import cv2
import numpy as np

from ell_core.frame import Frame

_WIDTH = 96
_VOXEL_M = 0.2
_RANGE_M = 4.0
"""Farther surfaces are too small in the picture to label well."""
_FURNITURE_HEIGHTS_M = (0.1, 2.1)
_FLOOR_AND_CEILING_WEIGHT = 0.2
"""They are large and are learned from any one view."""


def most_useful_frames(frames: Iterable[tuple[int, Frame]], count: int) -> set[int]:
    """The indices of `count` sharp frames that between them show the most surface.

    Greedy maximum coverage. A surface loses most of its worth each time a chosen frame shows it,
    so once everything is covered the choice moves on to second views.
    """
    surfaces, sharpness = {}, {}
    for index, frame in frames:
        surfaces[index] = _surfaces(frame)
        grey = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY)
        sharpness[index] = float(cv2.Laplacian(grey, cv2.CV_32F).std()) + 1e-6
    typical = np.median(list(sharpness.values())) if sharpness else 1.0
    shown: Counter[int] = Counter()

    def worth(index: int) -> float:
        area = sum(
            weight * 0.2 ** shown[voxel] for voxel, weight in zip(*surfaces[index], strict=True)
        )
        return float(area * min(sharpness[index] / typical, 1.0))

    # Worth only falls, so a frame that still leads after it is valued anew is the best one.
    queue = sorted((-worth(index), index) for index in surfaces)
    chosen: set[int] = set()
    while queue and len(chosen) < count:
        _, index = heapq.heappop(queue)
        entry = (-worth(index), index)
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            chosen.add(index)
            shown.update(surfaces[index][0].tolist())
    return chosen


def _surfaces(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """A key and a weight for each voxel that the frame shows."""
    small = frame.resized(
        _WIDTH, max(1, _WIDTH * frame.intrinsics.height // frame.intrinsics.width)
    )
    points_m = small.points_map_m()[small.depth_m < _RANGE_M]
    voxels = np.floor(points_m / _VOXEL_M).astype(np.int64)
    keys, first = np.unique(voxels @ [2**42, 2**21, 1], return_index=True)
    height_m = points_m[first, 2] - frame.floor_z_m
    low_m, high_m = _FURNITURE_HEIGHTS_M
    weights = np.where((height_m > low_m) & (height_m < high_m), 1.0, _FLOOR_AND_CEILING_WEIGHT)
    return keys, weights.astype(np.float32)
