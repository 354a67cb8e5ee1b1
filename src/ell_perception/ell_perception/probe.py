"""Segmenting the same views after every label, without repeating what labels cannot change."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ell_core.frame import Frame
from ell_perception.frame_cache import FrameCache
from ell_perception.learner import Prediction

SHARED_VIEWS = 64
"""Models that are scored on the same frames, as in an evaluation, share their encodings."""
_shared = FrameCache(SHARED_VIEWS)


class Probe:
    """Reference views. They are never trained on, and never written into the memory."""

    def __init__(
        self,
        frames: Sequence[Frame],
        predict: Callable[[Frame, str | None, FrameCache], Prediction],
    ) -> None:
        self._frames, self._predict = list(frames), predict
        self._cache = _shared if len(frames) <= SHARED_VIEWS else FrameCache(len(frames))

    def segment(self, inputs: str | None = None) -> list[np.ndarray]:
        """What `Perception.segment` gives now for each view."""
        return [self._predict(frame, inputs, self._cache).labels for frame in self._frames]
