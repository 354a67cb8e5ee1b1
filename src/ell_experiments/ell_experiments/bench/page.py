"""The labelling page over HTTP: how soon a click is saved and learned, and how much it marks."""

from __future__ import annotations

import json
import statistics
import tempfile
import time
import urllib.request
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from ell_annotator.config import AnnotatorConfig
from ell_core.annotation import Annotation
from ell_core.metrics import pixel_accuracy
from ell_experiments.bench.measure import Measurement, SuiteSettings, seconds
from ell_experiments.human import HumanLabels
from ell_perception.config import PerceptionConfig
from ell_perception.perception import Perception
from ell_sim_bridge.config import WorldConfig
from ell_sim_bridge.scenes import open_world

CLICKS = 10
"""On each frame."""
SIZES = ((256, 256), (640, 480))


class Settings(SuiteSettings):
    """The labelling page."""

    frames: int = 4
    """Frames that are labelled in each scene, at each size."""
    earlier_labels: int = 0
    """Labels that the model has had before the first click."""


def run(settings: Settings) -> Iterator[Measurement]:
    for scene in settings.scene or ("house:77",):
        for width, height in ((64, 64),) if settings.quick else SIZES:
            config = WorldConfig(image_width=width, image_height=height)
            count = settings.earlier_labels + (1 if settings.quick else settings.frames)
            with open_world(scene, config) as world:
                world.reset(0)
                views = list(world.random_views(count, seed=0))
            for (feature, unit), values in _label(settings, views).items():
                typical = statistics.fmean if unit == "%" else statistics.median
                yield Measurement(feature, f"{world.name} {width}x{height}", typical(values), unit)


def _label(settings: Settings, views: list[Annotation]) -> dict[tuple[str, str], list[float]]:
    figures: dict[tuple[str, str], list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        config = PerceptionConfig(backbone="resnet18" if settings.quick else None)
        perception = Perception(config, Path(folder, "model"))
        perception.begin_building("bench", views[0].classes)
        for truth in views[: settings.earlier_labels]:
            perception.learn(truth)
        with closing(
            HumanLabels(AnnotatorConfig(page_port=0, label_wait_s=0), perception)
        ) as human:
            for truth in views[settings.earlier_labels :]:
                for feature, unit, value in _label_frame(
                    human, truth.in_classes(perception.classes)
                ):
                    figures[feature, unit].append(value)
    return figures


def _label_frame(human: HumanLabels, truth: Annotation) -> Iterator[tuple[str, str, float]]:
    """Clicks in the middle of the largest area that is still unmarked, with its true class."""
    human.request(truth.frame, lambda: None)
    sheet = human.desk.sheets()[-1]
    call, route = partial(_call, human.url), f"sheets/{sheet.key}"
    opening_s = sum(seconds(partial(call, f"{route}/{p}")) for p in ("photo", "marks", "guess"))
    yield "open a frame with its guess (web page)", "ms", 1000 * opening_s
    for _ in range(CLICKS):
        row, column = _deepest_rc(np.where(sheet.labels < 0, truth.labels, -1))
        class_id = int(truth.labels[row, column])
        click = {"tool": "surface", "class_id": class_id, "points": [[column, row]]}
        preview_s = seconds(partial(call, f"{route}/surface", click))
        yield "preview of a click (web page)", "ms", 1000 * preview_s
        start_s = time.perf_counter()
        call(f"{route}/edits", click)
        yield "click until saved (web page)", "ms", 1000 * (time.perf_counter() - start_s)
        state = json.loads(call("state"))
        while state["learning"]:
            state = json.loads(call(f"state?after={state['edition']}"))
        call(f"{route}/guess")
        yield "click until the new guess (web page)", "ms", 1000 * (time.perf_counter() - start_s)
    marks, known = sheet.labels, truth.labels >= 0
    right, wrong = marks == truth.labels, (marks != truth.labels) & (marks >= 0)
    accuracy = pixel_accuracy(human.desk.guess(sheet.key)[1], truth.classes, truth)
    yield f"pixels marked rightly by {CLICKS} clicks", "%", 100 * right[known].mean()
    yield f"pixels marked wrongly by {CLICKS} clicks", "%", 100 * wrong[known].mean()
    yield f"pixels guessed rightly after {CLICKS} clicks", "%", 100 * accuracy


def _deepest_rc(labels: np.ndarray) -> tuple[int, int]:
    """The pixel that is furthest from an edge of its class."""
    inside = (ndimage.minimum_filter(labels, 3) == ndimage.maximum_filter(labels, 3)) & (
        labels >= 0
    )
    depth = ndimage.distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
    return divmod(int((depth + (labels >= 0)).argmax()), labels.shape[1])


def _call(url: str, route: str, body: dict[str, Any] | None = None) -> bytes:
    root, _, token = url.partition("?token=")
    request = urllib.request.Request(
        f"{root}api/{route}",
        json.dumps(body).encode() if body else None,
        {"Content-Type": "application/json", "Authorization": f"Bearer {token}"},
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return response.read()
