"""The fast learner's accuracy at full size: from whole masks, and from a few clicks."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ell_experiments.bench.label_curves import Views, curves, scenes_of
from ell_experiments.bench.measure import Measurement, SuiteSettings
from ell_perception.config import INPUTS, PerceptionConfig


class Settings(SuiteSettings):
    """The sparse labels."""

    clicks: int = 20
    """Labelled pixels in each view."""


def run(settings: Settings) -> Iterator[Measurement]:
    size, counts = (32, (2,)) if settings.quick else (256, (5, 10, 20))
    backbones = ("resnet18",) if settings.quick else ("dinov2", "resnet50")
    scenes = scenes_of(settings, 3)
    found: dict[tuple[str, str], list[float]] = {}
    for scene in scenes:
        views = Views.of(scene, size, counts[-1], settings.quick)
        cases = [(backbone, "labels", views) for backbone in backbones]
        for place, by_class in (("anywhere", False), ("on each class in turn", True)):
            kind = f"views of {settings.clicks} clicks {place}"
            cases.append((backbones[0], kind, views.clicked(settings.clicks, by_class)))
        for backbone, kind, given in cases:
            config = PerceptionConfig.parse({"backbone": backbone})
            for inputs, curve in curves(config, given, INPUTS, counts).items():
                for count, miou in curve.items():
                    found.setdefault((f"{backbone}, {inputs}", f"{count} {kind}"), []).append(miou)
    for (feature, case), values in found.items():
        where = f"{case}, {len(scenes)} houses, {size}x{size}"
        yield Measurement(f"fast, {feature}", where, float(np.mean(values)), "mIoU")
