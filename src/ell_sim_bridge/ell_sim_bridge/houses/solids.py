"""The few triangle meshes that everything in a house is made of. All face outward."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

Span = tuple[float, float]
Point = tuple[float, float, float]

FACET_M = 0.33
"""Light is baked into vertices, so large flat faces are divided to carry a gradient."""


@dataclass(frozen=True, eq=False)
class Solid:
    points_m: np.ndarray
    """(V, 3)."""
    normals: np.ndarray
    """(V, 3) unit vectors."""
    faces: np.ndarray
    """(F, 3), counter-clockwise seen from outside."""
    surface_m: np.ndarray
    """(V, 2) coordinates on the surface, from which texture coordinates are made."""

    def moved(self, offset_m: Point, rotation: np.ndarray) -> Solid:
        """Turned about the origin, then shifted."""
        points_m = self.points_m @ rotation.T + offset_m
        return Solid(points_m, self.normals @ rotation.T, self.faces, self.surface_m)


def turn(angle_rad: float, axis: int = 2) -> np.ndarray:
    """The (3, 3) rotation about a coordinate axis."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.eye(3)
    rotation[first, first] = rotation[second, second] = math.cos(angle_rad)
    rotation[second, first] = math.sin(angle_rad)
    rotation[first, second] = -math.sin(angle_rad)
    return rotation


@cache
def _grid_faces(rows: int, columns: int) -> np.ndarray:
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return (corner + np.array([0, columns, columns + 1, 0, columns + 1, 1])).reshape(-1, 3)


def join(solids: Sequence[Solid]) -> Solid:
    starts = np.cumsum([0, *(len(solid.points_m) for solid in solids[:-1])])
    return Solid(
        np.concatenate([solid.points_m for solid in solids]),
        np.concatenate([solid.normals for solid in solids]),
        np.concatenate([solid.faces + start for solid, start in zip(solids, starts, strict=True)]),
        np.concatenate([solid.surface_m for solid in solids]),
    )


def _ticks(span: Span, facet_m: float, rim_m: float = 0.0) -> list[float]:
    """Evenly spaced cuts of a span, with one more `rim_m` from each end."""
    low, high = span[0] + rim_m, span[1] - rim_m
    count = max(1, round((high - low) / facet_m))
    inner = [low + (high - low) * i / count for i in range(count + 1)]
    return [span[0], *inner, span[1]] if rim_m else inner


def _flat(axis: int, sign: int, at_m: float, ticks: Sequence[Sequence[float]]) -> Solid:
    """A grid at right angles to `axis`, whose normal has that sign."""
    first, second = ((axis + 1) % 3, (axis + 2) % 3)[::sign]
    grid_m = np.empty((len(ticks[first]), len(ticks[second]), 3))
    grid_m[..., axis] = at_m
    grid_m[..., first] = np.array(ticks[first])[:, None]
    grid_m[..., second] = ticks[second]
    points_m, faces = grid_m.reshape(-1, 3), _grid_faces(*grid_m.shape[:2])
    normals = np.zeros_like(points_m)
    normals[:, axis] = sign
    return Solid(points_m, normals, faces, points_m[:, ((1, 2), (0, 2), (0, 1))[axis]])


def panel(x: Span, y: Span, z: Span, sign: int, facet_m: float = FACET_M) -> Solid:
    """A one-sided rectangle. One span has no length, and `sign` is the normal along that axis."""
    spans = x, y, z
    axis = min(range(3), key=lambda i: spans[i][1] - spans[i][0])
    return _flat(axis, sign, spans[axis][0], [_ticks(span, facet_m) for span in spans])


