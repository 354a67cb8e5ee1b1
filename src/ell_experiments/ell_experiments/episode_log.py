"""What happened in one episode, and the scores that follow from it. Both hosts feed it alike."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ell_core import metrics
from ell_core.actions import ActionResult, EndReason, Outcome
from ell_core.annotation import Annotation
from ell_core.classes import ClassList
from ell_core.frame import Viewpoint
from ell_core.grid import OccupancyGrid


class Step(NamedTuple):
    """A row of `steps.csv`: an action, and the robot's pose and map after it."""

    step: int
    action: str
    x: float
    y: float
    yaw: float
    explored_m2: float
    outcome: str


class LabelPlace(NamedTuple):
    step: int
    x: float
    y: float
    yaw: float
    explored_m2: float


class EpisodeLog:
    """Kept in memory; `EpisodeRecorder` also keeps it on disk."""

    def __init__(
        self,
        scene: str,
        reference: Sequence[Annotation] = (),
        floor_truth: OccupancyGrid | None = None,
        source: Mapping[str, str | int] | None = None,
    ) -> None:
        self.scene, self.reference, self.source = scene, reference, dict(source or {})
        self.steps: list[Step] = []
        self.places: dict[int, LabelPlace] = {}
        """Where each label was taken, by label id."""
        self.mious: dict[str, dict[int, float]] = {}
        """mIoU by inputs, then by the number of labels given so far in this episode."""
        self.predictions: Sequence[np.ndarray] = ()
        """The latest segmentation of the reference views, in the ids of `classes`."""
        self.classes = ClassList()
        self.stage_seconds: dict[str, float] = {}
        """Time by stage. `refine` is the time spent on labels."""
        self.grid: OccupancyGrid | None = None
        self.end_reason = EndReason.INTERRUPTED
        self.floor_truth = floor_truth
        self._inputs: str | None = None
        self._started_s = time.monotonic()
        self._seconds = 0.0

    def add_step(self, view: Viewpoint, result: ActionResult | None, explored_m2: float) -> None:
        """With no `result`, the robot was moved by someone else."""
        action = result.action.name.lower() if result else "observe"
        outcome = (result.outcome if result else Outcome.DONE).name.lower()
        pose = (*view.base.xy_m, view.base.yaw_rad)
        self.steps.append(Step(len(self.steps), action, *pose, explored_m2, outcome))

    def put_label(self, label_id: int, annotation: Annotation) -> None:
        """Add a label, or replace the one with this id."""
        base = annotation.frame.base
        step = max(len(self.steps) - 1, 0)
        place = LabelPlace(step, *base.xy_m, base.yaw_rad, self._explored_m2())
        self.places.setdefault(label_id, place)

    def remove_label(self, label_id: int) -> None:
        self.places.pop(label_id, None)

    def score(self, predictions: Mapping[str, Sequence[np.ndarray]], classes: ClassList) -> None:
        """Score segmentations of the reference views, by inputs; the run's own come first."""
        for inputs, labels in predictions.items():
            miou = metrics.top_class_miou(labels, classes, self.reference)
            self.mious.setdefault(inputs, {})[len(self.places)] = miou
        self._inputs = next(iter(predictions))
        self.predictions, self.classes = predictions[self._inputs], classes

    def end(self, reason: EndReason, grid: OccupancyGrid | None) -> None:
        self.end_reason = reason
        self.grid = grid.cropped(margin=4) if grid else None
        self._seconds = time.monotonic() - self._started_s

    def curve(self, inputs: str | None = None) -> list[float | None]:
        """mIoU after 1, 2, ... labels. None where several labels arrived between two scorings."""
        mious = self.mious.get(inputs or self._inputs or "")
        return [mious.get(n + 1) for n in range(len(self.places))] if mious else []

    def summary(self) -> dict[str, Any]:
        """This episode's entry in `summary.json`."""
        grid, truth = self.grid, self.floor_truth
        own = self.mious.get(self._inputs or "", {})
        return {
            "scene": self.scene,
            "source": self.source,
            "steps": len(self.steps),
            "annotations": len(self.places),
            "collisions": sum(step.outcome == "bumped" for step in self.steps),
            "explored_m2": round(grid.free_m2, 4) if grid else 0.0,
            "coverage": metrics.coverage(grid, truth) if grid and truth else None,
            "false_free": metrics.false_free(grid, truth) if grid and truth else None,
            "end_reason": self.end_reason.value,
            "inputs": self._inputs,
            "miou": own.get(len(self.places)),
            "miou_at_start": own.get(0),
            "miou_after_annotation": self.curve(),
            "by_inputs": {
                inputs: {
                    "miou": m.get(len(self.places)),
                    "miou_after_annotation": self.curve(inputs),
                }
                for inputs, m in self.mious.items()
            },
            "class_iou": metrics.top_class_ious(self.predictions, self.classes, self.reference)
            if self.predictions
            else None,
            "seconds": round(self._seconds, 3),
            "refine_seconds": round(self.stage_seconds.get("refine", 0.0), 3),
            "stage_seconds": {stage: round(s, 3) for stage, s in self.stage_seconds.items()},
        }

    def status(self) -> str:
        """How far the episode has come, for a progress bar."""
        miou = self.mious.get(self._inputs or "", {}).get(len(self.places))
        score = "" if miou is None else f", mIoU {miou:.2f}"
        return f"{self._explored_m2():.0f} m2, {len(self.places)} labels{score}"

    def _explored_m2(self) -> float:
        return self.steps[-1].explored_m2 if self.steps else 0.0
