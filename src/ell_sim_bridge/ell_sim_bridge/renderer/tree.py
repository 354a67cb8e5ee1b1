"""A tree of bounding boxes over triangles, which lets the rasteriser skip what it cannot see."""

from __future__ import annotations

import numpy as np
from numba import njit

LEAF_TRIANGLES = 24
"""Testing a box against the depth buffer costs about as much as setting up a few triangles."""


def build_tree(triangles_m: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort (F, 3, 3) float32 triangles into a tree whose root is node 0.

    Returns the order to store them in; (N, 6) float32 boxes as lowest, then highest corner; and
    (N, 2) int32 links. A leaf's link is its first triangle and their number. Any other node has
    the first of its two adjacent children, and 0.
    """
    a, b, c = triangles_m.transpose(1, 0, 2)
    bounds = np.hstack([np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)])
    order = np.arange(len(bounds), dtype=np.int32)
    boxes = np.empty((2 * len(bounds), 6), np.float32)
    links = np.empty((2 * len(bounds), 2), np.int32)
    count = _grow(bounds, order, boxes, links)
    return order, boxes[:count].copy(), links[:count].copy()


@njit(cache=True, nogil=True)
def _grow(bounds: np.ndarray, order: np.ndarray, boxes: np.ndarray, links: np.ndarray) -> int:
    """Halve each node along the widest of the six numbers that bound its triangles.

    Splitting on bounds, not centres, parts a room-sized triangle from the small ones near it.
    """
    least, most = np.empty(6, np.float32), np.empty(6, np.float32)
    links[0, 0], links[0, 1] = 0, len(bounds)
    node, count = 0, 1
    while node < count:
        first, end = links[node, 0], links[node, 0] + links[node, 1]
        least.fill(np.inf)
        most.fill(-np.inf)
        for i in range(first, end):
            for k in range(6):
                least[k], most[k] = min(least[k], bounds[i, k]), max(most[k], bounds[i, k])
        widest = 0
        for k in range(6):
            boxes[node, k] = least[k] if k < 3 else most[k]
            if most[k] - least[k] > most[widest] - least[widest]:
                widest = k
        if end - first > LEAF_TRIANGLES:
            middle = _partition(
                bounds, order, first, end, widest, (least[widest] + most[widest]) / 2
            )
            links[count, 0], links[count, 1] = first, middle - first
            links[count + 1, 0], links[count + 1, 1] = middle, end - middle
            links[node, 0], links[node, 1] = count, 0
            count += 2
        node += 1
    return count


@njit(cache=True, inline="always")
def _partition(
    bounds: np.ndarray, order: np.ndarray, first: int, end: int, key: int, limit: float
) -> int:
    """Move the rows whose `key` is under `limit` to the front; neither part is left empty."""
    middle = first
    for i in range(first, end):
        if bounds[i, key] < limit:
            order[i], order[middle] = order[middle], order[i]
            for k in range(6):
                bounds[i, k], bounds[middle, k] = bounds[middle, k], bounds[i, k]
            middle += 1
    return middle if first < middle < end else (first + end) // 2
