"""Accuracy of the fast learner and of the paper's, on the same labels and reference views.

The paper's side takes the better part of an hour on a CPU. It is kept on disk as it goes.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ell_experiments.bench.label_curves import Views, curves, kept_curve, scenes_of
from ell_experiments.bench.measure import Measurement, SuiteSettings
from ell_perception.config import INPUTS, PerceptionConfig


class Settings(SuiteSettings):
    """The size of the comparison."""

    size: int = 128
    """Width and height of the views."""
    curves: Path | None = None
    """Where the paper learner's progress is kept; by default in the user's cache folder."""


def run(settings: Settings) -> Iterator[Measurement]:
    quick = settings.quick
    size, labels = (32, 2) if quick else (settings.size, 20)
    houses = [Views.of(scene, size, labels, quick) for scene in scenes_of(settings, 3)]
    paper = PerceptionConfig(learner="paper")
    if quick:
        paper = paper.replace(backbone="nine_layer", paper_max_iterations=2)
    kept = [kept_curve(paper, views, settings.curves) for views in houses]
    found = {"paper, rgb": [[point["miou"] for point in curve] for curve in kept]}
    for backbone in ("resnet18",) if quick else ("dinov2", "resnet50"):
        config = PerceptionConfig.parse({"backbone": backbone})
        for views in houses:
            for inputs, curve in curves(config, views, INPUTS, range(1, labels + 1)).items():
                found.setdefault(f"fast, {backbone}, {inputs}", []).append(list(curve.values()))
    where = f"{len(houses)} houses, {size}x{size}"
    for name, by_house in found.items():
        mean = np.mean(by_house, axis=0)
        for count in (labels,) if quick else (5, 10, 20):
            yield Measurement(name, f"{count} labels, {where}", mean[count - 1], "mIoU")
        yield Measurement(name, f"mean over labels 1-{labels}, {where}", mean.mean(), "mIoU")
