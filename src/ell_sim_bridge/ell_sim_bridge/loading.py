"""From a scene's files to what worlds are made of, by way of the cache."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ell_core import map_files
from ell_core.classes import ClassList
from ell_core.config import RobotConfig
from ell_sim_bridge.builtin import PackedScene
from ell_sim_bridge.cache import Entry, cached, fingerprint
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.levels import find_storeys
from ell_sim_bridge.locate import SceneFiles, locate
from ell_sim_bridge.mesh import Scene
from ell_sim_bridge.relief import Relief
from ell_sim_bridge.renderer.surfaces import Surfaces, triangles_of
from ell_sim_bridge.storey import Storey

_PREPARING_CODE = ("loading", "mesh", "levels", "relief", "storey", "renderer/*")
"""The modules whose source is part of every cache key, beside a scene's reader or generator."""


def read_scene(files: SceneFiles, config: WorldConfig, *, geometry_only: bool = False) -> Scene:
    """Read or generate a scene. With `geometry_only`, textures and labels may be left out."""
    if files.kind == "house":
        from ell_sim_bridge.houses.generate import generate_house

        return generate_house(files.house_seed)
    # The readers take half a second to import, which a cached scene need not wait for.
    from ell_sim_bridge.readers.datasets import read_files

    return read_files(files, config.up_axis, geometry_only=geometry_only)


def load_scene(files: SceneFiles, config: WorldConfig) -> tuple[PackedScene, list[Storey]]:
    """All that the built-in world needs."""
    key = _key(files, config)
    entry = cached(
        _folder(config), key, lambda: _to_entry(PackedScene.of(read_scene(files, config)))
    )
    packed = _from_entry(entry)
    return packed, _storeys(files, key, config, lambda: packed.surfaces.triangles_m)


def load_storeys(scene: str, config: WorldConfig) -> list[Storey]:
    """Only the floors, for a simulator that draws the scene itself."""
    files = locate(scene, config)

    def triangles_m() -> np.ndarray:
        return triangles_of(read_scene(files, config, geometry_only=True).meshes)

    return _storeys(files, _key(files, config), config, triangles_m)


def _folder(config: WorldConfig) -> Path:
    return (config.scene_cache or user_cache_path("ell") / "scenes").expanduser()


def _key(files: SceneFiles, config: WorldConfig) -> str:
    code = _code_key("houses/**/*" if files.kind == "house" else "readers/*")
    return fingerprint(files.paths, code, files.kind, files.name, config.up_axis)


@cache
def _code_key(maker: str) -> str:
    """Taken once: after an upgrade, a running process must not file its work under the new code."""
    package = Path(__file__).parent
    code = [path for name in (*_PREPARING_CODE, maker) for path in package.glob(f"{name}.py")]
    return fingerprint([*sorted(code), Path(map_files.__file__)], np.__version__)


def _to_entry(packed: PackedScene) -> Entry:
    arrays = packed.surfaces._asdict()
    if packed.label_surfaces:
        arrays |= {f"label.{name}": a for name, a in packed.label_surfaces._asdict().items()}
    classes = None if packed.classes is None else packed.classes.to_json()
    return arrays, {"classes": classes, "source": dict(packed.source)}


def _from_entry(entry: Entry) -> PackedScene:
    arrays, facts = entry

    def surfaces(prefix: str) -> Surfaces:
        return Surfaces(*(arrays[prefix + name] for name in Surfaces._fields))

    return PackedScene(
        surfaces(""),
        surfaces("label.") if "label.links" in arrays else None,
        None if facts["classes"] is None else ClassList.from_json(facts["classes"]),
        facts["source"],
    )


def _storeys(
    files: SceneFiles, scene_key: str, config: WorldConfig, triangles_m: Callable[[], np.ndarray]
) -> list[Storey]:
    grids = "top_mm", "over_mm", "standable"

    def prepare() -> Entry:
        name = str(files.mesh or files.name)
        reliefs = [storey.relief for storey in find_storeys(triangles_m(), config, name)]
        arrays = {f"{i}.{g}": getattr(r, g) for i, r in enumerate(reliefs) for g in grids}
        return arrays, [(r.z_m, r.origin_xy_m, r.cell_m) for r in reliefs]

    body = RobotConfig.select(config).model_dump(exclude={"step_m", "turn_deg"})
    arrays, placements = cached(_folder(config), fingerprint([], scene_key, body), prepare)
    return [
        Storey(Relief(z_m, (x_m, y_m), cell_m, *(arrays[f"{i}.{g}"] for g in grids)), config)
        for i, (z_m, (x_m, y_m), cell_m) in enumerate(placements)
    ]
