"""The perception node's label services, and the thread that refines while frames go on."""

from __future__ import annotations

import threading
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ell_interfaces import msg, srv
from geometry_msgs.msg import PoseArray

from ell_core.errors import ConfigError
from ell_core.frame import Viewpoint
from ell_ros import messages, qos
from ell_ros.corrections import MapCorrection
from ell_ros.frames import pose_message
from ell_ros.services import Services
from ell_ros.stack_node import Stopping

if TYPE_CHECKING:
    from ell_perception.node import PerceptionNode


class LabelDesk:
    """Labels are stored as they come. Those that come during a refinement share the next one."""

    def __init__(self, node: PerceptionNode, services: Services) -> None:
        self._node = node
        self._lock = threading.RLock()
        self._changes = self._refined = self._edits = self._buildings = 0
        self._answered: set[int] = set()
        self._places: dict[int, Viewpoint] = {}

        self._requests = node.advertise(msg.LabelRequest, "label_request", qos.LATCHED_QUEUE)
        self._model = node.advertise(msg.ModelState, "model_updated", qos.LATCHED)
        self._label_places = node.advertise(PoseArray, "label_places", qos.LATCHED)
        services.offer(srv.Annotate, "annotate", self._annotate)
        services.offer(srv.SubmitLabel, "submit_label", self._submit)
        services.offer(srv.DeleteLabel, "delete_label", self._delete)
        services.offer(srv.GetLabel, "get_label", self._give_label)
        services.offer(srv.GetModel, "get_model", self._give_model)
        services.offer(srv.EditClass, "edit_class", self._edit_class)

    def start(self) -> None:
        self._publish()
        self._node.spawn(self._refine)

    def begin_building(self) -> None:
        perception = self._node.perception
        with self._lock:
            self._buildings += 1
            self._answered.clear()
            self._places = {
                i: perception.label(i).frame.without_images() for i in perception.label_ids()
            }
            self._publish()
        self._node.notify()

    def relocate(self, move: MapCorrection) -> None:
        with self._lock:
            self._places = {i: replace(v, base=move(v) @ v.base) for i, v in self._places.items()}
            self._edits += 1
            self._publish()

    def wait_until_refined(self) -> None:
        """Until the weights have learned every change made so far."""
        changes = self._changes
        self._node.wait_until(lambda: self._refined >= changes)

    def _refine(self) -> None:
        node = self._node
        while node.wait_until(lambda: self._changes > self._refined):
            changes = self._changes
            node.compute_timed("refine", node.perception.refine)
            self._publish()
            self._refined = changes
            node.notify()

    def _annotate(self, request: Any, response: Any) -> None:
        node, perception = self._node, self._node.perception
        if not perception.inputs_available:
            raise ConfigError("the learner is 'none', which takes no labels: choose another")
        with node.current_frame(request.not_before) as (frame, time_ns):
            label_id = response.label_id = perception.pin(frame)
            building = self._buildings
        asked = msg.LabelRequest(
            label_id=label_id,
            frame=messages.frame_message(replace(frame, stamp_ns=time_ns)),
            classes=messages.classes_message(perception.classes),
        )
        if node.config.labelled_by_person:
            asked.guess = messages.labels_message(node.segment(frame), time_ns)
        self._requests.publish(asked)
        if not node.config.labelled_by_person:
            # A new building, as after load_model, drops the frame, which then gets no answer.
            node.wait_until(lambda: label_id in self._answered or self._buildings != building)
            self.wait_until_refined()

    def _submit(self, request: Any, response: Any) -> None:
        node, perception, label_id = self._node, self._node.perception, request.label_id
        classes = messages.read_classes(request.classes) or perception.classes
        labels = messages.read_labels(request.labels, classes)
        with self._lock, node.timed("refine"):
            frame = perception.submit_label(label_id, labels, classes).frame
            self._edits += label_id in self._answered
            self._places[label_id] = frame.without_images()
            self._note_answer(label_id)
        if request.predict:
            self.wait_until_refined()
            response.prediction = messages.labels_message(node.segment(frame), frame.stamp_ns)
        response.classes = messages.classes_message(perception.classes)

    def _delete(self, request: Any, response: Any) -> None:
        with self._lock:
            self._node.perception.delete_label(request.label_id)
            self._places.pop(request.label_id, None)
            self._note_answer(request.label_id)

    def _note_answer(self, label_id: int) -> None:
        self._changes += 1
        self._answered.add(label_id)
        self._publish()
        self._node.notify()

    def _give_label(self, request: Any, response: Any) -> None:
        annotation = self._node.perception.label(request.label_id)
        response.annotation = messages.annotation_message(annotation)

    def _give_model(self, request: Any, response: Any) -> None:
        """A person may label after the last frame, and the run's record has to show that too."""
        if self._node.between_episodes:
            with suppress(Stopping):
                self.wait_until_refined()
        response.model = self._state()

    def _edit_class(self, request: Any, response: Any) -> None:
        perception = self._node.perception
        with self._lock:
            if request.class_id == request.ADD:
                perception.add_class(request.name)
            else:
                perception.rename_class(request.class_id, request.name)
                self._edits += 1
            self._publish()
        response.classes = messages.classes_message(perception.classes)

    def _state(self) -> msg.ModelState:
        perception = self._node.perception
        return msg.ModelState(
            version=perception.version,
            trained=perception.trained,
            inputs=list(perception.inputs_available),
            classes=messages.classes_message(perception.classes),
            label_ids=perception.label_ids(),
            edits=self._edits,
        )

    def _publish(self) -> None:
        with self._lock:
            self._model.publish(self._state())
            poses = [pose_message(view.base, 0).pose for view in self._places.values()]
            self._label_places.publish(PoseArray(header=messages.header(0), poses=poses))
