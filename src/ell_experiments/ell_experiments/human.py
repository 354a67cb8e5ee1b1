"""`--labels human`: the labelling page, joined to the stages of this process."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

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
from ell_experiments.interrupt import Interrupt
from ell_experiments.labels import LabelSource
from ell_perception.perception import Perception

TICK_S = 0.02
"""How often a waiting run looks whether it may go on."""

_NEXT_PHASE = {
    (Phase.RUNNING, Command.PAUSE): Phase.PAUSED,
    (Phase.RUNNING, Command.STOP): Phase.ENDED,
    (Phase.PAUSED, Command.START): Phase.RUNNING,
    (Phase.PAUSED, Command.STOP): Phase.ENDED,
}


class HumanLabels(LabelSource):
    """Asks a person. Serves the page from construction until `close`."""

    edits_labels = True

    def __init__(
        self, config: AnnotatorConfig, perception: Perception, interrupt: Interrupt | None = None
    ) -> None:
        super().__init__(perception, interrupt)
        self._stages = _Stages(perception, config)
        self.desk = self._stages.desk
        self.desk.set_phase(Phase.RUNNING)
        self._in_episode = False
        self._server = PageServer(self.desk, config)
        self.url = self._server.url
        console.print(f"Label in your browser: {self.url}")

    def watch(self, frame: Frame, state: MapState, plan: Plan) -> bool:
        if not self._in_episode:
            self._in_episode = True
            for label_id in self.perception.label_ids():
                earlier = self.perception.label(label_id)
                self.desk.add(label_id, earlier.frame, earlier.labels)
            self.desk.model_changed()  # a new building may bring classes, or reset the model
        grid = replace(state.grid, cells=state.grid.cells.copy())  # the mapper reuses its array
        self._stages.view = LiveView(frame, grid, plan.path_xy_m)
        self._wait_while(lambda: self.desk.phase is Phase.PAUSED)
        stopped = self.desk.phase is Phase.ENDED
        if stopped:
            self.finish_episode()
        return not stopped

    def request(self, frame: Frame, truth: Callable[[], Annotation | None]) -> None:
        self.desk.add(self.perception.pin(frame), frame)
        with self._interrupt.at_once():
            self._wait_while(self.desk.holds_robot)

    def finish_episode(self) -> None:
        def wait_while(condition: Callable[[], bool]) -> None:
            console.print(f"No more frames. Press Finish on the page: {self.url}")
            self._wait_while(condition)

        self.desk.review(wait_while)
        self._stages.wait_until_learned()
        self._in_episode = False

    def close(self) -> None:
        self.desk.set_phase(Phase.ENDED)
        self._server.close()
        self._stages.close()

    def _wait_while(self, condition: Callable[[], bool]) -> None:
        """If there was a wait, what the person gave during it has been learned on return."""
        self._stages.raise_learner_error()
        if condition():
            while condition():
                self._stages.raise_learner_error()
                time.sleep(TICK_S)
            self._stages.wait_until_learned()


class _Stages:
    """The page's `Backend`. One thread refines, so quick edits share a refinement."""

    def __init__(self, perception: Perception, config: AnnotatorConfig) -> None:
        self._perception = perception
        self.desk = Desk(self, config)
        self.view = LiveView()
        self._learner = ThreadPoolExecutor(1, thread_name_prefix="refine")
        self._edits = self._learned_edits = 0
        self._error: Exception | None = None
        self._commanding = threading.Lock()

    @property
    def classes(self) -> ClassList:
        return self._perception.classes

    @property
    def learning(self) -> bool:
        return self._learned_edits < self._edits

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

    def segment(self, frame: Frame) -> np.ndarray:
        return self._perception.segment(frame)

    def live(self) -> LiveView:
        return self.view

    def command(self, command: Command) -> None:
        with self._commanding:
            self.desk.set_phase(_NEXT_PHASE.get((self.desk.phase, command), self.desk.phase))

    def wait_until_learned(self) -> None:
        self._learner.submit(lambda: None).result()
        self.raise_learner_error()

    def raise_learner_error(self) -> None:
        """A failed refinement ends the run, as it does with any other source of labels."""
        if self._error:
            raise self._error

    def close(self) -> None:
        self._learner.shutdown()

    def _refine_soon(self) -> None:
        self._edits += 1
        self._learner.submit(self._refine)

    def _refine(self) -> None:
        if not self.learning:
            return
        edits = self._edits
        try:
            self._perception.refine()
        except Exception as error:
            self._error = error
        self._learned_edits = edits
        self.desk.model_changed()
