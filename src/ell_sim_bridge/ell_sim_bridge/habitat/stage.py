"""Presents a scene's files to Habitat, in a scratch folder with a data set config of our own.

The data sets' own configs are separate downloads, and without the right one Habitat draws labels
that are blank or turned on their side. So none is needed, and none is read.
"""

from __future__ import annotations

import json
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ell_core.classes import UNLABELLED, ClassList
from ell_core.errors import ConfigError
from ell_core.files import MAX_TEXT_BYTES, write_json
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.houses.export import glb_bytes, semantic_ply_bytes, write_mp3d
from ell_sim_bridge.houses.generate import build_house
from ell_sim_bridge.loading import read_scene
from ell_sim_bridge.locate import SceneFiles, locate
from ell_sim_bridge.readers.checks import naming_faults
from ell_sim_bridge.readers.datasets import read_labelled_ply
from ell_sim_bridge.readers.label_tables import LabelTable, read_label_table

_GLB_START = struct.Struct("<4sIII4s")
_AXES = {"z": ([0, 0, 1], [0, 1, 0]), "y": ([0, 1, 0], [0, 0, -1])}
"""A file's up and front directions, by its up axis."""


@dataclass(frozen=True, eq=False)
class Stage:
    dataset_config: Path
    stage_config: Path
    source: dict[str, str | int]
    classes: ClassList | None
    class_of_id: np.ndarray
    """int16 class ids by the ids that Habitat draws. The last entry stands for all larger ids."""


def prepare_stage(files: SceneFiles, config: WorldConfig, folder: Path) -> Stage:
    """Fill an empty folder, which has to last until Habitat has loaded the scene."""
    if files.kind == "map":
        raise ConfigError(f"Habitat needs a mesh, and {files.mesh} is a map: use --sim builtin")
    source: dict[str, str | int] = {"kind": files.kind}
    if files.kind == "house":
        house = build_house(files.house_seed)
        write_mp3d(house, folder / "house")
        source, files = dict(house.scene.source), locate(str(folder / "house"), config)
    elif files.kind == "glb":
        source = dict(read_scene(files, config, geometry_only=True).source)
    # Habitat reads meaning into paths, such as ".ply" anywhere in one, so it gets plain names.
    up, front = _AXES[str(source.get("up_axis", "z"))]
    stage = {"render_asset": "scene.glb", "up": up, "front": front, "shader_type": "flat"}
    classes, class_of_id = None, np.empty(0)
    if files.label_mesh is not None:
        table = read_label_table(files)
        add_labels = _add_glb_labels if files.kind == "hm3d" else _add_ply_labels
        classes, class_of_id = table.classes, add_labels(files, table, folder, stage)
    if files.kind != "replica":
        assert files.mesh is not None
        _add_glb(files.mesh, folder / "scene.glb")
    dataset_config, stage_config = (
        folder / f"scene.{kind}_config.json" for kind in ("scene_dataset", "stage")
    )
    write_json(stage_config, stage)
    write_json(
        dataset_config,
        {
            "stages": {"paths": {".json": [stage_config.name]}},
            "scene_instances": {"default_attributes": {"default_lighting": "no_lights"}},
        },
    )
    # Habitat reads this from its working folder. Naming no real image stops it from preparing
    # image-based light, which an unlit scan never uses and which takes many seconds on a CPU.
    write_json(folder / "data/default.pbr_config.json", {"ibl_envmap_filename": "none.hdr"})
    class_of_id = np.append(class_of_id, UNLABELLED).astype(np.int16)
    return Stage(dataset_config, stage_config, source, classes, class_of_id)


def _add_ply_labels(
    files: SceneFiles, table: LabelTable, folder: Path, stage: dict[str, Any]
) -> np.ndarray:
    """Add Matterport3D's or Replica's label mesh; gives the class of each id that it draws."""
    assert files.label_mesh is not None
    mesh = read_labelled_ply(files.label_mesh, files, table)
    if files.kind == "replica":  # Habitat would not turn the PLY upright as a colour mesh
        (folder / "scene.glb").write_bytes(glb_bytes([mesh]))
    # Habitat draws 0 both for object 0 and where the label mesh has a hole, and has no use for
    # Matterport3D's -1. So each face's instance id becomes its class here, and 0 means "none".
    (folder / "labels.ply").write_bytes(semantic_ply_bytes(mesh, np.add(mesh.labels, 1)))
    stage["semantic_asset"] = "labels.ply"
    # Habitat itself turns a label PLY from Z up to Y up; this says "no further".
    stage["semantic_up"], stage["semantic_front"] = _AXES["y"]
    return np.arange(UNLABELLED, max(table.classes, default=0) + 1)


def _add_glb_labels(
    files: SceneFiles, table: LabelTable, folder: Path, stage: dict[str, Any]
) -> np.ndarray:
    """The same for HM3D, whose instances are colours: in textures, or in v0.1 on vertices."""
    assert files.label_mesh is not None
    header = _add_glb(files.label_mesh, folder / "labels.glb")
    stage["semantic_asset"], stage["semantic_descriptor_filename"] = "labels.glb", "labels.txt"
    stage["has_semantic_textures"] = bool(header.get("images"))
    # Habitat's parser is strict, and needs ids without gaps.
    lines = [f'{i},{rgb:06X},"object",0' for i, rgb in enumerate(table.object_of_colour, 1)]
    (folder / "labels.txt").write_text("\n".join(["HM3D Semantic Annotations", *lines, ""]))
    return np.append(UNLABELLED, table.class_of_object[list(table.object_of_colour.values())])


def _add_glb(path: Path, staged: Path) -> dict[str, Any]:
    """Link a GLB and give its JSON. Habitat would draw parts that have no material black, so a
    file with such parts is copied instead, with a white one added."""
    with naming_faults(path), path.open("rb") as file:
        magic, version, length, text_length, chunk = _GLB_START.unpack(file.read(_GLB_START.size))
        header = json.loads(file.read(min(text_length, MAX_TEXT_BYTES)))
        parts = [part for mesh in header["meshes"] for part in mesh["primitives"]]
        if all("material" in part for part in parts):
            staged.symlink_to(path.resolve())
            return header
        header.setdefault("materials", []).append({"pbrMetallicRoughness": {"metallicFactor": 0}})
        for part in parts:
            part.setdefault("material", len(header["materials"]) - 1)
        text = json.dumps(header).encode()
        text += b" " * (-len(text) % 4)
        start = _GLB_START.pack(magic, version, length + len(text) - text_length, len(text), chunk)
        staged.write_bytes(start + text + file.read())
    return header
