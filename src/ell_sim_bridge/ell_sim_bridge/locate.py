"""From what a user calls a scene to the files that hold it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ell_core.errors import ConfigError, InputError
from ell_core.files import MAX_TEXT_BYTES, check_file
from ell_core.map_files import map_image_path
from ell_sim_bridge.config import WorldConfig

MAX_MESH_BYTES = 2**30
HM3D_MAPPING = "hm3dsem_category_mappings.tsv"
_KINDS = (
    "house:N, houses:train|val|test, mp3d:train|val|test, a scene folder, a .glb or a map .yaml"
)


@dataclass(frozen=True)
class SceneFiles:
    """A scene whose files exist and are within their size limits."""

    kind: Literal["house", "mp3d", "hm3d", "replica", "glb", "map"]
    name: str
    mesh: Path | None = None
    """What the camera sees: a .glb, Replica's .ply or a map's .yaml. A house has none."""
    label_mesh: Path | None = None
    label_table: Path | None = None
    """Says what class each of the label mesh's objects has."""
    extra: Path | None = None
    """A map's image, or the table from HM3D's names to Matterport3D's classes."""

    @property
    def paths(self) -> list[Path]:
        named = self.mesh, self.label_mesh, self.label_table, self.extra
        return [path for path in dict.fromkeys(named) if path]

    @property
    def house_seed(self) -> int:
        return int(self.name.removeprefix("house:"))


def locate(scene: str, config: WorldConfig) -> SceneFiles:
    """Find one scene's files without reading its meshes."""
    if scene.startswith("house:"):
        if not re.fullmatch(r"house:[0-9]{1,9}", scene):
            raise ConfigError(f"scene {scene!r} needs a seed of up to 9 digits: write house:7")
        return SceneFiles("house", scene)
    path = _mp3d_folder(scene, config) if scene.startswith("mp3d:") else Path(scene).expanduser()
    if not path.exists():
        raise InputError(f"scene {scene} is missing: check the path; a scene is {_KINDS}")
    files = _in_folder(path) if path.is_dir() else _of_file(path)
    for file in files.paths:
        check_file(file, MAX_TEXT_BYTES if file == files.label_table else MAX_MESH_BYTES)
    return files


def _mp3d_folder(scene: str, config: WorldConfig) -> Path:
    if config.data_root is None:
        raise ConfigError(f"scene {scene} needs Matterport3D: give its folder with --data-root")
    root, scan = config.data_root.expanduser(), scene.removeprefix("mp3d:")
    folder = root / "mp3d" / scan if (root / "mp3d").is_dir() else root / scan
    if not scan or not folder.is_dir():
        raise InputError(f"{folder} is missing: download that scan, or check --data-root")
    return folder


def _in_folder(folder: Path) -> SceneFiles:
    for replica in (folder / "habitat/mesh_semantic.ply", folder / "mesh_semantic.ply"):
        if replica.exists():
            return _of_file(replica)
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    meshes = [path for path in entries if path.suffix.lower() == ".glb"]
    scenes = {_scan_name(path): path for path in meshes}
    if not scenes:
        scenes = {path.name: path for path in entries if path.suffix.lower() in (".yaml", ".yml")}
    if len(scenes) != 1:
        raise InputError(
            f"{folder} holds {len(scenes)} scenes (.glb, map .yaml or mesh_semantic.ply): "
            "name one scene's folder or file"
        )
    return _of_file(*scenes.values())


def _scan_name(glb: Path) -> str:
    return glb.stem.removesuffix(".basis").removesuffix(".semantic")


def _of_file(path: Path) -> SceneFiles:
    if path.suffix.lower() in (".yaml", ".yml"):
        return SceneFiles("map", path.stem, path, extra=map_image_path(path))
    if path.name == "mesh_semantic.ply":
        folder = path.resolve().parent
        name = folder.parent.name if folder.name == "habitat" else folder.name
        return SceneFiles("replica", name, path, path, path.with_name("info_semantic.json"))
    if path.suffix.lower() != ".glb":
        raise InputError(f"{path} is not a kind of scene that can be read: give {_KINDS}")
    name = _scan_name(path)
    labels, table = path.with_name(f"{name}_semantic.ply"), path.with_name(f"{name}.house")
    if labels.exists() or table.exists():
        return SceneFiles("mp3d", name, path, labels, table)
    labels, table = path.with_name(f"{name}.semantic.glb"), path.with_name(f"{name}.semantic.txt")
    labelled = labels.exists() or table.exists()
    if not labelled and name == path.stem:
        return SceneFiles("glb", name, path)
    # Both simulators can read the full download's plain textures; only Habitat reads Basis.
    plain = path.with_name(f"{name}.glb")
    mesh = plain if plain.exists() else path.with_name(f"{name}.basis.glb")
    if not labelled:
        return SceneFiles("hm3d", name, mesh)
    mappings = (folder / HM3D_MAPPING for folder in path.resolve().parents[:3])
    return SceneFiles("hm3d", name, mesh, labels, table, next(filter(Path.exists, mappings), None))
