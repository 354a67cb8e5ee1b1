"""The renderer's compiled loops: which triangle each pixel sees, and what colour or class it has.

A `projection` is the (3, 4) matrix from the world to (column z, row z, z). In those coordinates the
cross product of two corners is an edge function (a, b, c), worth a column + b row + c at a pixel.
The three are proportional to the barycentric weights of the point seen there, even if a corner is
behind the camera, so nothing needs clipping. Neighbours get exactly opposite functions for their
shared edge, so no pixel falls between them; fast-math would break that.

The loops share a file because numba's disk cache notices changes only to a function's own file.
"""

from __future__ import annotations

import heapq
import math

import numpy as np
from numba import njit

from ell_core.classes import UNLABELLED

Vector = tuple[float, float, float]

NEAR_M = 1e-3
BACK_FACE_PENALTY = 2e-5
"""A back face is drawn further by this share, so that each side of a sheet shows its own paint."""

_kernel = njit(cache=True, nogil=True, error_model="numpy")
_helper = njit(cache=True, error_model="numpy", forceinline=True)


@_helper
def _project(m: np.ndarray, x: float, y: float, z: float) -> Vector:
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3],
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3],
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3],
    )


@_helper
def _corners(m: np.ndarray, triangles_m: np.ndarray, i: int) -> tuple[Vector, Vector, Vector]:
    return (
        _project(m, triangles_m[i, 0, 0], triangles_m[i, 0, 1], triangles_m[i, 0, 2]),
        _project(m, triangles_m[i, 1, 0], triangles_m[i, 1, 1], triangles_m[i, 1, 2]),
        _project(m, triangles_m[i, 2, 0], triangles_m[i, 2, 1], triangles_m[i, 2, 2]),
    )


@_helper
def _cross(p: Vector, q: Vector) -> Vector:
    return p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]


@_helper
def _dot(p: Vector, q: Vector) -> float:
    return p[0] * q[0] + p[1] * q[1] + p[2] * q[2]


@_helper
def _scaled(p: Vector, factor: float) -> Vector:
    return p[0] * factor, p[1] * factor, p[2] * factor


@_helper
def _mix(edges: tuple[Vector, Vector, Vector], a: float, b: float, c: float) -> Vector:
    """The function of the pixel that, divided by `_mix(edges, 1, 1, 1)`, interpolates a, b, c."""
    e, f, g = edges
    return (
        a * e[0] + b * f[0] + c * g[0],
        a * e[1] + b * f[1] + c * g[1],
        a * e[2] + b * f[2] + c * g[2],
    )


@_helper
def _pixels(low: float, high: float, size: int) -> tuple[int, int]:
    """The range of the pixel centres from `low` to `high`."""
    return math.ceil(min(max(low, 0.0), size)), math.floor(max(min(high, size - 1.0), -1.0)) + 1


@_helper
def _window(p: Vector, q: Vector, r: Vector, axis: int, size: int) -> tuple[int, int]:
    """The columns (axis 0) or rows (axis 1) that a triangle may cover."""
    if min(p[2], q[2], r[2]) > NEAR_M:
        a, b, c = p[axis] / p[2], q[axis] / q[2], r[axis] / r[2]
        return _pixels(min(a, b, c) - 1e-6, max(a, b, c) + 1e-6, size)
    before = max(p[axis], q[axis], r[axis]) < 0
    past = min(p[axis] - size * p[2], q[axis] - size * q[2], r[axis] - size * r[2]) > 0
    return 0, 0 if before or past or max(p[2], q[2], r[2]) < NEAR_M else size


@_helper
def _narrow(edge: Vector, row: int, low: float, high: float) -> tuple[float, float]:
    """Cut a span of columns to where an edge function is not negative."""
    offset = edge[1] * row + edge[2]
    if edge[0] > 0:
        return max(low, -offset / edge[0]), high
    if edge[0] < 0:
        return low, min(high, -offset / edge[0])
    return low, high if offset >= 0 else -1.0


