"""One frame that the agent asked about: its marks, their history, and the guesses shown for it."""

from __future__ import annotations

import zlib
from collections import deque
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ell_annotator.edits import Accept, Brush, Edit, Polygon, Spread, Step, patch_at, pixel_rc
from ell_annotator.surfaces import Surfaces
from ell_core.classes import UNLABELLED
from ell_core.errors import LabelError
from ell_core.frame import Frame

UNDO_DEPTH = 200
KEPT_NONCES = 100
KEPT_GUESSES = 32
"""An accept that was queued while the connection was down names a guess that is some models old."""

_surfaces = lru_cache(maxsize=2)(Surfaces)


class Sheet:
    """Label images are kept compressed, a few kilobytes each. The caller serialises edits."""

    def __init__(self, label_id: int, frame: Frame, labels: np.ndarray | None = None) -> None:
        self.label_id = label_id
        self.frame = frame
        self.key = f"{label_id}-{zlib.crc32(frame.rgb.tobytes()):08x}"
        """Names the picture too, so an edit left over from another run cannot land on it."""
        if labels is None:
            labels = np.full(frame.intrinsics.shape, UNLABELLED, np.int16)
        self._marks = _pack(labels)
        self.marked_share = float(np.mean(labels >= 0))
        self.is_open = not self.marked_share
        """Still in the queue."""
        self.revision = 0
        self._past: deque[bytes] = deque(maxlen=UNDO_DEPTH)
        self._future: list[bytes] = []
        self._guesses: dict[str, bytes] = {}
        self.nonces: tuple[str, ...] = ()
        """Of the latest edits."""

    @property
    def labels(self) -> np.ndarray:
        """(H, W) int16: only what the person marked or accepted."""
        return self._unpack(self._marks)

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def remember_guess(self, guess: np.ndarray) -> str:
        """Keep a guess that is about to be shown; an `Accept` names it by the result."""
        packed = _pack(guess)
        name = f"{zlib.crc32(packed):08x}"
        others = [item for item in self._guesses.items() if item[0] != name]
        self._guesses = dict([*others, (name, packed)][-KEPT_GUESSES:])
        return name

    def guess(self, name: str) -> np.ndarray:
        if (packed := self._guesses.get(name)) is None:
            raise LabelError("that guess is no longer known: look at the new one and accept again")
        return self._unpack(packed)

    def region(self, edit: Spread | Brush | Polygon) -> np.ndarray:
        """(H, W) bool: the pixels that an edit would paint."""
        if not isinstance(edit, Spread):
            return edit.mask(self.frame.intrinsics.shape)
        # A click corrects the class that it lands on, and flows around all other marks.
        labels = self.labels
        under = labels[pixel_rc(edit.points[0], labels.shape)]
        allowed = (labels == UNLABELLED) | (labels == under) | (labels == edit.class_id)
        return _surfaces(self.frame).spread(edit.points, edit.reach, allowed)

    def apply(self, edit: Edit, save: Callable[[np.ndarray], None]) -> None:
        """Carry out an edit. New marks go to `save` first, and nothing changes if that raises."""
        if edit.nonce in self.nonces:
            return
        labels = self._marks_after(edit)
        if (marks := _pack(labels)) != self._marks:
            save(labels)
            if edit.tool == "undo":
                self._past.pop()
                self._future.append(self._marks)
            else:
                self._past.append(self._marks)
                self._future = self._future[:-1] if edit.tool == "redo" else []
            self._marks, self.marked_share = marks, float(np.mean(labels >= 0))
        if edit.tool in ("done", "discard"):
            self.is_open = False
        if edit.nonce:
            self.nonces = (*self.nonces, edit.nonce)[-KEPT_NONCES:]
        self.revision += 1

    def _marks_after(self, edit: Edit) -> np.ndarray:
        labels = self.labels
        if isinstance(edit, Accept):
            guess = self.guess(edit.guess)
            taken = labels == UNLABELLED
            if edit.point is not None:
                seed_rc = pixel_rc(edit.point, labels.shape)
                taken &= patch_at(taken & (guess == guess[seed_rc]), seed_rc)
            return np.where(taken, guess, labels)
        if not isinstance(edit, Step):
            labels[self.region(edit)] = edit.class_id
        elif edit.tool == "discard":
            labels[:] = UNLABELLED
        elif edit.tool == "undo" and self._past:
            return self._unpack(self._past[-1])
        elif edit.tool == "redo" and self._future:
            return self._unpack(self._future[-1])
        return labels

    def _unpack(self, packed: bytes) -> np.ndarray:
        flat = np.frombuffer(zlib.decompress(packed), np.int16)
        return flat.reshape(self.frame.intrinsics.shape).copy()


def _pack(labels: np.ndarray) -> bytes:
    return zlib.compress(labels.astype(np.int16).tobytes(), 1)
