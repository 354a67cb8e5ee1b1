"""What a learner is. Storing, versioning and swapping its weights is done for it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ell_core.annotation import Annotation
from ell_core.classes import UNLABELLED, ClassList
from ell_core.frame import Frame
from ell_core.plugins import load_plugin
from ell_perception.config import LEARNERS, PerceptionConfig

Weights = dict[str, np.ndarray]
"""All that a learner needs in order to predict. Never changed once `fit` has returned it."""


@dataclass(frozen=True)
class Lesson:
    """The labels at the start of one refinement. A corrected label comes back under a new key."""

    buildings: Mapping[int, int]
    """For the key of every label, oldest first, the number of the building that it is from."""
    building: int
    """The number of the building that the robot is in."""
    new: tuple[int, ...]
    """Keys that the weights have not seen."""
    withdrawn: tuple[int, ...]
    """Keys that the weights have seen and should forget."""
    read: Callable[[int], Annotation]
    """The label with a key, in the ids of `classes`."""
    classes: ClassList
    rng: np.random.Generator


@dataclass(frozen=True, eq=False)
class Prediction:
    """A learner's answer for one frame, at the frame's size."""

    labels: np.ndarray
    """(H, W) int16 class ids."""
    uncertainty: np.ndarray
    """(H, W) float32, from 0 (sure) to 1 (no idea)."""

    @classmethod
    def blank(cls, shape: tuple[int, int]) -> Prediction:
        return cls(np.full(shape, UNLABELLED, np.int16), np.ones(shape, np.float32))


class Learner(ABC):
    """Turns labels into weights, and weights into predictions.

    `fit` runs on one thread at a time, while `encode` and `predict` may run on others.
    """

    inputs: tuple[str, ...] = ("rgb",)
    """The values of the `inputs` setting that this learner tells apart, in rising order."""

    def __init__(self, config: PerceptionConfig) -> None:
        self.config = config

    @abstractmethod
    def fit(self, weights: Weights | None, lesson: Lesson) -> Weights:
        """New weights, given the current ones (None at first) and at least one label."""

    def encode(self, frame: Frame, use_depth: bool) -> Any:
        """The work on a frame that no label changes. It is kept for the reference views."""
        return None

    @abstractmethod
    def predict(
        self, weights: Weights, frame: Frame, encoded: Any, remembered: np.ndarray | None
    ) -> Prediction:
        """Segment a frame, given what `encode` returned for it.

        With `rgbd+memory`, `remembered` is an (h, w) label image of the view, maybe smaller than
        the frame, that shows the labels given earlier to the same surfaces.
        """

    def save_cache(self, path: Path) -> None:  # noqa: B027
        """Write to one file what only saves time: `fit` must manage without it."""

    def load_cache(self, path: Path) -> None:  # noqa: B027
        """Read what `save_cache` wrote, which may be older than the weights."""


def make_learner(config: PerceptionConfig) -> Learner | None:
    """The learner that `config` names. Only the ones that need torch import it."""
    if config.learner == "none":
        return None
    if config.learner == "fast":
        from ell_perception.fast.learner import FastLearner

        return FastLearner(config)
    if config.learner == "paper":
        from ell_perception.paper.learner import PaperLearner

        return PaperLearner(config)
    return load_plugin("learner", config.learner, LEARNERS)(config)