def pierced_panel(x: Span, z: Span, holes: Sequence[tuple[Span, Span]], facet_m: float) -> Solid:
    """An upright rectangle at y = 0 that faces +y, without the (x, z) rectangles in `holes`."""
    x_ticks = np.unique([*_ticks(x, facet_m), *(edge for hole in holes for edge in hole[0])])
    z_ticks = np.unique([*_ticks(z, facet_m), *(edge for hole in holes for edge in hole[1])])
    whole = _flat(1, 1, 0.0, [x_ticks.tolist(), [], z_ticks.tolist()])
    centres_m = whole.surface_m[whole.faces].mean(axis=1)
    kept = np.ones(len(centres_m), bool)
    for low, high in map(np.transpose, holes):
        kept &= ((centres_m < low) | (centres_m > high)).any(axis=1)
    return replace(whole, faces=whole.faces[kept])


def box(x: Span, y: Span, z: Span, radius_m: float = 0.0) -> Solid:
    """A box, with its edges rounded if a radius is given. A span's ends may be in any order."""
    spans = [(min(span), max(span)) for span in (x, y, z)]
    radius_m = min(radius_m, *(0.48 * (high - low) for low, high in spans))
    slender = sorted(high - low for low, high in spans)[1] < 0.1
    ticks = [_ticks(span, (3 if slender else 1.3) * FACET_M, radius_m) for span in spans]
    sides = [(axis, sign) for axis in range(3) for sign in (-1, 1)]
    solid = join([_flat(axis, sign, spans[axis][sign > 0], ticks) for axis, sign in sides])
    if not radius_m:
        return solid
    low, high = np.transpose(spans)
    core_m = np.clip(solid.points_m, low + radius_m, high - radius_m)
    normals = _unit(solid.points_m - core_m)
    return Solid(core_m + radius_m * normals, normals, solid.faces, solid.surface_m)


def sheet(points_m: np.ndarray) -> Solid:
    """A smooth surface through a (rows, columns, 3) grid; it faces along row cross column."""
    down, across = np.gradient(points_m, axis=(0, 1))
    row_m = np.linalg.norm(down, axis=-1).mean(axis=1).cumsum()
    column_m = np.linalg.norm(across, axis=-1).mean(axis=0).cumsum()
    return Solid(
        points_m.reshape(-1, 3),
        _unit(np.cross(down, across).reshape(-1, 3)),
        _grid_faces(*points_m.shape[:2]),
        np.stack(np.meshgrid(row_m, column_m, indexing="ij"), axis=-1).reshape(-1, 2),
    )


def two_sided(solid: Solid) -> Solid:
    """A sheet with a back, a hair behind it so that the two never fight for a pixel."""
    back_m = solid.points_m - 0.002 * solid.normals
    return join([solid, Solid(back_m, -solid.normals, solid.faces[:, ::-1], solid.surface_m)])


def lathe(profile_m: Sequence[Span], sides: int = 12, stretch: float = 1.0) -> Solid:
    """Spin (radius, z) points, listed from the bottom up, about Z; `stretch` lengthens x."""
    radius_m, z_m = np.transpose(profile_m)
    radius_m = np.maximum(radius_m, 1e-4)
    angles = np.linspace(0, math.tau, sides + 1)[:, None]
    x_m, y_m = stretch * radius_m * np.cos(angles), radius_m * np.sin(angles)
    return sheet(np.stack([x_m, y_m, np.broadcast_to(z_m, x_m.shape)], axis=-1))


def drum(radius_m: float, z: Span, sides: int = 14, stretch: float = 1.0) -> Solid:
    """A closed cylinder with slightly soft edges."""
    rim_m = 0.9 * radius_m
    profile_m = [(0, z[0]), (rim_m, z[0]), (radius_m, z[0]), (radius_m, z[1]), (rim_m, z[1])]
    return lathe([*profile_m, (0, z[1])], sides, stretch)


def rod(start_m: Point, end_m: Point, radius_m: float, taper: float = 1.0) -> Solid:
    """An open six-sided tube between two points; `taper` scales the radius at its end."""
    dx, dy, dz = np.subtract(end_m, start_m)
    tube = lathe([(radius_m, 0), (taper * radius_m, math.hypot(dx, dy, dz))], sides=6)
    return tube.moved(
        start_m, turn(math.atan2(dy, dx)) @ turn(math.atan2(math.hypot(dx, dy), dz), 1)
    )


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
