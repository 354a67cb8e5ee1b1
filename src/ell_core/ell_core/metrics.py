"""The paper's measures of segmentation and of exploration."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ell_core.annotation import Annotation
from ell_core.classes import ClassList
from ell_core.grid import FREE, OCCUPIED, OccupancyGrid

TOP_CLASSES = 10


def pixel_accuracy(predicted: np.ndarray, classes: ClassList, truth: Annotation) -> float:
    """The share of `truth`'s labelled pixels that labels in the ids of `classes` get right."""
    correct = truth.classes.translate(predicted, classes) == truth.labels
    return float(correct[truth.labels >= 0].mean())


def top_class_ious(
    predicted: Sequence[np.ndarray], classes: ClassList, truth: Sequence[Annotation]
) -> dict[str, float]:
    """IoU of the ten classes with the most pixels in `truth`, pooled over its views (section 3.3).

    The views share one class list. Pixels that the truth leaves unlabelled count for nothing.
    """
    true_classes = truth[0].classes
    confusion = np.zeros((257, 257), np.int64)  # ids shifted by one, so that 0 is "unlabelled"
    for labels, view in zip(predicted, truth, strict=True):
        pairs = (view.labels.astype(np.intp) + 1) * 257 + true_classes.translate(labels, classes)
        confusion += np.bincount(pairs.ravel() + 1, minlength=257**2).reshape(257, 257)
    confusion = confusion[1:]
    true, guessed, hit = confusion.sum(axis=1), confusion.sum(axis=0)[1:], confusion.diagonal(1)
    top = [i for i in np.argsort(-true, kind="stable")[:TOP_CLASSES].tolist() if true[i]]
    return {true_classes[i]: float(hit[i] / (true[i] + guessed[i] - hit[i])) for i in top}


def top_class_miou(
    predicted: Sequence[np.ndarray], classes: ClassList, truth: Sequence[Annotation]
) -> float:
    """The paper's mIoU: the mean of `top_class_ious`."""
    return float(np.mean(list(top_class_ious(predicted, classes, truth).values())))


def coverage(grid: OccupancyGrid, truth: OccupancyGrid) -> float:
    """The share of the truly reachable floor (`truth`'s free cells) that is mapped free."""
    return _share_mapped_free(grid, truth, FREE)


def false_free(grid: OccupancyGrid, truth: OccupancyGrid) -> float:
    """The share of true obstacle cells that is mapped free."""
    return _share_mapped_free(grid, truth, OCCUPIED)


def _share_mapped_free(grid: OccupancyGrid, truth: OccupancyGrid, state: int) -> float:
    centres_xy_m = truth.centre_xy_m(np.argwhere(truth.cells == state))
    return float(np.mean(grid.at(centres_xy_m) == FREE)) if len(centres_xy_m) else 0.0
