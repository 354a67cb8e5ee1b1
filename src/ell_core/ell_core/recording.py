"""Recorded frames, whatever holds them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from ell_core.annotation import Annotation
from ell_core.classes import ClassList
from ell_core.frame import Frame


@dataclass(frozen=True, eq=False)
class RecordedFrame:
    stem: str
    """Names the files made from this frame."""
    frame: Frame
    truth: Annotation | None = None
    """The labels that came with it, if any."""


class Recording(Protocol):
    """A frame folder or a bag. It can be iterated more than once, a frame in memory at a time."""

    name: str
    classes: ClassList | None
    """None when it has no labels."""

    def __len__(self) -> int:
        """The number of frames, or an upper bound where that is costly to know."""

    def __iter__(self) -> Iterator[RecordedFrame]: ...
