"""The queue of label requests, and the state that every open page shows. Thread-safe."""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np

from ell_annotator.backend import Backend, Phase
from ell_annotator.edits import Edit, Paint
from ell_annotator.sheet import Sheet
from ell_core.classes import UNLABELLED
from ell_core.errors import LabelError
from ell_core.frame import Frame

KEPT_DISCARDED = 20
"""Skipped and deleted frames stay on the page, to be brought back, until there are more."""
POLL_S = 2.0
"""A page's request for news is answered after this long at the latest."""


class Desk:
    """Stands between the pages, which edit, and a host, which asks and reports."""

    def __init__(
        self, backend: Backend, label_wait_s: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.backend = backend
        self._label_wait_s = label_wait_s
        self._clock = clock
        self._sheets: dict[str, Sheet] = {}
        self._discarded: list[str] = []
        self._news = threading.Condition()
        self._edition = uuid.uuid4().hex
        self._editing = threading.Lock()
        self._guessing = threading.Lock()
        self._guess_names: dict[str, str] = {}
        """By sheet, for the present model."""
        self._model = uuid.uuid4().hex
        self._learning = False
        self._phase, self._detail = Phase.READY, ""
        self._awaited: Sheet | None = None
        self._active_at_s = clock()
        self._polled_at_s = -np.inf

    # What the host calls.

    def add(self, label_id: int, frame: Frame, labels: np.ndarray | None = None) -> None:
        """Queue a request, or with `labels` show a label that was given earlier."""
        sheet = Sheet(label_id, frame, labels)
        with self._news:
            if sheet.key in self._sheets:
                return
            self._sheets[sheet.key] = sheet
            if sheet.is_open:
                self._awaited = sheet
                self.touch()
            self.announce()

    def clear(self) -> None:
        """Forget the frames of a building that the robot has left."""
        with self._editing, self._news:
            self._sheets, self._discarded, self._awaited = {}, [], None
            self.announce()

    def model_changed(self) -> None:
        with self._news:
            self._model, self._guess_names, self._learning = uuid.uuid4().hex, {}, False
            self.announce()

    def set_phase(self, phase: Phase, detail: str = "") -> None:
        """`detail` is shown beside the phase: why the robot stopped, say."""
        with self._news:
            self._phase, self._detail = phase, detail
            self.announce()

    def announce(self) -> None:
        """Wake the pages, which then fetch the state."""
        with self._news:
            self._edition = uuid.uuid4().hex
            self._news.notify_all()

    def touch(self) -> None:
        """Start the wait for the person afresh."""
        self._active_at_s = self._clock()

    @property
    def phase(self) -> Phase:
        return self._phase

    @property
    def idle_s(self) -> float:
        """Time since the last request or edit."""
        return self._clock() - self._active_at_s

    @property
    def watched(self) -> bool:
        """Whether a page is open."""
        return self._clock() - self._polled_at_s < 2 * POLL_S

    def holds_robot(self) -> bool:
        """Whether the robot should wait for its latest request. Once it has gone on, it is free."""
        with self._news:
            if self._awaited and (not self._awaited.is_open or self.idle_s >= self._label_wait_s):
                self._awaited = None
                self.announce()
            return self._awaited is not None

    def sheets(self) -> list[Sheet]:
        with self._news:
            return sorted(self._sheets.values(), key=lambda sheet: sheet.label_id)

    # What the pages call.

    def sheet(self, key: str) -> Sheet:
        if (sheet := self._sheets.get(key)) is None:
            raise LabelError("that frame is not part of this run: pick another one")
        return sheet

    def edit(self, key: str, edit: Edit) -> None:
        """On return the frame's label is on disk, and the model is learning it."""
        with self._editing:
            sheet = self.sheet(key)
            if isinstance(edit, Paint) and edit.class_id not in (*self.backend.classes, UNLABELLED):
                raise LabelError(f"there is no class with id {edit.class_id}: pick another one")
            self.touch()
            sheet.apply(edit, lambda labels: self._save(sheet.label_id, labels))
            with self._news:
                self._track_discarded(sheet)
                self.announce()

    def _save(self, label_id: int, labels: np.ndarray) -> None:
        self._learning = True  # set first: a quick model may report back before `store` returns
        try:
            if (labels >= 0).any():
                self.backend.store(label_id, labels)
            else:
                self.backend.delete(label_id)
        except Exception:
            self._learning = False
            raise

    def _track_discarded(self, sheet: Sheet) -> None:
        self._discarded = [key for key in self._discarded if key != sheet.key]
        if not sheet.is_open and not sheet.marked_share:
            self._discarded.append(sheet.key)
        if len(self._discarded) > KEPT_DISCARDED:
            del self._sheets[self._discarded.pop(0)]

    def guess(self, key: str) -> tuple[str, np.ndarray]:
        """The present model's guess for a frame, and the name by which it can be accepted."""
        sheet = self.sheet(key)
        with self._guessing:
            names = self._guess_names  # a model that arrives meanwhile starts a new dictionary
            if key not in names:
                names[key] = sheet.remember_guess(self.backend.guess(sheet.label_id, sheet.frame))
            return names[key], sheet.guess(names[key])

    def state(self, after: str = "") -> dict[str, Any]:
        """What a page shows, as JSON; waits for news if the page has edition `after` already."""
        self._polled_at_s = self._clock()
        with self._news:
            self._news.wait_for(lambda: self._edition != after, POLL_S)
            waiting = self.holds_robot()
            classes = self.backend.classes
            palette = classes.palette()
            return {
                "edition": self._edition,
                "phase": self._phase.value,
                "detail": self._detail,
                "waiting": waiting,
                "model": self._model,
                "learning": self._learning,
                "classes": [
                    {"id": i, "name": name, "rgb": palette[i].tolist()}
                    for i, name in classes.items()
                ],
                "sheets": [_summary(sheet) for sheet in self.sheets()],
            }


def _summary(sheet: Sheet) -> dict[str, Any]:
    closed = "labelled" if sheet.marked_share else "skipped"
    return {
        "key": sheet.key,
        "id": sheet.label_id,
        "status": "open" if sheet.is_open else closed,
        "revision": sheet.revision,
        "marked": sheet.marked_share,
        "can_undo": sheet.can_undo,
        "can_redo": sheet.can_redo,
    }
