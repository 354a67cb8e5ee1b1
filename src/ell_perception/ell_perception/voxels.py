"""Surfaces as a sparse set of voxels, which notices when the camera sees through one."""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from ell_core.frame import DepthFrame, Viewpoint

LATTICE_SHIFT = 0.4137
"""In voxels. Floors and walls often lie at round numbers, which must not be voxel faces."""
MAX_RANGE_M = 12.0
CHECK_RANGE_M = 5.0
"""Further off, depth is too coarse to show that something has gone."""
CHECKS_PER_FRAME = 100_000
"""Voxels take turns, so a frame costs the same in a building of any size."""
MARGIN_M, MARGIN_PER_M = 0.08, 0.04
"""How far depth may lie behind a surface that is still there: pose error, and sensor noise."""
STRIKES_TO_GO = 3
"""One frame that sees through a voxel hides it; this many in a row remove it."""
_EMPTY = -1


def camera_numbers(view: Viewpoint) -> tuple[float, float, float, float]:
    lens = view.intrinsics
    return float(lens.fx), float(lens.fy), float(lens.cx), float(lens.cy)


def strided(frame: DepthFrame, pixels: int) -> DepthFrame:
    """The frame's depth at about `pixels` evenly spread pixels, or all if it has no more."""
    step = max(1, round(math.sqrt(frame.depth_m.size / pixels)))
    lens, first = frame.intrinsics, (step - 1) // 2 if min(frame.depth_m.shape) > step else 0
    depth_m = np.ascontiguousarray(frame.depth_m[first::step, first::step], np.float32)
    centre = (lens.cx - first) / step, (lens.cy - first) / step
    lens = type(lens)(lens.fx / step, lens.fy / step, *centre, *depth_m.shape[::-1])
    return DepthFrame(intrinsics=lens, camera=frame.camera, base=frame.base, depth_m=depth_m)


class Voxels:
    """Gives each occupied voxel a row number, so that its users keep their data in plain arrays."""

    def __init__(self, size_m: float) -> None:
        self.size_m = size_m
        self.count = 0
        self.points_m = np.zeros((0, 3), np.float32)
        """By row, the first point seen in the voxel. Rows from `count` on are spare."""
        self.strikes = np.zeros(0, np.uint8)
        """By row, how many frames in a row have seen through it."""
        self._keys = np.zeros(0, np.int64)
        self._table = np.full(1, _EMPTY, np.int32)
        self._cursor = 0

    def keys(self, frame: DepthFrame) -> np.ndarray:
        """(H, W) int64 names of the voxels that the pixels fall in, -1 where depth is unknown."""
        depth_m = np.ascontiguousarray(frame.depth_m, np.float32)
        return _pixel_keys(depth_m, camera_numbers(frame), frame.camera.matrix, self.size_m)

    def keys_of(self, rows: np.ndarray) -> np.ndarray:
        return self._keys[rows]

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Rows, in the shape of `keys`; -1 for a voxel that is not in the set."""
        return _find(self._table, self._keys, keys.ravel()).reshape(keys.shape)

    def add(self, frame: DepthFrame) -> np.ndarray:
        """Add what the frame shows. Returns each pixel's row, -1 where depth is unknown."""
        keys, before = self.keys(frame), self.count
        self._reserve(before + keys.size)
        rows, first_pixels = _insert(self._table, self._keys, before, keys.ravel())
        self.count += len(first_pixels)
        self.points_m[before : self.count] = frame.points_map_m().reshape(-1, 3)[first_pixels]
        return rows.reshape(keys.shape)

    def check(self, frame: DepthFrame) -> None:
        """Give a strike to the voxels that the frame sees through, and clear those that it sees."""
        start = self._cursor if self._cursor < self.count else 0
        self._cursor = stop = min(self.count, start + CHECKS_PER_FRAME)
        if stop:
            depth_m = np.ascontiguousarray(frame.depth_m, np.float32)
            camera_from_map = np.linalg.inv(frame.camera.matrix)
            points_m, strikes = self.points_m[start:stop], self.strikes[start:stop]
            _check(points_m, strikes, depth_m, camera_numbers(frame), camera_from_map, self.size_m)

    def _reserve(self, rows: int) -> None:
        if rows <= len(self._keys):
            return
        capacity = 1 << rows.bit_length()
        self.points_m, self.strikes, self._keys = (
            grown(array, capacity, 0) for array in (self.points_m, self.strikes, self._keys)
        )
        self._table = np.full(2 * capacity, _EMPTY, np.int32)
        _insert(self._table, self._keys, 0, self._keys[: self.count].copy())


