"""Box worlds written in the layouts of the data sets, as their makers document them."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from ell_core.classes import MPCAT40
from support.worlds import Box, box_scene


def _solids(boxes: Sequence[Box]) -> list[trimesh.Trimesh]:
    return [
        trimesh.Trimesh(m.vertices_m, m.faces, vertex_colors=np.uint8(m.colours), process=False)
        for m in box_scene(boxes).meshes
    ]


def write_glb(path: Path, boxes: Sequence[Box], y_up: bool = False) -> Path:
    scene = trimesh.Scene(_solids(boxes))
    if y_up:
        scene.apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, [1, 0, 0]))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(scene.export(file_type="glb"))
    return path


def edit_glb(path: Path, edit: Callable[[dict], object]) -> None:
    """Change a file's JSON chunk in place."""
    data = path.read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    header, rest = json.loads(data[20 : 20 + length]), data[20 + length :]
    edit(header)
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 4)
    start = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(rest), len(text), b"JSON")
    path.write_bytes(start + text + rest)


def write_ply(path: Path, boxes: Sequence[Box], object_ids: Sequence[int], quads: bool) -> None:
    """Matterport3D's triangles with int ids, or Replica's quads with uint16 ids."""
    joined = trimesh.util.concatenate(_solids(boxes))
    corners = np.c_[joined.faces[::2], joined.faces[1::2, 2]] if quads else joined.faces
    vertices = np.zeros(len(joined.vertices), [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    vertices["xyz"], vertices["rgb"] = joined.vertices, joined.visual.vertex_colors[:, :3]
    id_name, id_type = ("uint16", "<u2") if quads else ("int", "<i4")
    faces = np.zeros(len(corners), [("n", "u1"), ("i", "<i4", corners.shape[1]), ("id", id_type)])
    faces["n"], faces["i"] = corners.shape[1], corners
    faces["id"] = np.repeat(object_ids, len(corners) // len(boxes))
    header = [
        *("ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"),
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {colour}" for colour in ("red", "green", "blue")),
        *(f"element face {len(faces)}", "property list uchar int vertex_indices"),
        *(f"property {id_name} object_id", "end_header\n"),
    ]
    path.write_bytes("\n".join(header).encode() + vertices.tobytes() + faces.tobytes())


def write_mp3d(folder: Path, boxes: Sequence[Box]) -> Path:
    """Box i is object i."""
    write_glb(folder / f"{folder.name}.glb", boxes)
    write_ply(folder / f"{folder.name}_semantic.ply", boxes, range(len(boxes)), quads=False)
    names = sorted({box.name for box in boxes})
    lines = ["ASCII 1.1", f"H - - 0 0 0 0 0 {len(boxes)} {len(names)} 0 0 0" + " 0" * 16]
    lines += [f"C  {i}  {i} {n}  {MPCAT40.id_of(n)} {n}  0 0 0 0 0" for i, n in enumerate(names)]
    lines += [f"O  {i} -1 {names.index(b.name)}" + " 0" * 20 for i, b in enumerate(boxes)]
    (folder / f"{folder.name}.house").write_text("\n".join(lines) + "\n")
    return folder


def write_replica(folder: Path, boxes: Sequence[Box]) -> Path:
    """Object ids have gaps, and classes have ids of their own."""
    (folder / "habitat").mkdir(parents=True)
    ids, names = range(2, 2 + 3 * len(boxes), 3), sorted({box.name for box in boxes})
    write_ply(folder / "habitat/mesh_semantic.ply", boxes, ids, quads=True)
    info = {
        "classes": [{"id": 90 + i, "name": name} for i, name in enumerate(names)],
        "objects": [
            {"id": i, "class_id": 90 + names.index(b.name)} for i, b in zip(ids, boxes, strict=True)
        ],
    }
    (folder / "habitat/info_semantic.json").write_text(json.dumps(info))
    return folder


def write_hm3d(folder: Path, boxes: Sequence[Box]) -> Path:
    """The scan `Abc`, whose label texture has one texel for each box."""
    write_glb(folder / "Abc.basis.glb", boxes)
    colours = np.array([[[i + 1, 200, 7 * i] for i in range(len(boxes))]], np.uint8)
    joined = trimesh.util.concatenate(_solids(boxes))
    u = (np.arange(len(joined.vertices)) // 8 + 0.5) / len(boxes)
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.fromarray(colours))
    joined.visual = trimesh.visual.TextureVisuals(np.c_[u, np.full(len(u), 0.5)], material)
    (folder / "Abc.semantic.glb").write_bytes(joined.export(file_type="glb"))
    lines = [
        f'{i + 1},{colours[0, i].tobytes().hex().upper()},"{b.name}",0' for i, b in enumerate(boxes)
    ]
    (folder / "Abc.semantic.txt").write_text("\n".join(["HM3D Semantic Annotations", *lines, ""]))
    return folder
