"""Map update, frontiers and plan: time per step as the map grows, and beside VLFM."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ell_core.frame import DepthFrame
from ell_core.pose import BODY_FROM_OPTICAL
from ell_experiments.bench.measure import Measurement, SuiteSettings, seconds
from ell_experiments.config import LoopConfig
from ell_experiments.loop import Walk
from ell_sim_bridge.scenes import expand_scenes, open_world
from ell_sim_bridge.world import World

SMALL_AND_LARGE = ("house:2002", "house:2008")
WARM_UP_STEPS = 30
ROBOT_CAMERA = {"image_width": 640, "image_height": 480, "noise": True}


class Settings(SuiteSettings):
    """How long to walk, and what to compare with."""

    steps: int = 2000
    """The step limit in each scene."""
    vlfm_steps: int = 0
    """Also give this many of the frames to VLFM's ObstacleMap; `vlfm` must be importable."""


def run(settings: Settings) -> Iterator[Measurement]:
    scenes = settings.scene or SMALL_AND_LARGE[: 1 if settings.quick else 2]
    config = LoopConfig(scene=scenes, steps=10 if settings.quick else settings.steps)
    scene_names = expand_scenes(config)
    for scene in scene_names:
        with open_world(scene, config) as world:
            _time_steps(config, world, WARM_UP_STEPS)
            yield from _growth(config, world)
            if settings.vlfm_steps:
                yield from _beside_vlfm(config, world, settings.vlfm_steps)
    with open_world(scene_names[0], config.replace(**ROBOT_CAMERA)) as world:
        times_ms, _ = _time_steps(config, world, min(config.steps, 100))
        yield Measurement(
            "map and frontiers, noisy 640x480", world.name, times_ms[:, 0].mean(), "ms"
        )


def _time_steps(
    config: LoopConfig, world: World, steps: int, also: Callable[[Walk], None] = lambda _: None
) -> tuple[np.ndarray, Walk]:
    """(N, 2) milliseconds of the mapper and the planner in each step, and the walk at its end."""
    walk = Walk(config, world)
    totals_s = []
    while True:
        totals_s.append((walk.clock.seconds["mapper"], walk.clock.seconds["planner"]))
        also(walk)
        if walk.plan.finished or walk.moves >= steps:
            return 1000 * np.diff(totals_s, axis=0), walk
        walk.move(walk.plan.follow)


def _growth(config: LoopConfig, world: World) -> Iterator[Measurement]:
    """Means, not medians: most of the planner's time goes into the few steps that choose a goal."""
    times_ms, walk = _time_steps(config, world, config.steps)
    case = f"{world.name}, {walk.map_state.explored_m2:.0f} m2 in {walk.moves} steps"
    step_ms = times_ms.sum(axis=1)
    quarters = np.array_split(step_ms, 4)
    for feature, value in (
        ("map and frontiers", times_ms[:, 0].mean()),
        ("plan", times_ms[:, 1].mean()),
        ("both", step_ms.mean()),
        ("both, first quarter of the steps", quarters[0].mean()),
        ("both, last quarter of the steps", quarters[-1].mean()),
        ("both, 99th percentile", np.percentile(step_ms, 99)),
    ):
        yield Measurement(feature, case, float(value), "ms")


def _beside_vlfm(config: LoopConfig, world: World, steps: int) -> Iterator[Measurement]:
    """Taking turns gives both the same share of whatever else the machine does."""
    from vlfm.mapping.obstacle_map import ObstacleMap

    theirs = ObstacleMap(
        0.15,  # VLFM's own default for the lowest obstacle
        config.obstacle_max_height_m,
        config.radius_m,
        pixels_per_meter=round(1 / config.cell_m),
    )
    their_s: list[float] = []

    def time_theirs(walk: Walk) -> None:
        their_s.append(seconds(partial(theirs.update_map, *_vlfm_arguments(walk.frame, config))))

    ours_ms = float(_time_steps(config, world, steps, time_theirs)[0].sum(axis=1).mean())
    their_ms = 1000 * float(np.mean(their_s[1:]))
    yield Measurement("VLFM: map and frontiers", world.name, their_ms, "ms")
    yield Measurement("ours on the same frames, with the plan", world.name, ours_ms, "ms")
    yield Measurement("ours against VLFM", world.name, their_ms / ours_ms, "x")


def _vlfm_arguments(frame: DepthFrame, config: LoopConfig) -> tuple[object, ...]:
    """VLFM takes depth from 0 to 1 and a camera with x forward."""
    range_m, lens = config.map_range_m, frame.intrinsics
    depth = np.nan_to_num(frame.depth_m / range_m).clip(0, 1)
    camera = (frame.camera @ BODY_FROM_OPTICAL.inverse()).matrix
    return depth, camera, 0.0, range_m, lens.fx, lens.fy, math.radians(config.hfov_deg)
