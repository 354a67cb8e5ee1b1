"""Final mIoU of both planners, with the same number of labels spread evenly over each walk."""

from __future__ import annotations

import statistics
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from ell_core.annotation import Annotation
from ell_experiments.bench.label_curves import Views, curves
from ell_experiments.bench.measure import Measurement, SuiteSettings
from ell_experiments.config import LoopConfig
from ell_experiments.loop import Walk
from ell_sim_bridge.scenes import expand_scenes, open_world
from ell_sim_bridge.world import World

PLANNERS = ("views", "paper")
INPUTS = "rgbd+memory"


class Settings(SuiteSettings):
    """The runs to make. The scenes are `houses:test` unless given."""

    labels: int = Field(20, ge=1)
    """Labels for each planner in each scene."""
    size: int = 256
    """Width and height of the images."""


def run(settings: Settings) -> Iterator[Measurement]:
    config = LoopConfig(
        scene=settings.scene or ("house:0" if settings.quick else "houses:test",),
        image_width=settings.size,
        image_height=settings.size,
    )
    labels, reference_views = settings.labels, 32
    if settings.quick:
        config = config.replace(steps=10, image_width=64, image_height=64)
        labels, reference_views = 1, 1
    scores: dict[str, list[float]] = {planner: [] for planner in PLANNERS}
    for scene in expand_scenes(config):
        with open_world(scene, config) as world:
            for planner in PLANNERS:
                labelled = _labels_along(config.replace(planner=planner), world, labels)
                views = Views(world.name, labelled, world.reference_views(reference_views))
                miou = curves(config, views, [INPUTS], [len(labelled)])[INPUTS][len(labelled)]
                scores[planner].append(miou)
                yield Measurement(f"{planner}: {len(labelled)} labels", world.name, miou, "mIoU")
    for planner, mious in scores.items():
        yield Measurement(
            f"{planner}: mean", f"{len(mious)} scenes", statistics.mean(mious), "mIoU"
        )


def _labels_along(config: LoopConfig, world: World, count: int) -> list[Annotation]:
    """What the uniform agent would ask for, with its interval fitted to the walk's length."""
    walk = Walk(config, world)
    poses = [world.base]
    while not walk.plan.finished and walk.moves < config.steps:
        walk.move(walk.plan.follow)
        poses.append(world.base)
    labelled = []
    for step in np.linspace(0, len(poses), count, endpoint=False).astype(int):
        world.reset(0, poses[step])
        if (truth := world.truth()) is not None:
            labelled.append(truth)
    return labelled
