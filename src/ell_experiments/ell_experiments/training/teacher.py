"""The oracle that the policy imitates: what a label of each view was worth, judged in hindsight.

Refining on every view to measure its gain would cost too much. Instead, a label is credited with
the mistakes in other views that lie on surfaces which it shows, so every step is a lesson.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ell_core.annotation import Annotation
from ell_core.classes import ClassList
from ell_core.frame import DepthFrame, resize_nearest
from ell_core.metrics import TOP_CLASSES
from ell_policy.summary import GRID_CELLS

VIEWS = 96
"""More than an episode is scored on, since a few close-ups would drown the lesson in chance."""
SCORED_VIEWS, DRAWS = 32, 200
GRID_PX = 20
"""Each view is sampled on a grid of this side."""
SAME_SURFACE_M, SAME_SURFACE_PER_M = 0.08, 0.03
USUAL_FLOOR_M2 = 100.0
"""Gains are scaled to a building of this size. The robot cannot know how large its own is, and a
room should get the same care in a large one."""
REACH = 2.0
"""A label mends about this many times what it shows, since the learner generalises."""
HORIZON_STEPS = 40
IMPATIENCE = 1.0
"""What a better view will soon show too counts for (this gain / that gain) to this power."""


class Teacher:
    """Follows one episode. `see` each view; after a label, call `labelled` with the new guesses."""

    def __init__(
        self,
        views: Sequence[Annotation],
        predictions: Sequence[np.ndarray],
        classes: ClassList,
        floor_m2: float = USUAL_FLOOR_M2,
    ) -> None:
        frames = [view.frame.resized(GRID_PX, GRID_PX) for view in views]
        self._points_m = np.concatenate([frame.points_map_m().reshape(-1, 3) for frame in frames])
        self._truth, self._true_classes = _sample([v.labels for v in views]), views[0].classes
        self._weights = _weights(self._truth.reshape(len(views), -1)) * floor_m2 / USUAL_FLOOR_M2
        self._shown = np.zeros(len(self._truth), bool)
        self._visible: list[np.ndarray] = []
        self._stakes = self._stakes_of(predictions, classes)
        self._stakes_from = {0: self._stakes}

    def see(self, frame: DepthFrame) -> np.ndarray:
        """(GRID_CELLS, GRID_CELLS) mIoU that is lost to mistakes on what each cell shows."""
        points_m = frame.camera.inverse().apply(self._points_m)
        columns, rows = np.rint(frame.intrinsics.project(points_m))
        height, width = frame.intrinsics.shape
        visible = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        depth_m = frame.depth_m[rows[visible].astype(int), columns[visible].astype(int)]
        error_m = np.abs(depth_m - points_m[visible, 2])
        visible[visible] = error_m < SAME_SURFACE_M + SAME_SURFACE_PER_M * depth_m
        self._visible.append(visible)
        row, column = rows[visible] * GRID_CELLS // height, columns[visible] * GRID_CELLS // width
        cells = (row * GRID_CELLS + column).astype(int)
        return np.bincount(cells, self._stakes[visible], GRID_CELLS**2).reshape(GRID_CELLS, -1)

    def labelled(self, predictions: Sequence[np.ndarray], classes: ClassList) -> None:
        """The view last seen got a label."""
        self._shown |= self._visible[-1]
        self._stakes = self._stakes_from[len(self._visible)] = self._stakes_of(predictions, classes)

    def worths(self) -> np.ndarray:
        """(steps,) mIoU that a label would have added, less what waiting would have got as well."""
        worths = np.zeros(len(self._visible), np.float32)
        starts = [start for start in self._stakes_from if start < len(worths)]
        for start, end in zip(starts, [*starts[1:], len(worths)], strict=True):
            wrong = np.flatnonzero(self._stakes_from[start])
            stakes, truth = self._stakes_from[start][wrong], self._truth[wrong]
            seen = np.array([v[wrong] for v in self._visible[start : end + HORIZON_STEPS]])
            by_class = stakes[:, None] * (truth[:, None] == np.unique(truth))
            totals = by_class.sum(axis=0)
            gains = (1 - (1 - seen @ by_class / totals).clip(0) ** REACH) @ totals
            for step in np.flatnonzero(gains[: end - start]):
                later, shown = slice(step, step + 1 + HORIZON_STEPS), seen[step]
                best = (seen[later, shown] * gains[later, None]).max(axis=0)
                kept = np.average((gains[step] / best) ** IMPATIENCE, weights=stakes[shown])
                worths[start + step] = gains[step] * kept
        return worths

    def _stakes_of(self, predictions: Sequence[np.ndarray], classes: ClassList) -> np.ndarray:
        """The mIoU at stake in each point: none unless it is wrong and no label has shown it.

        Mending a point adds to its class's intersection, and takes from the guessed one's union.
        """
        truth, guess = self._truth, self._true_classes.translate(_sample(predictions), classes)
        view = np.arange(len(truth)) // GRID_PX**2
        true, guessed, hit = (
            np.bincount(ids % 257, minlength=257)
            for ids in (truth, guess[truth >= 0], truth[guess == truth])
        )
        unions = np.maximum(true + guessed - hit, 1)
        weights = self._weights * true / unions
        stakes = weights[view, truth] + weights[view, guess] * (hit / unions)[guess]
        return (stakes * ((guess != truth) & (truth >= 0) & ~self._shown)).astype(np.float32)


def _weights(truth: np.ndarray) -> np.ndarray:
    """(views, 257) what a point of a class in a view counts for in the mIoU, on average over the
    sets of views that an episode might be scored on. The last column serves `UNLABELLED`."""
    counts = np.array([np.bincount(view[view >= 0], minlength=257) for view in truth])
    weights, rng = np.zeros(counts.shape), np.random.default_rng(0)
    for _ in range(DRAWS):
        scored = rng.permutation(len(truth))[:SCORED_VIEWS]
        totals = counts[scored].sum(axis=0)
        top = np.argsort(-totals, kind="stable")[: min(TOP_CLASSES, np.count_nonzero(totals))]
        weights[np.ix_(scored, top)] += 1 / (DRAWS * len(top) * totals[top])
    return weights


def _sample(labels: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([resize_nearest(image, GRID_PX, GRID_PX).ravel() for image in labels])
