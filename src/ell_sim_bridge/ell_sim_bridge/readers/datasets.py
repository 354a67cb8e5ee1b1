"""Each kind of scene's files, joined into one Z-up scene."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ell_core.classes import UNLABELLED
from ell_core.errors import InputError
from ell_sim_bridge.locate import SceneFiles
from ell_sim_bridge.mesh import Mesh, Scene
from ell_sim_bridge.readers.floor_plan import extrude_map
from ell_sim_bridge.readers.glb import read_glb, stood_up
from ell_sim_bridge.readers.label_tables import LabelTable, read_label_table
from ell_sim_bridge.readers.ply import read_object_ply

FACING_COSINE = 0.95


def read_files(files: SceneFiles, up_axis: str, *, geometry_only: bool = False) -> Scene:
    """Read a scene. The data sets are all Z up, so `up_axis` is for plain GLB only."""
    assert files.mesh is not None
    source = {"kind": files.kind}
    if files.kind == "map":
        return Scene(extrude_map(files.mesh), source=source)
    if files.kind == "replica":
        table = read_label_table(files)
        return Scene([read_labelled_ply(files.mesh, files, table)], table.classes, source=source)
    meshes = read_glb(files.mesh, geometry_only=geometry_only)
    if files.kind == "glb":
        up_axis = guess_up_axis(meshes) if up_axis == "auto" else up_axis
        if up_axis == "y":
            meshes = [replace(mesh, vertices_m=stood_up(mesh.vertices_m)) for mesh in meshes]
        return Scene(meshes, source={**source, "up_axis": up_axis})
    if geometry_only or files.label_mesh is None:
        return Scene(meshes, source=source)
    table = read_label_table(files)
    if files.kind == "mp3d":
        return Scene(
            meshes, table.classes, [read_labelled_ply(files.label_mesh, files, table)], source
        )
    return Scene(meshes, table.classes, _labelled_glb(files.label_mesh, table), source)


def guess_up_axis(meshes: Sequence[Mesh]) -> str:
    """'y' or 'z': buildings are low and wide, so up has the most facing area for its extent."""
    facing_m2 = np.zeros(3)
    for mesh in meshes:
        a, b, c = mesh.vertices_m[mesh.faces.T]
        normals = np.abs(np.cross(b - a, c - a))
        facing = normals > FACING_COSINE * np.linalg.norm(normals, axis=1, keepdims=True)
        facing_m2 += (normals * facing).sum(axis=0, dtype=float)
    extent_m = np.ptp(np.concatenate([mesh.vertices_m for mesh in meshes]), axis=0)
    return "z" if facing_m2[2] * extent_m[1] > facing_m2[1] * extent_m[2] else "y"


def read_labelled_ply(path: Path, files: SceneFiles, table: LabelTable) -> Mesh:
    """A PLY mesh whose faces have the classes of their objects."""
    mesh, object_ids = read_object_ply(path)
    listed = np.isin(object_ids, np.flatnonzero(table.listed))
    # Matterport3D marks a face without an object by -1. Replica leaves 0 and other gaps unlisted.
    unknown = ~listed & (object_ids >= (0 if files.kind == "mp3d" else len(table.listed)))
    if unknown.any():
        raise InputError(
            f"{path} has a face of object {object_ids[unknown][0]}, which {files.label_table} "
            "does not list: use files from the same download"
        )
    labels = np.where(listed, table.class_of_object.take(object_ids, mode="clip"), UNLABELLED)
    return replace(mesh, labels=labels)


def _labelled_glb(path: Path, table: LabelTable) -> list[Mesh]:
    class_of_colour = np.full(2**24, UNLABELLED, np.int16)
    for colour, object_id in table.object_of_colour.items():
        class_of_colour[colour & 0xFFFFFF] = table.class_of_object[object_id]

    def to_labels(rgb: np.ndarray) -> np.ndarray:
        red, green, blue = rgb.astype(np.int32).transpose(2, 0, 1)
        return class_of_colour[red << 16 | green << 8 | blue]

    meshes = read_glb(path, to_labels=to_labels)
    if all(mesh.texture is None for mesh in meshes):
        raise InputError(f"{path} has no label textures: use HM3D-Semantics v0.2, or --sim habitat")
    return meshes
