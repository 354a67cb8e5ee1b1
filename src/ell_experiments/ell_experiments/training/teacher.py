"""The oracle that the policy imitates: what a label of each view was worth, judged in hindsight.

Refining on every view to measure its gain would cost too much. Instead, a label is credited with
the mistakes in the reference views that lie on surfaces which it shows, so every step is a lesson.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ell_core.annotation import Annotation
from ell_core.classes import ClassList
from ell_core.frame import DepthFrame, resize_nearest
from ell_core.metrics import TOP_CLASSES

GRID_PX = 24
"""Each reference view is sampled on a grid of this side."""
SAME_SURFACE_M, SAME_SURFACE_PER_M = 0.08, 0.03
REACH = 2.0
"""A label mends about this many times what it shows, since the learner generalises."""
HORIZON_STEPS = 30
IMPATIENCE = 2.0
"""What a better view will soon show too counts for (this gain / that gain) to this power."""


class Teacher:
    """Follows one episode. `see` each view; after a label, call `labelled` with the new guesses."""

    def __init__(
        self, reference: Sequence[Annotation], predictions: Sequence[np.ndarray], classes: ClassList
    ) -> None:
        frames = [view.frame.resized(GRID_PX, GRID_PX) for view in reference]
        self._points_m = np.concatenate([frame.points_map_m().reshape(-1, 3) for frame in frames])
        self._truth, self._true_classes = (
            _sample([v.labels for v in reference]),
            reference[0].classes,
        )
        counts = np.bincount(self._truth[self._truth >= 0])
        self._top = np.argsort(-counts, kind="stable")[: min(TOP_CLASSES, np.count_nonzero(counts))]
        self._shown = np.zeros(len(self._truth), bool)
        self._visible: list[np.ndarray] = []
        self._stakes = {0: self._stakes_of(predictions, classes)}

    def see(self, frame: DepthFrame) -> None:
        points_m = frame.camera.inverse().apply(self._points_m)
        columns, rows = np.rint(frame.intrinsics.project(points_m))
        height, width = frame.intrinsics.shape
        visible = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        depth_m = frame.depth_m[rows[visible].astype(int), columns[visible].astype(int)]
        error_m = np.abs(depth_m - points_m[visible, 2])
        visible[visible] = error_m < SAME_SURFACE_M + SAME_SURFACE_PER_M * depth_m
        self._visible.append(visible)

    def labelled(self, predictions: Sequence[np.ndarray], classes: ClassList) -> None:
        """The view last seen got a label."""
        self._shown |= self._visible[-1]
        self._stakes[len(self._visible)] = self._stakes_of(predictions, classes)

    def worths(self) -> np.ndarray:
        """(steps,) mIoU that a label would have added, less what waiting would have got as well."""
        worths = np.zeros(len(self._visible), np.float32)
        starts = [start for start in self._stakes if start < len(worths)]
        for start, end in zip(starts, [*starts[1:], len(worths)], strict=True):
            wrong, stakes = self._stakes[start]
            seen = np.array([v[wrong] for v in self._visible[start : end + HORIZON_STEPS]], "f4")
            totals = stakes.sum(axis=0) + 1e-9
            gains = (1 - (1 - seen @ stakes / totals).clip(0) ** REACH) @ totals + 1e-9
            overlaps = (seen[: end - start] * stakes.sum(axis=1)) @ seen.T
            for step in range(end - start):
                later = slice(step, step + 1 + HORIZON_STEPS)
                shared = overlaps[step, later] / (overlaps[step, step] + 1e-9)
                lost = shared * (1 - np.minimum(gains[step] / gains[later], 1) ** IMPATIENCE)
                worths[start + step] = gains[step] * (1 - lost.max())
        return worths

    def _stakes_of(
        self, predictions: Sequence[np.ndarray], classes: ClassList
    ) -> tuple[np.ndarray, np.ndarray]:
        """The wrong points that no label has shown, and the mIoU at stake in each, by true class.

        Mending a point adds to its class's intersection, and takes from the guessed one's union.
        """
        guess = self._true_classes.translate(_sample(predictions), classes)
        is_true = self._truth[:, None] == self._top
        is_guessed = (guess[:, None] == self._top) & (self._truth >= 0)[:, None]
        unions = (is_true | is_guessed).sum(axis=0)
        ious = (is_true & is_guessed).sum(axis=0) / unions
        wrong = np.flatnonzero((guess != self._truth) & (self._truth >= 0) & ~self._shown)
        stakes = (is_true[wrong] + is_guessed[wrong] * ious) @ (1 / unions) / len(self._top)
        by_class = self._truth[wrong, None] == np.unique(self._truth[wrong])
        return wrong, (stakes[:, None] * by_class).astype(np.float32)


def _sample(labels: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([resize_nearest(image, GRID_PX, GRID_PX).ravel() for image in labels])
