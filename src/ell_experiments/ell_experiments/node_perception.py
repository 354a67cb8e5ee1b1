"""The perception node as the recorder's bookkeeper sees it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from ell_interfaces import srv

from ell_core.annotation import Annotation
from ell_core.classes import ClassList
from ell_core.frame import Frame
from ell_core.outputs import SemanticCloud
from ell_ros import clouds, messages
from ell_ros.services import Caller
from ell_ros.stack_node import StackNode


class RemoteProbe:
    """Reference views, without their labels. They are sent once, and perception keeps them."""

    def __init__(self, call: Callable[..., Any], frames: list[Frame]) -> None:
        self._call, self._unsent = call, frames

    def segment(self, inputs: str) -> list[np.ndarray]:
        frames = [messages.frame_message(frame) for frame in self._unsent]
        answer = self._call(frames=frames, inputs=inputs)
        self._unsent = []
        return [messages.read_labels(image) for image in answer.labels]


class RemotePerception:
    """Its attributes are those of the last `refresh`."""

    def __init__(self, node: StackNode[Any]) -> None:
        self.version = self.edits = 0
        self.trained = False
        self.inputs: list[str] = []
        self.classes = ClassList()
        self._label_ids: list[int] = []
        self._get_model = Caller(node, srv.GetModel, "get_model")
        self._get_label = Caller(node, srv.GetLabel, "get_label")
        self._get_cloud = Caller(node, srv.GetCloud, "get_cloud")
        self._probe = Caller(node, srv.Segment, "probe")

    def give_up_after(self, timeout_s: float) -> None:
        """For the end of a run, when perception may be dead."""
        for caller in (self._get_model, self._get_label, self._get_cloud, self._probe):
            caller.timeout_s = timeout_s

    def refresh(self) -> None:
        model = self._get_model().model
        self.version, self.edits, self.trained = model.version, model.edits, model.trained
        self.inputs, self._label_ids = list(model.inputs), list(model.label_ids)
        self.classes = messages.read_classes(model.classes)

    def label_ids(self) -> list[int]:
        return self._label_ids

    def label(self, label_id: int) -> Annotation:
        return messages.read_annotation(self._get_label(label_id=label_id).annotation)

    def probe(self, frames: list[Frame]) -> RemoteProbe:
        return RemoteProbe(self._probe, frames)

    def semantic_cloud(self) -> SemanticCloud:
        answer = self._get_cloud()
        self.classes = messages.read_classes(answer.classes)
        return clouds.read_cloud(answer.cloud)
