"""Means over scenes, with 95% confidence intervals."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit


class Estimate(NamedTuple):
    mean: float | None
    """None with no scene behind it."""
    half_width: float | None
    """Of Student's 95% interval; None with fewer than two scenes."""
    scenes: int


def estimate(values: Iterable[float | None]) -> Estimate:
    """From one value a scene. Scenes with None are left out, never filled in."""
    known = np.array([value for value in values if value is not None], float)
    count = len(known)
    if count < 2:
        return Estimate(float(known[0]) if count else None, None, count)
    half_width = stdtrit(count - 1, 0.975) * known.std(ddof=1) / np.sqrt(count)
    return Estimate(float(known.mean()), float(half_width), count)


def paired_difference(a: Iterable[float | None], b: Iterable[float | None]) -> Estimate:
    """Of `a - b`, scene by scene, which cancels how hard each scene is."""
    return estimate(x - y for x, y in zip(a, b, strict=True) if x is not None and y is not None)
