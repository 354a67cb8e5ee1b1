"""The annotator node: the labelling page, joined to the other nodes."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from ell_interfaces.msg import Episode, LabelRequest, ModelState, Plan
from ell_interfaces.srv import DeleteLabel, EditClass, GetLabel, GetModel, Segment, SubmitLabel
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

from ell_annotator.backend import Command, LiveView, Phase, UnavailableError
from ell_annotator.config import AnnotatorConfig
from ell_annotator.desk import Desk
from ell_annotator.server import PageServer
from ell_core.actions import EndReason
from ell_core.classes import ClassList
from ell_core.errors import EllError, LabelError
from ell_core.frame import Frame
from ell_ros import host, messages, qos
from ell_ros.config import NodeConfig
from ell_ros.frames import FrameInbox
from ell_ros.services import Caller, NoAnswerError
from ell_ros.stack_node import StackNode, Stopping

PERCEPTION_TIMEOUT_S = 5.0
"""Its two waits together stay under the page's own time-out."""
COMMAND_TIMEOUT_S = 1.0
"""The person has to hear at once that a stop did not get through."""
TICK_S = 0.05

_PHASES = {"waiting": Phase.READY, "stopped": Phase.ENDED} | {p.value: p for p in Phase}


class Settings(AnnotatorConfig, NodeConfig):
    """Settings of the annotator node."""


class AnnotatorNode(StackNode[Settings]):
    """Puts label requests on the desk, and holds the robot while the desk says so."""

    def __init__(self, **options: Any) -> None:
        super().__init__("annotator", Settings, **options)
        self._stack = _Stack(self)
        self._desk = self._stack.desk
        self._requests: deque[LabelRequest] = deque()
        self._shown_ids: set[int] = set()
        self._waiting = self.advertise(Bool, "waiting_for_label", qos.LATCHED)
        self._holding, self._hold_lock = False, threading.Lock()
        self._get_label = Caller(self, GetLabel, "get_label")
        self._get_model = Caller(self, GetModel, "get_model")
        self.listen(LabelRequest, "label_request", self._requests.append, qos.LATCHED_QUEUE)
        self._server: PageServer | None = None

    def prepare(self) -> None:
        self._server = PageServer(self._desk, self.config)
        # Printed and not logged, since the log is published and the link may hold the token.
        print(f"Label in your browser: {self._server.url}", flush=True)
        self.spawn(self._release_robot)

    def begin_episode(self, event: Episode) -> None:
        """Stored labels go first, or a request from before a restart would hide its answer."""
        # Until then perception still lists the labels of the building before.
        self.wait_until(lambda: self.statuses["perception"].sequence >= event.sequence)
        self._shown_ids.clear()
        self._show_stored(set(self._get_model().model.label_ids))

    def has_work(self) -> bool:
        return self.episode is not None and bool(self._requests or self._unshown_ids())

    def work(self) -> None:
        self._show_stored(self._unshown_ids())
        while self._requests:
            request = self._requests.popleft()
            self._shown_ids.add(request.label_id)
            self._desk.add(request.label_id, messages.read_frame(request.frame))
            self._publish_hold(always=True)

    def end_episode(self, event: Episode) -> None:
        self.work()
        by_itself = event.end_reason != EndReason.INTERRUPTED.value
        self._desk.review(self._wait_while, by_itself=by_itself)

    def close(self) -> None:
        self._desk.set_phase(Phase.ENDED)
        self._publish_hold()
        if self._server:
            self._server.close()

    def _unshown_ids(self) -> set[int]:
        return set(self._stack.model.label_ids) - self._shown_ids

    def _show_stored(self, label_ids: set[int]) -> None:
        self._shown_ids |= label_ids
        for label_id in sorted(label_ids):
            with suppress(LabelError):  # deleted since, or of the building before
                stored = messages.read_annotation(self._get_label(label_id=label_id).annotation)
                self._desk.add(label_id, stored.frame, stored.labels)

    def _wait_while(self, condition: Callable[[], bool]) -> None:
        self.get_logger().info("no more frames: press Finish on the page")
        while condition():
            self.wait_until(lambda: False, TICK_S)

    def _release_robot(self) -> None:
        """On the wall clock: the person's time passes while a simulator's stands still."""
        while not self.stopping.wait(TICK_S):
            self._publish_hold()

    def _publish_hold(self, *, always: bool = False) -> None:
        with self._hold_lock:
            holding = self._desk.holds_robot()
            if always or holding != self._holding:
                self._holding = holding
                self._waiting.publish(Bool(data=holding))


