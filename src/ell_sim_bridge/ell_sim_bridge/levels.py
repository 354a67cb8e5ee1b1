"""Finding a building's storeys among its flat surfaces, which include tables and ceilings."""

from __future__ import annotations

import numpy as np

from ell_core.config import RobotConfig
from ell_core.errors import InputError
from ell_sim_bridge.relief import UNEVENNESS_M, measure_relief
from ell_sim_bridge.storey import Storey

MAX_FLOOR_M2 = 200 * 200
"""The largest rectangle around one level's floor; memory grows with it."""
FLAT_COSINE = 0.9
LEVEL_BAND_M = 0.15
"""Flat surfaces this near a level count towards it."""
MAX_LEVELS = 16
LEVEL_SHARE, LEVEL_M2 = 0.15, 15.0
"""A level is tried if it has this share of the flat area of the largest, or this much."""
STOREY_SHARE = 0.25
"""Less floor than this share of the largest storey's is a landing or a loft."""
STOREY_SPACING_M = 1.5


def find_storeys(triangles_m: np.ndarray, robot: RobotConfig, name: str) -> list[Storey]:
    """The storeys of (F, 3, 3) float32 triangles, from the lowest up.

    Windings are not trusted, so a floor is told from the top of a ceiling by the walls around it.
    """
    a, b, c = triangles_m.transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    is_flat = np.abs(normals[:, 2]) > FLAT_COSINE * np.linalg.norm(normals, axis=1)
    flat_m, areas_m2 = triangles_m[is_flat], np.abs(normals[is_flat, 2]) / 2
    heights_m = flat_m[:, :, 2].mean(axis=1, dtype=float)

    found: list[Storey] = []
    for z_m in _levels(heights_m, areas_m2):
        xy_m = flat_m[np.abs(heights_m - z_m) <= UNEVENNESS_M, :, :2].reshape(-1, 2)
        bounds_xy_m = np.array([xy_m.min(axis=0), xy_m.max(axis=0)], float)
        check_floor_size(name, *(bounds_xy_m[1] - bounds_xy_m[0]))
        relief = measure_relief(triangles_m, z_m, bounds_xy_m, robot)
        if relief.standable.any():
            found = _choose([*found, Storey(relief, robot)])
    if not found:
        raise InputError(
            f"{name} has no floor on which a robot of radius {robot.radius_m} m fits: "
            "check that it is in metres, and --up-axis"
        )
    return found


def check_floor_size(name: str, width_m: float, length_m: float) -> None:
    if max(width_m, 1) * max(length_m, 1) > MAX_FLOOR_M2:
        raise InputError(
            f"{name} has a floor of {width_m:.0f} x {length_m:.0f} m, past the limit of "
            f"{MAX_FLOOR_M2:,} m2: check that it is in metres, or crop it"
        )


def _levels(heights_m: np.ndarray, areas_m2: np.ndarray) -> list[float]:
    """The heights at which flat area gathers, the richest first."""
    centimetres, group = np.unique(np.round(heights_m, 2), return_inverse=True)
    left_m2 = np.bincount(group, areas_m2, len(centimetres))
    starts = np.searchsorted(centimetres, centimetres - LEVEL_BAND_M)
    ends = np.searchsorted(centimetres, centimetres + LEVEL_BAND_M)
    levels: list[float] = []
    enough_m2 = 0.0
    while len(levels) < MAX_LEVELS and left_m2.any():
        below_m2 = np.r_[0, left_m2.cumsum()]
        best = int((below_m2[ends] - below_m2[starts]).argmax())
        band = np.s_[starts[best] : ends[best]]
        if left_m2[band].sum() < enough_m2:
            break
        enough_m2 = enough_m2 or min(LEVEL_SHARE * left_m2[band].sum(), LEVEL_M2)
        levels.append(float(centimetres[band][left_m2[band].argmax()]))
        left_m2[band] = 0
    return levels


def _choose(found: list[Storey]) -> list[Storey]:
    """The large walled ones that are a storey apart; if none has walls, the lowest."""
    walled = sorted((s for s in found if s.walled), key=lambda s: -s.area_m2)
    if not walled:
        return [min(found, key=lambda s: s.z_m)]
    chosen = walled[:1]
    for storey in walled[1:]:
        apart = all(abs(storey.z_m - other.z_m) >= STOREY_SPACING_M for other in chosen)
        if apart and storey.area_m2 >= STOREY_SHARE * chosen[0].area_m2:
            chosen.append(storey)
    return sorted(chosen, key=lambda s: s.z_m)
