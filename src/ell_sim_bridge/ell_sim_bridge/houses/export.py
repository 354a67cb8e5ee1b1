"""Writes a generated house in Matterport3D's Habitat layout, which both simulators read."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from ell_core.classes import MPCAT40
from ell_core.files import write_atomic
from ell_sim_bridge.houses.generate import House
from ell_sim_bridge.mesh import Mesh

ROOM_CODES = {
    "living": "l",
    "kitchen": "k",
    "dining": "d",
    "bedroom": "b",
    "bathroom": "a",
    "office": "o",
    "laundry": "j",
    "closet": "c",
    "gym": "w",
    "lounge": "f",
    "corridor": "h",
}
"""Matterport3D's letter for each kind of room."""


def write_mp3d(house: House, folder: Path) -> None:
    """Write `<name>.glb`, `<name>_semantic.ply` and `<name>.house`, named after the folder."""
    meshes, name = house.scene.meshes, folder.resolve().name
    starts = np.cumsum([0, *(len(mesh.vertices_m) for mesh in meshes[:-1])])
    whole = Mesh(
        np.concatenate([mesh.vertices_m for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
        labels=np.concatenate([mesh.labels for mesh in meshes]),
    )
    object_ids = np.concatenate(house.object_ids)
    write_atomic(folder / f"{name}.glb", glb_bytes(meshes))
    write_atomic(folder / f"{name}_semantic.ply", semantic_ply_bytes(whole, object_ids))
    write_atomic(folder / f"{name}.house", _house_text(house, whole, object_ids))


def glb_bytes(meshes: Sequence[Mesh]) -> bytes:
    """Meshes with their colours in `COLOR_0`. Z stays up, as in Matterport3D."""
    scene = trimesh.Scene()
    for mesh in meshes:
        material = trimesh.visual.material.PBRMaterial(metallicFactor=0.0)
        visual = trimesh.visual.TextureVisuals(material=material)
        if mesh.texture is not None and mesh.uv is not None:
            material.baseColorTexture = Image.fromarray(mesh.texture)
            visual.uv = mesh.uv * (1, -1) + (0, 1)  # trimesh counts v from the bottom edge
        colours = np.broadcast_to(mesh.colours, mesh.vertices_m.shape).astype(np.uint8)
        visual.vertex_attributes["color"] = trimesh.visual.color.to_rgba(colours)
        scene.add_geometry(
            trimesh.Trimesh(mesh.vertices_m, mesh.faces, visual=visual, process=False)
        )
    return trimesh.exchange.gltf.export_glb(scene, include_normals=False)


def semantic_ply_bytes(mesh: Mesh, object_ids: np.ndarray) -> bytes:
    """A binary PLY with an id on each face. Habitat insists on vertex colours too."""
    vertices = np.zeros(len(mesh.vertices_m), [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    vertices["xyz"], vertices["rgb"] = mesh.vertices_m, mesh.colours
    faces = np.zeros(len(mesh.faces), [("count", "u1"), ("corners", "<i4", 3), ("id", "<i4")])
    faces["count"], faces["corners"], faces["id"] = 3, mesh.faces, object_ids
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "property int object_id",
        "end_header\n",
    ]
    return "\n".join(header).encode() + vertices.tobytes() + faces.tobytes()


def _house_text(house: House, whole: Mesh, object_ids: np.ndarray) -> str:
    """One level, a region for each room, a category for each class, and the objects."""
    corners_m = whole.vertices_m[whole.faces]
    room_of_face = np.array(house.object_rooms)[object_ids]
    rooms, objects = len(house.rooms), len(house.object_rooms)
    box_m = _box_m(corners_m)
    lines = [
        _line("ASCII", "1.1"),
        _line("H", "-", "-", [0] * 5, objects, len(MPCAT40), rooms, 0, 1, [0] * 5, box_m, [0] * 5),
        _line("L", 0, rooms, "-", box_m.mean(axis=0), box_m, [0] * 5),
    ]
    for index, room in enumerate(house.rooms):
        box_m, code = _box_m(corners_m[room_of_face == index]), ROOM_CODES[room.kind]
        height_m = np.ptp(box_m[:, 2])
        lines.append(_line("R", index, 0, 0, 0, code, box_m.mean(axis=0), box_m, height_m, [0] * 4))
    for class_id, name in MPCAT40.items():
        lines.append(_line("C", class_id - 1, class_id, name, class_id, name, [0] * 5))
    for index, room_index in enumerate(house.object_rooms):
        own = object_ids == index
        box_m, category = _box_m(corners_m[own]), np.asarray(whole.labels)[own][0] - 1
        placing = box_m.mean(axis=0), np.eye(2, 3), np.ptp(box_m, axis=0) / 2
        lines.append(_line("O", index, room_index, category, *placing, [0] * 8))
    return "".join(lines)


def _box_m(corners_m: np.ndarray) -> np.ndarray:
    return np.array([corners_m.min(axis=(0, 1)), corners_m.max(axis=(0, 1))])


def _line(*fields: object) -> str:
    values = [value for field in fields for value in np.ravel(np.asarray(field)).tolist()]
    return " ".join(f"{v:.4f}" if isinstance(v, float) else str(v) for v in values) + "\n"
