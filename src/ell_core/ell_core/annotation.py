"""A frame together with the labels that someone gave it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ell_core.classes import UNLABELLED, ClassList
from ell_core.errors import LabelError
from ell_core.frame import Frame


@dataclass(frozen=True, eq=False)
class Annotation:
    """Dense or sparse: a few labelled pixels are enough. Refuses labels that do not fit."""

    frame: Frame
    labels: np.ndarray
    """(H, W) int16 ids of `classes`, `UNLABELLED` elsewhere."""
    classes: ClassList

    def __post_init__(self) -> None:
        if self.labels.shape != self.frame.intrinsics.shape:
            given = "x".join(map(str, self.labels.shape[::-1]))
            wanted = f"{self.frame.intrinsics.width}x{self.frame.intrinsics.height}"
            raise LabelError(f"the label is {given} but its frame is {wanted}: label at full size")
        present = set(np.unique(self.labels).tolist()) - {UNLABELLED}
        if not present:
            raise LabelError("the label has no labelled pixel: mark at least one, or skip it")
        if unknown := sorted(present - set(self.classes)):
            raise LabelError(f"the label uses ids {unknown} that its class list lacks: add them")

    def in_classes(self, classes: ClassList) -> Annotation:
        """The same annotation in another list's ids, matched by name."""
        return Annotation(self.frame, classes.translate(self.labels, self.classes), classes)

    def within(self, classes: ClassList) -> Annotation | None:
        """As `in_classes`, but None where it shows none of that list's classes."""
        labels = classes.translate(self.labels, self.classes)
        return Annotation(self.frame, labels, classes) if (labels >= 0).any() else None
