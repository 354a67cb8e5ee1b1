"""Which unknown floor the camera would see from a pose, judged by rays across the map."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from numba import njit

from ell_core.camera import Intrinsics
from ell_core.frame import Viewpoint

RAYS = 96
"""Rays in a full circle: 20 cm apart at 3 m."""
SEEN, OPAQUE = -1.0, -2.0
"""A sight map holds these, or for an unknown cell the range within which a look is worth it."""
CLEAR_CHANCE_PER_M = 0.5
"""The chance that a metre of unknown space holds nothing that hides what lies behind it."""
TRACK_RADII = 2.0
"""Driving to a place maps about as much as a circle this many times the robot's own."""
BORDER_SHARE = 0.02
"""This much of the image's border is not counted on."""


def floor_ranges_m(view: Viewpoint, range_m: float) -> np.ndarray:
    """(RAYS, 2): from and to what range the floor is in view along each ray; inf if it is not.

    Ray 0 points where the base does. Shared between callers: do not write to it.
    """
    camera_from_base = np.linalg.solve(view.camera.matrix, view.base.matrix)[:3]
    return _floor_ranges_m(view.intrinsics, tuple(camera_from_base.round(2).flat), range_m)


@lru_cache(maxsize=16)
def _floor_ranges_m(lens: Intrinsics, mount: tuple[float, ...], range_m: float) -> np.ndarray:
    camera_from_base = np.reshape(mount, (3, 4))
    bearings = np.arange(RAYS) * math.tau / RAYS
    ranges_m = np.arange(0.05, range_m - 0.1, 0.05)
    directions = np.column_stack([np.cos(bearings), np.sin(bearings)]) @ camera_from_base[:, :2].T
    u, v = lens.project(directions[:, None] * ranges_m[:, None] + camera_from_base[:, 3])
    half = 0.5 - BORDER_SHARE
    inside = (abs(u / (lens.width - 1) - 0.5) < half) & (abs(v / (lens.height - 1) - 0.5) < half)
    limits_m = np.column_stack(
        [ranges_m[inside.argmax(axis=1)], ranges_m[::-1][inside[:, ::-1].argmax(axis=1)]]
    )
    limits_m[~inside.any(axis=1)] = np.inf
    return limits_m


@njit(cache=True)
def view_gains(
    sight: np.ndarray,
    x: float,
    y: float,
    yaw: float,
    turns: np.ndarray,
    ranges: np.ndarray,
    radius: float,
    cell_m: float,
) -> np.ndarray:
    """The unknown cells expected to be seen from a point, for each of `turns` rays left of `yaw`.

    Lengths are in cells of `sight`. The robot maps its own track, so an unknown place counts too.
    """
    first = np.minimum(ranges[:, 0], 1e6).astype(np.int64)
    last = np.where(ranges[:, 1] < np.inf, ranges[:, 1], 0).astype(np.int64)
    reach = last.max()
    wanted = np.zeros(RAYS, np.bool_)
    for turn in turns:
        for ray in range(RAYS):
            wanted[(ray + turn) % RAYS] |= last[ray] > 0
    up_to = np.zeros((RAYS, reach + 1), np.float32)
    ends = np.zeros(RAYS, np.int64)
    fading = CLEAR_CHANCE_PER_M**cell_m
    for ray in range(RAYS):
        if not wanted[ray]:
            continue
        dx, dy = math.cos(yaw + ray * math.tau / RAYS), math.sin(yaw + ray * math.tau / RAYS)
        total, chance = 0.0, math.tau / RAYS
        for step in range(1, min(reach, _steps_inside(sight, x, y, dx, dy)) + 1):
            worth = sight[int(y + step * dy), int(x + step * dx)]
            if worth == OPAQUE:
                break
            if worth != SEEN:
                total += chance * step * (step < worth)
                chance *= fading
            up_to[ray, step], ends[ray] = total, step
    gains = np.zeros(len(turns))
    if sight[int(y), int(x)] > 0:
        gains += _underfoot(sight, x, y, TRACK_RADII * radius).sum()
    for i, turn in enumerate(turns):
        for offset in range(RAYS):
            ray = (offset + turn) % RAYS
            end = min(last[offset], ends[ray])
            if first[offset] < end:
                gains[i] += up_to[ray, end] - up_to[ray, first[offset]]
    return gains


@njit(cache=True)
def looked_at(
    sight: np.ndarray, x: float, y: float, yaw: float, ranges: np.ndarray, radius: float
) -> np.ndarray:
    """float32 range in cells of each unknown cell in view from a pose; 0 underfoot; else inf."""
    looks = np.full(sight.shape, np.inf, np.float32)
    split = 8  # enough rays to meet every cell
    for fine in range(RAYS * split):
        near, far = ranges[(fine + split // 2) // split % RAYS]
        if near == np.inf:
            continue
        angle = yaw + fine * math.tau / (RAYS * split)
        dx, dy = math.cos(angle), math.sin(angle)
        for step in range(1, min(int(far), _steps_inside(sight, x, y, dx, dy)) + 1):
            row, column = int(y + step * dy), int(x + step * dx)
            if sight[row, column] == OPAQUE:
                break
            if sight[row, column] != SEEN and step > int(near):
                looks[row, column] = step
    under = _underfoot(sight, x, y, radius)
    for row, column in np.argwhere(under):
        looks[int(y) - int(radius) + row, int(x) - int(radius) + column] = 0
    return looks


@njit(cache=True)
def _underfoot(sight: np.ndarray, x: float, y: float, radius: float) -> np.ndarray:
    """A square mask about a point, of the cells under the robot that are still worth a look."""
    reach = int(radius)
    under = np.zeros((2 * reach + 1, 2 * reach + 1), np.bool_)
    for i in range(-reach, reach + 1):
        for j in range(-reach, reach + 1):
            row, column = int(y) + i, int(x) + j
            if 0 <= row < sight.shape[0] and 0 <= column < sight.shape[1]:
                under[i + reach, j + reach] = i * i + j * j <= radius**2 and sight[row, column] > 0
    return under


@njit(cache=True, inline="always")
def _steps_inside(sight: np.ndarray, x: float, y: float, dx: float, dy: float) -> int:
    """How many unit steps a ray can take from a point of the array without leaving it."""
    along_x = (sight.shape[1] - x if dx > 0 else x) / max(abs(dx), 1e-9)
    along_y = (sight.shape[0] - y if dy > 0 else y) / max(abs(dy), 1e-9)
    return int(min(along_x, along_y) - 1e-3)
