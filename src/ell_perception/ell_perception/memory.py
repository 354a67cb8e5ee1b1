"""The 3D label memory: a label given once is found again wherever its surface is seen."""

from __future__ import annotations

import numpy as np

from ell_core.annotation import Annotation
from ell_core.classes import UNLABELLED
from ell_core.frame import DepthFrame
from ell_perception.voxels import STRIKES_TO_GO, Voxels, grown, strided

VOXEL_M = 0.05
RECALL_PIXELS = 128 * 128
"""Enough look-ups for a vote in every small region of a view."""
_UNSEEN = -2
"""A voxel that no labelled view shows; `UNLABELLED` is one that a view showed and left blank."""


class LabelMemory:
    """The labels of one building. Where two disagree, the later one holds."""

    def __init__(self) -> None:
        self.voxels = Voxels(VOXEL_M)
        self._labels = np.full(1, _UNSEEN, np.int16)  # the last entry is spare, and serves row -1
        self._void_up_to = np.full(1, -1, np.int32)
        """By row, the newest key that was given before the surface was seen to have gone."""
        self._footprints: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        """By key, the rows that a label covers and its class in each."""

    def add(self, key: int, annotation: Annotation) -> None:
        """Keys must rise."""
        self._settle()
        rows = self.voxels.add(annotation.frame)
        self._labels = grown(self._labels, len(self.voxels.strikes) + 1, _UNSEEN)
        self._void_up_to = grown(self._void_up_to, len(self._labels), -1)
        self._footprints[key] = _majority(rows[rows >= 0], annotation.labels[rows >= 0])
        self.voxels.strikes[self._footprints[key][0]] = 0
        self._paint(key)

    def remove(self, key: int) -> None:
        """Forget a label; earlier ones that it covered show again."""
        self._settle()
        self._footprints.pop(key, None)
        self._repaint()

    def keys(self, frame: DepthFrame) -> np.ndarray:
        """What `recall` needs of a view. It holds for any memory, so it can be kept."""
        return self.voxels.keys(strided(frame, RECALL_PIXELS))

    def recall(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A view's remembered labels, and where a labelled view showed it, even if left blank."""
        if not self.voxels.count:
            return np.full(keys.shape, UNLABELLED, np.int16), np.zeros(keys.shape, bool)
        rows = self.voxels.find(keys)
        labels = self._labels.take(rows)
        labels[self.voxels.strikes.take(rows) > 0] = _UNSEEN
        return np.maximum(labels, UNLABELLED), labels != _UNSEEN

    def labelled_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of `voxels` that hold a label now, and those labels."""
        count = self.voxels.count
        rows = np.flatnonzero((self._labels[:count] >= 0) & (self.voxels.strikes[:count] == 0))
        return rows, self._labels[rows]

    def gone(self) -> tuple[np.ndarray, np.ndarray]:
        """Voxels whose surface has moved away, and the newest key that each one voids."""
        self._settle()
        rows = np.flatnonzero(self._void_up_to >= 0)
        return self.voxels.keys_of(rows), self._void_up_to[rows]

    def restore_gone(self, voxel_keys: np.ndarray, void_up_to: np.ndarray) -> None:
        """Take back what `gone` returned, once the labels have been added again."""
        rows = self.voxels.find(voxel_keys)
        self._void_up_to[rows[rows >= 0]] = void_up_to[rows >= 0]
        self._repaint()

    def _settle(self) -> None:
        """Void the labels of struck-out voxels, before the set of labels changes."""
        rows = np.flatnonzero(self.voxels.strikes[: self.voxels.count] >= STRIKES_TO_GO)
        self._void_up_to[rows] = next(reversed(self._footprints), -1)
        self._labels[rows] = _UNSEEN
        self.voxels.strikes[rows] = 0

    def _repaint(self) -> None:
        self._labels[:] = _UNSEEN
        for key in self._footprints:
            self._paint(key)

    def _paint(self, key: int) -> None:
        rows, labels = self._footprints[key]
        writes = (self._void_up_to[rows] < key) & ((labels >= 0) | (self._labels[rows] < 0))
        self._labels[rows[writes]] = labels[writes]


def _majority(rows: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct row and its commonest class. One click outweighs any blank pixels."""
    pairs, counts = np.unique(rows.astype(np.int64) * 257 + labels + 1, return_counts=True)
    rows, labels = pairs // 257, pairs % 257 - 1
    order = np.lexsort((np.where(labels < 0, 0, counts), rows))
    best = order[np.diff(rows[order], append=-1) != 0]
    return rows[best].astype(np.int32), labels[best].astype(np.int16)
