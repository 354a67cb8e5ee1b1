"""Keeps an episode's log in step with perception."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

from ell_core.annotation import Annotation
from ell_core.classes import ClassList
from ell_core.errors import LabelError
from ell_core.frame import Frame
from ell_experiments.episode_log import EpisodeLog


class Learning(Protocol):
    """What is needed of `Perception`, or of the node that hosts it."""

    @property
    def version(self) -> int: ...

    @property
    def trained(self) -> bool: ...

    @property
    def classes(self) -> ClassList: ...

    def label_ids(self) -> list[int]: ...

    def label(self, label_id: int) -> Annotation: ...

    def probe(self, frames: list[Frame]) -> Any: ...


class Bookkeeper:
    """Copies new labels into the log, and scores each new set of weights on its reference views."""

    def __init__(self, log: EpisodeLog, perception: Learning, inputs: Sequence[str]) -> None:
        """`inputs` are the ones to score, the run's own first."""
        self._log, self._perception, self._inputs = log, perception, inputs
        self._inherited = set(perception.label_ids())
        self._version: int | None = None
        # With a user's own class list, the scene's other classes count as unlabelled.
        log.reference = [known for v in log.reference if (known := v.within(perception.classes))]
        views = [view.frame for view in log.reference]
        self._probe = perception.probe(views) if views and inputs else None

    def update(self) -> None:
        if self._version != (version := self._perception.version):
            self.copy_labels()
            self.score()
            self._version = version  # last, so that a scoring that is cut short is repeated

    def copy_labels(self, *, rewrite: bool = False) -> None:
        """With `rewrite`, also those that the log has, which may have been edited since."""
        current = [i for i in self._perception.label_ids() if i not in self._inherited]
        for label_id in set(self._log.places).difference(current):
            self._log.remove_label(label_id)
        for label_id in current:
            if rewrite or label_id not in self._log.places:
                with suppress(LabelError):  # a person has deleted it this very moment
                    self._log.put_label(label_id, self._perception.label(label_id))

    def score(self) -> None:
        if self._probe and self._perception.trained:
            predictions = {inputs: self._probe.segment(inputs) for inputs in self._inputs}
            self._log.score(predictions, self._perception.classes)
