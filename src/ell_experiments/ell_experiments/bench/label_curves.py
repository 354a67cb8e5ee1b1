"""What the perception suites share: labelled views of a scene, and mIoU after each label."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ell_core.annotation import Annotation
from ell_core.classes import UNLABELLED
from ell_core.files import read_json, write_json
from ell_core.metrics import top_class_miou
from ell_experiments.bench.measure import SuiteSettings, processor_seconds
from ell_perception.config import PerceptionConfig
from ell_perception.perception import Perception
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.scenes import expand_scenes, open_world


def scenes_of(settings: SuiteSettings, count: int, quick_count: int = 1) -> list[str]:
    """The scenes that the user gave, or else the first test houses."""
    scenes = expand_scenes(WorldConfig(scene=settings.scene or ("houses:test",)))
    return scenes if settings.scene else scenes[: quick_count if settings.quick else count]


@dataclass(frozen=True)
class Views:
    """Random views to learn from, and the reference views to score on."""

    name: str
    labelled: list[Annotation]
    reference: list[Annotation]

    @classmethod
    def of(cls, scene: str, size: int, labels: int, quick: bool = False) -> Views:
        with open_world(scene, WorldConfig(image_width=size, image_height=size)) as world:
            world.reset(0)
            views = list(world.random_views(labels, 0))
            return cls(world.name, views, world.reference_views(2 if quick else 32))

    def clicked(self, clicks: int, by_class: bool = False) -> Views:
        """The same views with only that many pixels labelled in each.

        They fall anywhere, or `by_class` on each class in turn, as a person's clicks would.
        """
        rng, sparse = np.random.default_rng(0), []
        for view in self.labelled:
            pixels = rng.permutation(np.flatnonzero(view.labels >= 0))
            if by_class:
                ids, turn = view.labels.flat[pixels], np.zeros(len(pixels))
                for class_id, count in zip(*np.unique(ids, return_counts=True), strict=True):
                    turn[ids == class_id] = np.arange(count)
                pixels = pixels[np.argsort(turn, kind="stable")]
            pixels = pixels[:clicks]
            labels = np.full_like(view.labels, UNLABELLED)
            labels.flat[pixels] = view.labels.flat[pixels]
            sparse.append(replace(view, labels=labels))
        return replace(self, labelled=sparse)

    def enter(self, perception: Perception) -> None:
        perception.begin_building(self.name, self.reference[0].classes)

    def miou(self, perception: Perception, inputs: str) -> float:
        predicted = perception.probe([view.frame for view in self.reference]).segment(inputs)
        return top_class_miou(predicted, perception.classes, self.reference)


def curves(
    config: PerceptionConfig, views: Views, inputs: Iterable[str], scored: Iterable[int]
) -> dict[str, dict[int, float]]:
    """For each of `inputs`, mIoU by number of labels, at the numbers in `scored`."""
    perception, scored = Perception(config), set(scored)
    views.enter(perception)
    result: dict[str, dict[int, float]] = {name: {} for name in inputs}
    for count, view in enumerate(views.labelled, 1):
        perception.learn(view)
        if count in scored:
            for name, curve in result.items():
                curve[count] = views.miou(perception, name)
    return result


def kept_curve(
    config: PerceptionConfig, views: Views, folder: Path | None
) -> list[dict[str, float]]:
    """`miou` (rgb) and `processor_s` of each refinement, for a learner too slow to run twice.

    Progress is kept in `folder` under a hash of the settings and the first views, so a run that
    was stopped goes on where it was, and a finished one is only read.
    """
    digest = hashlib.sha256(config.model_dump_json(exclude_defaults=True).encode())
    for view in (views.labelled[0], views.reference[0]):
        digest.update(view.frame.rgb.tobytes() + view.labels.tobytes())
    folder = (folder or user_cache_path("ell") / "curves") / digest.hexdigest()[:16]
    record = folder / "curve.json"
    points = read_json(record)["points"] if record.is_file() else []
    if len(points) < len(views.labelled):
        saved = folder / f"model_{len(points)}"
        perception = Perception(config.replace(model=saved if points else None, same_building=True))
        views.enter(perception)
        for view in views.labelled[len(points) :]:
            taken = processor_seconds(partial(perception.learn, view))
            points.append({"miou": views.miou(perception, "rgb"), "processor_s": taken})
            perception.save(folder / f"model_{len(points)}")
            write_json(record, {"format": 1, "scene": views.name, "points": points})
            shutil.rmtree(folder / f"model_{len(points) - 1}", ignore_errors=True)
    return points[: len(views.labelled)]
