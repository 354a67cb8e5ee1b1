"""Builds a whole house from a seed."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ell_core.classes import MPCAT40
from ell_core.pose import Pose
from ell_sim_bridge.houses import shell, solids
from ell_sim_bridge.houses.floor_plan import Room, plan_rooms
from ell_sim_bridge.houses.furnishing import furnished
from ell_sim_bridge.houses.layout import Layout
from ell_sim_bridge.houses.lighting import bake
from ell_sim_bridge.houses.piece import Piece
from ell_sim_bridge.houses.solids import Solid
from ell_sim_bridge.houses.splits import GENERATOR_VERSION
from ell_sim_bridge.houses.style import Material, Style
from ell_sim_bridge.mesh import Mesh, Scene

MIN_CLASSES = 20
SHADOWLESS = ("lighting", "floor", "wall", "ceiling")
"""A lamp would shade the room from its own light, and a rug would shade itself."""


@dataclass(frozen=True, eq=False)
class House:
    scene: Scene
    rooms: list[Room]
    """In the plan's frame."""
    scene_from_plan: Pose
    object_ids: list[np.ndarray]
    """For each of the scene's meshes, the (F,) object that each face belongs to."""
    object_rooms: list[int]
    """For each object, the index of its room."""


@dataclass(frozen=True, eq=False)
class _LitPart:
    solid: Solid
    light: np.ndarray
    class_id: int
    object_id: int


def generate_house(seed: int) -> Scene:
    """The scene `house:<seed>`, labelled with mpcat40 classes."""
    return build_house(seed).scene


def build_house(seed: int) -> House:
    """A scene together with the plan that it was built from."""
    style = Style(seed)
    layouts = _furnished_rooms(style)
    # Like a scan, a house is not lined up with the axes and its floor is not at zero.
    x_m, y_m, z_m = style.between(-8, 8), style.between(-8, 8), style.between(-0.3, 0.3)
    pose = Pose.planar(x_m, y_m, style.between(0, math.tau), z_m)
    parts: dict[Material, list[_LitPart]] = defaultdict(list)
    object_rooms: list[int] = []
    for index, layout in enumerate(layouts):
        pieces = [*shell.surfaces(style, layout), *layout.instances()]
        for material, part in _lit_parts(style, layout, pieces, len(object_rooms)):
            parts[material].append(part)
        object_rooms += [index] * len(pieces)
    meshes = [_mesh(material, group, pose) for material, group in parts.items()]
    scene = Scene(meshes, MPCAT40, source={"generator_version": GENERATOR_VERSION})
    object_ids = [_by_face(group, [part.object_id for part in group]) for group in parts.values()]
    return House(scene, [layout.room for layout in layouts], pose, object_ids, object_rooms)


def _furnished_rooms(style: Style) -> list[Layout]:
    """Tries plans until one can be furnished well enough, which nearly always is the first."""
    while True:
        rooms = plan_rooms(style)
        layouts = [layout for room in rooms if (layout := furnished(style, room, rooms))]
        labels = {piece.label for layout in layouts for piece in layout.instances()}
        if len(layouts) == len(rooms) and len(labels) >= MIN_CLASSES:
            return layouts


def _lit_parts(
    style: Style, layout: Layout, pieces: list[Piece], first_id: int
) -> Iterator[tuple[Material, _LitPart]]:
    shadowing = [piece for piece in pieces if piece.label not in SHADOWLESS]
    light, end = bake(style, layout, _joined(pieces), _joined(shadowing)), 0
    for object_id, piece in enumerate(pieces, first_id):
        class_id = MPCAT40.id_of(piece.label)
        assert class_id is not None
        for material, solid in piece.parts:
            start, end = end, end + len(solid.points_m)
            own = np.ones((end - start, 3)) if material.glows else light[start:end]
            yield material, _LitPart(solid, own, class_id, object_id)


def _by_face(parts: list[_LitPart], values: list[int]) -> np.ndarray:
    return np.repeat(values, [len(part.solid.faces) for part in parts])


def _joined(pieces: list[Piece]) -> Solid:
    return solids.join([solid for piece in pieces for _, solid in piece.parts])


def _mesh(material: Material, parts: list[_LitPart], scene_from_plan: Pose) -> Mesh:
    whole = solids.join([part.solid for part in parts])
    uv = np.concatenate([_texture_coordinates(material, part.solid) for part in parts])
    return Mesh(
        vertices_m=scene_from_plan.apply(whole.points_m).astype(np.float32),
        faces=whole.faces.astype(np.int32),
        colours=_bytes(np.concatenate([part.light for part in parts])),
        texture=_bytes(material.image),
        uv=uv.astype(np.float32),
        labels=_by_face(parts, [part.class_id for part in parts]).astype(np.int16),
    )


def _texture_coordinates(material: Material, solid: Solid) -> np.ndarray:
    """The image's top is up, on anything upright."""
    if material.tile_m is not None:
        return solid.surface_m / -material.tile_m
    low, high = solid.surface_m.min(axis=0), solid.surface_m.max(axis=0)
    return 0.99 - 0.98 * (solid.surface_m - low) / (high - low)  # short of where it wraps around


def _bytes(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.clip(255 * values, 0, 255).round(), np.uint8)
