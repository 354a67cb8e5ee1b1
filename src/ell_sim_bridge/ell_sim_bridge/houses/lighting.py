"""Bakes a room's light into its vertices, as a scan's photographs carry the light of the day.

Lamps and windows cast soft shadows, and corners are dimmed by ambient occlusion. Rays are marched
through a coarse voxel copy of the furniture, which is far cheaper than tracing triangles.
"""

from __future__ import annotations

import math

import numpy as np
from numba import njit

from ell_sim_bridge.houses.layout import Layout
from ell_sim_bridge.houses.solids import Solid
from ell_sim_bridge.houses.style import Style

VOXEL_M = 0.06
LIFT_M = 1.3 * VOXEL_M
"""Rays start this far off their surface, or they would hit its own voxel."""
OCCLUSION_STEPS = 12
SAMPLES_A_LIGHT = 5


def _even_directions(count: int) -> np.ndarray:
    z = 1 - (2 * np.arange(count) + 1) / count
    angle = np.arange(count) * math.pi * (3 - math.sqrt(5))
    return np.column_stack(
        [np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z]
    )


_DIRECTIONS = _even_directions(48)
_LIGHT_SPREAD_M = 0.28 * _even_directions(SAMPLES_A_LIGHT)


def bake(style: Style, layout: Layout, lit: Solid, shadowing: Solid) -> np.ndarray:
    """(V, 3) brightness from 0 to 1 at the vertices of `lit`."""
    low_m = np.append(layout.room.inside_m[0], 0)
    size = (np.append(layout.room.inside_m[1], style.ceiling_m) - low_m) / VOXEL_M
    voxels = np.zeros(np.ceil(size).astype(int), np.bool_)
    _fill(voxels, (shadowing.points_m[shadowing.faces] - low_m) / VOXEL_M)
    starts = np.clip((lit.points_m + LIFT_M * lit.normals - low_m) / VOXEL_M, 0.2, size - 0.2)

    warm = _tint(style.lamp_warmth + style.between(-0.04, 0.04))
    cool = _tint(style.between(-0.1, 0.02))
    lamp_power = style.between(0.4, 1.2) if layout.windows_m else style.between(0.9, 1.4)
    openness = _openness(voxels, size, starts, lit.normals, _DIRECTIONS)
    bounce = (warm + cool) / 2 if layout.windows_m else warm
    light = np.outer(openness * (1 + 0.12 * lit.normals[:, 2]), style.between(0.65, 1.05) * bounce)
    sources = [(at_m, lamp_power * warm) for at_m in layout.lamps_m]
    sources += [(at_m, style.daylight * cool) for at_m in layout.windows_m]
    for at_m, colour in sources:
        samples = np.clip((at_m + _LIGHT_SPREAD_M - low_m) / VOXEL_M, 0.2, size - 0.2)
        light += np.outer(_direct(voxels, starts, lit.normals, samples), colour)
    # Like a camera, compress highlights rather than clip them.
    return 1 - np.exp(-style.exposure * (0.27 + light))


def _tint(warmth: float) -> np.ndarray:
    return np.array([1 + warmth, 1, 1 - 1.5 * warmth])


@njit(cache=True)
def _fill(voxels: np.ndarray, triangles: np.ndarray) -> None:
    """Mark the voxels that (F, 3, 3) triangles, in voxel units, pass through."""
    nx, ny, nz = voxels.shape
    for t in triangles:
        longest = 0.0
        for k in range(3):
            longest = max(longest, abs(t[1, k] - t[0, k]), abs(t[2, k] - t[0, k]))
        steps = int(1.5 * longest) + 1
        for i in range(steps + 1):
            for j in range(steps + 1 - i):
                u, v = i / steps, j / steps
                x = (1 - u - v) * t[0, 0] + u * t[1, 0] + v * t[2, 0]
                y = (1 - u - v) * t[0, 1] + u * t[1, 1] + v * t[2, 1]
                z = (1 - u - v) * t[0, 2] + u * t[1, 2] + v * t[2, 2]
                if 0 <= x < nx and 0 <= y < ny and 0 <= z < nz:
                    voxels[int(x), int(y), int(z)] = True


@njit(cache=True)
def _openness(
    voxels: np.ndarray, size: np.ndarray, starts: np.ndarray, normals: np.ndarray, rays: np.ndarray
) -> np.ndarray:
    """How far each vertex sees before it meets furniture or a wall, from 0 to 1."""
    openness = np.empty(len(starts))
    for i in range(len(starts)):
        seen = total = 0.0
        for r in range(len(rays)):
            dx, dy, dz = rays[r, 0], rays[r, 1], rays[r, 2]
            weight = dx * normals[i, 0] + dy * normals[i, 1] + dz * normals[i, 2]
            if weight <= 0:
                continue
            x, y, z = starts[i, 0], starts[i, 1], starts[i, 2]
            total += weight * OCCLUSION_STEPS
            for _ in range(OCCLUSION_STEPS):
                x, y, z = x + dx, y + dy, z + dz
                inside = 0 <= x < size[0] and 0 <= y < size[1] and 0 <= z < size[2]
                if not inside or voxels[int(x), int(y), int(z)]:
                    break
                seen += weight
        openness[i] = seen / max(total, 1e-9)
    return openness


@njit(cache=True)
def _direct(
    voxels: np.ndarray, starts: np.ndarray, normals: np.ndarray, samples: np.ndarray
) -> np.ndarray:
    """The light that reaches each vertex from a source of unit power, given as a few points."""
    light = np.zeros(len(starts))
    for i in range(len(starts)):
        x, y, z = starts[i, 0], starts[i, 1], starts[i, 2]
        for s in range(len(samples)):
            dx, dy, dz = samples[s, 0] - x, samples[s, 1] - y, samples[s, 2] - z
            distance = math.sqrt(dx * dx + dy * dy + dz * dz) + 1e-9
            facing = (dx * normals[i, 0] + dy * normals[i, 1] + dz * normals[i, 2]) / distance
            if facing <= 0:
                continue
            for step in range(1, int(distance) - 3):
                share = step / distance
                if voxels[int(x + share * dx), int(y + share * dy), int(z + share * dz)]:
                    break
            else:
                # Gentler than the inverse square, since the walls scatter light onward.
                light[i] += facing / (1 + 0.2 * (distance * VOXEL_M) ** 2) / len(samples)
    return light
