"""Whole episodes: each stage's time per step, and ten times the usual floor, steps and labels."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from ell_core.classes import MPCAT40
from ell_experiments.bench.measure import Measurement, SuiteSettings, memory_mib
from ell_experiments.config import LoopConfig
from ell_experiments.episode_log import EpisodeLog
from ell_experiments.evaluation.visit import Visitor, visit
from ell_experiments.session import scored_inputs
from ell_perception.perception import Perception
from ell_policy.agents import make_agent
from ell_sim_bridge.builtin import BuiltinWorld
from ell_sim_bridge.mesh import Scene, boxes
from ell_sim_bridge.scenes import expand_scenes, open_world
from ell_sim_bridge.world import World

ROOM_M, DOOR_M, WALL_M, HEIGHT_M = 4.0, 1.0, 0.1, 2.5
FURNITURE = ("sofa", "table", "bed", "cabinet", "counter")


class Settings(SuiteSettings):
    """The episodes to time. The scene is a test house unless given."""

    agent: str = LoopConfig.model_fields["agent"].default
    """The agent of the stage timings."""


def run(settings: Settings) -> Iterator[Measurement]:
    config = LoopConfig(scene=settings.scene or ("house:3000",), agent=settings.agent)
    if settings.quick:
        config = config.replace(steps=4, backbone="resnet18", image_width=32, image_height=32)
    _episode(config.replace(steps=3, agent="uniform"), _rooms(1, 1, config))  # loads the kernels
    for scene in expand_scenes(config):
        with open_world(scene, config) as world:
            log = _episode(config, world, scored=True)
        steps, labels = len(log.steps), max(len(log.places), 1)
        case = f"{world.name}, {config.agent}: {steps} steps, {len(log.places)} labels"
        for stage, seconds in log.stage_seconds.items():
            count, each = (labels, "label") if stage in ("refine", "scoring") else (steps, "step")
            yield Measurement(stage, case, 1000 * seconds / count, f"ms a {each}")
    yield from _growth(config.replace(agent="uniform", steps=config.steps * 10))


def _growth(config: LoopConfig) -> Iterator[Measurement]:
    for columns, rows in ((3, 2), (10, 6)):
        log = _episode(config, _rooms(columns, rows, config))
        steps, labels, seconds = len(log.steps), len(log.places), dict(log.stage_seconds)
        case = f"{columns * rows * ROOM_M**2:.0f} m2, {steps} steps, {labels} labels"
        label_s = seconds.pop("refine") + seconds.pop("scoring")
        yield Measurement("a label", case, 1000 * label_s / labels, "ms")
        yield Measurement("a step", case, 1000 * sum(seconds.values()) / steps, "ms")
        yield Measurement("memory", case, memory_mib(), "MiB")


def _episode(config: LoopConfig, world: World, *, scored: bool = False) -> EpisodeLog:
    perception = Perception(config)
    inputs = scored_inputs(perception) if scored else ()
    return visit(world, [Visitor(config, make_agent(config), perception, inputs)])[0]


def _rooms(columns: int, rows: int, config: LoopConfig) -> World:
    """A grid of alike rooms with a door in every inner wall, so that only the size differs."""
    width_m, length_m = columns * ROOM_M + WALL_M, rows * ROOM_M + WALL_M
    solids = [
        ("floor", (0.0, 0.0, -WALL_M), (width_m, length_m, 0.0)),
        ("ceiling", (0.0, 0.0, HEIGHT_M), (width_m, length_m, HEIGHT_M + WALL_M)),
    ]
    for column, row in itertools.product(range(columns + 1), range(rows + 1)):
        x_m, y_m = column * ROOM_M, row * ROOM_M
        if column < columns:
            along_m = ROOM_M - DOOR_M if 0 < row < rows else ROOM_M + WALL_M
            solids.append(("wall", (x_m, y_m, 0.0), (x_m + along_m, y_m + WALL_M, HEIGHT_M)))
        if row < rows:
            along_m = ROOM_M - DOOR_M if 0 < column < columns else ROOM_M + WALL_M
            solids.append(("wall", (x_m, y_m, 0.0), (x_m + WALL_M, y_m + along_m, HEIGHT_M)))
        if column < columns and row < rows:
            name = FURNITURE[(column + 2 * row) % len(FURNITURE)]
            solids.append((name, (x_m + WALL_M, y_m + WALL_M, 0.0), (x_m + 1.8, y_m + 1.0, 0.8)))
    ids = {name: class_id for class_id, name in MPCAT40.items()}
    palette = MPCAT40.palette()
    meshes = [boxes(low, high, tuple(palette[ids[name]]), ids[name]) for name, low, high in solids]
    return BuiltinWorld.from_scene("rooms", Scene(meshes, MPCAT40), config)