@_helper
def _draw(p: Vector, q: Vector, r: Vector, i: int, nearness: np.ndarray, seen: np.ndarray) -> None:
    height, width = seen.shape
    top, bottom = _window(p, q, r, 1, height)
    if top >= bottom:
        return
    left, right = _window(p, q, r, 0, width)
    if left >= right:
        return
    volume = _dot(p, _cross(q, r))
    if volume == 0:
        return
    sign = math.copysign(1.0, volume)
    edges = _scaled(_cross(q, r), sign), _scaled(_cross(r, p), sign), _scaled(_cross(p, q), sign)
    plane = _scaled(_mix(edges, 1.0, 1.0, 1.0), (1 - BACK_FACE_PENALTY * (sign > 0)) / abs(volume))
    slope = np.float32(plane[0])
    for row in range(top, bottom):
        low, high = _narrow(edges[0], row, float(left), right - 1.0)
        low, high = _narrow(edges[1], row, low, high)
        low, high = _narrow(edges[2], row, low, high)
        first, end = _pixels(low, high, width)
        start = np.float32(_dot(plane, (float(first), float(row), 1.0)))
        for k in range(end - first):
            at = np.uint64(row), np.uint64(first + k)  # unsigned indices let the loop vectorise
            value = start + slope * np.float32(np.int32(k))
            if value > nearness[at]:
                nearness[at], seen[at] = value, i


@_helper
def _reach(boxes_m: np.ndarray, node: int, a: float, b: float, c: float) -> float:
    """The largest value that a x + b y + c z takes in a box."""
    return (
        max(a * boxes_m[node, 0], a * boxes_m[node, 3])
        + max(b * boxes_m[node, 1], b * boxes_m[node, 4])
        + max(c * boxes_m[node, 2], c * boxes_m[node, 5])
    )


@_helper
def _is_hidden(
    boxes_m: np.ndarray, node: int, m: np.ndarray, nearest_m: float, nearness: np.ndarray
) -> bool:
    """Whether every pixel that a box in front of the camera may cover shows something nearer."""
    x0, x1, y0, y1 = math.inf, -math.inf, math.inf, -math.inf
    for i in (0, 3):
        for j in (1, 4):
            for k in (2, 5):
                x, y, z = _project(m, boxes_m[node, i], boxes_m[node, j], boxes_m[node, k])
                x0, x1, y0, y1 = min(x0, x / z), max(x1, x / z), min(y0, y / z), max(y1, y / z)
    left, right = _pixels(x0 - 1e-6, x1 + 1e-6, nearness.shape[1])
    top, bottom = _pixels(y0 - 1e-6, y1 + 1e-6, nearness.shape[0])
    limit = np.float32(1 / nearest_m)
    for row in range(top, bottom):
        further = False
        for k in range(right - left):
            further |= nearness[np.uint64(row), np.uint64(left + k)] < limit
        if further:
            return False
    return True


@_kernel
def rasterise(
    triangles_m: np.ndarray,
    boxes_m: np.ndarray,
    links: np.ndarray,
    m: np.ndarray,
    frustum: np.ndarray,
    nearness: np.ndarray,
    seen: np.ndarray,
) -> None:
    """Fill `nearness` (1 / depth, from 0) and `seen` (triangle, from -1), nearest boxes first.

    `frustum` is (P, 4): planes that are positive on the side of the view.
    """
    queue = [(0.0, 0)]
    while queue:
        nearest_m, node = heapq.heappop(queue)
        if nearest_m > NEAR_M and _is_hidden(boxes_m, node, m, nearest_m, nearness):
            continue
        first, count = np.int64(links[node, 0]), links[node, 1]
        for i in range(first, first + count):
            p, q, r = _corners(m, triangles_m, i)
            _draw(p, q, r, i, nearness, seen)
        for child in range(first, first if count else first + 2):
            for k in range(len(frustum)):
                reach = _reach(boxes_m, child, frustum[k, 0], frustum[k, 1], frustum[k, 2])
                if reach + frustum[k, 3] < 0:
                    break
            else:
                depth_m = m[2, 3] - _reach(boxes_m, child, -m[2, 0], -m[2, 1], -m[2, 2])
                heapq.heappush(queue, (depth_m, child))


