"""The first labels of one episode with the prediction before and after each, for Figures 4 to 6."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ell_core.annotation import Annotation
from ell_core.files import replacing
from ell_core.frame import Frame
from ell_experiments.episode_log import EpisodeLog
from ell_experiments.labels import LabelSource
from ell_perception.perception import Perception

SHOWN_LABELS = 6
PICTURES = ("image", "truth", "before", "after")


class Showcase(LabelSource):
    """Answers as the scene does, and keeps pictures of the first answers."""

    def __init__(self, perception: Perception) -> None:
        super().__init__(perception)
        self._pictures: list[list[np.ndarray]] = []

    def request(self, frame: Frame, truth: Callable[[], Annotation | None]) -> None:
        annotation = truth() if len(self._pictures) < SHOWN_LABELS else None
        if annotation is None:
            super().request(frame, truth)
            return
        before = self.perception.segment(frame)
        super().request(frame, truth)
        classes = self.perception.classes
        given = classes.translate(annotation.labels, annotation.classes)
        coloured = classes.palette()[np.stack([given, before, self.perception.segment(frame)])]
        self._pictures.append([frame.rgb, *coloured])

    def save(self, path: Path, log: EpisodeLog) -> None:
        places = list(log.places.values())[:SHOWN_LABELS]
        if not places or log.grid is None:
            return
        with replacing(path) as scratch:
            np.savez_compressed(
                scratch,
                pictures=np.array(self._pictures),
                labels_xy_yaw=[(p.x, p.y, p.yaw) for p in places],
                path_xy_m=[(step.x, step.y) for step in log.steps[: places[-1].step + 1]],
                cells=log.grid.cells,
                origin_xy_m=log.grid.origin_xy_m,
                cell_m=log.grid.cell_m,
            )
