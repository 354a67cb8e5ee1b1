"""Cheapest paths on a grid of costs, by Dijkstra's algorithm over 8 neighbours."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import njit


class PathTree(NamedTuple):
    """The cheapest ways from one root cell."""

    cost: np.ndarray
    """(rows, columns) float64: cell lengths times their costs; inf where the search did not get."""
    parent: np.ndarray
    """(rows, columns) int32: the flat index of the next cell towards the root; itself there."""
    last_rc: tuple[int, int]
    """The last cell that the search settled."""


def path_tree(
    costs: np.ndarray,
    root_rc: tuple[int, int],
    targets: np.ndarray | None = None,
    limit: float = math.inf,
) -> PathTree:
    """Search until a cell of the mask `targets` is settled, or the cost passes `limit`.

    `costs` is (rows, columns) float32, at least 1, and inf where there is no way. A step costs its
    length times the cost of the cell that it enters. The outermost cells are never entered.
    """
    if targets is None:
        targets = np.zeros(costs.shape, bool)
    width = costs.shape[1]
    root = root_rc[0] * width + root_rc[1]
    walled = np.full(costs.shape, np.inf, np.float32)
    walled[1:-1, 1:-1] = costs[1:-1, 1:-1]
    if not (0 < root_rc[0] < costs.shape[0] - 1 and 0 < root_rc[1] < width - 1):
        raise ValueError(f"root {root_rc} is not inside a grid of {costs.shape}")
    cost, parent, last = _dijkstra(walled.ravel(), width, root, targets.ravel(), float(limit))
    return PathTree(cost.reshape(costs.shape), parent.reshape(costs.shape), divmod(last, width))


def path_to(tree: PathTree, end_rc: tuple[int, int]) -> np.ndarray:
    """(N, 2) cells from the root to a cell that the search reached."""
    width = tree.cost.shape[1]
    flat = _chain(tree.parent.ravel(), end_rc[0] * width + end_rc[1])
    return np.column_stack(np.divmod(flat[::-1], width))


@njit(cache=True)
def _chain(parent: np.ndarray, cell: int) -> np.ndarray:
    cells = [np.int64(cell)]
    while parent[cells[-1]] != cells[-1]:
        cells.append(np.int64(parent[cells[-1]]))
    return np.array(cells)


@njit(cache=True)
def _dijkstra(
    costs: np.ndarray, width: int, root: int, targets: np.ndarray, limit: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """No step costs under 1, so cells whose costs share their whole part cannot improve each other.

    That lets buckets of width 1 stand in for a heap, with the same result.
    """
    best = np.full(len(costs), np.inf)
    settled = np.full(len(costs), np.inf)
    parent = np.empty(len(costs), np.int32)
    dearest = 1.0
    for cost in costs:
        if dearest < cost < np.inf:
            dearest = cost
    buckets = [[root] for _ in range(int(dearest * math.sqrt(2)) + 2)]
    for bucket in buckets[1:]:
        bucket.clear()
    best[root], parent[root] = 0.0, root
    offsets = (1, -1, width, -width, width + 1, width - 1, 1 - width, -1 - width)
    waiting, level, last, found = 1, 0, root, -1
    while waiting and level <= limit and found < 0:
        bucket = buckets[level % len(buckets)]
        for cell in bucket:
            if settled[cell] < np.inf:
                continue
            settled[cell], last = best[cell], cell
            if targets[cell] and (found < 0 or best[cell] < best[found]):
                found = cell
            for i in range(8):
                near = cell + offsets[i]
                cost = best[cell] + costs[near] * (1.0 if i < 4 else math.sqrt(2))
                if cost < best[near]:
                    best[near], parent[near] = cost, cell
                    buckets[int(cost) % len(buckets)].append(near)
                    waiting += 1
        waiting -= len(bucket)
        bucket.clear()
        level += 1
    return settled, parent, found if found >= 0 else last
