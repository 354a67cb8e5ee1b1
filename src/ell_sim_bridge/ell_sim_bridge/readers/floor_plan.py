"""A 2D map as a building: free cells are floor, and everything else is wall."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from ell_core.errors import InputError
from ell_core.grid import FREE
from ell_core.map_files import read_map_image
from ell_core.pose import Pose
from ell_sim_bridge.levels import check_floor_size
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
    check_floor_size(str(path), (x1 - x0) * grid.cell_m, (y1 - y0) * grid.cell_m)
    stretches = free, _borders(free), _borders(free.T)
    check_triangle_count(path, sum(int(np.count_nonzero(_ends(mask))) for mask in stretches))
    walls = np.concatenate([_walls(stretches[1]), _walls(stretches[2])[..., [1, 0, 2]]])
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


def _borders(free: np.ndarray) -> np.ndarray:
    """Mask of the cell edges between rows that have a free cell on one side only."""
    return np.diff(np.pad(free, ((1, 1), (0, 0))), axis=0)


def _ends(mask: np.ndarray) -> np.ndarray:
    """Mask of where the stretches of a mask's rows start or end: two to a quad, like triangles."""
    return _borders(mask.T).T


def _runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row, first column and end column of each unbroken stretch of a mask's rows."""
    rows, columns = np.nonzero(_ends(mask))
    return rows[::2], columns[::2], columns[1::2]


def _walls(borders: np.ndarray) -> np.ndarray:
    """Upright quads of height 1."""
    row, start, end = _runs(borders)
    return _quads([start, end, end, start], [row] * 4, [0, 0, 1, 1])


def _quads(x: list[np.ndarray], y: list[np.ndarray], z: list[int]) -> np.ndarray:
    """(N, 4, 3) quads, from the coordinates of their four corners."""
    return np.stack(np.broadcast_arrays(np.transpose(x), np.transpose(y), z), axis=-1)