@_helper
def _edges(m: np.ndarray, triangles_m: np.ndarray, i: int) -> tuple[Vector, Vector, Vector]:
    p, q, r = _corners(m, triangles_m, i)
    return _cross(q, r), _cross(r, p), _cross(p, q)


@_helper
def _spread(texel: int) -> int:
    """Red, green and blue 20 bits apart, so that one multiplication weighs all three."""
    return (texel & 0xFF) | (texel & 0xFF00) << 12 | (texel & 0xFF0000) << 24


@_helper
def _blend(a: int, b: int, share: int) -> int:
    """Spread colour `a`, moved `share` 256ths of the way to `b`."""
    return (a * (256 - share) + b * share + 0x800008000080) >> 8 & 0xFF000FF000FF


@_helper
def _texel_pair(at: float, size: int) -> tuple[int, int, int]:
    """The texels on both sides of a place from 0 to 1, and how near the second is, in 256ths."""
    fixed = int(at * (size << 8)) + 128
    after = fixed >> 8
    return (after if after > 0 else size) - 1, after if after < size else 0, fixed & 255


@_helper
def _wrapped(at: float) -> float:
    """The fractional part; 0 for the infinities of a triangle seen edge on."""
    at -= np.floor(at)
    return at if at < 1 else 0.0


@_helper
def _interpolate_row(
    triangles_m: np.ndarray,
    colours: np.ndarray,
    uv: np.ndarray,
    textures: np.ndarray,
    mips: np.ndarray,
    m: np.ndarray,
    seen: np.ndarray,
    row: int,
    line: np.ndarray,
) -> None:
    """Fill (6, W) `line` with red, green, blue, u, v and the squared texels a pixel spans."""
    width, end = seen.shape[1], 0
    while end < width:
        first, i = end, seen[row, end]
        while end < width and seen[row, end] == i:
            end += 1
        if i < 0:
            line[:, first:end] = 0
            continue
        edges = _edges(m, triangles_m, i)
        total = _mix(edges, 1.0, 1.0, 1.0)
        red = _mix(edges, colours[i, 0, 0], colours[i, 1, 0], colours[i, 2, 0])
        green = _mix(edges, colours[i, 0, 1], colours[i, 1, 1], colours[i, 2, 1])
        blue = _mix(edges, colours[i, 0, 2], colours[i, 1, 2], colours[i, 2, 2])
        us = _mix(edges, uv[i, 0, 0], uv[i, 1, 0], uv[i, 2, 0])
        vs = _mix(edges, uv[i, 0, 1], uv[i, 1, 1], uv[i, 2, 1])
        texture = textures[i]
        across, down = (mips[texture, 0, 1], mips[texture, 0, 2]) if texture >= 0 else (0, 0)
        for column in range(first, end):
            pixel, x = (float(column), float(row), 1.0), np.uint64(column)
            scale = 1 / _dot(total, pixel)
            u, v = _dot(us, pixel) * scale, _dot(vs, pixel) * scale
            su, sv = scale * across, scale * down
            ux, uy = (us[0] - u * total[0]) * su, (us[1] - u * total[1]) * su
            vx, vy = (vs[0] - v * total[0]) * sv, (vs[1] - v * total[1]) * sv
            scale *= 1 / 255
            line[0, x], line[1, x] = _dot(red, pixel) * scale, _dot(green, pixel) * scale
            line[2, x], line[3, x], line[4, x] = _dot(blue, pixel) * scale, _wrapped(u), _wrapped(v)
            line[5, x] = max(ux * ux + vx * vx, uy * uy + vy * vy)


