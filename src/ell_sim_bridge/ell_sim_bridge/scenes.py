"""Opening worlds by name. This is the way into the package."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ell_core.errors import ConfigError
from ell_sim_bridge.builtin import BuiltinWorld
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.loading import load_scene
from ell_sim_bridge.locate import locate
from ell_sim_bridge.mp3d_splits import MP3D_SPLITS
from ell_sim_bridge.world import World


def expand_scenes(config: WorldConfig) -> list[str]:
    """The configured scenes one by one. A missing or oversized file is refused now, not mid-run."""
    scenes = [scene for given in config.scene for scene in _expand(given)]
    if not scenes:
        raise ConfigError("no scene is given: name one with --scene, such as house:0")
    for scene in scenes:
        locate(scene, config)
    return scenes


def open_world(scene: str, config: WorldConfig) -> World:
    """The world of one of the scenes that `expand_scenes` lists."""
    if config.sim == "habitat":
        from ell_sim_bridge.habitat.backend import HabitatWorld

        return HabitatWorld(scene, config)
    files = locate(scene, config)
    return BuiltinWorld(files.name, config, *load_scene(files, config))


def _expand(scene: str) -> list[str]:
    family, _, split = scene.partition(":")
    if family == "houses":
        from ell_sim_bridge.houses.splits import SPLITS

        return _members("house", SPLITS, scene)
    if family == "mp3d" and split in MP3D_SPLITS:
        return _members("mp3d", MP3D_SPLITS, scene)
    return [scene]


def _members(prefix: str, splits: Mapping[str, Sequence[object]], scene: str) -> list[str]:
    split = scene.partition(":")[2]
    if split not in splits:
        raise ConfigError(f"scene {scene!r} names no split: choose from {', '.join(splits)}")
    return [f"{prefix}:{member}" for member in splits[split]]
