"""Small labelled worlds made of boxes, for any test that needs a building."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ell_core.classes import MPCAT40
from ell_sim_bridge.builtin import BuiltinWorld
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.mesh import Scene, boxes

WALL_M, HEIGHT_M = 0.1, 2.5
Span = tuple[float, float]


@dataclass(frozen=True)
class Box:
    """A solid with the name and the colour of one of Matterport3D's classes."""

    x_m: Span
    y_m: Span
    z_m: Span = (0.0, HEIGHT_M)
    name: str = "wall"


def room(width_m: float, length_m: float, z_m: float = 0.0) -> list[Box]:
    """Floor, ceiling and four walls, with the open floor from (0, 0) to (width, length)."""
    x_m, y_m, top_m = (-WALL_M, width_m + WALL_M), (-WALL_M, length_m + WALL_M), z_m + HEIGHT_M
    return [
        Box(x_m, y_m, (z_m - WALL_M, z_m), "floor"),
        Box(x_m, y_m, (top_m, top_m + WALL_M), "ceiling"),
        Box((-WALL_M, 0), y_m, (z_m, top_m)),
        Box((width_m, width_m + WALL_M), y_m, (z_m, top_m)),
        Box(x_m, (-WALL_M, 0), (z_m, top_m)),
        Box(x_m, (length_m, length_m + WALL_M), (z_m, top_m)),
    ]


def partition(x_m: float, length_m: float, door_y_m: Span) -> list[Box]:
    """A wall across a room, from `x_m` to 10 cm beyond it, with one gap."""
    across_m = (x_m, x_m + WALL_M)
    return [Box(across_m, (0, door_y_m[0])), Box(across_m, (door_y_m[1], length_m))]


def flat() -> list[Box]:
    """Two furnished rooms, 7 x 4 m in all, joined by a door."""
    return [
        *room(7, 4),
        *partition(4, 4, (1.5, 2.5)),
        Box((0, 2), (3.1, 4), (0, 0.8), "sofa"),
        Box((1.2, 2.2), (0.9, 1.7), (0.7, 0.75), "table"),
        Box((5.5, 7), (0, 1.4), (0, 0.5), "bed"),
        Box((5, 6.2), (3.5, 4), (0, 1.9), "cabinet"),
    ]


def box_scene(solids: Iterable[Box]) -> Scene:
    meshes, palette = [], MPCAT40.palette()
    for box in solids:
        low_m, high_m = zip(box.x_m, box.y_m, box.z_m, strict=True)
        label = MPCAT40.id_of(box.name)
        meshes.append(boxes(low_m, high_m, tuple(palette[label]), label))
    return Scene(meshes, MPCAT40)


def box_world(solids: Iterable[Box], config: WorldConfig | None = None, **settings) -> BuiltinWorld:
    """Start it with `reset(seed, start=...)`, and change it with `rebuild(box_scene(...))`."""
    config = (config or WorldConfig()).replace(**settings)
    return BuiltinWorld.from_scene("boxes", box_scene(solids), config)
