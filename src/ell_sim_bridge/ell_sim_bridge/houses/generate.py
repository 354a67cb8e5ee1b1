"""Builds a whole house from a seed."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ell_core.classes import MPCAT40
from ell_core.pose import Pose
from ell_sim_bridge.houses import shell, solids
from ell_sim_bridge.houses.floor_plan import Room, plan_rooms
from ell_sim_bridge.houses.furnishing import furnish
from ell_sim_bridge.houses.layout import Layout
from ell_sim_bridge.houses.lighting import bake
from ell_sim_bridge.houses.piece import Piece
from ell_sim_bridge.houses.solids import Solid
from ell_sim_bridge.houses.splits import GENERATOR_VERSION
from ell_sim_bridge.houses.style import Material, Style
from ell_sim_bridge.mesh import Mesh, Scene

MIN_CLASSES = 20


@dataclass(frozen=True, eq=False)
class House:
    scene: Scene
    rooms: list[Room]
    """In the plan's frame."""
    scene_from_plan: Pose


@dataclass(frozen=True, eq=False)
class _LitPart:
    solid: Solid
    light: np.ndarray
    class_id: int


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
    for layout in layouts:
        for material, part in _lit_parts(style, layout):
            parts[material].append(part)
    meshes = [_mesh(material, group, pose) for material, group in parts.items()]
    scene = Scene(meshes, MPCAT40, source={"generator_version": GENERATOR_VERSION})
    return House(scene, [layout.room for layout in layouts], pose)


def _furnished_rooms(style: Style) -> list[Layout]:
    """Tries plans until one has room for enough classes, which nearly always is the first."""
    while True:
        rooms = plan_rooms(style)
        layouts = [Layout(style, room, rooms) for room in rooms]
        for layout in layouts:
            furnish(style, layout)
        if len({piece.label for layout in layouts for piece in _instances(layout)}) >= MIN_CLASSES:
            return layouts


def _instances(layout: Layout) -> list[Piece]:
    return [instance for piece in layout.pieces for instance in piece.instances()]


def _lit_parts(style: Style, layout: Layout) -> list[tuple[Material, _LitPart]]:
    contents = _instances(layout)
    # A lamp would shade the room from its own light, and a rug would shade itself.
    shadowing = [piece for piece in contents if piece.label not in ("lighting", "floor", "wall")]
    pieces = [*shell.surfaces(style, layout), *contents]
    light = bake(style, layout, _joined(pieces), _joined(shadowing))
    parts, start = [], 0
    for piece in pieces:
        class_id = MPCAT40.id_of(piece.label)
        assert class_id is not None
        for material, solid in piece.parts:
            own, start = light[start : start + len(solid.points_m)], start + len(solid.points_m)
            parts.append(
                (material, _LitPart(solid, np.ones_like(own) if material.glows else own, class_id))
            )
    return parts


def _joined(pieces: list[Piece]) -> Solid:
    return solids.join([solid for piece in pieces for _, solid in piece.parts])


def _mesh(material: Material, parts: list[_LitPart], scene_from_plan: Pose) -> Mesh:
    whole = solids.join([part.solid for part in parts])
    uv = np.concatenate([_texture_coordinates(material, part.solid) for part in parts])
    labels = np.repeat([part.class_id for part in parts], [len(part.solid.faces) for part in parts])
    return Mesh(
        vertices_m=scene_from_plan.apply(whole.points_m).astype(np.float32),
        faces=whole.faces.astype(np.int32),
        colours=_bytes(np.concatenate([part.light for part in parts])),
        texture=_bytes(material.image),
        uv=uv.astype(np.float32),
        labels=labels.astype(np.int16),
    )


def _texture_coordinates(material: Material, solid: Solid) -> np.ndarray:
    """The image's top is up, on anything upright."""
    if material.tile_m is not None:
        return solid.surface_m / -material.tile_m
    low, high = solid.surface_m.min(axis=0), solid.surface_m.max(axis=0)
    return 0.99 - 0.98 * (solid.surface_m - low) / (high - low)  # short of where it wraps around


def _bytes(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.clip(255 * values, 0, 255).round(), np.uint8)
