"""The built-in world: loading scenes and drawing them, beside habitat-sim if that is given."""

from __future__ import annotations

import itertools
import multiprocessing
import statistics
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from trimesh.remesh import subdivide

from ell_core.actions import Action
from ell_core.pose import Pose, level_camera
from ell_experiments.bench.measure import (
    Measurement,
    SuiteSettings,
    median_ms,
    peak_memory_mib,
    seconds,
)
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.houses.export import write_mp3d
from ell_sim_bridge.houses.generate import build_house
from ell_sim_bridge.mesh import Mesh
from ell_sim_bridge.scenes import expand_scenes, open_world
from ell_sim_bridge.world import World

T = TypeVar("T")


class Settings(SuiteSettings):
    """The scenes to generate, and the simulator to compare with."""

    triangles: tuple[int, ...] = (300_000, 3_000_000)
    """Sizes of the generated houses, which are written in Matterport3D's layout."""
    habitat_python: Path | None = None
    """A Python that has habitat_sim; it then draws the same views in turn."""


def run(settings: Settings) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory(prefix="ell-bench-") as folder:
        config = WorldConfig.select(settings).replace(scene_cache=Path(folder) / "cache")
        open_world("house:0", config).reset(0)  # compiles the loops, once for an installation
        sizes = (0,) if settings.quick else settings.triangles
        scenes = (
            expand_scenes(config)
            if settings.scene
            else [_apart(partial(_write_house, Path(folder), size)) for size in sizes]
        )
        for scene in scenes:
            for feature in ("load and first frame", "the same from the cache"):
                name, took_s, memory_mib = _apart(partial(_load, scene, config))
                yield Measurement(feature, name, took_s, "s")
                yield Measurement(f"{feature}: memory", name, memory_mib, "MiB")
        for scene in scenes:
            yield from _drawing(scene, config, views=4 if settings.quick else 100)


def _apart(call: Callable[[], T]) -> T:
    """Run in a fresh process, so that the time and memory of a call are its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call).result()


def _load(scene: str, config: WorldConfig) -> tuple[str, float, float]:
    worlds: list[World] = []
    took_s = seconds(lambda: worlds.append(open_world(scene, config)))
    return worlds[0].name, took_s + seconds(lambda: worlds[0].reset(0)), peak_memory_mib()


def _drawing(scene: str, config: WorldConfig, views: int) -> Iterator[Measurement]:
    sims = ("builtin", "habitat") if config.habitat_python else ("builtin",)
    with ExitStack() as stack:
        worlds = [stack.enter_context(open_world(scene, config.replace(sim=sim))) for sim in sims]
        own, rng = worlds[0], np.random.default_rng(0)
        bases = [own.storey.start_pose(rng) for _ in range(views)]
        cameras = [level_camera(base, config.camera_height_m) for base in bases]
        # Taking turns gives both simulators the same share of whatever else the machine does.
        times_s = [[seconds(partial(_draw, world, at)) for world in worlds] for at in cameras]
    medians_ms = [1000 * statistics.median(column) for column in zip(*times_s, strict=True)]
    for sim, took_ms in zip(sims, medians_ms, strict=True):
        yield Measurement(f"{sim}: colour, depth and labels", own.name, took_ms, "ms")
    if config.habitat_python:
        yield Measurement("builtin against habitat", own.name, medians_ms[1] / medians_ms[0], "x")
    for feature, noise in (("step", False), ("step with noise", True)):
        with open_world(scene, config.replace(noise=noise)) as world:
            world.reset(0)
            moves = [Action(move) for move in rng.choice(3, views, p=[0.6, 0.3, 0.1])]
            yield Measurement(feature, world.name, median_ms(world.step, moves), "ms")


def _draw(world: World, camera: Pose) -> None:
    world.render(camera, world.intrinsics)
    world.render_labels(camera, world.intrinsics)


def _write_house(folder: Path, triangles: int) -> str:
    """A house whose meshes are cut finer, one by one, until it has at least so many triangles."""
    house = build_house(0)
    meshes, object_ids = list(house.scene.meshes), list(house.object_ids)
    for i in itertools.cycle(range(len(meshes))):
        if (count := sum(map(len, object_ids))) >= triangles:
            break
        meshes[i], object_ids[i] = _quartered(meshes[i]), object_ids[i].repeat(4)
    path = folder / f"{count // 1000}k triangles"
    write_mp3d(
        replace(house, scene=replace(house.scene, meshes=meshes), object_ids=object_ids), path
    )
    return str(path)


def _quartered(mesh: Mesh) -> Mesh:
    carried = {"uv": mesh.uv, "colours": np.asarray(mesh.colours, float)}
    vertices_m, faces, carried = subdivide(mesh.vertices_m, mesh.faces, vertex_attributes=carried)
    colours, labels = np.asarray(carried["colours"], np.uint8), np.repeat(mesh.labels, 4)
    return Mesh(vertices_m, faces, colours, mesh.texture, carried["uv"], labels)
