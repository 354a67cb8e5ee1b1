"""Time for a frame and for a label, beside the paper's network in the same number format."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ell_experiments.bench.label_curves import Views, kept_curve, scenes_of
from ell_experiments.bench.measure import (
    Measurement,
    SuiteSettings,
    median_ms,
    processor_seconds,
    seconds,
)
from ell_perception.config import INPUTS, PerceptionConfig
from ell_perception.perception import Perception


class Settings(SuiteSettings):
    """Whether to wait for the paper's refinement."""

    paper_labels: bool = False
    """Also time the paper learner on five labels. It takes many minutes, and is kept on disk."""
    curves: Path | None = None
    """Where it is kept; by default in the user's cache folder."""


def run(settings: Settings) -> Iterator[Measurement]:
    quick = settings.quick
    size, labels = (32, 2) if quick else (256, 5)
    views = Views.of(scenes_of(settings, 1)[0], size, labels, quick)
    fast = PerceptionConfig(backbone="resnet18" if quick else None)
    paper = PerceptionConfig(learner="paper", backbone="nine_layer" if quick else None)
    yield from _frames(fast, paper, views, f"{size}x{size}")
    case = f"{size}x{size}, mean of the first {labels}, processor time"
    perception = Perception(fast)
    views.enter(perception)
    learning = (
        partial(perception.learn, replace(v, frame=replace(v.frame))) for v in views.labelled
    )
    fast_s = statistics.mean(map(processor_seconds, learning))
    yield Measurement("learn a label, fast", case, 1000 * fast_s, "ms")
    if settings.paper_labels:
        paper_s = statistics.mean(
            p["processor_s"] for p in kept_curve(paper, views, settings.curves)
        )
        yield Measurement("learn a label, paper", case, 1000 * paper_s, "ms")
        yield Measurement("learn a label, paper / fast", case, paper_s / fast_s, "times")
    yield from _stage(perception, views, f"{size}x{size}")


def _frames(
    fast: PerceptionConfig, paper: PerceptionConfig, views: Views, case: str
) -> Iterator[Measurement]:
    """The learners take turns on each frame, so that other load on the machine slows both alike."""
    for precision in ("auto", "float32"):
        models = {
            "fast": Perception(fast.replace(precision=precision)),
            "paper": Perception(paper.replace(precision=precision, paper_max_iterations=1)),
        }
        for model in models.values():
            model.learn(views.labelled[0])
        for clock, timer in (("wall", seconds), ("processor", processor_seconds)):
            turns = [
                [timer(partial(model.segment, replace(view.frame))) for model in models.values()]
                for view in views.reference  # a copy of a frame finds nothing in the caches
            ]
            fast_s, paper_s = map(statistics.median, zip(*turns, strict=True))
            where = f"{case}, precision {precision}, {clock} time"
            yield Measurement("segment a frame, fast", where, 1000 * fast_s, "ms")
            yield Measurement("segment a frame, paper", where, 1000 * paper_s, "ms")
            yield Measurement("segment a frame, paper / fast", where, paper_s / fast_s, "times")


def _stage(perception: Perception, views: Views, case: str) -> Iterator[Measurement]:
    frames = [view.frame for view in views.reference]
    observe, percept = [], []
    for frame in frames:
        observe.append(seconds(partial(perception.observe, frame)))
        percept.append(seconds(perception.percept))
    yield Measurement("observe", f"{case}, all views new", 1000 * statistics.median(observe), "ms")
    yield Measurement("percept", case, 1000 * statistics.median(percept), "ms")
    probe, case = perception.probe(frames), f"{len(frames)} views"
    for inputs in INPUTS:
        yield Measurement(
            f"segment again, {inputs}", case, median_ms(probe.segment, [inputs] * 5), "ms"
        )
    yield Measurement("semantic cloud", case, 1000 * seconds(perception.semantic_cloud), "ms")
