"""What the page needs of the stack behind it, be that one process or a graph of nodes."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import Protocol

import numpy as np

from ell_core.classes import ClassList
from ell_core.errors import EllError
from ell_core.frame import Frame
from ell_core.grid import OccupancyGrid


class UnavailableError(EllError):
    """The stack did not answer. The page keeps the edit and sends it again."""


class Command(str, Enum):
    START = "start"
    PAUSE = "pause"
    STOP = "stop"


class Phase(str, Enum):
    """What the robot is doing, apart from waiting for a label."""

    READY = "ready"
    RUNNING = "running"
    PAUSED = "paused"
    PASSIVE = "passive"
    """Someone else drives."""
    ENDED = "ended"


@dataclass(frozen=True, eq=False)
class LiveView:
    """The latest of everything; a part that has not arrived yet is None."""

    frame: Frame | None = None
    grid: OccupancyGrid | None = None
    path_xy_m: np.ndarray | None = None
    """(N, 2) in the map frame."""


class Backend(Protocol):
    """Called from the server's threads. A refusal is an `EllError`."""

    @property
    def classes(self) -> ClassList: ...

    @property
    def learning(self) -> bool:
        """The model has yet to learn the latest edit."""

    def add_class(self, name: str) -> None:
        """`classes` has the name on return."""

    def rename_class(self, class_id: int, name: str) -> None: ...

    def store(self, label_id: int, labels: np.ndarray) -> None:
        """Replace a request's label, durably, and start learning it."""

    def delete(self, label_id: int) -> None:
        """Drop a request's label, if it has one, and start unlearning it."""

    def segment(self, frame: Frame) -> np.ndarray:
        """(H, W) int16: what the model now makes of a frame."""

    def live(self) -> LiveView: ...

    def command(self, command: Command) -> None: ...