class _Stack:
    """The page's `Backend`."""

    def __init__(self, node: AnnotatorNode) -> None:
        self.desk: Desk = Desk(self, node.config)
        self.model = ModelState()
        self.classes = ClassList()
        self.learning = False
        self._frames = FrameInbox(node)
        self._frame: Frame | None = None
        self._latest: dict[str, Any] = {}
        node.listen(ModelState, "model_updated", self._store_model, qos.LATCHED)
        node.listen(String, "run_state", self._store_phase, qos.LATCHED)
        node.listen(OccupancyGrid, "map", lambda m: self._latest.update(map=m), qos.LATCHED)
        node.listen(Plan, "plan", lambda m: self._latest.update(plan=m), qos.EVENTS)
        self._submit = Caller(node, SubmitLabel, "submit_label", PERCEPTION_TIMEOUT_S)
        self._delete = Caller(node, DeleteLabel, "delete_label", PERCEPTION_TIMEOUT_S)
        self._edit_class = Caller(node, EditClass, "edit_class", PERCEPTION_TIMEOUT_S)
        self._segment = Caller(node, Segment, "segment", PERCEPTION_TIMEOUT_S)
        self._commands = {c: Caller(node, Trigger, c.value, COMMAND_TIMEOUT_S) for c in Command}

    def add_class(self, name: str) -> None:
        self.rename_class(EditClass.Request.ADD, name)

    def rename_class(self, class_id: int, name: str) -> None:
        ClassList({0: name})  # refuses what a message could not carry
        answer = _call(self._edit_class, class_id=class_id, name=name)
        self.classes = messages.read_classes(answer.classes)

    def store(self, label_id: int, labels: np.ndarray) -> None:
        version = self.model.version
        image, classes = messages.labels_message(labels), messages.classes_message(self.classes)
        _call(self._submit, label_id=label_id, labels=image, classes=classes)
        self.learning = self.model.version == version

    def delete(self, label_id: int) -> None:
        _call(self._delete, label_id=label_id)
        self.learning = False

    def segment(self, frame: Frame) -> np.ndarray:
        answer = _call(self._segment, frames=[messages.frame_message(frame)])
        return messages.read_labels(answer.labels[0])

    def live(self) -> LiveView:
        """Messages are decoded, and the camera segmented, only while a page asks."""
        if self._frames.fresh:
            self._frame = self._frames.take()
        grid, plan = self._latest.get("map"), self._latest.get("plan")
        path_xy_m = messages.read_plan(plan).path_xy_m if plan else None
        return LiveView(self._frame, messages.read_grid(grid) if grid else None, path_xy_m)

    def command(self, command: Command) -> None:
        answer = _call(self._commands[command])
        if not answer.success:
            raise EllError(answer.message)

    def _store_model(self, model: ModelState) -> None:
        relearned, self.model = model.version != self.model.version, model
        self.classes = messages.read_classes(model.classes)
        if relearned:
            self.learning = False
            self.desk.model_changed()
        else:
            self.desk.announce()

    def _store_phase(self, state: String) -> None:
        self.desk.set_phase(_PHASES[state.data])


def _call(caller: Caller, **fields: Any) -> Any:
    try:
        return caller(**fields)
    except NoAnswerError as error:
        raise UnavailableError(str(error)) from None
    except Stopping:
        raise UnavailableError("the run is ending") from None


def main() -> None:
    host.main(AnnotatorNode)


if __name__ == "__main__":
    main()
