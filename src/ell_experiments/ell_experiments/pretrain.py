"""The baseline of section 4.3: a model trained on random views of other buildings."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ell_core.seeds import episode_seed
from ell_experiments.config import LoopConfig
from ell_perception.perception import Perception
from ell_sim_bridge.scenes import open_world


def pretrain(
    config: LoopConfig, scenes: Sequence[str], views: int, folder: Path | None = None
) -> Perception:
    """Learn `views` labelled views in all, spread evenly over `scenes`, in one refinement.

    The views wait in `folder`, or without one in memory (0.15 MB each at 256x256). The model that
    is returned stands in a new building, so no training scene's 3D memory is left.
    """
    perception = Perception(config.replace(episodic=False), folder)
    for number, scene in enumerate(scenes):
        count = len(range(number, views, len(scenes)))
        if count == 0:
            break
        with open_world(scene, config) as world:
            seed = episode_seed(config.seed, world.name)
            world.reset(seed)
            perception.begin_building(world.name, world.classes)
            for view in world.random_views(count, seed):
                perception.submit_label(perception.pin(view.frame), view.labels, view.classes)
    perception.begin_building("after pre-training", None)
    perception.refine()
    return perception
