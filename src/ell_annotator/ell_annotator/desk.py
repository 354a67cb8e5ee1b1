"""The queue of label requests, and the state that every open page shows. Thread-safe."""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from ell_annotator.backend import Backend, Phase, UnavailableError
from ell_annotator.config import AnnotatorConfig
from ell_annotator.edits import Edit, Paint
from ell_annotator.pictures import live_json
from ell_annotator.sheet import Sheet
from ell_core.classes import UNLABELLED
from ell_core.errors import LabelError
from ell_core.frame import Frame

KEPT_DISCARDED = 20
"""Skipped and deleted frames stay on the page, to be brought back, until there are more."""
MAX_QUEUE = 200
"""Past this the oldest untouched request is dropped, before perception lets go of its frame."""
POLL_S = 2.0
"""A page's request for news is answered after this long at the latest."""


class Desk:
    """Stands between the pages, which edit, and a host, which asks and reports."""

    def __init__(
        self, backend: Backend, config: AnnotatorConfig, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.backend = backend
        self._config = config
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
        self._segment_once = lru_cache(maxsize=1)(lambda frame, model: backend.segment(frame))
        self._phase = Phase.READY
        self._reviewing = False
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
            untouched = [s.key for s in self._sheets.values() if s.is_open and not s.revision]
            if len(untouched) > MAX_QUEUE:
                del self._sheets[untouched[0]]
            self.announce()

    def review(
        self, wait_while: Callable[[Callable[[], bool]], object], *, by_itself: bool = False
    ) -> None:
        """The frames have run out: let the person finish, then forget this building's frames.

        It waits, by the host's means, for open requests, and for corrections if a page is open and
        the person has not stopped the run. The wait ends with Finish, or when nobody works.
        `by_itself` says that nobody stopped the run: a robot's phase is `ENDED` either way.
        """

        def wanted() -> bool:
            watched = self._clock() - self._polled_at_s < 2 * POLL_S
            queued = any(sheet.is_open for sheet in self.sheets())
            needed = queued or (watched and (by_itself or self._phase is not Phase.ENDED))
            return self._reviewing and needed and self._idle_s < self._config.finish_wait_s

        self.touch()
        self._reviewing = True
        if wanted():
            self.announce()
            wait_while(wanted)
        with self._editing, self._news:
            self._sheets, self._discarded, self._awaited = {}, [], None
            self.finish_review()

    def model_changed(self) -> None:
        with self._news:
            self._model, self._guess_names = uuid.uuid4().hex, {}
            self.announce()

    def set_phase(self, phase: Phase) -> None:
        self._phase = phase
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
    def _idle_s(self) -> float:
        return self._clock() - self._active_at_s

    def holds_robot(self) -> bool:
        """Whether the robot should wait for its latest request. Once it has gone on, it is free."""
        with self._news:
            patient = self._idle_s < self._config.label_wait_s and self._phase is not Phase.ENDED
            if self._awaited and not (self._awaited.is_open and patient):
                self._awaited = None
                self.announce()
            return self._awaited is not None

    def sheets(self) -> list[Sheet]:
        with self._news:
            return sorted(self._sheets.values(), key=lambda sheet: sheet.label_id)

    # What the pages call.

    def finish_review(self) -> None:
        self._reviewing = False
        self.announce()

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
        if (labels >= 0).any():
            self.backend.store(label_id, labels)
        else:
            self.backend.delete(label_id)

    def _track_discarded(self, sheet: Sheet) -> None:
        self._discarded = [key for key in self._discarded if key != sheet.key]
        if not sheet.is_open and not sheet.marked_share:
            self._discarded.append(sheet.key)
        if len(self._discarded) > KEPT_DISCARDED:
            self._sheets.pop(self._discarded.pop(0), None)

    def guess(self, key: str) -> tuple[str, np.ndarray]:
        """The present model's guess for a frame, and the name by which it can be accepted."""
        sheet = self.sheet(key)
        with self._guessing:
            names = self._guess_names  # a model that arrives meanwhile starts a new dictionary
            if key not in names:
                names[key] = sheet.remember_guess(self.backend.segment(sheet.frame))
            return names[key], sheet.guess(names[key])

    def live(self) -> dict[str, Any]:
        """The camera with its segmentation, and the map, as JSON."""
        view, segmentation = self.backend.live(), None
        if view.frame:
            with suppress(UnavailableError):  # the picture is still worth seeing
                segmentation = self._segment_once(view.frame, self._model)
        return live_json(view, segmentation, self.backend.classes, self.sheets())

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
                "phase": "review" if self._reviewing else self._phase.value,
                "waiting": waiting,
                "model": self._model,
                "learning": self.backend.learning,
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
