"""PLY meshes whose faces each name an object, as Matterport3D and Replica have them."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from trimesh.exchange.ply import load_ply

from ell_core.errors import InputError
from ell_sim_bridge.mesh import Mesh, split_quads
from ell_sim_bridge.readers.checks import check_mesh, check_triangle_count, naming_faults


def read_object_ply(path: Path) -> tuple[Mesh, np.ndarray]:
    """The mesh with its vertex colours, and the (F,) object id of each triangle."""
    with naming_faults(path), path.open("rb") as file:
        loaded = load_ply(file, skip_materials=True, fix_texture=False)
        faces = np.asarray(loaded.get("faces", ()))
        check_triangle_count(path, len(faces))
        raw = loaded["metadata"]["_ply_raw"]["face"]
        if "object_id" not in raw["properties"]:
            raise InputError(f"{path} has no object_id on its faces: use the download for Habitat")
        object_ids = np.asarray(raw["data"]["object_id"], np.int64).reshape(raw["length"])
        if faces.shape == (len(object_ids), 4):
            faces, object_ids = split_quads(faces), object_ids.repeat(2)
        if faces.shape != (len(object_ids), 3):
            raise InputError(f"{path} must have only triangles or only quads: export it again")
        colours = loaded.get("vertex_colors")
        mesh = Mesh(
            np.asarray(loaded["vertices"], np.float32),
            faces,
            (255, 255, 255) if colours is None else colours[:, :3],
        )
    return check_mesh(path, mesh), object_ids