def grown(array: np.ndarray, rows: int, fill: float) -> np.ndarray:
    """`array` with at least `rows` rows, the added ones holding `fill`."""
    if len(array) >= rows:
        return array
    return np.concatenate(
        [array, np.full((rows - len(array), *array.shape[1:]), fill, array.dtype)]
    )


@njit(cache=True, nogil=True, inline="always")
def transform(matrix: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )


@njit(cache=True, nogil=True)
def _pixel_keys(
    depth_m: np.ndarray, lens: tuple[float, ...], map_from_camera: np.ndarray, size_m: float
) -> np.ndarray:
    fx, fy, cx, cy = lens
    keys = np.full(depth_m.shape, -1, np.int64)
    for v in range(depth_m.shape[0]):
        for u in range(depth_m.shape[1]):
            z = depth_m[v, u]
            if 0 < z < MAX_RANGE_M:
                key = 0
                for axis in transform(map_from_camera, (u - cx) / fx * z, (v - cy) / fy * z, z):
                    key = key << 21 | math.floor(axis / size_m + LATTICE_SHIFT) & (1 << 21) - 1
                keys[v, u] = key
    return keys


@njit(cache=True, nogil=True, inline="always")
def _slot(table: np.ndarray, known: np.ndarray, key: int) -> int:
    """Where `key` is in the open-addressed table, or the free place where it belongs."""
    mask = len(table) - 1
    slot = ((key ^ key >> 29) * 0x2545F4914F6CDD1D >> 32) & mask
    while table[slot] != _EMPTY and known[table[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@njit(cache=True, nogil=True)
def _find(table: np.ndarray, known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    rows = np.full(len(keys), -1, np.int32)
    for i, key in enumerate(keys):
        if key >= 0:
            rows[i] = table[_slot(table, known, key)]
    return rows


@njit(cache=True, nogil=True)
def _insert(
    table: np.ndarray, known: np.ndarray, count: int, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each key's row, and the positions in `keys` that opened new rows."""
    rows, firsts, added = np.full(len(keys), -1, np.int32), np.empty(len(keys), np.int64), 0
    for i, key in enumerate(keys):
        if key >= 0:
            slot = _slot(table, known, key)
            if table[slot] == _EMPTY:
                table[slot], known[count + added], firsts[added] = count + added, key, i
                added += 1
            rows[i] = table[slot]
    return rows, firsts[:added]


@njit(cache=True, nogil=True)
def _check(
    points_m: np.ndarray,
    strikes: np.ndarray,
    depth_m: np.ndarray,
    lens: tuple[float, ...],
    camera_from_map: np.ndarray,
    size_m: float,
) -> None:
    fx, fy, cx, cy = lens
    height, width = depth_m.shape
    for i in range(len(points_m)):
        x, y, z = transform(camera_from_map, points_m[i, 0], points_m[i, 1], points_m[i, 2])
        if not 0.1 < z < CHECK_RANGE_M or strikes[i] >= STRIKES_TO_GO:
            continue
        u, v = math.floor(fx * x / z + cx + 0.5), math.floor(fy * y / z + cy + 0.5)
        reach = int(fx * size_m / z) + 1
        if not (reach <= u < width - reach and reach <= v < height - reach):
            continue
        margin_m = MARGIN_M + MARGIN_PER_M * z
        if abs(depth_m[v, u] - z) <= margin_m:
            strikes[i] = 0
            continue
        behind = True  # all around it too, so that an outline a pixel off erases nothing
        for row in (v - reach, v, v + reach):
            for column in (u - reach, u, u + reach):
                behind = behind and depth_m[row, column] > z + margin_m
        strikes[i] += behind