@_helper
def _fetch(
    texels: np.ndarray,
    mips: np.ndarray,
    texture: np.uint64,
    level: np.uint32,
    line: np.ndarray,
    x: int,
    taps: np.ndarray,
) -> None:
    """Note in (6, W) `taps` the four texels around a pixel, and its place across and down them."""
    first, width = mips[texture, level, 0], mips[texture, level, 1]
    left, right, taps[4, x] = _texel_pair(line[3, x], width)
    top, bottom, taps[5, x] = _texel_pair(line[4, x], mips[texture, level, 2])
    top, bottom = first + top * width, first + bottom * width
    taps[0, x], taps[1, x] = texels[np.uint64(top + left)], texels[np.uint64(top + right)]
    taps[2, x], taps[3, x] = texels[np.uint64(bottom + left)], texels[np.uint64(bottom + right)]


@_helper
def _bilinear(taps: np.ndarray, x: int) -> int:
    upper = _blend(_spread(taps[0, x]), _spread(taps[1, x]), taps[4, x])
    lower = _blend(_spread(taps[2, x]), _spread(taps[3, x]), taps[4, x])
    return _blend(upper, lower, taps[5, x])


@_kernel
def paint(
    triangles_m: np.ndarray,
    colours: np.ndarray,
    uv: np.ndarray,
    textures: np.ndarray,
    mips: np.ndarray,
    texels: np.ndarray,
    m: np.ndarray,
    seen: np.ndarray,
) -> np.ndarray:
    """(3, H, W) uint8 planes of vertex colour times texture, filtered between two mipmap levels.

    A row goes through several short loops, so that all but the one that fetches can vectorise.
    """
    height, width = seen.shape
    planes = np.empty((3, height, width), np.uint8)
    line, details = np.empty((6, width)), np.empty(width, np.int32)
    fine, coarse = np.zeros((6, width), np.int32), np.zeros((6, width), np.int32)
    for row in range(height):
        _interpolate_row(triangles_m, colours, uv, textures, mips, m, seen, row, line)
        for x in range(width):
            # A float's bits are its logarithm, near enough; half of that is the level, in 256ths.
            detail = (int(np.float32(line[5, x]).view(np.int32)) >> 16) - (127 << 7)
            details[x] = min(max(detail, 0), (mips.shape[1] - 2) << 8)
        for x in range(width):
            i = seen[row, x]
            if i < 0 or textures[i] < 0:
                fine[0, x], fine[4, x], fine[5, x], details[x] = 0xFFFFFF, 0, 0, 0
                continue
            texture, level = np.uint64(textures[i]), details[x] >> 8
            _fetch(texels, mips, texture, np.uint32(level), line, x, fine)
            if details[x]:
                _fetch(texels, mips, texture, np.uint32(level + 1), line, x, coarse)
        for x in range(width):
            texel = _blend(_bilinear(fine, x), _bilinear(coarse, x), details[x] & 255)
            planes[0, row, x] = int(line[0, x] * (texel & 255) + 0.5)
            planes[1, row, x] = int(line[1, x] * (texel >> 20 & 255) + 0.5)
            planes[2, row, x] = int(line[2, x] * (texel >> 40) + 0.5)
    return planes


@_kernel
def look_up_labels(
    triangles_m: np.ndarray,
    uv: np.ndarray,
    textures: np.ndarray,
    mips: np.ndarray,
    texels: np.ndarray,
    m: np.ndarray,
    seen: np.ndarray,
) -> np.ndarray:
    """The nearest texel's class at each pixel; textures of labels do not repeat."""
    labels = np.full(seen.shape, UNLABELLED, np.int16)
    for (row, column), i in np.ndenumerate(seen):
        if i < 0 or textures[i] < 0:
            continue
        edges, pixel = _edges(m, triangles_m, i), (float(column), float(row), 1.0)
        total = _dot(_mix(edges, 1.0, 1.0, 1.0), pixel)
        u = _dot(_mix(edges, uv[i, 0, 0], uv[i, 1, 0], uv[i, 2, 0]), pixel) / total
        v = _dot(_mix(edges, uv[i, 0, 1], uv[i, 1, 1], uv[i, 2, 1]), pixel) / total
        first, width, height = mips[textures[i], 0]
        x, y = min(max(int(u * width), 0), width - 1), min(max(int(v * height), 0), height - 1)
        labels[row, column] = texels[first + y * width + x]
    return labels
