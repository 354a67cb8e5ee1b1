"""Generated houses: how fast they are made, and how hard they are to learn.

With `--scene`, the same learning curves are taken in those scenes too, and compared.
"""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from time import perf_counter

import numpy as np
from pydantic import Field

from ell_core.metrics import top_class_miou
from ell_experiments.bench.label_curves import Views, curves
from ell_experiments.bench.measure import Measurement, SuiteSettings
from ell_perception.config import PerceptionConfig
from ell_sim_bridge.houses.generate import build_house
from ell_sim_bridge.houses.splits import SPLITS

INPUTS = ("rgb", "rgbd+memory")
COLOUR_LEVELS = 16


class Settings(SuiteSettings):
    """Settings of the houses suite."""

    houses: int = Field(3, ge=1, le=len(SPLITS["val"]))
    """How many houses of houses:val to learn in."""
    labels: int = Field(20, ge=4)
    """Labelled views in each scene. Curves are scored at a quarter, half and all of them."""
    size: int = Field(256, ge=32)
    """Side of the images, in pixels."""


def run(settings: Settings) -> Iterator[Measurement]:
    if settings.quick:
        settings = settings.replace(houses=1, labels=4, size=64)
    yield from _generation(SPLITS["val"][: 1 if settings.quick else None])
    generated = _difficulty([f"house:{s}" for s in SPLITS["val"][: settings.houses]], settings)
    given = _difficulty(settings.scene, settings)
    for feature, miou in generated.items():
        yield Measurement(feature, f"{settings.houses} generated", miou, "mIoU")
        if given:
            yield Measurement(feature, f"{len(settings.scene)} given", given[feature], "mIoU")
    if given:
        gaps = [abs(generated[feature] - given[feature]) for feature in given]
        yield Measurement("largest gap", "generated against given", max(gaps), "mIoU")


def _generation(seeds: Sequence[int]) -> Iterator[Measurement]:
    build_house(seeds[0])  # compiles the light baker
    rows = []
    for seed in seeds:
        start = perf_counter()
        house = build_house(seed)
        taken_s, meshes = perf_counter() - start, house.scene.meshes
        classes = len(np.unique(np.concatenate([mesh.labels for mesh in meshes])))
        area_m2 = sum(room.area_m2 for room in house.rooms)
        rows.append((area_m2, taken_s, sum(len(mesh.faces) for mesh in meshes), classes))
    for area_m2, taken_s, triangles, classes in sorted({min(rows), max(rows)}):
        case = f"{area_m2:.0f} m2, {triangles:,} triangles, {classes} classes"
        yield Measurement("generate a house", case, taken_s, "s")


def _difficulty(scenes: Sequence[str], settings: Settings) -> dict[str, float]:
    """Mean mIoU over the scenes, by what was learned from how many labels."""
    config = PerceptionConfig(backbone="resnet18" if settings.quick else None)
    counts = [settings.labels // part for part in (4, 2, 1)]
    scores: dict[str, list[float]] = {}
    for scene in scenes:
        views = Views.of(scene, settings.size, settings.labels, quick=settings.quick)
        scores.setdefault(f"colour alone, {settings.labels} labels", []).append(colour_miou(views))
        for inputs, curve in curves(config, views, INPUTS, counts).items():
            for count, miou in curve.items():
                scores.setdefault(f"{inputs}, {count} labels", []).append(miou)
    return {feature: statistics.mean(values) for feature, values in scores.items()}


def colour_miou(views: Views) -> float:
    """The score of a table that gives each colour the class that it was most often labelled."""

    def bins(rgb: np.ndarray) -> np.ndarray:
        return rgb // (256 // COLOUR_LEVELS) @ COLOUR_LEVELS ** np.arange(3)

    votes = np.zeros((COLOUR_LEVELS**3, 256))
    for view in views.labelled:
        labelled = view.labels >= 0
        np.add.at(votes, (bins(view.frame.rgb[labelled]), view.labels[labelled]), 1)
    votes += votes.sum(axis=0) / votes.sum()  # an unseen colour takes the commonest class
    table = votes.argmax(axis=1).astype(np.int16)
    predicted = [table[bins(view.frame.rgb)] for view in views.reference]
    return top_class_miou(predicted, views.reference[0].classes, views.reference)
