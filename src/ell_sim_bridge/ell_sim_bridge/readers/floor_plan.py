"""A 2D map as a building: free cells are floor, and everything else is wall."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from ell_core.errors import InputError
from ell_core.grid import FREE
from ell_core.map_files import read_map_image
from ell_core.pose import Pose
from ell_sim_bridge.mesh import Mesh, split_quads
from ell_sim_bridge.readers.checks import check_mesh, check_triangle_count

WALL_HEIGHT_M = 2.5
_FLOOR, _WALL, _CEILING = (170, 150, 120), (235, 230, 220), (255, 255, 255)


def extrude_map(path: Path) -> list[Mesh]:
    """Meshes in the map's frame. Laser maps blur walls into unknown, so unknown is wall too."""
    grid, yaw_rad = read_map_image(path)
    free = grid.cells == FREE
    if not free.any():
        raise InputError(f"{path} has no free cell: check its negate and free_thresh")
    rows, columns = np.flatnonzero(free.any(axis=1)), np.flatnonzero(free.any(axis=0))
    (x0, x1), (y0, y1) = (columns[0], columns[-1] + 1), (rows[0], rows[-1] + 1)
    outline = np.array([[[x0, y0, 0], [x1, y0, 0], [x1, y1, 0], [x0, y1, 0]]])
    walls = np.concatenate([_walls(free, path), _walls(free.T, path)[..., [1, 0, 2]]])
    map_from_image = Pose.planar(*grid.origin_xy_m, yaw_rad)

    def mesh(quads: np.ndarray, colour: tuple[int, int, int]) -> Mesh:
        vertices_m = quads.reshape(-1, 3) * (grid.cell_m, grid.cell_m, WALL_HEIGHT_M)
        faces = split_quads(np.arange(len(vertices_m)).reshape(-1, 4))
        return check_mesh(path, Mesh(map_from_image.apply(vertices_m), faces, colour))

    # The floor lies under free cells only, so that the inside of a wall is never taken for a room.
    row, start, end = _runs(free)
    floor = _quads([start, end, end, start], [row, row, row + 1, row + 1], [0, 0, 0, 0])
    return [
        mesh(floor, _FLOOR),
        replace(mesh(walls, _WALL), shaded=True),
        mesh(outline + np.array([0, 0, 1]), _CEILING),
    ]


def _runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row, first column and end column of each unbroken stretch of a mask's rows."""
    rows, columns = np.nonzero(np.diff(np.pad(mask, ((0, 0), (1, 1)))))
    return rows[::2], columns[::2], columns[1::2]


def _walls(free: np.ndarray, path: Path) -> np.ndarray:
    """Upright quads of height 1 wherever a free cell meets another kind in the next row."""
    row, start, end = _runs(np.diff(np.pad(free, ((1, 1), (0, 0))), axis=0))
    check_triangle_count(path, 2 * len(row))
    return _quads([start, end, end, start], [row] * 4, [0, 0, 1, 1])


def _quads(x: list[np.ndarray], y: list[np.ndarray], z: list[int]) -> np.ndarray:
    """(N, 4, 3) quads, from the coordinates of their four corners."""
    return np.stack(np.broadcast_arrays(np.transpose(x), np.transpose(y), z), axis=-1)
