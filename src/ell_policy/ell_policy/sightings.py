"""What was guessed for each surface in earlier views. A guess that keeps changing is often wrong,
however sure the model is of it each time."""

from __future__ import annotations

import numpy as np

VOXEL_M = 0.15
SLOTS = 1 << 20
"""Voxels are hashed into this many slots, so memory is fixed. A house fills a few in a hundred."""
RECENT_VIEWS = 12
"""Flicker is a mean over about so many of a surface's latest views."""
_HASH = np.array([73856093, 19349663, 83492791])


class Sightings:
    """Of one episode."""

    def __init__(self) -> None:
        self._guess = np.full(SLOTS + 1, -1, np.int16)  # the last slot is for pixels without depth
        self._flicker, self._count = np.zeros((2, SLOTS + 1), np.float32)

    def add(self, points_map_m: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (H, W, 3) points, NaN where unknown, and their (H, W) labels: the share of each
        surface's views in which its guess changed, and the number of views before this one."""
        known = np.isfinite(points_map_m[..., 2])
        slots = np.full(guess.shape, SLOTS)
        slots[known] = np.floor(points_map_m[known] / VOXEL_M).astype(np.int64) @ _HASH % SLOTS
        earlier, count, flicker = self._guess[slots], self._count[slots], self._flicker[slots]
        changed = (earlier >= 0) & (earlier != guess)
        flicker += (changed - flicker) / np.minimum(count + 2, RECENT_VIEWS)
        slots = slots[known]
        self._guess[slots], self._flicker[slots] = guess[known], flicker[known]
        self._count[slots] = count[known] + 1
        return flicker, count
