"""Carrying a label to another view by depth and pose: the paper's propagated mask."""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from ell_core.annotation import Annotation
from ell_core.classes import UNLABELLED
from ell_core.frame import DepthFrame, Viewpoint
from ell_perception.voxels import camera_numbers, transform

TOLERANCE_M, TOLERANCE_PER_M = 0.05, 0.03
"""Two depths that differ by more belong to different surfaces."""


def same_view(a: Viewpoint, b: Viewpoint) -> bool:
    return a.camera == b.camera and a.intrinsics == b.intrinsics


def propagate(annotation: Annotation, frame: DepthFrame) -> np.ndarray:
    """(H, W) labels of the surfaces in `frame` that the annotation's view showed too.

    The paper chains the flow from step to step. One warp straight from the labelled view does not
    blur, and finds the label again when the robot turns back.
    """
    source = annotation.frame
    labels = _warp(
        np.ascontiguousarray(frame.depth_m, np.float32),
        camera_numbers(frame),
        np.linalg.inv(source.camera.matrix) @ frame.camera.matrix,
        np.ascontiguousarray(source.depth_m, np.float32),
        camera_numbers(source),
        np.ascontiguousarray(annotation.labels, np.int16),
    )
    if same_view(source, frame):  # nothing has to move, so pixels without depth keep their labels
        return np.where(frame.depth_m > 0, labels, annotation.labels)
    return labels


@njit(cache=True, nogil=True)
def _warp(
    depth_m: np.ndarray,
    lens: tuple[float, ...],
    source_from_camera: np.ndarray,
    source_depth_m: np.ndarray,
    source_lens: tuple[float, ...],
    source_labels: np.ndarray,
) -> np.ndarray:
    fx, fy, cx, cy = lens
    source_fx, source_fy, source_cx, source_cy = source_lens
    height, width = source_labels.shape
    labels = np.full(depth_m.shape, UNLABELLED, np.int16)
    for v in range(depth_m.shape[0]):
        for u in range(depth_m.shape[1]):
            d = depth_m[v, u]
            x, y, z = transform(source_from_camera, (u - cx) / fx * d, (v - cy) / fy * d, d)
            if not 0 < z < math.inf:
                continue
            column = source_fx * x / z + source_cx + 0.5
            row = source_fy * y / z + source_cy + 0.5
            if 0 <= column < width and 0 <= row < height:
                pixel = int(row), int(column)
                if abs(source_depth_m[pixel] - z) <= TOLERANCE_M + TOLERANCE_PER_M * z:
                    labels[v, u] = source_labels[pixel]
    return labels
