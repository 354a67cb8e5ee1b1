"""Learning over many buildings: forgetting, transfer, and cost up to a thousand labels."""

from __future__ import annotations

import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from ell_experiments.bench.label_curves import Views, curves, scenes_of
from ell_experiments.bench.measure import (
    Measurement,
    SuiteSettings,
    memory_mib,
    processor_seconds,
    seconds,
)
from ell_perception.config import INPUTS, PerceptionConfig
from ell_perception.perception import Perception


class Settings(SuiteSettings):
    """Which half to run."""

    part: Literal["both", "transfer", "scale"] = "both"
    """transfer: five buildings of 20 labels. scale: 18 buildings of 56."""


def run(settings: Settings) -> Iterator[Measurement]:
    config = PerceptionConfig(backbone="resnet18" if settings.quick else None)
    if settings.part != "scale":
        yield from _transfer(config, settings)
    if settings.part != "transfer":
        yield from _scale(config, settings)


def _transfer(config: PerceptionConfig, settings: Settings) -> Iterator[Measurement]:
    size, labels, early = (32, 2, 1) if settings.quick else (256, 20, 5)
    scenes = scenes_of(settings, 5, quick_count=2)
    perception, first = Perception(config), None
    lifelong: dict[str, list[float]] = {inputs: [] for inputs in INPUTS}
    episodic: dict[str, list[float]] = {inputs: [] for inputs in INPUTS}
    for scene in scenes:
        views = Views.of(scene, size, labels, settings.quick)
        views.enter(perception)
        for count, view in enumerate(views.labelled, 1):
            perception.learn(view)
            if first and count == early:
                few = Views(views.name, views.labelled[:early], views.reference)
                for inputs, curve in curves(config, few, INPUTS, [early]).items():
                    lifelong[inputs].append(views.miou(perception, inputs))
                    episodic[inputs].append(curve[early])
        if first is None or scene == scenes[-1]:
            case = f"after {len(scenes) - 1} more" if first else "on leaving it"
            first = first or views
            for inputs in INPUTS[:2]:
                yield Measurement(
                    f"first building, {inputs}", case, first.miou(perception, inputs), "mIoU"
                )
    case = f"{early} labels, mean of {len(scenes) - 1} buildings"
    for inputs in INPUTS if len(scenes) > 1 else ():
        for name, values in (("lifelong", lifelong), ("episodic", episodic)):
            yield Measurement(
                f"new building, {name}, {inputs}", case, statistics.mean(values[inputs]), "mIoU"
            )


def _scale(config: PerceptionConfig, settings: Settings) -> Iterator[Measurement]:
    size, each, buildings = (32, 2, 2) if settings.quick else (256, 56, 18)
    marks = (2, 4) if settings.quick else (100, 300, 1000)
    scenes = scenes_of(settings, buildings, quick_count=buildings)
    with tempfile.TemporaryDirectory(prefix="ell-bench-") as scratch:
        folder, times = Path(scratch) / "model", []
        perception = Perception(config, folder)
        for number in range(buildings):
            views = Views.of(scenes[number % len(scenes)], size, each, quick=True)
            views.enter(perception)
            for view in views.labelled:
                times.append(processor_seconds(partial(perception.learn, view)))
                if len(times) in marks:
                    case = f"at {len(times)} labels in {number + 1} buildings"
                    yield Measurement(
                        "store and learn a label, processor time",
                        case,
                        1000 * statistics.median(times[-30:]),
                        "ms",
                    )
                    yield Measurement("memory", case, memory_mib(), "MiB")
        case = f"{len(times)} labels"
        perception.delete_label(perception.label_ids()[-1])
        yield Measurement(
            "unlearn a label, processor time",
            case,
            1000 * processor_seconds(perception.refine),
            "ms",
        )
        perception.save()
        yield Measurement(
            "open the model", case, 1000 * seconds(lambda: Perception(config, folder)), "ms"
        )
        size_mib = sum(path.stat().st_size for path in folder.rglob("*.*")) / 2**20
        yield Measurement("model folder", case, size_mib, "MiB")
