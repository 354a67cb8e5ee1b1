"""`--labels human`: the labelling page, joined to the stages of this process."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ell_annotator.backend import Command, LiveView, Phase
from ell_annotator.config import AnnotatorConfig
from ell_annotator.desk import Desk
from ell_annotator.server import PageServer
from ell_core.annotation import Annotation
from ell_core.classes import ClassList
from ell_core.frame import Frame
from ell_core.outputs import MapState, Plan
from ell_experiments.console import console
from ell_experiments.labels import LabelSource
from ell_perception.perception import Perception

TICK_S = 0.02
"""How often a waiting run looks whether it may go on."""

_NEXT_PHASE = {
    (Phase.RUNNING, Command.PAUSE): Phase.PAUSED,
    (Phase.PAUSED, Command.START): Phase.RUNNING,
    (Phase.REVIEW, Command.FINISH): Phase.RUNNING,
}


class HumanLabels(LabelSource):
    """Asks a person. Serves the page from construction until `close`."""

    edits_labels = True

    def __init__(self, config: AnnotatorConfig, perception: Perception) -> None:
        super().__init__(perception)
        self._finish_wait_s = config.finish_wait_s
        self._backend = _Stages(perception, config.label_wait_s)
        self.desk = self._backend.desk
        self.desk.set_phase(Phase.RUNNING)
        self._in_episode = False
        self._server = PageServer(self.desk, config)
        self.url = self._server.url
        console.print(f"Label in your browser: {self.url}")

    def watch(self, frame: Frame, state: MapState, plan: Plan) -> bool:
        if not self._in_episode:
            self._in_episode = True
            for label_id in self.perception.label_ids():
                earlier = self.perception.label(label_id).in_classes(self.perception.classes)
                self.desk.add(label_id, earlier.frame, earlier.labels)
            self.desk.model_changed()  # a new building may bring classes, or reset the model
        self._backend.show(frame, state, plan)
        self._wait_while(lambda: self.desk.phase is Phase.PAUSED)
        return self.desk.phase is not Phase.ENDED

    def request(self, frame: Frame, truth: Callable[[], Annotation | None]) -> None:
        self.desk.add(self.perception.pin(frame), frame)
        self._wait_while(self.desk.holds_robot)

    def finish_episode(self) -> None:
        """Stays for open requests, and for corrections if someone is looking, until Finish."""
        desk = self.desk

        def wanted() -> bool:
            needed = desk.watched or any(sheet.is_open for sheet in desk.sheets())
            return desk.phase is Phase.REVIEW and needed and desk.idle_s < self._finish_wait_s

        if self._backend.enter(Phase.REVIEW, "Check your labels, then press Finish."):
            desk.touch()
            if wanted():
                console.print(f"No more frames. Press Finish on the page: {self.url}")
            self._wait_while(wanted)
        desk.clear()
        self._backend.wait_until_learned()
        self._backend.enter(Phase.RUNNING)
        self._in_episode = False

    def close(self) -> None:
        self.desk.set_phase(Phase.ENDED, "Everything is saved in the run folder.")
        self._server.close()
        self._backend.close()

    def _wait_while(self, condition: Callable[[], bool]) -> None:
        """What the person gave meanwhile has been learned on return."""
        waited = False
        while self.desk.phase is not Phase.ENDED and condition():
            self._backend.raise_learner_error()
            time.sleep(TICK_S)
            waited = True
        if waited or self.desk.phase is Phase.ENDED:
            self._backend.wait_until_learned()
        self._backend.raise_learner_error()


class _Stages:
    """The page's `Backend`. One thread refines, so quick edits share a refinement."""

    def __init__(self, perception: Perception, label_wait_s: float) -> None:
        self._perception = perception
        self.desk = Desk(self, label_wait_s)
        self._learner = ThreadPoolExecutor(1, thread_name_prefix="refine")
        self._refinement: Future[None] | None = None
        self._error: Exception | None = None
        self._phase_lock = threading.Lock()
        self._latest: tuple[Frame, LiveView] | None = None
        self._segment_once = lru_cache(maxsize=1)(lambda frame, _: perception.segment(frame))

    @property
    def classes(self) -> ClassList:
        return self._perception.classes

    def add_class(self, name: str) -> None:
        self._perception.add_class(name)

    def rename_class(self, class_id: int, name: str) -> None:
        self._perception.rename_class(class_id, name)

    def store(self, label_id: int, labels: np.ndarray) -> None:
        self._perception.submit_label(label_id, labels, self.classes)
        self._refine_soon()

    def delete(self, label_id: int) -> None:
        self._perception.delete_label(label_id)
        self._refine_soon()

    def guess(self, label_id: int, frame: Frame) -> np.ndarray:
        return self._perception.segment(frame)

    def live(self) -> LiveView:
        if self._latest is None:
            return LiveView()
        frame, view = self._latest
        return replace(view, segmentation=self._segment_once(frame, self._perception.version))

    def command(self, command: Command) -> None:
        with self._phase_lock:
            if command is Command.STOP:
                self.desk.set_phase(Phase.ENDED)
            elif phase := _NEXT_PHASE.get((self.desk.phase, command)):
                self.desk.set_phase(phase)

    def enter(self, phase: Phase, detail: str = "") -> bool:
        """False if the person has stopped the run, which is final."""
        with self._phase_lock:
            if self.desk.phase is not Phase.ENDED:
                self.desk.set_phase(phase, detail)
            return self.desk.phase is phase

    def show(self, frame: Frame, state: MapState, plan: Plan) -> None:
        grid = replace(state.grid, cells=state.grid.cells.copy())  # the mapper reuses its array
        self._latest = frame, LiveView(frame.rgb, None, grid, frame.base, plan.path_xy_m)

    def wait_until_learned(self) -> None:
        self._learner.submit(lambda: None).result()
        self.raise_learner_error()

    def raise_learner_error(self) -> None:
        if self._error:
            error, self._error = self._error, None
            raise error

    def close(self) -> None:
        self._learner.shutdown()

    def _refine_soon(self) -> None:
        if self._refinement:
            self._refinement.cancel()  # if it has not begun, the new one does its work
        self._refinement = self._learner.submit(self._refine)

    def _refine(self) -> None:
        try:
            self._perception.refine()
        except Exception as error:
            self._error = error  # the run's own thread raises it
        self.desk.model_changed()
